//! A round of a calibration: the load that it is to send, and what it has shown.

use std::time::Duration;

use statrs::statistics::Statistics;

use crate::{
    api::{BenchmarkRunSpec, LatencyModelSpec, Load, ModelShare, Route, Span, Stage, StageReport, Target, Workload},
    latency::Feature,
    measure::Sample,
};

/// No verdict rests on a round, and each sample has its own check for lag.
const MAX_SEND_LAG: Span = Span(Duration::from_secs(60));

pub struct RoundLoad {
    pub workload: Workload,
    pub stages: Vec<Stage>,
}

/// A round that has ended.
#[derive(Clone, Debug)]
pub struct Round {
    pub duration: Duration,
    pub stages: Vec<StageReport>,
    pub samples: Vec<Sample>,
}

impl RoundLoad {
    /// For a run that is only looked up, and never sent.
    pub const NONE: Self = Self {
        workload: Workload { seed: None, random: None, shared_prefix: None, dataset: None, trace: None },
        stages: Vec::new(),
    };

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
            load: Load { stages: self.stages, max_send_lag: MAX_SEND_LAG, ..Load::default() },
            pod: model.pod.clone(),
            ..BenchmarkRunSpec::new(target, self.workload)
        }
    }
}

fn named(name: String) -> ModelShare {
    ModelShare { name, share: None, slo: None, enforce: true, objective: None, adapter: false }
}

impl Round {
    /// What a pod's batch held, if a queue stood behind it. The burst that starts a stage queues on any pod.
    pub(super) fn full_batch(&self) -> Option<u32> {
        let situations = || self.samples.iter().map(|sample| sample.situation);
        let most = situations().map(|it| it.num_request_running).max()?;
        let fullest = situations().filter(|it| it.num_request_running == most);
        let mut queues: Vec<_> = fullest.map(|it| it.num_request_waiting).collect();
        queues.sort_unstable();
        queues.get(queues.len() / 2).filter(|queue| **queue > 0).map(|queue| most.saturating_sub(*queue))
    }

    /// How much longer a pod takes to prefill `uncached` tokens than it took for a prompt of this round.
    pub(super) fn extra_prefill_ms(&self, uncached: f64) -> Option<f64> {
        let before = self.samples.iter().map(|sample| Feature::EffectiveInputTokens.of(&sample.situation));
        let ratio = uncached / before.mean().max(1.0);
        Some(self.stages.first()?.summary.ttft_ms?.p50 * (ratio - 1.0).max(0.0))
    }
}
