//! A round of a calibration: the load that it is to send, and what it has shown.

use std::time::Duration;

use crate::api::{BenchmarkRunSpec, LatencyModelSpec, Load, ModelShare, Route, StageReport, Target, Workload};

pub struct RoundLoad {
    pub purpose: &'static str,
    pub workload: Workload,
    pub load: Load,
}

/// A round that has ended.
#[derive(Clone, Debug)]
pub struct Round {
    pub duration: Duration,
    pub stages: Vec<StageReport>,
}

impl RoundLoad {
    /// For a run that is only looked up, and never sent.
    pub fn none() -> Self {
        let workload = Workload {
            seed: None,
            random: None,
            shared_prefix: None,
            dataset: None,
            trace: None,
            images: None,
            batch: None,
        };
        Self { purpose: "", workload, load: Load::default() }
    }

    /// A run that calls each of `target`'s pods directly, which is what gives samples.
    pub fn into_spec(self, target: &Target, model: &LatencyModelSpec) -> BenchmarkRunSpec {
        let mut target = target.clone();
        if let Some(pool) = &mut target.inference_pool {
            (pool.route, pool.http_route, pool.address) = (Route::Pods, None, None);
        }
        let calibration = model.sources.calibration.as_ref();
        BenchmarkRunSpec {
            models: calibration.and_then(|it| it.model.clone()).map(named).into_iter().collect(),
            tokenizer: calibration.and_then(|it| it.tokenizer.clone()),
            load: self.load,
            pod: model.pod.clone(),
            ..BenchmarkRunSpec::new(target, self.workload)
        }
    }
}

fn named(name: String) -> ModelShare {
    ModelShare { name, share: None, slo: None, enforce: true, objective: None, adapter: false }
}

impl Round {
    /// The time in which it sent nothing, as while its pod started.
    pub(super) fn overhead(&self) -> Duration {
        let sending: f64 = self.stages.iter().filter_map(|stage| stage.window_seconds).sum();
        self.duration.saturating_sub(Duration::try_from_secs_f64(sending).unwrap_or_default())
    }
}
