//! The objects of a model: its trainer, its kept versions, its calibration runs and its predictor.

use std::collections::BTreeMap;

use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::{Deployment, DeploymentSpec},
        core::v1::{
            ConfigMap, Container, ContainerPort, HTTPGetAction, Lifecycle, LifecycleHandler, Probe, Service,
            ServicePort, ServiceSpec, SleepAction,
        },
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::{ResourceExt, api::ObjectMeta};
use serde::Serialize;

use super::{
    names::{PREDICTOR_PORT, config_map_name, picker_samples_name, predictor_names, version_name},
    publication::{PUBLICATION_ANNOTATION, Publication, VERSION_LABEL},
};
use crate::{
    api::{BenchmarkRun, LatencyModel, Traffic},
    base::hash::short_hash,
    engine::{ENGINE_FILE, EngineModel},
    latency::{Card, MODEL_FILE, Model},
    operator::{
        build::{
            COMPONENT_LABEL, ConfigMapRights, Grant, InvalidPodOptions, JobRequest, PodRequest, PodSettings,
            scratch_volume,
        },
        owner::{self, Owner},
    },
    pod::{ConfigMapValue, JobNames, Mount, TrainingOrder, put_file},
};

/// Tells whether a stored object is what we would ask for now, whatever defaults it has been given.
pub const SPEC_HASH_ANNOTATION: &str = "inferslo.dev/spec-hash";
const CARD_FILE: &str = "card.yaml";
const PREDICTOR: &str = "predictor";
const PORT_NAME: &str = "http";

/// In the order in which they are to be created.
pub fn training_config_maps(order: &TrainingOrder, names: &JobNames, owner: &Owner) -> anyhow::Result<Vec<ConfigMap>> {
    let mut orders = owner.config_map(names.orders(), Some(names));
    order.put(&mut orders)?;
    let pool = order.pool.clone().map(|pool| owner.config_map(pool, None));
    Ok([orders, owner.config_map(names.result(0), Some(names))].into_iter().chain(pool).collect())
}

pub fn trainer<'a>(model: &LatencyModel, order: &TrainingOrder, names: &'a JobNames) -> JobRequest<'a> {
    let sources = order.sources.iter().flat_map(|source| source.config_maps.clone());
    let files = order.sources.iter().filter_map(|source| source.file.as_ref());
    let mounts = files.chain(order.traffic.as_ref().and_then(Traffic::file)).filter_map(Mount::of);
    let pod = PodRequest {
        component: "trainer",
        options: model.spec.pod.clone().unwrap_or_default(),
        rights: ConfigMapRights {
            read: sources.chain(order.published_model.clone().map(|(name, _)| name)).collect(),
            write: [names.result(0)].into_iter().chain(order.pool.clone()).collect(),
            ..ConfigMapRights::default()
        },
        volumes: mounts.map(|mount| (mount.folder, mount.volume)).chain([scratch_volume()]).collect(),
        ..PodRequest::default()
    };
    JobRequest { retries: 3, deadline_seconds: Some(30 * 60), ..JobRequest::new(names, pod) }
}

pub fn kept_version(
    model: &LatencyModel,
    publication: &Publication,
    (trained, card): (&Model, &Card),
    engine: Option<&EngineModel>,
    owner: &Owner,
) -> anyhow::Result<ConfigMap> {
    let mut config_map = owner.config_map(version_name(model, publication.version), None);
    config_map.labels_mut().insert(VERSION_LABEL.into(), publication.version.to_string());
    config_map.annotations_mut().insert(PUBLICATION_ANNOTATION.into(), serde_json::to_string(publication)?);
    put_file(&mut config_map, MODEL_FILE, trained.to_json()?);
    put_file(&mut config_map, CARD_FILE, card.to_yaml()?);
    if let Some(engine) = engine {
        put_file(&mut config_map, ENGINE_FILE, engine.to_json()?);
    }
    if model.spec.publish.llmd_joblib {
        let files = trained.joblib_files()?.map(|(name, content)| (name.to_owned(), ByteString(content)));
        config_map.binary_data.get_or_insert_default().extend(files);
    }
    Ok(config_map)
}

pub fn calibration_run(run: &BenchmarkRun, owner: &Owner) -> BenchmarkRun {
    let mut metadata = owner.metadata(run.name_any(), None);
    metadata.labels.get_or_insert_default().extend(run.labels().clone());
    BenchmarkRun { metadata, ..run.clone() }
}

