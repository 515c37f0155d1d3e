//! What a comparison needs of a report.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoEnumIterator;

use super::estimate::Estimate;
use crate::api::{
    Basis, BenchmarkRunSpec, BlockFigures, Latency, LimitedBy, Outcome, REPORT_SCHEMA_VERSION, RegressionLimits,
    RepeatFigures, Report, RequestCounts, Summary,
};
use crate::base::json;

/// A p95 that leaves out more of the requests than this is about other requests.
pub(super) const TAIL_SHARE: f64 = 0.05;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[strum(serialize_all = "camelCase")]
pub enum Figure {
    TtftP95,
    TpotP95,
    #[strum(to_string = "e2eP95")]
    E2eP95,
    Goodput,
}

impl Figure {
    fn of(self, summary: &Summary) -> Option<f64> {
        let unseen = summary.unseen.values().fold(0.0, |sum, count| sum + *count as f64);
        match self {
            Self::Goodput => summary.goodput.map(|rates| rates.requests_per_second),
            Self::TpotP95 if unseen > summary.requests.succeeded as f64 * TAIL_SHARE => None,
            _ => self.among([summary.ttft_ms, summary.tpot_ms, summary.e2e_ms, None]).map(|ms| ms.p95),
        }
    }

    fn among<T>(self, by_figure: [Option<T>; 4]) -> Option<T> {
        by_figure.into_iter().nth(self as usize).flatten()
    }

    pub(super) fn limit(self, limits: RegressionLimits) -> Option<f64> {
        match self {
            Self::TtftP95 => limits.ttft_p95,
            Self::TpotP95 => limits.tpot_p95,
            Self::E2eP95 => limits.e2e_p95,
            Self::Goodput => limits.goodput,
        }
    }
}

/// Of either side of a comparison. A run in flight stores its baseline's, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BaselineFigures {
    pub(super) basis: Option<Basis>,
    pub(super) figures: BTreeMap<Figure, f64>,
    pub(super) outcome: Option<Outcome>,
    /// The attainment that was required of each model.
    #[serde(default)]
    pub(super) required_percents: Vec<Option<f64>>,
    /// Only of a capacity search.
    pub(super) limited_by: Option<LimitedBy>,
    #[serde(default)]
    pub(super) noise: BTreeMap<Figure, Noise>,
    #[serde(default)]
    pub(super) requests: RequestCounts,
    /// Of each stage, and then of each model.
    #[serde(default)]
    attainments: Vec<Option<Estimate>>,
    pub(super) cached_percent: Option<f64>,
    pub(super) rows_read: Option<u64>,
    pub(super) seed: Option<u64>,
}

/// All that says how far one figure could be off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Noise {
    pub estimate: Option<Estimate>,
    pub median: Option<Estimate>,
    pub blocks: Vec<Option<f64>>,
    pub repeats: Vec<f64>,
    pub repeat_medians: Vec<f64>,
}

impl Noise {
    fn of(figure: Figure, report: &Report, summary: &Summary) -> Self {
        let (name, RequestCounts { succeeded, good, .. }) = (figure.to_string(), summary.requests);
        let latency = figure.among([summary.ttft_ms, summary.tpot_ms, summary.e2e_ms, None]);
        let percentile = |percent: u8| {
            let range = summary.intervals.get(&name.replace("95", &percent.to_string()));
            Some(Estimate::of_percentile(latency?, percent, range.copied(), succeeded))
        };
        let goodput = || {
            let estimate = Estimate::of_goodput(figure.of(summary)?, summary.intervals.get(&name).copied(), good);
            Some(Estimate { over: estimate.over + estimate.value * search_gap(report).unwrap_or(0.0), ..estimate })
        };
        let of_block = |it: &BlockFigures| figure.among([it.ttft_ms, it.tpot_ms, it.e2e_ms, it.goodput]);
        let of_repeats = |percentile: fn(Latency) -> f64| {
            let of = |it: &RepeatFigures| {
                let [ttft, tpot, e2e] = [it.ttft_ms, it.tpot_ms, it.e2e_ms].map(|ms| ms.map(percentile));
                figure.among([ttft, tpot, e2e, it.goodput])
            };
            report.repeats.iter().filter_map(of).collect()
        };
        Self {
            estimate: percentile(95).or_else(goodput),
            median: percentile(50),
            blocks: report.blocks.iter().map(of_block).collect(),
            repeats: of_repeats(|ms| ms.p95),
            repeat_medians: of_repeats(|ms| ms.p50),
        }
    }
}

fn attainment(summary: &Summary) -> Option<Estimate> {
    let (value, interval) = summary.attainment_percent.zip(summary.attainment_interval)?;
    Some(Estimate { value, under: value - interval.low, over: interval.high - value })
}

/// By what share a search's capacity lies under the lowest rate that missed.
fn search_gap(report: &Report) -> Option<f64> {
    let missed = report.stages.iter().filter(|stage| stage.slo_met != Some(true)).filter_map(|stage| stage.rate);
    Some((missed.reduce(f64::min)? / report.capacity.as_ref()?.rate? - 1.0).max(0.0)).filter(|gap| gap.is_finite())
}

