//! What makes a simulated request good, by the rules that judge a trial's.

use anyhow::ensure;

use crate::{
    api::BenchmarkRunSpec,
    engine::{Run, Sent},
    measure::{Limit, ModelSlo, millis},
};

/// A limit that is not set is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    pub ttft_ms: f64,
    pub tpot_ms: f64,
    pub e2e_ms: f64,
    pub timeout_ms: Option<f64>,
    /// A request that is still open then is not good.
    pub closes_s: f64,
    /// How many requests a trial sends.
    pub sent: usize,
}

impl Goal {
    pub fn of(trial: &BenchmarkRunSpec, sent: usize) -> anyhow::Result<Self> {
        let slos = ModelSlo::all(trial);
        let limits = &slos[0].limits;
        ensure!(
            slos.iter().all(|slo| slo.limits == *limits),
            "the models have limits of their own, and the engine does not tell their requests apart"
        );
        let [ttft_ms, tpot_ms, e2e_ms] =
            [Limit::Ttft, Limit::Tpot, Limit::E2e].map(|it| limits.get(&it).copied().map_or(f64::INFINITY, millis));
        let duration = trial.load.stages.first().and_then(|stage| stage.duration);
        let closes_s = duration.map_or(f64::INFINITY, |it| it.0.as_secs_f64());
        Ok(Self { ttft_ms, tpot_ms, e2e_ms, timeout_ms: Some(millis(trial.load.request_timeout.0)), closes_s, sent })
    }

    pub fn goodput(&self, run: &Run) -> f64 {
        let is_in_time = |sent: &Sent| sent.latency.is_some_and(|it| sent.arrival_s + it.e2e_ms / 1e3 <= self.closes_s);
        mean_over(run, |sent| f64::from(is_in_time(sent) && self.strain(sent) <= 1.0))
    }

    /// A goodput without its edge, so that it tells settings apart where all requests are good, or none.
    pub(super) fn ease(&self, run: &Run) -> f64 {
        mean_over(run, |sent| 1.0 / (1.0 + self.strain(sent).powi(4)))
    }

    /// The largest share of a limit that the request takes.
    fn strain(&self, sent: &Sent) -> f64 {
        let Some(latency) = sent.latency else { return f64::INFINITY };
        let tpot_ms = latency.tpot_ms(sent.output_tokens).unwrap_or_default();
        (latency.ttft_ms / self.ttft_ms).max(tpot_ms / self.tpot_ms).max(latency.e2e_ms / self.e2e_ms)
    }
}

fn mean_over(run: &Run, value: impl Fn(&Sent) -> f64) -> f64 {
    run.requests.iter().map(value).sum::<f64>() / run.requests.len().max(1) as f64
}
