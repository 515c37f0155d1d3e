//! The Jobs of load pods and trainers: starting one with no more rights than it needs, and seeing how it fares.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod, ResourceRequirements, ServiceAccount},
    rbac::v1::{Role, RoleBinding},
};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde_json::{Value, from_value, json};

use super::family::Family;
use crate::{pod::Names, text::clip};

/// What the operator's installer decides about the pods that it creates.
#[derive(clap::Args, Clone, Debug)]
pub struct PodSettings {
    /// The image of load pods and trainers, which must be of this version
    #[arg(long)]
    pub image: String,
    #[arg(long, default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub image_pull_policy: String,
    /// Their requests and limits, as JSON
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |json: &str| serde_json::from_str::<ResourceRequirements>(json))]
    pub pod_resources: ResourceRequirements,
}

/// A Job that runs one of our commands, and what it may touch.
pub struct Errand<'a> {
    pub names: &'a Names,
    /// The command, which is also the pods' `app.kubernetes.io/component`.
    pub component: &'static str,
    pub pods: usize,
    pub retries: u32,
    pub deadline_seconds: Option<u32>,
    /// ConfigMaps that it may read besides its orders, and ones that it may write.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub env: Vec<Value>,
    /// Mount paths and volume sources.
    pub volumes: BTreeMap<String, Value>,
}

impl Errand<'_> {
    /// The orders must exist. They own the account and its role, which therefore need no deleting.
    pub async fn start(&self, family: &Family, settings: &PodSettings) -> anyhow::Result<()> {
        let name = &self.names.0;
        let orders = family.api::<ConfigMap>().get(&self.names.orders()).await?;
        let owner_references = Some(orders.owner_ref(&()).into_iter().collect());
        let metadata = ObjectMeta { owner_references, ..family.metadata(name.clone(), Some(self.names)) };

        let rules = [(json!(["get", "list", "watch"]), &vec![orders.name_any()]), (json!(["get"]), &self.reads), (json!(["get", "update"]), &self.writes)]
            .into_iter()
            // A rule with no names would grant every ConfigMap.
            .filter(|(_, names)| !names.is_empty())
            .map(|(verbs, names)| json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs, "resourceNames": names}))
            .collect::<Vec<_>>();
        let binding = json!({
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": family.namespace}],
        });
        family.create::<ServiceAccount>(&from_value(json!({"metadata": metadata}))?).await?;
        family.create::<Role>(&from_value(json!({"metadata": metadata, "rules": rules}))?).await?;
        family.create::<RoleBinding>(&from_value(binding)?).await?;
        family.create::<Job>(&from_value(self.job(family, settings))?).await
    }

    fn job(&self, family: &Family, settings: &PodSettings) -> Value {
        let mut labels = family.labels(Some(self.names));
        labels.insert("app.kubernetes.io/name".into(), "inferslo".into());
        labels.insert("app.kubernetes.io/component".into(), self.component.into());
        let (mounts, volumes): (Vec<_>, Vec<_>) = (self.volumes.iter().enumerate())
            .map(|(index, (path, source))| {
                let mut volume = source.clone();
                volume["name"] = format!("volume-{index}").into();
                (json!({"name": volume["name"], "mountPath": path, "readOnly": source["emptyDir"].is_null()}), volume)
            })
            .unzip();
        let container = json!({
            "name": self.component,
            "image": settings.image,
            "imagePullPolicy": settings.image_pull_policy,
            "args": [self.component, "--job", self.names.0],
            "env": self.env,
            "resources": settings.pod_resources,
            "volumeMounts": mounts,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        });
        let pod = json!({
            "restartPolicy": "Never",
            "serviceAccountName": self.names.0,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 5,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": volumes,
        });
        json!({
            "metadata": family.metadata(self.names.0.clone(), Some(self.names)),
            "spec": {
                "completionMode": "Indexed",
                "completions": self.pods,
                "parallelism": self.pods,
                "backoffLimit": self.retries,
                "activeDeadlineSeconds": self.deadline_seconds,
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        })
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
