//! What a pod's status says.

use k8s_openapi::api::core::v1::{ContainerState, ContainerStatus, Pod, PodCondition};

const LASTING_FAULTS: [&str; 4] =
    ["CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "CreateContainerConfigError"];

pub fn is_ready(pod: &Pod) -> bool {
    has_condition(pod, "Ready")
}

pub fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}

pub fn has_condition(pod: &Pod, kind: &str) -> bool {
    conditions(pod).any(|condition| condition.type_ == kind && condition.status == "True")
}

/// What keeps it from starting, if waiting is unlikely to help.
pub fn lasting_fault(pod: &Pod) -> Option<&str> {
    let unschedulable = conditions(pod).filter_map(|it| it.reason.as_deref()).find(|it| *it == "Unschedulable");
    let mut waiting = states(pod).filter_map(|state| state.waiting.as_ref()?.reason.as_deref());
    unschedulable.or(waiting.find(|reason| LASTING_FAULTS.contains(reason)))
}

pub fn restarts(pod: &Pod) -> i32 {
    containers(pod).map(|container| container.restart_count).sum()
}

/// Whether a container has ended unasked.
pub fn has_stopped(pod: &Pod) -> bool {
    !is_terminating(pod) && states(pod).any(|state| state.terminated.is_some())
}

fn conditions(pod: &Pod) -> impl Iterator<Item = &PodCondition> {
    pod.status.iter().flat_map(|status| status.conditions.iter().flatten())
}

fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten())
}

fn states(pod: &Pod) -> impl Iterator<Item = &ContainerState> {
    containers(pod).filter_map(|container| container.state.as_ref())
}
