//! The original's pod, as a pattern for copies that nothing else takes for the original.

use std::{collections::BTreeMap, net::SocketAddr};

use anyhow::{Context, bail, ensure};
use k8s_openapi::{
    api::core::v1::{Container, HTTPGetAction, Pod, PodSpec, PodTemplateSpec, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::api::ObjectMeta;

use super::flags::{CommandLine, SEQS, TOKENS};
use crate::{advisor::Setting, api::TuningStudySpec, base::hash::short_hash};

const VLLM_PORT: u16 = 8000;
/// Those without which a pod lacks its devices, volumes or profile. Others could get it traffic, or scraped as the original.
const KEPT_ANNOTATIONS: [&str; 3] =
    ["k8s.v1.cni.cncf.io/networks", "gke-gcsfuse/", "container.apparmor.security.beta.kubernetes.io/"];
/// With these a copy would work with the original's peers, or from their cache.
const SHARING_FLAGS: [&str; 3] = ["--kv-transfer-config", "--data-parallel-address", "--nnodes"];

#[derive(Clone, Debug)]
pub struct Blueprint {
    pod: PodSpec,
    annotations: BTreeMap<String, String>,
    /// Its place among the containers.
    server: usize,
    port: u16,
    /// Whether the study tunes each of the two flags. It leaves any other as it is written.
    tunes: [bool; 2],
    pub current: Setting,
    pub hash: String,
}

impl Blueprint {
    pub fn of(template: PodTemplateSpec, spec: &TuningStudySpec) -> anyhow::Result<Self> {
        let pod = template.spec.unwrap_or_default();
        let mut annotations = template.metadata.and_then(|metadata| metadata.annotations).unwrap_or_default();
        let kept = || spec.deployment.keep_annotations.iter().map(String::as_str).chain(KEPT_ANNOTATIONS);
        annotations.retain(|name, _| kept().any(|start| name.starts_with(start)));
        let has_host_port =
            pod.containers.iter().flat_map(|it| it.ports.iter().flatten()).any(|it| it.host_port.is_some());
        ensure!(pod.host_network != Some(true) && !has_host_port, "a copy would take the same port of its node");

        let server = server_of(&pod.containers, spec.deployment.container.as_deref())?;
        let line = CommandLine::of(&pod.containers[server]);
        if let Some(flag) = SHARING_FLAGS.iter().find(|flag| line.has(flag)) {
            bail!("with {flag}, a copy would not work alone");
        }
        let stated = spec.current.unwrap_or_default();
        let tunes = [&spec.candidates.max_num_seqs, &spec.candidates.max_num_batched_tokens].map(|it| !it.is_empty());
        let limit = |flag, is_tuned, stated: Option<u32>, field| match (line.number(flag), stated) {
            (Err(error), _) if is_tuned => Err(error),
            (Ok(Some(found)), Some(stated)) if found != stated => {
                bail!("{flag} is {found}, and spec.current.{field} is {stated}")
            }
            (Ok(Some(value)), _) | (_, Some(value)) => Ok(value),
            _ if is_tuned => bail!("{flag} is absent; give its value in spec.current.{field}"),
            _ => Ok(Setting::UNKNOWN),
        };
        let current = Setting {
            seqs: limit(SEQS, tunes[0], stated.max_num_seqs, "maxNumSeqs")?,
            tokens: limit(TOKENS, tunes[1], stated.max_num_batched_tokens, "maxNumBatchedTokens")?,
        };
        let port = spec.deployment.port.map_or_else(|| port_of(&pod.containers[server], &line), Ok)?;
        let blueprint =
            Self { hash: short_hash(&(&pod, &annotations)), pod, annotations, server, port, tunes, current };
        blueprint.line_for(current).map(|_| blueprint)
    }

    /// It ends by itself after `lifetime_seconds`, so that an operator that is gone leaves no GPU taken.
    pub fn copy(&self, setting: Setting, metadata: ObjectMeta, lifetime_seconds: i64) -> anyhow::Result<Pod> {
        let mut pod = PodSpec {
            // A crash then shows at once, with its cause.
            restart_policy: Some("Never".into()),
            active_deadline_seconds: Some(lifetime_seconds),
            // These are met by the original's load balancers, and name it in their DNS.
            readiness_gates: None,
            hostname: None,
            subdomain: None,
            ..self.pod.clone()
        };
        let server = &mut pod.containers[self.server];
        self.line_for(setting)?.apply_to(server);
        server.termination_message_policy = Some("FallbackToLogsOnError".into());
        let health = HTTPGetAction {
            path: Some("/health".into()),
            port: IntOrString::Int(self.port.into()),
            ..Default::default()
        };
        server.readiness_probe.get_or_insert(Probe {
            http_get: Some(health),
            period_seconds: Some(2),
            ..Probe::default()
        });
        let metadata = ObjectMeta { annotations: Some(self.annotations.clone()), ..metadata };
        Ok(Pod { metadata, spec: Some(pod), status: None })
    }

    pub fn patch(&self, setting: Setting) -> Option<String> {
        let (path, line) =
            (format!("/spec/template/spec/containers/{}", self.server), CommandLine::of(self.container()));
        serde_json::to_string(&line.patch_to(&self.line_for(setting).ok()?, &path)?).ok()
    }

    pub fn container(&self) -> &Container {
        &self.pod.containers[self.server]
    }

    pub fn url(&self, copy: &Pod) -> Option<String> {
        Some(format!("http://{}", SocketAddr::new(copy.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?, self.port)))
    }

    /// A server with none counts as having one.
    pub fn accelerators(&self) -> f64 {
        let limits = self.container().resources.iter().flat_map(|resources| resources.limits.iter().flatten());
        let accelerators = limits.filter(|(name, _)| name.ends_with("/gpu") || name.ends_with("/tpu"));
        accelerators.filter_map(|(_, count)| count.0.parse::<f64>().ok()).sum::<f64>().max(1.0)
    }

    fn line_for(&self, setting: Setting) -> anyhow::Result<CommandLine> {
        let mut line = CommandLine::of(self.container());
        let flags = [(SEQS, setting.seqs), (TOKENS, setting.tokens)].into_iter().zip(self.tunes);
        flags.filter(|(_, is_tuned)| *is_tuned).try_for_each(|((flag, value), _)| line.set(flag, value))?;
        Ok(line)
    }
}

fn server_of(containers: &[Container], name: Option<&str>) -> anyhow::Result<usize> {
    let is_server = |container: &Container| match name {
        Some(name) => container.name == name,
        None => containers.len() == 1 || [SEQS, TOKENS].iter().any(|flag| CommandLine::of(container).has(flag)),
    };
    match (0..containers.len()).filter(|index| is_server(&containers[*index])).collect::<Vec<_>>()[..] {
        [server] => Ok(server),
        _ => {
            bail!("set spec.deployment.container to one of {:?}", Vec::from_iter(containers.iter().map(|it| &it.name)))
        }
    }
}

fn port_of(container: &Container, line: &CommandLine) -> anyhow::Result<u16> {
    let probed = container.readiness_probe.as_ref().and_then(|probe| match &probe.http_get.as_ref()?.port {
        IntOrString::Int(number) => Some(*number),
        IntOrString::String(name) => {
            container.ports.iter().flatten().find(|port| port.name.as_ref() == Some(name)).map(|it| it.container_port)
        }
    });
    let written = line.number("--port").context("set spec.deployment.port")?;
    Ok(written.map(i64::from).or(probed.map(i64::from)).map_or(Ok(VLLM_PORT), u16::try_from)?)
}
