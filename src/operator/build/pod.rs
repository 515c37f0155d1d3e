//! A pod that runs one of our commands.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EmptyDirVolumeSource, EnvVar, PodSecurityContext, PodSpec, PodTemplateSpec,
    ResourceRequirements, SeccompProfile, SecurityContext, Volume, VolumeMount,
};
use kube::api::ObjectMeta;
use serde::{Serialize, de::DeserializeOwned};

use super::rights::{ConfigMapRights, Grant};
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

#[cfg(test)]
impl PodSettings {
    /// Those of the cluster tests' operator, which made the objects in the upgrade fixture.
    pub fn for_tests() -> Self {
        Self {
            image: "localhost/inferslo:dev".into(),
            image_pull_policy: "IfNotPresent".into(),
            pod_resources: ResourceRequirements::default(),
            pod_log_format: "json".into(),
        }
    }
}

/// The CRDs leave these fields of `spec.pod` open, so the API server stores any object in them.
#[derive(Debug, thiserror::Error)]
#[error("spec.pod.{field}")]
pub struct InvalidPodOptions {
    field: &'static str,
    source: serde_json::Error,
}

#[derive(Default)]
pub struct PodRequest {
    /// The command, which is also the pod's `app.kubernetes.io/component`.
    pub component: &'static str,
    pub args: Vec<String>,
    pub options: PodOptions,
    pub rights: ConfigMapRights,
    pub env: Vec<EnvVar>,
    /// By mount path. They get their names from their order.
    pub volumes: BTreeMap<String, Volume>,
}

/// The only place where a pod can write, as an entry of [`PodRequest::volumes`].
pub fn scratch_volume() -> (String, Volume) {
    ("/tmp".into(), Volume { empty_dir: Some(EmptyDirVolumeSource::default()), ..Volume::default() })
}

impl PodRequest {
    pub fn grant(&self, metadata: ObjectMeta, namespace: &str) -> Grant {
        self.rights.grant(metadata, self.options.service_account_name.as_deref(), namespace)
    }

    /// `grant_name` is the name that [`Self::grant`] was given.
    pub fn template(
        &self,
        grant_name: &str,
        labels: BTreeMap<String, String>,
        settings: &PodSettings,
    ) -> Result<PodTemplateSpec, InvalidPodOptions> {
        let options = &self.options;
        let ours = [("app.kubernetes.io/name", "inferslo"), (COMPONENT_LABEL, self.component)];
        let mut all_labels = options.labels.clone().unwrap_or_default();
        all_labels.extend(labels.into_iter().chain(ours.map(|(key, value)| (key.into(), value.into()))));
        let (mounts, volumes) = self.mounts_and_volumes();
        let spec = PodSpec {
            service_account_name: Some(options.service_account_name.as_deref().unwrap_or(grant_name).into()),
            automount_service_account_token: Some(true),
            enable_service_links: Some(false),
            security_context: Some(PodSecurityContext {
                run_as_non_root: Some(true),
                seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
                ..PodSecurityContext::default()
            }),
            containers: vec![self.container(mounts, settings)?],
            volumes: Some(volumes),
            node_selector: options.node_selector.clone(),
            tolerations: typed("tolerations", &options.tolerations)?,
            affinity: typed("affinity", &options.affinity)?,
            image_pull_secrets: typed("imagePullSecrets", &options.image_pull_secrets)?,
            ..PodSpec::default()
        };
        let metadata =
            ObjectMeta { labels: Some(all_labels), annotations: options.annotations.clone(), ..ObjectMeta::default() };
        Ok(PodTemplateSpec { metadata: Some(metadata), spec: Some(spec) })
    }

    fn container(&self, mounts: Vec<VolumeMount>, settings: &PodSettings) -> Result<Container, InvalidPodOptions> {
        let log_format =
            EnvVar { name: LOG_FORMAT_VARIABLE.into(), value: Some(settings.pod_log_format.clone()), value_from: None };
        Ok(Container {
            name: self.component.into(),
            image: Some(settings.image.clone()),
            image_pull_policy: Some(settings.image_pull_policy.clone()),
            args: Some([self.component.into()].into_iter().chain(self.args.clone()).collect()),
            env: Some(self.env.iter().cloned().chain([log_format]).collect()),
            resources: typed("resources", &self.options.resources)?.or_else(|| Some(settings.pod_resources.clone())),
            volume_mounts: Some(mounts),
            termination_message_policy: Some("FallbackToLogsOnError".into()),
            security_context: Some(SecurityContext {
                allow_privilege_escalation: Some(false),
                read_only_root_filesystem: Some(true),
                capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
                ..SecurityContext::default()
            }),
            ..Container::default()
        })
    }

    fn mounts_and_volumes(&self) -> (Vec<VolumeMount>, Vec<Volume>) {
        let named = self.volumes.iter().enumerate().map(|(index, (path, volume))| {
            let name = format!("volume-{index}");
            let mount = VolumeMount {
                name: name.clone(),
                mount_path: path.clone(),
                read_only: Some(volume.empty_dir.is_none()),
                ..VolumeMount::default()
            };
            (mount, Volume { name, ..volume.clone() })
        });
        named.unzip()
    }
}

fn typed<T: DeserializeOwned>(
    field: &'static str,
    option: &Option<impl Serialize>,
) -> Result<Option<T>, InvalidPodOptions> {
    serde_json::to_value(option).and_then(serde_json::from_value).map_err(|source| InvalidPodOptions { field, source })
}
