//! A plan's threshold, as a manifest for an autoscaler.

use anyhow::{Context, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::api::{BenchmarkRun, ReplicaPlan, ScaleThreshold};

/// A server takes minutes to start, so one is given up only after a long calm.
const SCALE_DOWN_SECONDS: u32 = 600;
/// Of the most that the plan needs.
const ROOM_TO_GROW: u32 = 2;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Autoscaler {
    /// A ScaledObject
    Keda,
    /// A HorizontalPodAutoscaler, which needs prometheus-adapter
    Hpa,
}

pub struct Scaled {
    deployment: String,
    namespace: String,
    prometheus: String,
}

impl Scaled {
    pub fn of(
        run: &BenchmarkRun,
        [deployment, namespace]: [Option<String>; 2],
        prometheus: String,
    ) -> anyhow::Result<Self> {
        let target = &run.spec.target;
        let of_target =
            target.service.as_ref().map(|it| &it.name).or(target.inference_pool.as_ref().map(|it| &it.name));
        let deployment = deployment.or(of_target.cloned()).context("the target is a url, so give --deployment")?;
        let namespace = namespace.or(run.namespace()).unwrap_or("default".into());
        // Both go into a query.
        for name in [&deployment, &namespace] {
            let is_plain = name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
            ensure!(is_plain && !name.is_empty(), "{name:?} is no name for a Deployment or a namespace");
        }
        Ok(Self { deployment, namespace, prometheus })
    }

    pub fn manifest(&self, autoscaler: Autoscaler, plan: &ReplicaPlan) -> anyhow::Result<String> {
        let replicas = plan.replicas.context(plan.message.clone())?;
        let ScaleThreshold { in_flight, running } =
            plan.autoscaler.context("the traffic is too brief, or its replies too short, to give a threshold")?;
        let hours = plan.hours.iter().filter_map(|hour| hour.replicas);
        let least = hours.clone().min().unwrap_or(1).max(1);
        let most = hours.chain(plan.replicas_if_slower).fold(replicas, u32::max) * ROOM_TO_GROW;
        let behavior = json!({"scaleDown": {"stabilizationWindowSeconds": SCALE_DOWN_SECONDS}});
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": self.deployment});
        let (version, kind, spec) = match autoscaler {
            Autoscaler::Keda => (
                "keda.sh/v1alpha1",
                "ScaledObject",
                json!({
                    "scaleTargetRef": target, "minReplicaCount": least, "maxReplicaCount": most,
                    "advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}},
                    "triggers": [self.trigger(in_flight)],
                }),
            ),
            Autoscaler::Hpa => (
                "autoscaling/v2",
                "HorizontalPodAutoscaler",
                json!({
                    "scaleTargetRef": target, "minReplicas": least, "maxReplicas": most, "behavior": behavior,
                    "metrics": [{"type": "Pods", "pods": {
                        "metric": {"name": "vllm:num_requests_running"},
                        "target": {"type": "AverageValue", "averageValue": format!("{}m", (running * 1000.0).ceil())},
                    }}],
                }),
            ),
        };
        let metadata = json!({"name": self.deployment, "namespace": self.namespace});
        let manifest = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        Ok(format!(
            "# The threshold is from a forecast, and holds only for traffic like the plan's.\n{}",
            serde_saphyr::to_string(&manifest)?
        ))
    }

    fn trigger(&self, threshold: f64) -> Value {
        // A Deployment's pods have two parts after its name, so those of `llama-large` are not taken for `llama`'s.
        let pods = format!(r#"pod=~"{}-[a-z0-9]+-[a-z0-9]+""#, self.deployment.replace('.', "[.]"));
        let labels = format!(r#"namespace="{}",{pods}"#, self.namespace);
        let mean = |gauge| format!("sum(avg_over_time(vllm:num_requests_{gauge}{{{labels}}}[1m]))");
        let query = ["running", "waiting"].map(mean).join(" + ");
        let metadata = json!({
            "serverAddress": self.prometheus, "query": query, "threshold": threshold.to_string(),
            // A query that finds nothing must not read as an idle pool.
            "ignoreNullValues": "false",
        });
        json!({"type": "prometheus", "metricType": "AverageValue", "metadata": metadata})
    }
}
