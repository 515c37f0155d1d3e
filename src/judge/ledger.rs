//! A run's finished stages. Its size follows stages and models, never requests.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{comparison::side_by_side, figures::BaselineFigures, verdict::Verdict};
use crate::{
    api::{
        Basis, BenchmarkRunSpec, Capacity, CurvePoint, ModelObjective, ModelReport, REPORT_SCHEMA_VERSION, Report,
        RowCounts, SampleCounts, Spread, Stage, StageModelReport, StageReport, Summary,
    },
    measure::{
        ModelSlo, SloCounts, StageTally, Step, Timeline, length_warnings, millis, per_second, percent, summarize,
    },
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
    basis: Option<Basis>,
    #[serde(default)]
    objectives: Vec<ModelObjective>,
    /// The stages one after another.
    #[serde(default)]
    timeline: Timeline,
    #[serde(rename = "precedent")]
    pub(super) baseline: Option<BaselineFigures>,
    /// Whether there is no baseline because nothing has passed yet.
    #[serde(default)]
    is_first: bool,
    /// Of a search: its highest stage that passed, which stands in for the totals, and at the end what it found.
    pub headline: Option<Headline>,
    pub capacity: Option<Capacity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    summary: Summary,
    models: Vec<ModelReport>,
    #[serde(default)]
    spread: Spread,
}

impl Headline {
    pub fn of(names: &[String], tally: &StageTally, window: Duration) -> Self {
        let model = |(name, tally): (&String, _)| ModelReport { name: name.clone(), summary: summarize(tally, window) };
        let all = tally.all_models();
        Self {
            summary: summarize(&all, window),
            spread: Spread { ttft_ms: all.ttft.spread(), tpot_ms: all.tpot.spread() },
            models: names.iter().zip(&tally.models).map(model).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedStage {
    pub enforced: bool,
    /// By model.
    #[serde(rename = "standings")]
    pub slo_counts: Vec<SloCounts>,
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
    pub fn new(
        spec: &BenchmarkRunSpec,
        models: Vec<String>,
        rows: Option<RowCounts>,
        baseline: Option<BaselineFigures>,
    ) -> Self {
        let is_first = spec.baseline.is_some() && baseline.is_none();
        let objectives = models.iter().zip(ModelSlo::all(spec)).map(|(name, slo)| slo.stated(name)).collect();
        Self { models, objectives, rows, basis: Some(Basis::of(spec)), baseline, is_first, ..Self::default() }
    }

    /// Keeps it small enough for a ConfigMap.
    pub fn fit(&mut self) {
        self.totals.fit();
    }

    fn headline(&self) -> Option<Headline> {
        let all_stages = || (!self.stages.is_empty()).then(|| Headline::of(&self.models, &self.totals, self.window));
        self.headline.clone().or_else(all_stages)
    }

    /// Adds the next stage, given the merged tally of all its workers.
    pub fn add(&mut self, stage: &Stage, tally: &StageTally) {
        let all_models = tally.all_models();
        let summary = summarize(&all_models, tally.window());
        let start = self.timeline.end();
        let timelines = [&tally.timeline].into_iter().chain(tally.observed.iter().map(|it| &it.timeline));
        timelines.for_each(|timeline| self.timeline.merge(timeline, start));
        let (server, telemetry) = tally.observed.clone().map(|it| (it.server, it.telemetry)).unzip();
        let achieved_rate = match stage.concurrency {
            // N sends have N - 1 gaps between them.
            None => per_second(summary.requests.sent.saturating_sub(1), tally.sending_time()),
            Some(_) => per_second(summary.requests.sent, tally.window()),
        };
        let slo_counts: Vec<_> = tally.models.iter().map(|model| model.slo_counts.clone()).collect();
        let models = self.models.iter().zip(&slo_counts).map(|(name, slo_counts)| StageModelReport {
            name: name.clone(),
            sent: slo_counts.sent(),
            attainment_percent: percent(slo_counts.good.requests, slo_counts.sent()),
        });
        let models = models.collect();
        let report = StageReport {
            rate: stage.rate,
            concurrency: stage.concurrency,
            achieved_rate,
            start_seconds: Some(start.as_secs_f64()),
            window_seconds: Some(millis(tally.window()) / 1000.0),
            slo_met: None,
            summary,
            models,
            server,
            outcome_values: tally
                .schedule_end
                .iter()
                .flat_map(|schedule_end| schedule_end.outcome_values(&all_models))
                .collect(),
            telemetry: telemetry.unwrap_or_default(),
        };
        let queue_growth = stage.rate.and(tally.queue_growth());
        self.stages.push(FinishedStage { enforced: stage.enforce, slo_counts, report, queue_growth });
        self.totals.merge(tally);
        (self.totals.schedule_end, self.totals.observed, self.totals.timeline) = Default::default();
        self.window += tally.window();
    }

    pub fn report(&self, seed: u64, verdict: Option<&Verdict>) -> Report {
        let totals = &self.totals;
        let (headline, spread) = self.headline().map(|it| ((it.summary, it.models), it.spread)).unzip();
        let (summary, models) = headline.unzip();
        let dropped = totals.dropped_samples.total();
        let succeeded: u64 = totals.models.iter().map(|model| model.slo_counts.succeeded.requests).sum();
        let length_warnings = summary.iter().flat_map(|summary| &summary.tokens).flat_map(length_warnings);
        let mut report = Report {
            schema_version: Some(REPORT_SCHEMA_VERSION),
            outcome: verdict.map(Verdict::outcome),
            message: verdict.map(|verdict| verdict.message.clone()),
            seed: Some(seed),
            stages: self.stages.iter().map(|stage| stage.report.clone()).collect(),
            models: models.unwrap_or_default(),
            objectives: self.objectives.clone(),
            spread: spread.filter(|spread| !spread.ttft_ms.is_empty()),
            timeline: self.timeline.points(),
            capacity: self.capacity.clone(),
            basis: self.basis.clone(),
            baseline: BTreeMap::new(),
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
        };
        if let Some(before) = self.baseline.as_ref().filter(|_| verdict.is_none_or(|it| it.outcome().is_valid())) {
            report.baseline = side_by_side(before, &BaselineFigures::unchecked(&report));
        }
        report
    }

    fn load_warnings(&self) -> impl Iterator<Item = String> {
        // A search's misses are meant to be overloads.
        let stages = self.stages.iter().enumerate().filter(|(_, stage)| stage.report.slo_met != Some(false));
        let overloads = stages.filter_map(|(index, stage)| {
            Some(format!("in {}, {}; a longer stage would be slower", Step::Stage(index), stage.overload()?))
        });
        let undrained = "the server did not drain after a stage, so later ones may have waited for its requests";
        let others = [
            (self.totals.left_busy, undrained),
            (self.totals.is_coarse, "the histograms were too large to store whole, so percentiles are within 1%"),
            (self.is_first, "there was no baseline to compare with, since no run had passed yet"),
        ];
        overloads.chain(others.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.into()))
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
