//! A run held against an earlier report.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::verdict::{Reason, Verdict};
use crate::{
    api::{Basis, BenchmarkRunSpec, Comparison, REPORT_SCHEMA_VERSION, RegressionLimits, Report, Summary, Workload},
    base::hash::short_hash,
    measure::ModelSlo,
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[strum(serialize_all = "camelCase")]
enum Figure {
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

    fn limit(self, limits: RegressionLimits) -> Option<f64> {
        match self {
            Self::TtftP95 => limits.ttft_p95,
            Self::TpotP95 => limits.tpot_p95,
            Self::E2eP95 => limits.e2e_p95,
            Self::Goodput => limits.goodput,
        }
    }
}

impl Basis {
    /// The models' names, the tokenizer and the target may differ, since they are what a release changes.
    pub(crate) fn of(spec: &BenchmarkRunSpec) -> Self {
        let (load, target) = (&spec.load, &spec.target);
        let stages: Vec<_> = load.stages.iter().map(|it| (it.rate, it.concurrency, it.duration, it.requests)).collect();
        let shares: Vec<_> = spec.models.iter().map(|model| model.share).filter(|_| spec.models.len() > 1).collect();
        let prompts = Workload { seed: None, ..spec.workload.clone() };
        let schedule = (load.arrival, load.burstiness, stages, &load.search);
        let limits: Vec<_> = ModelSlo::all(spec).into_iter().map(|slo| slo.limits).collect();
        Self {
            workload: short_hash(&json!([prompts, schedule, shares, target.stream, target.ignore_eos])),
            limits: short_hash(&limits),
        }
    }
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

/// What a comparison needs of an earlier report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaselineFigures {
    basis: Option<Basis>,
    figures: BTreeMap<Figure, f64>,
}

impl BaselineFigures {
    pub fn read(json: &[u8]) -> anyhow::Result<Self> {
        Self::of(read_report(&serde_json::from_slice(json).context("it is not a report")?)?)
    }

    pub fn of(report: Report) -> anyhow::Result<Self> {
        let outcome = report.outcome.context("its run had not ended")?;
        ensure!(outcome.is_valid(), "its run was {outcome}, so its figures are not to be trusted");
        let summary = report.summary.context("it has no summary")?;
        let figure = |figure: Figure| Some((figure, figure.of(&summary).filter(|value| *value > 0.0)?));
        Ok(Self { basis: report.basis, figures: Figure::iter().filter_map(figure).collect() })
    }

    pub fn comparisons(&self, basis: &Basis, summary: &Summary) -> BTreeMap<String, Comparison> {
        Figure::iter().filter_map(|it| Some((it.to_string(), self.compare(it, basis, summary).ok()?))).collect()
    }

    /// What takes the place of any verdict on the server: a baseline that says nothing of this run.
    pub(super) fn doubt(&self, limits: RegressionLimits, basis: &Basis) -> Option<Verdict> {
        let mut limited = Figure::iter().filter(|figure| figure.limit(limits).is_some());
        let cause = limited.find_map(|figure| self.figure(figure, basis).err())?;
        Some(Reason::BaselineDiffers.because(format!("{cause}; replace it, or delete it if it is output.configMap")))
    }

    /// What takes the place of a pass.
    pub(super) fn regression(&self, limits: RegressionLimits, basis: &Basis, summary: &Summary) -> Option<Verdict> {
        let mut breaches = Vec::new();
        for (figure, allowed) in Figure::iter().filter_map(|figure| Some((figure, figure.limit(limits)?))) {
            let Comparison { baseline, measured, regression_percent } = match self.compare(figure, basis, summary) {
                Ok(comparison) => comparison,
                Err(cause) => return Some(Reason::BaselineDiffers.because(cause)),
            };
            breaches.extend((regression_percent > allowed).then(|| {
                format!("{figure} went from {baseline} to {measured}, {regression_percent}% worse where {allowed}% is allowed")
            }));
        }
        (!breaches.is_empty()).then(|| Reason::Regressed.because(breaches.join("; ")))
    }

    fn figure(&self, figure: Figure, ours: &Basis) -> Result<f64, String> {
        match &self.basis {
            None => Err("the baseline does not say what workload it measured".into()),
            Some(theirs) if theirs.workload != ours.workload => {
                Err("the baseline is of another workload or load".into())
            }
            Some(theirs) if theirs.limits != ours.limits && figure == Figure::Goodput => {
                Err("the baseline's goodput is by other limits".into())
            }
            Some(_) => self.figures.get(&figure).copied().ok_or_else(|| format!("the baseline has no {figure}")),
        }
    }

    fn compare(&self, figure: Figure, basis: &Basis, summary: &Summary) -> Result<Comparison, String> {
        let baseline = self.figure(figure, basis)?;
        let measured =
            figure.of(summary).ok_or_else(|| format!("this run has no {figure} to hold against the baseline"))?;
        let worse_by = if figure == Figure::Goodput { baseline - measured } else { measured - baseline };
        Ok(Comparison { baseline, measured, regression_percent: (worse_by / baseline * 1e5).round() / 1000.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        judge::{Ledger, judge},
        measure::StageTally,
        testing::{answered, released_specs, spec},
    };

    /// A hundred requests, 10 ms apart, of which `slow` take two seconds.
    fn run(changes: &Value, ttft_ms: u64, slow: u64, baseline: Option<BaselineFigures>) -> (Reason, Report) {
        let mut spec = json!(spec(json!({"slo": {"ttft": "1s", "attainmentPercent": 90}})));
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let spec: BenchmarkRunSpec = serde_json::from_value(spec).unwrap();
        let (mut ledger, mut tally) = (Ledger::new(&spec, vec!["m".into()], None, baseline), StageTally::new(1));
        for index in 0..100 {
            let mut record = answered(if index < slow { 2000 } else { ttft_ms });
            (record.sent, record.due) = [std::time::Duration::from_secs(index); 2].into();
            tally.add(0, &ModelSlo::all(&spec)[0].judge(record));
        }
        ledger.add(&spec.load.stages[0], &tally);
        let verdict = ledger.against_baseline(&spec, judge(&spec, &ledger));
        (verdict.reason, ledger.report(0, Some(&verdict)))
    }

    #[test]
    fn a_run_is_held_only_against_a_like_baseline_and_after_its_slo() {
        use Reason::*;
        let earlier = BaselineFigures::read(json!(run(&json!({}), 100, 0, None).1).to_string().as_bytes()).unwrap();
        let (latency, goodput) = (json!({"ttftP95": 10}), json!({"goodput": 2}));
        let faster = json!({"load": {"stages": [{"rate": 11, "requests": 100}]}});
        for (limits, mut changes, ttft_ms, slow, reason) in [
            (&latency, json!({}), 110, 0, SloMet),
            (&latency, json!({}), 111, 0, Regressed),
            (&latency, json!({}), 50, 4, SloMet),
            (&goodput, json!({}), 100, 4, Regressed),
            (&goodput, json!({}), 100, 11, SloMissed),
            (&latency, json!({"slo": null}), 111, 0, Regressed),
            (&goodput, json!({"slo": {"ttft": "2s"}}), 100, 0, BaselineDiffers),
            (&latency, json!({"models": [{"name": "renamed"}], "revision": "2"}), 100, 0, SloMet),
            (&latency, faster.clone(), 100, 0, BaselineDiffers),
            (&latency, faster, 100, 11, BaselineDiffers),
        ] {
            changes["baseline"] = json!({"file": {"path": "report.json"}, "maxRegressionPercent": limits});
            assert_eq!(run(&changes, ttft_ms, slow, Some(earlier.clone())).0, reason, "{changes} {ttft_ms} {slow}");
        }
        let compared = run(&json!({}), 90, 0, Some(earlier)).1.baseline["ttftP95"];
        assert_eq!(compared, Comparison { baseline: 100.0, measured: 90.0, regression_percent: -10.0 });
    }

    #[test]
    fn the_basis_of_a_spec_never_changes_so_an_upgrade_spoils_no_baseline() {
        assert_eq!(
            json!(Basis::of(&spec(json!({"slo": {"ttft": "1s"}})))),
            json!({"workload": "ec1130a4", "limits": "2c077aa1"})
        );
        let bases = released_specs("BenchmarkRun").map(|spec| Basis::of(&spec));
        assert_eq!(
            bases.map(|basis| format!("{} {}", basis.workload, basis.limits)),
            ["aef24abd 1ba3807e", "5ce23d4b a79f52c1"]
        );
    }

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
