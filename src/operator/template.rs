//! The pods that the operator makes, and their rights: no more than each needs.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    core::v1::{ResourceRequirements, ServiceAccount},
    rbac::v1::{Role, RoleBinding},
};
use kube::api::ObjectMeta;
use serde_json::{Value, from_value, json};

use super::owned_objects::OwnedObjects;
use crate::{api::PodOptions, pod::LOG_FORMAT_VARIABLE};

pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";

/// What the operator's installer decides about the pods that it creates.
#[derive(clap::Args, Clone, Debug)]
pub struct PodSettings {
    /// The image of load pods, trainers and predictors, which must be of this version
    #[arg(long)]
    pub image: String,
    #[arg(long, default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub image_pull_policy: String,
    /// Their requests and limits, as JSON
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |json: &str| serde_json::from_str::<ResourceRequirements>(json))]
    pub pod_resources: ResourceRequirements,
    /// Their --log-format
    #[arg(long, default_value = "text", value_parser = ["text", "json"])]
    pub pod_log_format: String,
}

/// A pod that runs one of our commands, and what it may touch.
#[derive(Default)]
pub struct Template {
    /// The command, which is also the pod's `app.kubernetes.io/component`.
    pub component: &'static str,
    pub args: Vec<String>,
    pub options: PodOptions,
    /// The ConfigMaps that it may watch, read and write.
    pub follows: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub env: Vec<Value>,
    /// Mount paths and volume sources.
    pub volumes: BTreeMap<String, Value>,
}

impl Template {
    /// Makes a Role, its binding and unless the options name one an account, each with `metadata`.
    pub async fn grant(&self, metadata: &ObjectMeta, owned: &OwnedObjects) -> anyhow::Result<()> {
        let name = metadata.name.as_deref().unwrap_or_default();
        let rights = [
            (&["get", "list", "watch"][..], &self.follows),
            (&["get"], &self.reads),
            (&["get", "update"], &self.writes),
        ];
        let rule = |(verbs, names)| json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs, "resourceNames": names});
        // A rule with no names would grant every ConfigMap.
        let rules: Vec<_> = rights.into_iter().filter(|(_, names)| !names.is_empty()).map(rule).collect();
        let binding = json!({
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": self.account(name), "namespace": owned.namespace}],
        });
        if self.options.service_account_name.is_none() {
            owned.create::<ServiceAccount>(&from_value(json!({"metadata": metadata}))?).await?;
        }
        owned.create::<Role>(&from_value(json!({"metadata": metadata, "rules": rules}))?).await?;
        owned.create::<RoleBinding>(&from_value(binding)?).await
    }

    /// `granted` is the name that [`Self::grant`] was given.
    pub fn pod(&self, granted: &str, labels: BTreeMap<String, String>, settings: &PodSettings) -> Value {
        let options = &self.options;
        let ours = [("app.kubernetes.io/name", "inferslo"), (COMPONENT_LABEL, self.component)];
        let mut all_labels = options.labels.clone().unwrap_or_default();
        all_labels.extend(labels.into_iter().chain(ours.map(|(key, value)| (key.into(), value.into()))));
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
            "args": Vec::from_iter([self.component].into_iter().chain(self.args.iter().map(String::as_str))),
            "env": ([&self.env[..], &[json!({"name": LOG_FORMAT_VARIABLE, "value": settings.pod_log_format})]].concat()),
            "resources": options.resources.as_ref().map_or(json!(settings.pod_resources), |own| json!(own)),
            "volumeMounts": mounts,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        });
        let spec = json!({
            "serviceAccountName": self.account(granted),
            "automountServiceAccountToken": true,
            "enableServiceLinks": false,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": volumes,
            "nodeSelector": options.node_selector,
            "tolerations": options.tolerations,
            "affinity": options.affinity,
            "imagePullSecrets": options.image_pull_secrets,
        });
        json!({"metadata": {"labels": all_labels, "annotations": options.annotations}, "spec": spec})
    }

    fn account<'a>(&'a self, granted: &'a str) -> &'a str {
        self.options.service_account_name.as_deref().unwrap_or(granted)
    }
}