impl BaselineFigures {
    pub fn read(json: &[u8]) -> anyhow::Result<Self> {
        Self::of(&read_report(&json::parse(json).context("it is not a report")?)?)
    }

    /// Refuses a run that gave no sound measurement.
    pub fn of(report: &Report) -> anyhow::Result<Self> {
        ensure!(report.forecast.is_none(), "it is a forecast, and no measurement");
        let outcome = report.outcome.context("its run had not ended")?;
        ensure!(outcome.is_valid(), "its run was {outcome}, so its figures are not to be trusted");
        ensure!(report.summary.is_some(), "it has no summary");
        Ok(Self::unchecked(report))
    }

    /// The seed that pairs a run of `spec` with this one, unless the spec has its own.
    pub fn seed_for(&self, spec: &BenchmarkRunSpec) -> Option<u64> {
        self.seed.filter(|_| spec.workload.seed.is_none())
    }

    pub(super) fn unchecked(report: &Report) -> Self {
        let summary = report.summary.clone().unwrap_or_default();
        Self {
            noise: Figure::iter().map(|figure| (figure, Noise::of(figure, report, &summary))).collect(),
            requests: summary.requests,
            attainments: report
                .stages
                .iter()
                .map(|it| &it.summary)
                .chain(report.models.iter().map(|it| &it.summary))
                .map(attainment)
                .collect(),
            cached_percent: report.cached_percent(),
            rows_read: report.rows.as_ref().map(|rows| rows.read),
            seed: report.seed,
            basis: report.basis.clone(),
            figures: Figure::iter().filter_map(|it| Some((it, it.of(&summary)?))).collect(),
            outcome: report.outcome,
            required_percents: report.objectives.iter().map(|it| it.attainment_percent).collect(),
            limited_by: report.capacity.as_ref().map(|capacity| capacity.limited_by),
        }
    }

    /// Whether some stage or model has fewer good requests than in `before`, by more than the noise.
    pub(super) fn attains_less_than(&self, before: &Self) -> bool {
        let mut pairs = before
            .attainments
            .iter()
            .zip(&self.attainments)
            .filter_map(|(before, after)| before.zip(*after))
            .peekable();
        pairs.peek().is_none()
            || pairs.any(|(before, after)| before.value - after.value > before.under.hypot(after.over))
    }

    pub(super) fn shares_an_slo_with(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|it| (it.basis.as_ref().map(|basis| &basis.limits), &it.required_percents));
        ours == theirs
    }
}

impl Report {
    /// By the replies, or else by the servers' own counters.
    pub(crate) fn cached_percent(&self) -> Option<f64> {
        let of_stages =
            self.stages.iter().map(|it| Some((it.server?.cache_hit_percent?, it.summary.requests.sent as f64)));
        let by_servers = || {
            let stages = of_stages.collect::<Option<Vec<_>>>()?;
            let (hits, sent) =
                stages.iter().fold((0.0, 0.0), |(hits, all), (percent, sent)| (hits + percent * sent, all + sent));
            Some(hits / sent).filter(|percent| percent.is_finite())
        };
        self.summary.as_ref()?.tokens.as_ref()?.cached_percent.or_else(by_servers)
    }
}

pub fn share_an_slo(one: &Report, other: &Report) -> bool {
    BaselineFigures::unchecked(one).shares_an_slo_with(&BaselineFigures::unchecked(other))
}

/// From a `report.json`, or a BenchmarkRun.
pub fn read_report(file: &Value) -> anyhow::Result<Report> {
    let report = file.get("status").unwrap_or(file);
    let version = report["schemaVersion"].as_u64().context("it is not a report: it has no schemaVersion")?;
    ensure!(
        version <= REPORT_SCHEMA_VERSION.into(),
        "it has schemaVersion {version}, and this build reads up to {REPORT_SCHEMA_VERSION}"
    );
    Report::deserialize(report).context("it is a damaged report")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_no_trustworthy_report_is_no_baseline() {
        let forecast = json!({"replicas": 1, "routing": "Random", "errorPercent": {}, "bandPercent": 5, "faster": {}, "slower": {}});
        for (file, cause) in [
            (json!([]), "it is not a report"),
            (json!({"schemaVersion": 2}), "it has schemaVersion 2"),
            (json!({"schemaVersion": 1, "summary": 3}), "it is a damaged report"),
            (json!({"status": {"schemaVersion": 1}}), "its run had not ended"),
            (json!({"schemaVersion": 1, "outcome": "SloMet", "forecast": forecast}), "it is a forecast"),
            (json!({"schemaVersion": 1, "outcome": "Inconclusive"}), "its run was Inconclusive"),
        ] {
            assert!(
                BaselineFigures::read(file.to_string().as_bytes()).unwrap_err().to_string().starts_with(cause),
                "{cause}"
            );
        }
    }
}
