//! The Deployment and Service that serve a model.

use anyhow::{Context, ensure};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    names::{PREDICTOR_PORT, config_map_name, picker_samples_name, predictor_name},
    seen::Serving,
};
use crate::{
    api::LatencyModel,
    base::hash::short_hash,
    operator::{
        owned_objects::{self, Child, OwnedObjects},
        template::{COMPONENT_LABEL, PodSettings, Template},
    },
};

const HASH_ANNOTATION: &str = "inferslo.dev/spec-hash";

/// Makes them what the spec asks for. A fault here holds up nothing else.
pub async fn converge(model: &LatencyModel, has_model: bool, owned: &OwnedObjects, settings: &PodSettings) -> Serving {
    let attempt = async {
        let Some(predictor) = &model.spec.predictor else {
            remove::<Service>(&predictor_name(model), owned).await?;
            return remove::<Deployment>(&predictor_name(model), owned).await.map(|()| Serving::NotAsked);
        };
        let template = template(model);
        // A Role's rules are fixed when it is made, so its name follows from them.
        let granted =
            owned_objects::names(model, short_hash(&(&template.args, &template.options.service_account_name))).0;
        let mut selector = owned.labels(None);
        selector.insert(COMPONENT_LABEL.into(), template.component.into());
        let pod = with_probes(template.pod(&granted, selector.clone(), settings));
        let metadata = owned.metadata(granted, None);
        let prepare = template.grant(&metadata, owned);
        let spec = json!({"replicas": predictor.replicas, "selector": {"matchLabels": selector}, "template": pod});
        let deployment: Deployment = apply(&predictor_name(model), spec, prepare, owned).await?;
        // A first model may have to come from the samples that the picker posts here.
        let ports = json!([{"name": "http", "port": PREDICTOR_PORT}]);
        let spec = json!({"selector": selector, "ports": ports, "publishNotReadyAddresses": !has_model});
        apply::<Service>(&predictor_name(model), spec, async { Ok(()) }, owned).await?;
        Ok(match deployment.status.and_then(|status| status.available_replicas) {
            Some(1..) => Serving::Available,
            _ => Serving::Unavailable(format!("Deployment {} has no ready pod", predictor_name(model))),
        })
    };
    attempt.await.unwrap_or_else(|error: anyhow::Error| Serving::Unavailable(format!("{error:#}")))
}

fn template(model: &LatencyModel) -> Template {
    let samples = model.spec.sources.endpoint_picker.as_ref().map(|_| picker_samples_name(model));
    let args = [format!("--listen=:{PREDICTOR_PORT}"), format!("--config-map={}", config_map_name(model))];
    Template {
        component: "predictor",
        args: args.into_iter().chain(samples.iter().map(|name| format!("--samples={name}"))).collect(),
        options: model.spec.pod.clone().unwrap_or_default(),
        follows: vec![config_map_name(model)],
        writes: samples.into_iter().collect(),
        ..Template::default()
    }
}

fn with_probes(mut pod: Value) -> Value {
    let container = &mut pod["spec"]["containers"][0];
    container["ports"] = json!([{"name": "http", "containerPort": PREDICTOR_PORT}]);
    container["livenessProbe"] = json!({"httpGet": {"path": "/healthz", "port": "http"}, "timeoutSeconds": 5});
    container["readinessProbe"] =
        json!({"httpGet": {"path": "/readyz", "port": "http"}, "periodSeconds": 2, "timeoutSeconds": 5});
    // Calls keep coming until every node has heard that the pod is going.
    container["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 3}}});
    pod
}

/// Writes only if what we ask for has changed, and then `prepare`s first.
async fn apply<K: Child>(
    name: &str,
    spec: Value,
    prepare: impl Future<Output = anyhow::Result<()>>,
    owned: &OwnedObjects,
) -> anyhow::Result<K> {
    let (api, kind, hash) = (owned.api::<K>(), K::kind(&()), short_hash(&spec));
    if let Some(found) = api.get_opt(name).await? {
        ensure!(owned.owns(&found), "{kind} {name} is not this model's");
        if found.annotations().get(HASH_ANNOTATION) == Some(&hash) {
            return Ok(found);
        }
    }
    prepare.await?;
    let mut metadata = owned.metadata(name.into(), None);
    metadata.annotations = Some([(HASH_ANNOTATION.into(), hash)].into());
    // The typed form has no nulls.
    let object = json!({"apiVersion": K::api_version(&()), "kind": kind, "metadata": metadata, "spec": spec});
    let object: K = serde_json::from_value(object).context("spec.pod")?;
    let applied = api.patch(name, &PatchParams::apply("inferslo").force(), &Patch::Apply(object)).await;
    applied.with_context(|| format!("could not write {kind} {name}"))
}

async fn remove<K: Child>(name: &str, owned: &OwnedObjects) -> anyhow::Result<()> {
    if owned
        .api::<K>()
        .get_opt(name)
        .await?
        .is_some_and(|found| owned.owns(&found) && found.meta().deletion_timestamp.is_none())
    {
        owned.api::<K>().delete(name, &DeleteParams::default()).await?;
    }
    Ok(())
}
