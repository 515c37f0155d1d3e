//! How a Job of load pods or of a trainer fares.

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ContainerState, Event, Pod},
};
use kube::{Resource, ResourceExt, api::ListParams};
use serde_json::Value;

use super::{build::COMPONENT_LABEL, owned_objects::OwnedObjects};
use crate::{base::text::clip, pod::JobNames};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum JobState {
    #[default]
    Missing,
    /// With what keeps its pods from running, if anything does.
    Active(Option<String>),
    Complete,
    Failed(String),
    /// Our container has failed for good, but its pod has not ended, as with a sidecar.
    Stuck(String),
}

impl JobState {
    pub async fn observe(owned: &OwnedObjects, names: &JobNames) -> kube::Result<Self> {
        let job = owned.api::<Job>().get_opt(&names.0).await?;
        let Some(job) = job.filter(|job| job.meta().deletion_timestamp.is_none()) else { return Ok(Self::Missing) };
        let status = job.status.unwrap_or_default();
        let holds = |kinds: &[&str]| {
            status
                .conditions
                .iter()
                .flatten()
                .find(|condition| kinds.contains(&&*condition.type_) && condition.status == "True")
        };
        if holds(&["Complete"]).is_some() {
            return Ok(Self::Complete);
        }
        let spec = job.spec.unwrap_or_default();
        let failure = holds(&["FailureTarget", "Failed"]);
        if failure.is_none() && status.ready == spec.parallelism {
            return Ok(Self::Active(None));
        }
        let pods = owned.list::<Pod>(names, None).await?;
        // Pods that the Job stops because of the first failure end later than it.
        let pod_failure = pods.iter().filter_map(pod_failure).min().map(|(_, cause)| cause);
        let brief = |cause: String| clip(&cause, 400);
        Ok(match (failure, pod_failure) {
            (Some(failure), _) if failure.reason.as_deref() == Some("PodFailurePolicy") => Self::Failed(brief(
                format!("it was evicted or preempted: {}", failure.message.as_deref().unwrap_or_default()),
            )),
            (Some(failure), pod_failure) => {
                Self::Failed(brief(pod_failure.or_else(|| failure.message.clone()).unwrap_or_default()))
            }
            (None, Some(pod_failure)) if spec.backoff_limit == Some(0) && pods.iter().any(has_failed_but_runs) => {
                Self::Stuck(brief(pod_failure))
            }
            (None, Some(pod_failure)) => Self::Active(Some(brief(pod_failure))),
            (None, None) => {
                let lacks_pods = (pods.len() as i32) < spec.parallelism.unwrap_or(0);
                Self::Active(blocker(owned, job.metadata.uid.filter(|_| lacks_pods), &pods).await?.map(brief))
            }
        })
    }
}

/// That of the container that runs our command, whatever has been injected beside it.
fn own_state(pod: &Pod) -> Option<&ContainerState> {
    let mut containers = pod.status.as_ref()?.container_statuses.iter().flatten();
    containers.find(|container| pod.labels().get(COMPONENT_LABEL) == Some(&container.name))?.state.as_ref()
}

fn has_failed_but_runs(pod: &Pod) -> bool {
    let mut containers = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    pod_failure(pod).is_some()
        && containers.any(|container| container.state.iter().any(|state| state.running.is_some()))
}

/// When a pod failed, and how.
fn pod_failure(pod: &Pod) -> Option<(i64, String)> {
    let status = pod.status.as_ref()?;
    let (at, reason, message) = match own_state(pod).and_then(|state| state.terminated.as_ref()) {
        Some(end) if end.exit_code != 0 => {
            let line = end.message.as_deref().and_then(|log| log.lines().last()).unwrap_or_default();
            let json: Value = serde_json::from_str(line).unwrap_or_default();
            let message = format!("exit code {} {}", end.exit_code, json["message"].as_str().unwrap_or(line));
            (end.finished_at.as_ref().map(|time| time.0.as_second()), end.reason.clone().unwrap_or_default(), message)
        }
        _ => (None, status.reason.clone()?, status.message.clone().unwrap_or_default()),
    };
    Some((at.unwrap_or(i64::MAX), format!("pod {}: {reason} {message}", pod.name_any())))
}

/// What keeps pods from being made by the Job with that UID, or from running. A quota or a missing volume shows only in Events.
async fn blocker(owned: &OwnedObjects, job_lacking_pods: Option<String>, pods: &[Pod]) -> kube::Result<Option<String>> {
    if let Some(uid) = job_lacking_pods {
        return last_warning(owned, &uid).await;
    }
    for pod in pods {
        let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let unscheduled = conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False");
        let (reason, message) = match (own_state(pod).and_then(|state| state.waiting.clone()), unscheduled) {
            (Some(waiting), _) if waiting.message.is_none() => {
                (waiting.reason, last_warning(owned, &pod.uid().unwrap_or_default()).await?)
            }
            (Some(waiting), _) => (waiting.reason, waiting.message),
            (None, Some(unscheduled)) => (unscheduled.reason.clone(), unscheduled.message.clone()),
            (None, None) => continue,
        };
        return Ok(Some(format!(
            "pod {}: {} {}",
            pod.name_any(),
            reason.unwrap_or_default(),
            message.unwrap_or_default()
        )));
    }
    Ok(None)
}

pub async fn last_warning(owned: &OwnedObjects, uid: &str) -> kube::Result<Option<String>> {
    let about = ListParams::default().fields(&format!("involvedObject.uid={uid},type=Warning"));
    let events = owned.api::<Event>().list(&about).await?;
    Ok(events.into_iter().max_by_key(|event| event.last_timestamp.clone()).and_then(|event| event.message))
}
