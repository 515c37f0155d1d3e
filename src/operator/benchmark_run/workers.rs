//! The Job of a run's load pods, with the keys and files that its spec names.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    api::{BenchmarkRunSpec, KeyRef},
    operator::{job::JobRequest, template::Template},
    pod::{CLIENT_IDENTITY_MOUNT, Mount, Names},
    run::{API_KEY_VARIABLE, InputKind, RunConfig},
};

pub fn job_request<'a>(config: &RunConfig, names: &'a Names) -> JobRequest<'a> {
    let template = Template {
        component: "worker",
        options: config.spec.pod.clone().unwrap_or_default(),
        writes: (0..config.workers).flat_map(|worker| [names.result(worker), names.samples(worker)]).collect(),
        env: variables(&config.spec),
        volumes: volumes(&config.spec),
        ..Template::default()
    };
    // A second pod would send its load again.
    JobRequest { names, template, pods: config.workers, retries: 0, deadline_seconds: None }
}

fn variables(spec: &BenchmarkRunSpec) -> Vec<Value> {
    let secret = |name: &str, reference: Value| json!({"name": name, "valueFrom": {"secretKeyRef": reference}});
    let required = |name, reference: Option<&KeyRef>| reference.map(|reference| secret(name, json!(reference)));
    let mut variables = vec![json!({"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}})];
    let hub = spec.tokenizer.as_ref().and_then(|source| source.hugging_face.as_ref());
    variables.extend(required("HF_TOKEN", hub.and_then(|hub| hub.token_secret_ref.as_ref())));
    variables.extend(required(API_KEY_VARIABLE, spec.target.api_key.as_ref().map(|key| &key.secret_key_ref)));
    if let Some(bucket) = spec.output.as_ref().and_then(|output| output.bucket.as_ref())
        && let Some(name) = &bucket.credentials_secret
    {
        // Optional, since a missing Secret must cost the upload and not the verdict.
        variables.extend(
            bucket.key_names().iter().map(|key| secret(key, json!({"name": name, "key": key, "optional": true}))),
        );
    }
    variables
}

/// By mount path, so that a claim that holds two files is attached once.
fn volumes(spec: &BenchmarkRunSpec) -> BTreeMap<String, Value> {
    let files = InputKind::all(spec).filter_map(|(kind, _, file)| {
        let Mount { folder, mut volume, .. } = Mount::of(file)?;
        if kind == InputKind::Baseline && spec.is_its_own_baseline() {
            volume["configMap"]["optional"] = true.into();
        }
        Some((folder, volume))
    });
    let identity = spec.target.tls.as_ref().and_then(|tls| tls.client_cert_secret.as_ref());
    let identity = identity.map(|name| (CLIENT_IDENTITY_MOUNT.to_owned(), json!({"secret": {"secretName": name}})));
    files.chain(identity).chain([("/tmp".to_owned(), json!({"emptyDir": {}}))]).collect()
}
