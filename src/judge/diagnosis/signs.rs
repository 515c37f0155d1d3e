//! What the rules of a diagnosis look at.

use crate::{
    api::{Cause, Diagnosis, ModelObjective, PodFigures, StageReport},
    base::digits::rounded,
    measure::{FailureClass, Limit, PodActivity, Queue, SloCounts, StageTally, Subsets},
};

/// Past this many tokens for each of ours, the servers had others to serve.
const SHARED_RATIO: f64 = 1.5;

pub struct Signs<'a> {
    /// From 1.
    pub stage: u32,
    pub report: &'a StageReport,
    pub tally: &'a StageTally,
    pub objectives: &'a [ModelObjective],
    /// Slowest first, each with its queue. Empty for a single pod.
    pub pods: &'a [(PodFigures, Queue)],
    /// The part of the prompts that a large enough cache would have.
    pub shared_percent: Option<f64>,
    /// About what a token takes on an idle server.
    pub idle_step_ms: Option<f64>,
    /// Of all models.
    pub counts: SloCounts,
    /// Of all pods. `None` if their gauges were not read.
    pub queue: Option<Queue>,
}

impl Signs<'_> {
    pub(super) fn found(&self, cause: Cause, evidence: String, advice: &str) -> Diagnosis {
        Diagnosis { cause, stage: self.stage, pod: None, evidence, advice: advice.into() }
    }

    pub(super) fn subsets(&self) -> &Subsets {
        &self.tally.subsets
    }

    pub(super) fn activities(&self) -> &[PodActivity] {
        self.tally.own_activity().map_or(&[], |activity| &activity.pods)
    }

    pub(super) fn missed(&self) -> u64 {
        self.counts.sent() - self.counts.good.requests
    }

    /// A request that timed out, or found no room beside those in flight, is a sign of slowness and no error.
    pub(super) fn errors(&self) -> u64 {
        self.counts.failures.total() - self.given_up()
    }

    fn given_up(&self) -> u64 {
        self.counts.failures.get(FailureClass::Timeout) + self.counts.held_back
    }

    pub(super) fn failed_mostly(&self) -> bool {
        self.errors() * 2 >= self.missed()
    }

    /// A search also fails a step in which nothing has missed yet, but the queue grows.
    pub(super) fn was_slow(&self) -> bool {
        self.errors() == 0 || (self.missed() - self.errors()) * 4 >= self.missed()
    }

    /// A request whose model has no such limit is not over it.
    pub(super) fn over(&self, limit: Limit) -> u64 {
        self.counts.over(limit).min(self.counts.judged.get(limit) - self.counts.met.get(limit))
    }

    /// The one that most requests missed.
    pub(super) fn limit(&self) -> Limit {
        let over = |limit: &Limit| self.over(*limit) + if *limit == Limit::Ttft { self.given_up() } else { 0 };
        // Of equals it takes the last, and a late first token makes a late end.
        [Limit::E2e, Limit::Tpot, Limit::Ttft].into_iter().max_by_key(over).unwrap_or(Limit::Ttft)
    }

    /// The tightest of the models'.
    pub(super) fn allowed_ms(&self, limit: Limit) -> Option<f64> {
        let of = |it: &ModelObjective| match limit {
            Limit::Ttft => it.ttft_ms,
            Limit::Tpot => it.tpot_ms,
            Limit::E2e => it.e2e_ms,
        };
        self.objectives.iter().filter_map(of).reduce(f64::min)
    }

    /// How many times as long a token took under the load as on an idle server.
    pub(super) fn slowdown(&self) -> Option<f64> {
        Some(self.report.summary.tpot_ms?.mean / self.idle_step_ms?)
    }

    /// Whether requests waited for longer than the step that was running when they came. It is Little's law.
    pub(super) fn has_queued(&self) -> Option<bool> {
        self.queue?;
        let waiting: f64 = self.activities().iter().filter_map(|pod| pod.figures.waiting_mean).sum();
        let summary = &self.report.summary;
        let step_ms = summary.tpot_ms.map(|ms| ms.mean).or(summary.e2e_ms.map(|ms| ms.p50 / 4.0)).unwrap_or(0.0);
        Some(waiting / self.report.achieved_rate.unwrap_or(0.0) * 1000.0 > 1.5 * step_ms)
    }

    /// The tokens that the servers made for each of ours, if that shows that they served others.
    pub(super) fn others_load(&self) -> Option<f64> {
        let ratio = self.tally.counters.as_ref()?.growth().made as f64 / self.tally.replied_tokens() as f64;
        // A server's counter has the tokens of the replies that failed, and ours does not.
        (self.counts.failures.total() == 0 && ratio.is_finite() && ratio > SHARED_RATIO).then_some(ratio)
    }
}

/// To two digits, or to a whole number.
pub(super) fn about(figure: f64) -> String {
    rounded(figure, 0, f64::round)
}
