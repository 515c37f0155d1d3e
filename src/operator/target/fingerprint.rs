//! Hashes that tell one kind of server from another. They are stored, so none may ever change.

use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use serde_json::json;

use crate::base::hash::short_hash;

/// Webhooks set these to where a pod stands among its replicas, or to how it is traced.
const INJECTED_VARIABLES: [&str; 7] =
    ["LWS_", "JOB_COMPLETION_INDEX", "TPU_WORKER_", "TPU_NAME", "OTEL_", "DD_", "ISTIO_"];

/// Differs after any rollout, even of a variable or a restart, but not after scaling.
pub fn template(pod: &Pod) -> String {
    let revisions = ["pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"];
    short_hash(&(fingerprint(pod), revisions.map(|label| pod.labels().get(label))))
}

/// What a pod's speed depends on, as far as its spec shows. A node selector is how a GPU type is asked for.
pub fn fingerprint(pod: &Pod) -> String {
    let spec = pod.spec.clone().unwrap_or_default();
    let containers = spec.containers.into_iter().map(|container| {
        let mut accelerators = container.resources.and_then(|resources| resources.limits).unwrap_or_default();
        accelerators.retain(|resource, _| resource.contains('/'));
        json!([container.image, container.command, container.args, accelerators])
    });
    short_hash(&(containers.collect::<Vec<_>>(), spec.node_selector))
}

/// The rest of what it depends on: flags may come in variables, and an init container may fetch the weights.
pub fn environment(pod: &Pod) -> String {
    let spec = pod.spec.clone().unwrap_or_default();
    let variables = |container: &Container| {
        let own = (container.env.iter().flatten())
            .filter(|variable| !INJECTED_VARIABLES.iter().any(|start| variable.name.starts_with(start)));
        json!([own.collect::<Vec<_>>(), container.env_from])
    };
    let init = spec.init_containers.iter().flatten().map(|it| json!([it.image, it.command, it.args, variables(it)]));
    short_hash(&(spec.containers.iter().map(variables).collect::<Vec<_>>(), init.collect::<Vec<_>>()))
}
