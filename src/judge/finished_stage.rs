//! What the ledger keeps of one stage.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    api::{Diagnosis, Load, PodsReport, StageModelReport, StageReport},
    measure::{
        Clustering, CounterReadings, Hang, PodTokens, SloCounts, StageTally, Step, millis, per_second, percent,
        summarize,
    },
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedStage {
    pub enforced: bool,
    /// By model, as `clustering` is.
    #[serde(rename = "standings")]
    pub slo_counts: Vec<SloCounts>,
    #[serde(default)]
    pub clustering: Vec<Clustering>,
    pub report: StageReport,
    /// Under a steady rate only.
    pub queue_growth: Option<Duration>,
    /// Under a concurrency only.
    pub hang: Option<Hang>,
    /// Of a search's hold: why its rate would not last, though it met the SLO.
    pub strain: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_tokens: Option<PodTokens>,
    /// Only if it may have missed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnosis: Vec<Diagnosis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pods: Option<PodsReport>,
}

impl FinishedStage {
    /// `tally` is that of all workers, and `start` is the stage's place in the run's timeline.
    pub(super) fn of(load: &Load, step: Step, models: &[String], tally: &StageTally, start: Duration) -> Self {
        let (stage, repeat, all_models, window) =
            (step.stage(load), step.repeat(load), tally.all_models(), tally.window());
        let summary = summarize(&all_models, &window);
        let (server, telemetry) = tally.own_activity().cloned().map(|it| (it.server, it.telemetry)).unzip();
        let achieved_rate = match stage.concurrency {
            // N sends have N - 1 gaps between them.
            None => per_second(summary.requests.offered().saturating_sub(1), tally.sending_time()),
            Some(_) => per_second(summary.requests.offered(), window.length),
        };
        let slo_counts: Vec<_> = tally.models.iter().map(|model| model.slo_counts.clone()).collect();
        let models = models.iter().zip(&slo_counts).map(|(name, slo_counts)| StageModelReport {
            name: name.clone(),
            sent: slo_counts.sent(),
            attainment_percent: percent(slo_counts.good.requests, slo_counts.sent()),
        });
        let report = StageReport {
            rate: stage.rate,
            ramp_to: stage.ramp_to,
            concurrency: stage.concurrency,
            achieved_rate,
            start_seconds: Some(start.as_secs_f64()),
            window_seconds: Some(millis(window.length) / 1000.0),
            slo_met: None,
            hold: false,
            repeat: (repeat.of > 1).then_some(repeat.index as u32 + 1),
            summary,
            models: models.collect(),
            server: server.flatten(),
            outcome_values: tally.schedule_end.iter().flat_map(|counts| counts.outcome_values(&all_models)).collect(),
            telemetry: telemetry.unwrap_or_default(),
        };
        Self {
            enforced: stage.enforce,
            slo_counts,
            clustering: tally.models.iter().map(|model| Clustering::of_attainment(&model.blocks)).collect(),
            report,
            queue_growth: stage.steady_rate().and(tally.queue_growth()),
            hang: tally.hang(&all_models),
            strain: None,
            pod_tokens: tally.counters.as_ref().map(CounterReadings::growth),
            diagnosis: Vec::new(),
            pods: None,
        }
    }

    pub(super) fn replied_tokens(&self) -> u64 {
        self.slo_counts.iter().map(|model| model.succeeded.known_output_tokens()).sum()
    }

    /// Whether the pods whose metrics were read cannot have made all the replies.
    pub(super) fn has_unexplained_replies(&self) -> bool {
        self.pod_tokens.is_some_and(|tokens| tokens.falls_short_of(self.replied_tokens()))
    }

    pub fn overload(&self) -> Option<String> {
        let growth = self.queue_growth?.as_millis();
        Some(format!("the server fell behind: with each second, requests waited {growth} ms longer"))
    }
}
