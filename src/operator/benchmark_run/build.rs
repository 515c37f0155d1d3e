//! The objects of a run: its ConfigMaps, and the Job of its load pods with the keys and files that the spec names.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    ConfigMap, EnvVar, EnvVarSource, ObjectFieldSelector, SecretKeySelector, SecretVolumeSource, Volume,
};
use kube::ResourceExt;

use super::{names::SAMPLES_LABEL, seen::Orders};
use crate::{
    api::{BenchmarkRunSpec, KeyRef},
    operator::{
        build::{ConfigMapRights, JobRequest, PodRequest, scratch_volume},
        owner::Owner,
        queue::HOLDS_PODS_LABEL,
    },
    pod::{CLIENT_IDENTITY_MOUNT, Command, ConfigMapValue, JobNames, Mount},
    run::{API_KEY_VARIABLE, InputKind, RunConfig},
};

/// In the order in which they are to be created, which starts with the orders since those hold the target's pods.
pub fn config_maps(
    Orders { config, snapshot, command }: &Orders,
    names: &JobNames,
    owner: &Owner,
) -> anyhow::Result<Vec<ConfigMap>> {
    let empty = |name| owner.config_map(name, Some(names));
    let mut orders = empty(names.orders());
    config.put(&mut orders)?;
    snapshot.put(&mut orders)?;
    orders.labels_mut().insert(HOLDS_PODS_LABEL.into(), "true".into());
    put_command(*command, &mut orders)?;
    let of_worker = |worker| {
        let mut samples = empty(names.samples(worker));
        samples.labels_mut().insert(SAMPLES_LABEL.into(), "true".into());
        [samples, empty(names.result(worker))]
    };
    Ok([orders, empty(names.ledger())].into_iter().chain((0..config.workers).flat_map(of_worker)).collect())
}

/// A run that stops frees the target's pods in the same write.
pub fn put_command(command: Command, orders: &mut ConfigMap) -> anyhow::Result<()> {
    if command == Command::Stop {
        orders.labels_mut().remove(HOLDS_PODS_LABEL);
    }
    command.put(orders)
}

pub fn workers<'a>(config: &RunConfig, names: &'a JobNames) -> JobRequest<'a> {
    let write = (0..config.workers).flat_map(|worker| [names.result(worker), names.samples(worker)]).collect();
    let pod = PodRequest {
        component: "worker",
        options: config.spec.pod.clone().unwrap_or_default(),
        rights: ConfigMapRights { write, ..ConfigMapRights::default() },
        env: variables(&config.spec),
        volumes: volumes(&config.spec),
        ..PodRequest::default()
    };
    // A second pod would send its load again.
    JobRequest { pods: config.workers, retries: 0, ..JobRequest::new(names, pod) }
}

fn variables(spec: &BenchmarkRunSpec) -> Vec<EnvVar> {
    let variable = |name: &str, source| EnvVar { name: name.into(), value: None, value_from: Some(source) };
    let from_secret = |name, key| variable(name, EnvVarSource { secret_key_ref: Some(key), ..EnvVarSource::default() });
    let required = |name, key: &KeyRef| {
        from_secret(name, SecretKeySelector { name: key.name.clone(), key: key.key.clone(), optional: None })
    };
    let uid = ObjectFieldSelector { field_path: "metadata.uid".into(), api_version: None };
    let mut variables = vec![variable("POD_UID", EnvVarSource { field_ref: Some(uid), ..EnvVarSource::default() })];
    let hub = spec.tokenizer.as_ref().and_then(|source| source.hugging_face.as_ref());
    variables.extend(hub.and_then(|hub| hub.token_secret_ref.as_ref()).map(|token| required("HF_TOKEN", token)));
    variables.extend(spec.target.api_key.as_ref().map(|key| required(API_KEY_VARIABLE, &key.secret_key_ref)));
    if let Some(bucket) = spec.output.as_ref().and_then(|output| output.bucket.as_ref())
        && let Some(name) = &bucket.credentials_secret
    {
        // Optional, since a missing Secret must cost the upload and not the verdict.
        let optional = |key: &str| SecretKeySelector { name: name.clone(), key: key.into(), optional: Some(true) };
        variables.extend(bucket.key_names().iter().map(|key| from_secret(key, optional(key))));
    }
    variables
}

/// By mount path, so that a claim that holds two files is attached once.
fn volumes(spec: &BenchmarkRunSpec) -> BTreeMap<String, Volume> {
    let files = InputKind::all(spec).filter_map(|(kind, _, file)| {
        let Mount { folder, mut volume, .. } = Mount::of(file)?;
        if let Some(source) = &mut volume.config_map
            && kind == InputKind::Baseline
            && spec.is_its_own_baseline()
        {
            source.optional = Some(true);
        }
        Some((folder, volume))
    });
    let identity = spec.target.tls.as_ref().and_then(|tls| tls.client_cert_secret.clone()).map(|name| {
        let secret = SecretVolumeSource { secret_name: Some(name), ..SecretVolumeSource::default() };
        (CLIENT_IDENTITY_MOUNT.to_owned(), Volume { secret: Some(secret), ..Volume::default() })
    });
    files.chain(identity).chain([scratch_volume()]).collect()
}