pub fn predictor_deployment(
    model: &LatencyModel,
    replicas: u32,
    owner: &Owner,
    settings: &PodSettings,
) -> Result<(Deployment, Grant), InvalidPodOptions> {
    let pod = predictor_pod(model);
    // A Role's rules are fixed when it is made, so its name follows from them.
    let grant_name = owner::names(model, short_hash(&(&pod.args, &pod.options.service_account_name))).0;
    let mut template = pod.template(&grant_name, predictor_selector(owner), settings)?;
    template.spec.iter_mut().flat_map(|spec| &mut spec.containers).for_each(add_port_and_probes);
    let spec = DeploymentSpec {
        replicas: Some(replicas.try_into().unwrap_or(i32::MAX)),
        selector: LabelSelector { match_labels: Some(predictor_selector(owner)), match_expressions: None },
        template,
        ..DeploymentSpec::default()
    };
    let deployment = Deployment { metadata: predictor_metadata(model, &spec, owner), spec: Some(spec), status: None };
    Ok((deployment, pod.grant(owner.metadata(grant_name, None), &owner.namespace)))
}

pub fn predictor_service(model: &LatencyModel, has_model: bool, owner: &Owner) -> Service {
    let port = ServicePort { name: Some(PORT_NAME.into()), port: PREDICTOR_PORT.into(), ..ServicePort::default() };
    let mut spec = ServiceSpec {
        selector: Some(predictor_selector(owner)),
        ports: Some(vec![port]),
        // A first model may have to come from the samples that the picker posts here.
        publish_not_ready_addresses: Some(!has_model),
        ..ServiceSpec::default()
    };
    let metadata = predictor_metadata(model, &spec, owner);
    // These defaults are spelt out so that an edit of them shows. Stored hashes are without them.
    for port in spec.ports.iter_mut().flatten() {
        (port.target_port, port.protocol) = (Some(IntOrString::Int(port.port)), Some("TCP".into()));
    }
    Service { metadata, spec: Some(spec), status: None }
}

fn predictor_metadata(model: &LatencyModel, spec: &impl Serialize, owner: &Owner) -> ObjectMeta {
    let annotations = Some([(SPEC_HASH_ANNOTATION.into(), short_hash(spec))].into());
    let [usual_name, _] = predictor_names(model);
    ObjectMeta { annotations, ..owner.metadata(usual_name, None) }
}

fn predictor_selector(owner: &Owner) -> BTreeMap<String, String> {
    owner.labels(None).into_iter().chain([(COMPONENT_LABEL.into(), PREDICTOR.into())]).collect()
}

fn predictor_pod(model: &LatencyModel) -> PodRequest {
    let samples = model.spec.sources.endpoint_picker.as_ref().map(|_| picker_samples_name(model));
    let args = [format!("--listen=:{PREDICTOR_PORT}"), format!("--config-map={}", config_map_name(model))];
    PodRequest {
        component: PREDICTOR,
        args: args.into_iter().chain(samples.iter().map(|name| format!("--samples={name}"))).collect(),
        options: model.spec.pod.clone().unwrap_or_default(),
        rights: ConfigMapRights {
            watch: vec![config_map_name(model)],
            read: Vec::new(),
            write: samples.into_iter().collect(),
        },
        ..PodRequest::default()
    }
}

fn add_port_and_probes(container: &mut Container) {
    let probe = |path: &str| {
        let port = IntOrString::String(PORT_NAME.into());
        let request = HTTPGetAction { path: Some(path.into()), port, ..HTTPGetAction::default() };
        Probe { http_get: Some(request), timeout_seconds: Some(5), ..Probe::default() }
    };
    let port = ContainerPort {
        name: Some(PORT_NAME.into()),
        container_port: PREDICTOR_PORT.into(),
        ..ContainerPort::default()
    };
    container.ports = Some(vec![port]);
    container.liveness_probe = Some(probe("/healthz"));
    container.readiness_probe = Some(Probe { period_seconds: Some(2), ..probe("/readyz") });
    // Calls keep coming until every node has heard that the pod is stopping.
    let pause = LifecycleHandler { sleep: Some(SleepAction { seconds: 3 }), ..LifecycleHandler::default() };
    container.lifecycle = Some(Lifecycle { pre_stop: Some(pause), ..Lifecycle::default() });
}
