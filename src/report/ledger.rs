//! A run's finished stages. Its size follows stages and models, never requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Verdict,
    summary::{length_warnings, per_second, percent, summarize},
    tally::{StageTally, Standing},
};
use crate::{
    api::{
        Capacity, CurvePoint, ModelReport, REPORT_SCHEMA_VERSION, Report, RowCounts, SampleCounts, Stage,
        StageModelReport, StageReport, Summary,
    },
    load::Step,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub models: Vec<String>,
    pub warmed_up: bool,
    pub stages: Vec<FinishedStage>,
    /// All stages merged. Its times mean nothing; `window` stands for them.
    totals: StageTally,
    window: Duration,
    rows: Option<RowCounts>,
    /// Of a search: its highest stage that passed, which stands in for the totals, and at the end what it found.
    pub(super) headline: Option<Headline>,
    pub(super) capacity: Option<Capacity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    summary: Summary,
    models: Vec<ModelReport>,
}

impl Headline {
    pub fn of(names: &[String], tally: &StageTally, window: Duration) -> Self {
        let model = |(name, tally): (&String, _)| ModelReport { name: name.clone(), summary: summarize(tally, window) };
        Self {
            summary: summarize(&tally.all_models(), window),
            models: names.iter().zip(&tally.models).map(model).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedStage {
    pub enforced: bool,
    /// By model.
    pub standings: Vec<Standing>,
    pub report: StageReport,
    /// Under a rate only.
    pub queue_growth: Option<Duration>,
}

impl FinishedStage {
    pub fn overload(&self) -> Option<String> {
        let growth = self.queue_growth?.as_millis();
        Some(format!("the server fell behind: with each second, requests waited {growth} ms longer"))
    }
}

impl Ledger {
    pub fn new(models: Vec<String>, rows: Option<RowCounts>) -> Self {
        Self { models, rows, ..Self::default() }
    }

    /// Adds the next stage, given the merged tally of all its workers.
    pub fn add(&mut self, stage: &Stage, tally: &StageTally) {
        let summary = summarize(&tally.all_models(), tally.window());
        let achieved_rate = match stage.concurrency {
            // N sends have N - 1 gaps between them.
            None => per_second(summary.requests.sent.saturating_sub(1), tally.sending_time()),
            Some(_) => per_second(summary.requests.sent, tally.window()),
        };
        let standings: Vec<_> = tally.models.iter().map(|model| model.standing.clone()).collect();
        let models = self.models.iter().zip(&standings).map(|(name, standing)| StageModelReport {
            name: name.clone(),
            sent: standing.sent(),
            attainment_percent: percent(standing.good.requests, standing.sent()),
        });
        let models = models.collect();
        let report = StageReport {
            rate: stage.rate,
            concurrency: stage.concurrency,
            achieved_rate,
            slo_met: None,
            summary,
            models,
        };
        let queue_growth = stage.rate.and(tally.queue_growth());
        self.stages.push(FinishedStage { enforced: stage.enforce, standings, report, queue_growth });
        self.totals.merge(tally);
        self.window += tally.window();
    }

    pub fn report(&self, seed: u64, verdict: Option<&Verdict>) -> Report {
        let totals = &self.totals;
        let all_stages = || (!self.stages.is_empty()).then(|| Headline::of(&self.models, totals, self.window));
        let (summary, models) = self.headline.clone().or_else(all_stages).map(|it| (it.summary, it.models)).unzip();
        let dropped = totals.dropped_samples.total();
        let succeeded: u64 = totals.models.iter().map(|model| model.standing.succeeded.requests).sum();
        let length_warnings = summary.iter().flat_map(|summary| &summary.tokens).flat_map(length_warnings);
        Report {
            schema_version: Some(REPORT_SCHEMA_VERSION),
            outcome: verdict.map(Verdict::outcome),
            message: verdict.map(|verdict| verdict.message.clone()),
            seed: Some(seed),
            stages: self.stages.iter().map(|stage| stage.report.clone()).collect(),
            models: models.unwrap_or_default(),
            capacity: self.capacity.clone(),
            curve: if self.stages.len() > 1 { self.curve() } else { Vec::new() },
            rows: self.rows.clone(),
            failure_examples: totals
                .failure_examples
                .iter()
                .map(|(class, text)| (class.to_string(), text.clone()))
                .collect(),
            warnings: self
                .rows
                .iter()
                .filter_map(RowCounts::warning)
                .chain(self.load_warnings())
                .chain(length_warnings)
                .collect(),
            samples: summary.as_ref().map(|_| SampleCounts {
                taken: succeeded.saturating_sub(dropped),
                dropped,
                reason: totals.dropped_samples.commonest().map(|(reason, _)| reason.to_string()),
            }),
            summary,
        }
    }

    fn load_warnings(&self) -> impl Iterator<Item = String> {
        // A search's misses are meant to be overloads.
        let stages = self.stages.iter().enumerate().filter(|(_, stage)| stage.report.slo_met != Some(false));
        let overloads = stages.filter_map(|(index, stage)| {
            Some(format!("in {}, {}; a longer stage would be slower", Step::Stage(index), stage.overload()?))
        });
        let undrained = "the server did not drain after a stage, so later ones may have waited for its requests";
        overloads.chain(self.totals.left_busy.then(|| undrained.into()))
    }

    fn curve(&self) -> Vec<CurvePoint> {
        let mut stages: Vec<_> = (1..).zip(self.stages.iter().map(|stage| &stage.report)).collect();
        // Stages under a rate come first, as they have no concurrency.
        let load = |stage: &StageReport| (stage.concurrency, stage.rate.map(f64::to_bits));
        stages.sort_by_key(|(_, stage)| load(stage));
        let point = |(stage, StageReport { summary, .. }): (u32, &StageReport)| CurvePoint {
            stage,
            requests_per_second: summary.throughput.map(|rates| rates.requests_per_second),
            output_tokens_per_second: summary.throughput.and_then(|rates| rates.output_tokens_per_second),
            ttft_p50_ms: summary.ttft_ms.map(|ms| ms.p50),
            ttft_p99_ms: summary.ttft_ms.map(|ms| ms.p99),
            tpot_p50_ms: summary.tpot_ms.map(|ms| ms.p50),
            tpot_p99_ms: summary.tpot_ms.map(|ms| ms.p99),
            e2e_p50_ms: summary.e2e_ms.map(|ms| ms.p50),
            e2e_p99_ms: summary.e2e_ms.map(|ms| ms.p99),
            attainment_percent: summary.attainment_percent,
        };
        stages.into_iter().map(point).collect()
    }
}
