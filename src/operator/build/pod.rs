//! A pod that runs one of our commands.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EmptyDirVolumeSource, EnvVar, PodSecurityContext, PodSpec, PodTemplateSpec,
    SeccompProfile, SecurityContext, Volume, VolumeMount,
};
use kube::api::ObjectMeta;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    environment::{
        CA_ANNOTATION, authorities_variable, authorities_volume, check_authorities, plain_variable, variables,
    },
    rights::{ConfigMapRights, Grant},
    settings::PodSettings,
};
use crate::{api::PodOptions, pod::LOG_FORMAT_VARIABLE};

pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";

/// A field of `spec.pod` that the API server has stored, and that no pod can have.
#[derive(Debug, thiserror::Error)]
#[error("spec.pod.{field}")]
pub struct InvalidPodOptions {
    field: &'static str,
    source: anyhow::Error,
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
        let (options, defaults) = (&self.options, &settings.pod_defaults);
        let ours = [("app.kubernetes.io/name", "inferslo"), (COMPONENT_LABEL, self.component)];
        let mut all_labels = options.labels.clone().unwrap_or_default();
        all_labels.extend(labels.into_iter().chain(ours.map(|(key, value)| (key.into(), value.into()))));
        let (mut annotations, mut env, mut volumes) =
            (options.annotations.clone(), self.env.clone(), self.volumes.clone());
        env.push(plain_variable(LOG_FORMAT_VARIABLE, &settings.pod_log_format));
        if let Some(ca) = Some(options.ca.as_ref().unwrap_or(&defaults.ca)).filter(|ca| !ca.is_empty()) {
            check_authorities(ca).map_err(|source| InvalidPodOptions { field: "ca", source })?;
            annotations.get_or_insert_default().insert(CA_ANNOTATION.into(), ca.clone());
            env.push(authorities_variable());
            volumes.extend([authorities_volume()]);
        }
        let env = variables(&defaults.env, options.env.as_deref().unwrap_or_default(), env);
        let (mounts, volumes) = mounts_and_volumes(volumes);
        let spec = PodSpec {
            service_account_name: Some(options.service_account_name.as_deref().unwrap_or(grant_name).into()),
            automount_service_account_token: Some(true),
            enable_service_links: Some(false),
            security_context: Some(PodSecurityContext {
                run_as_non_root: Some(true),
                seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
                ..PodSecurityContext::default()
            }),
            containers: vec![self.container(env, mounts, settings)?],
            volumes: Some(volumes),
            node_selector: options.node_selector.clone().or_else(|| defaults.node_selector.clone()),
            tolerations: typed("tolerations", &options.tolerations)?.or_else(|| defaults.tolerations.clone()),
            affinity: typed("affinity", &options.affinity)?,
            image_pull_secrets: typed("imagePullSecrets", &options.image_pull_secrets)?
                .or_else(|| defaults.image_pull_secrets.clone()),
            ..PodSpec::default()
        };
        let metadata = ObjectMeta { labels: Some(all_labels), annotations, ..ObjectMeta::default() };
        Ok(PodTemplateSpec { metadata: Some(metadata), spec: Some(spec) })
    }

    fn container(
        &self,
        env: Vec<EnvVar>,
        mounts: Vec<VolumeMount>,
        settings: &PodSettings,
    ) -> Result<Container, InvalidPodOptions> {
        Ok(Container {
            name: self.component.into(),
            image: Some(settings.image.clone()),
            image_pull_policy: Some(settings.image_pull_policy.clone()),
            args: Some([self.component.into()].into_iter().chain(self.args.clone()).collect()),
            env: Some(env),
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
}

fn mounts_and_volumes(by_path: BTreeMap<String, Volume>) -> (Vec<VolumeMount>, Vec<Volume>) {
    let named = by_path.into_iter().enumerate().map(|(index, (mount_path, volume))| {
        let name = format!("volume-{index}");
        let read_only = Some(volume.empty_dir.is_none());
        (VolumeMount { name: name.clone(), mount_path, read_only, ..VolumeMount::default() }, Volume { name, ..volume })
    });
    named.unzip()
}

fn typed<T: DeserializeOwned>(
    field: &'static str,
    option: &Option<impl Serialize>,
) -> Result<Option<T>, InvalidPodOptions> {
    let parsed = serde_json::to_value(option).and_then(serde_json::from_value);
    parsed.map_err(|error| InvalidPodOptions { field, source: error.into() })
}
