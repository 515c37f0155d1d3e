//! Which pods a target had when its run started, and whether it still has them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use super::{
    fingerprint::template,
    pod_state::{has_condition, has_stopped, is_ready, is_terminating, restarts},
};

/// LeaderWorkerSet answers a crash in any pod of a group by making all of them anew, so we may never see the crash.
const GROUP_LABEL: &str = "leaderworkerset.sigs.k8s.io/name";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodSet {
    pub(super) uids: BTreeSet<String>,
    /// By name. The first release kept only `uids`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    members: BTreeMap<String, Member>,
    /// The generation of each StatefulSet that owns any, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) stateful_sets: BTreeMap<String, i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    uid: String,
    template: String,
    restarts: i32,
    /// Whether a pod that takes its place would have its name.
    keeps_name: bool,
    is_in_group: bool,
    has_crashed: bool,
}

impl PodSet {
    pub(super) fn of(pods: &[Pod], stateful_sets: BTreeMap<String, i64>) -> Self {
        let member = |pod: &Pod| Member {
            uid: pod.uid().unwrap_or_default(),
            template: template(pod),
            restarts: restarts(pod),
            keeps_name: pod.owner_references().iter().all(|owner| owner.kind != "ReplicaSet"),
            is_in_group: pod.labels().contains_key(GROUP_LABEL),
            has_crashed: false,
        };
        let members = pods.iter().map(|pod| (pod.name_any(), member(pod))).collect();
        Self { uids: pods.iter().filter_map(ResourceExt::uid).collect(), members, stateful_sets }
    }

    /// The same set, with any crash that `pods` show, or else how they differ from it. A crash is no change: that is
    /// the server missing its SLO. Nor is a new replica, unless `is_balanced`, in which case it takes part of the load.
    pub(super) fn after(&self, pods: &[Pod], is_balanced: bool) -> Result<Self, String> {
        let staying = || pods.iter().filter(|pod| !is_terminating(pod));
        if self.members.is_empty() {
            let is_same = self.uids == staying().filter_map(ResourceExt::uid).collect();
            return if is_same { Ok(self.clone()) } else { Err("a pod joined or left".into()) };
        }
        for pod in staying().filter(|pod| !self.members.contains_key(&pod.name_any())) {
            let template = template(pod);
            if (is_balanced && is_ready(pod)) || self.members.values().all(|member| member.template != template) {
                return Err(format!("pod {} joined", pod.name_any()));
            }
        }
        let mut after = self.clone();
        for (name, member) in &mut after.members {
            let named = pods.iter().find(|pod| pod.name_any() == *name);
            let same = named.filter(|pod| pod.uid().as_ref() == Some(&member.uid));
            member.has_crashed |= same.is_some_and(|pod| restarts(pod) > member.restarts || has_stopped(pod));
            if same.is_none_or(is_terminating) {
                member.has_crashed |= member.is_in_group;
                let is_alike = |pod: &Pod| template(pod) == member.template && !has_condition(pod, "DisruptionTarget");
                if !(member.has_crashed && member.keeps_name && named.is_none_or(is_alike)) {
                    return Err(format!("pod {name} left"));
                }
            }
        }
        Ok(after)
    }

    pub(super) fn crashes_in_words(&self) -> Option<String> {
        let crashed = self.members.iter().filter(|(_, member)| member.has_crashed);
        let names: Vec<_> = crashed.map(|(name, _)| name.as_str()).collect();
        (!names.is_empty()).then(|| format!("these pods restarted during the run: {}", names.join(", ")))
    }
}
