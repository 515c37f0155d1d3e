//! The Jobs of load pods and trainers: starting one, and seeing how it fares.

use anyhow::Context;
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde_json::{from_value, json};

use super::{PodSettings, family::Family, template::Template};
use crate::{pod::Names, text::clip};

/// A Job whose pods take their orders from a ConfigMap.
pub struct Errand<'a> {
    pub names: &'a Names,
    pub template: Template,
    pub pods: usize,
    pub retries: u32,
    pub deadline_seconds: Option<u32>,
}

impl Errand<'_> {
    /// The orders must exist. They own the account and its role, which therefore need no deleting.
    pub async fn start(self, family: &Family, settings: &PodSettings) -> anyhow::Result<()> {
        let (names, name) = (self.names, &self.names.0);
        let template =
            Template { args: vec!["--job".into(), name.clone()], follows: vec![names.orders()], ..self.template };
        let orders = family.api::<ConfigMap>().get(&names.orders()).await?;
        let owner_references = Some(orders.owner_ref(&()).into_iter().collect());
        template.grant(&ObjectMeta { owner_references, ..family.metadata(name.clone(), Some(names)) }, family).await?;

        let mut pod = template.pod(name, family.labels(Some(names)), settings);
        pod["spec"]["restartPolicy"] = "Never".into();
        pod["spec"]["terminationGracePeriodSeconds"] = 5.into();
        let spec = json!({
            "completionMode": "Indexed",
            "completions": self.pods,
            "parallelism": self.pods,
            "backoffLimit": self.retries,
            "activeDeadlineSeconds": self.deadline_seconds,
            "template": pod,
        });
        let job = json!({"metadata": family.metadata(name.clone(), Some(names)), "spec": spec});
        family.create::<Job>(&from_value(job).context("spec.pod")?).await
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum JobState {
    #[default]
    Missing,
    /// With what keeps its pods from running, if anything does.
    Active(Option<String>),
    Complete,
    Failed(String),
}

impl JobState {
    pub async fn observe(family: &Family, names: &Names) -> kube::Result<Self> {
        let job = family.api::<Job>().get_opt(&names.0).await?;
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
        let wanted = job.spec.and_then(|spec| spec.parallelism);
        let failure = holds(&["FailureTarget", "Failed"]);
        if failure.is_none() && status.ready == wanted {
            return Ok(Self::Active(None));
        }
        let pods = family.list::<Pod>(names, None).await?;
        // Pods that the Job stops because of the first failure end later than it.
        let trouble = pods.iter().filter_map(trouble).min().map(|(_, trouble)| clip(&trouble, 400));
        Ok(match failure {
            Some(failure) => Self::Failed(trouble.or_else(|| failure.message.clone()).unwrap_or_default()),
            None if (pods.len() as i32) < wanted.unwrap_or(0) && status.start_time.is_some() && trouble.is_none() => {
                Self::Active(Some(format!(
                    "Job {} has created {} pods; its Events say if a quota or policy is in the way",
                    names.0,
                    pods.len()
                )))
            }
            None => Self::Active(trouble),
        })
    }
}

/// What is wrong with a pod, and since when.
fn trouble(pod: &Pod) -> Option<(i64, String)> {
    let status = pod.status.as_ref()?;
    let state =
        status.container_statuses.iter().flatten().find_map(|container| container.state.clone()).unwrap_or_default();
    let refused = status
        .conditions
        .iter()
        .flatten()
        .find(|condition| condition.type_ == "PodScheduled" && condition.status == "False");
    let (since, reason, message) = match (state.terminated, state.waiting, refused) {
        (Some(end), ..) if end.exit_code != 0 => {
            let last_line = end.message.as_deref().and_then(|log| log.lines().last()).unwrap_or_default();
            (
                end.finished_at.map(|time| time.0.as_second()),
                end.reason,
                format!("exit code {} {last_line}", end.exit_code),
            )
        }
        (_, Some(waiting), _) => (None, waiting.reason, waiting.message.unwrap_or_default()),
        (.., Some(refused)) => (None, refused.reason.clone(), refused.message.clone().unwrap_or_default()),
        _ => (None, Some(status.reason.clone()?), status.message.clone().unwrap_or_default()),
    };
    Some((since.unwrap_or(i64::MAX), format!("pod {}: {} {message}", pod.name_any(), reason.unwrap_or_default())))
}
