//! A Job whose pods take their orders from a ConfigMap.

use k8s_openapi::api::{
    batch::v1::{Job, JobSpec, PodFailurePolicy, PodFailurePolicyOnPodConditionsPattern, PodFailurePolicyRule},
    core::v1::ConfigMap,
};
use kube::{Resource, api::ObjectMeta};

use super::{
    pod::{InvalidPodOptions, PodRequest},
    rights::Grant,
    settings::PodSettings,
};
use crate::{operator::owner::Owner, pod::JobNames};

pub struct JobRequest<'a> {
    pub names: &'a JobNames,
    pub pod: PodRequest,
    pub pods: usize,
    pub retries: i32,
    pub deadline_seconds: Option<i64>,
}

impl<'a> JobRequest<'a> {
    /// One pod, with no retry and no deadline.
    pub fn new(names: &'a JobNames, mut pod: PodRequest) -> Self {
        pod.args = vec!["--job".into(), names.0.clone()];
        pod.rights.watch = vec![names.orders()];
        Self { names, pod, pods: 1, retries: 0, deadline_seconds: None }
    }

    /// The stored `orders` own the account and its role, which therefore need no deleting.
    pub fn grant(&self, orders: &ConfigMap, owner: &Owner) -> Grant {
        let owner_references = Some(orders.owner_ref(&()).into_iter().collect());
        self.pod.grant(ObjectMeta { owner_references, ..self.metadata(owner) }, &owner.namespace)
    }

    pub fn job(&self, owner: &Owner, settings: &PodSettings) -> Result<Job, InvalidPodOptions> {
        let mut template = self.pod.template(&self.names.0, owner.labels(Some(self.names)), settings)?;
        let pod = template.spec.get_or_insert_default();
        pod.restart_policy = Some("Never".into());
        pod.termination_grace_period_seconds = Some(5);
        let pods = Some(self.pods.try_into().unwrap_or(i32::MAX));
        let spec = JobSpec {
            pod_failure_policy: (self.retries == 0).then(fail_on_eviction),
            completion_mode: Some("Indexed".into()),
            completions: pods,
            parallelism: pods,
            backoff_limit: Some(self.retries),
            active_deadline_seconds: self.deadline_seconds,
            template,
            ..JobSpec::default()
        };
        Ok(Job { metadata: self.metadata(owner), spec: Some(spec), status: None })
    }

    fn metadata(&self, owner: &Owner) -> ObjectMeta {
        owner.metadata(self.names.0.clone(), Some(self.names))
    }
}

/// An evicted pod is soon gone, and with this the Job says what became of it.
fn fail_on_eviction() -> PodFailurePolicy {
    let evicted = PodFailurePolicyOnPodConditionsPattern { type_: "DisruptionTarget".into(), status: "True".into() };
    let rule =
        PodFailurePolicyRule { action: "FailJob".into(), on_pod_conditions: Some(vec![evicted]), on_exit_codes: None };
    PodFailurePolicy { rules: vec![rule] }
}
