//! What a comparison needs of a report.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::api::{Basis, LimitedBy, Outcome, REPORT_SCHEMA_VERSION, RegressionLimits, Report, Summary};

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
        match self {
            Self::TtftP95 => summary.ttft_ms.map(|ms| ms.p95),
            Self::TpotP95 => summary.tpot_ms.map(|ms| ms.p95),
            Self::E2eP95 => summary.e2e_ms.map(|ms| ms.p95),
            Self::Goodput => summary.goodput.map(|rates| rates.requests_per_second),
        }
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
}

impl BaselineFigures {
    pub fn read(json: &[u8]) -> anyhow::Result<Self> {
        Self::of(&read_report(&serde_json::from_slice(json).context("it is not a report")?)?)
    }

    /// Refuses a run that gave no sound measurement.
    pub fn of(report: &Report) -> anyhow::Result<Self> {
        let outcome = report.outcome.context("its run had not ended")?;
        ensure!(outcome.is_valid(), "its run was {outcome}, so its figures are not to be trusted");
        ensure!(report.summary.is_some(), "it has no summary");
        Ok(Self::unchecked(report))
    }

    pub(super) fn unchecked(report: &Report) -> Self {
        Self {
            basis: report.basis.clone(),
            figures: Figure::iter().filter_map(|it| Some((it, it.of(report.summary.as_ref()?)?))).collect(),
            outcome: report.outcome,
            required_percents: report.objectives.iter().map(|it| it.attainment_percent).collect(),
            limited_by: report.capacity.as_ref().map(|capacity| capacity.limited_by),
        }
    }

    pub(super) fn shares_an_slo_with(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|it| (it.basis.as_ref().map(|basis| &basis.limits), &it.required_percents));
        ours == theirs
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
        for (file, cause) in [
            (json!([]), "it is not a report"),
            (json!({"schemaVersion": 2}), "it has schemaVersion 2"),
            (json!({"schemaVersion": 1, "summary": 3}), "it is a damaged report"),
            (json!({"status": {"schemaVersion": 1}}), "its run had not ended"),
            (json!({"schemaVersion": 1, "outcome": "Inconclusive"}), "its run was Inconclusive"),
        ] {
            assert!(
                BaselineFigures::read(file.to_string().as_bytes()).unwrap_err().to_string().starts_with(cause),
                "{cause}"
            );
        }
    }
}
