//! A run's finished stages. Its size follows stages and models, never requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Verdict,
    summary::{length_warnings, per_second, percent, summarize},
    tally::{StageTally, Standing},
};
use crate::api::{ModelReport, REPORT_SCHEMA_VERSION, Report, SampleCounts, Stage, StageModelReport, StageReport};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub models: Vec<String>,
    pub warmed_up: bool,
    pub stages: Vec<FinishedStage>,
    /// All stages merged. Its times mean nothing; `window` stands for them.
    totals: StageTally,
    window: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedStage {
    pub enforced: bool,
    /// By model.
    pub standings: Vec<Standing>,
    pub report: StageReport,
}

impl Ledger {
    pub fn new(models: Vec<String>) -> Self {
        Self { models, ..Self::default() }
    }

    /// Adds the next stage, given the merged tally of all its workers.
    pub fn add(&mut self, stage: &Stage, tally: &StageTally) {
        let summary = summarize(&tally.all_models(), tally.window());
        let achieved_rate = match stage.rate {
            // N sends have N - 1 gaps between them.
            Some(_) => per_second(summary.requests.sent.saturating_sub(1), tally.sending_time()),
            None => per_second(summary.requests.sent, tally.window()),
        };
        let standings: Vec<_> = tally.models.iter().map(|model| model.standing.clone()).collect();
        let models = self.models.iter().zip(&standings).map(|(name, standing)| StageModelReport {
            name: name.clone(),
            sent: standing.sent(),
            attainment_percent: percent(standing.good.requests, standing.sent()),
        });
        let models = models.collect();
        let report = StageReport { rate: stage.rate, concurrency: stage.concurrency, achieved_rate, summary, models };
        self.stages.push(FinishedStage { enforced: stage.enforce, standings, report });
        self.totals.merge(tally);
        self.window += tally.window();
    }

    pub fn report(&self, seed: u64, verdict: Option<&Verdict>) -> Report {
        let totals = &self.totals;
        let summary = (!self.stages.is_empty()).then(|| summarize(&totals.all_models(), self.window));
        let dropped = totals.dropped_samples.total();
        let models = self.models.iter().zip(&totals.models);
        Report {
            schema_version: Some(REPORT_SCHEMA_VERSION),
            outcome: verdict.map(Verdict::outcome),
            message: verdict.map(|verdict| verdict.message.clone()),
            seed: Some(seed),
            stages: self.stages.iter().map(|stage| stage.report.clone()).collect(),
            models: models
                .map(|(name, tally)| ModelReport { name: name.clone(), summary: summarize(tally, self.window) })
                .collect(),
            failure_examples: totals
                .failure_examples
                .iter()
                .map(|(class, text)| (class.to_string(), text.clone()))
                .collect(),
            warnings: summary.iter().flat_map(|summary| &summary.tokens).flat_map(length_warnings).collect(),
            samples: summary.as_ref().map(|summary| SampleCounts {
                taken: summary.requests.succeeded.saturating_sub(dropped),
                dropped,
                reason: totals.dropped_samples.commonest().map(|(reason, _)| reason.to_string()),
            }),
            summary,
        }
    }
}
