//! A run held against an earlier report.

use super::{
    comparison::{Doubt, Findings, Policy, compare},
    figures::BaselineFigures,
    ledger::Ledger,
    verdict::{Reason, Verdict},
};
use crate::api::{BenchmarkRunSpec, Outcome};

const REPLACE_IT: &str = "replace it, or delete it if it is output.configMap";

/// Doubt about the measurement comes first, then a baseline that is of no use, then the SLO, and then a regression.
pub fn against_baseline(spec: &BenchmarkRunSpec, ledger: &Ledger, verdict: Verdict) -> Verdict {
    let baseline = spec.baseline.as_ref().zip(ledger.baseline.as_ref()).filter(|_| verdict.outcome().is_valid());
    let Some((baseline, before)) = baseline else { return verdict };
    let after = BaselineFigures::unchecked(&ledger.report(0, Some(&verdict)));
    match compare(before, &after, Policy::of_baseline(baseline.max_regression_percent)) {
        Err(doubt) if doubt.holds_whatever_the_result() => Reason::BaselineDiffers.because(describe_doubt(doubt)),
        _ if verdict.outcome() == Outcome::SloMissed => verdict,
        Err(doubt) => Reason::BaselineDiffers.because(describe_doubt(doubt)),
        Ok(Findings { regressions, within_noise, warnings }) => {
            let unpaired = (spec.workload.seed.is_some() && spec.workload.seed != before.seed)
                .then(|| "workload.seed is not the baseline's, so the two runs had different draws".into());
            let verdict = match within_noise {
                _ if !regressions.is_empty() => Reason::Regressed.because(regressions.join("; ")),
                Some(within_noise) => Reason::WithinNoise.because(within_noise),
                None => verdict,
            };
            verdict.with_warnings(warnings.into_iter().chain(unpaired))
        }
    }
}

fn describe_doubt(doubt: Doubt) -> String {
    match doubt {
        Doubt::UnknownWorkload => format!("the baseline does not say what workload it measured; {REPLACE_IT}"),
        Doubt::OtherWorkload => format!("the baseline is of another workload or load; {REPLACE_IT}"),
        Doubt::OtherLimits => format!("the baseline's goodput is by other limits; {REPLACE_IT}"),
        Doubt::MissingBefore(figure) => format!("the baseline has no {figure}; {REPLACE_IT}"),
        Doubt::MissingAfter(figure) => format!("this run has no {figure} to hold against the baseline"),
        Doubt::ShortReplies => "this run and the baseline differ in how many replies were shorter than was asked for; \
                                if this server ends replies when it will, set target.ignoreEos: false"
            .into(),
        Doubt::ClientLimitedBefore => {
            format!("the client limited the baseline's search, so its server may take more; {REPLACE_IT}")
        }
        Doubt::ClientLimitedAfter => "the client limited this search, so the server may take as much as the \
                                      baseline's did; give the workers more CPU, or raise load.workers"
            .into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        api::{Capacity, LimitedBy, Report},
        judge::judge,
        measure::{ModelSlo, Step},
        testing::{answered, spec, tally},
    };

    /// A hundred requests, a second apart, of which `slow`, spread evenly, take two seconds.
    fn run(changes: &Value, ttft_ms: u64, slow: u64, baseline: Option<BaselineFigures>) -> (Reason, Report) {
        run_limited(None, changes, ttft_ms, slow, baseline)
    }

    fn run_limited(
        limited_by: Option<LimitedBy>,
        changes: &Value,
        ttft_ms: u64,
        slow: u64,
        baseline: Option<BaselineFigures>,
    ) -> (Reason, Report) {
        let mut spec = json!(spec(json!({"slo": {"ttft": "1s", "attainmentPercent": 90}})));
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let spec: BenchmarkRunSpec = serde_json::from_value(spec).unwrap();
        let (mut ledger, mut tally) = (Ledger::new(&spec, vec!["m".into()], None, baseline), tally(1));
        for index in 0..100 {
            let mut record = answered(if index % 10 * 10 + index / 10 < slow { 2000 } else { ttft_ms });
            (record.sent, record.due) = [std::time::Duration::from_secs(index); 2].into();
            record.position = index;
            tally.add(0, &ModelSlo::all(&spec)[0].judge(record));
        }
        ledger.add(&spec.load, Step::Stage(0), &tally);
        ledger.capacity = limited_by.map(|limited_by| Capacity { rate: Some(10.0), limited_by, model: None });
        let verdict = against_baseline(&spec, &ledger, judge(&spec, &ledger));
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
            (&goodput, json!({}), 100, 8, Regressed),
            (&goodput, json!({}), 100, 3, WithinNoise),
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
        assert_eq!([compared.baseline, compared.measured, compared.regression_percent], [100.0, 90.0, -10.0]);
    }

    #[test]
    fn a_search_that_the_client_limited_is_no_regression_and_proves_no_pass_as_a_baseline() {
        use {LimitedBy::*, Reason::*};
        let changes = json!({"baseline": {"file": {"path": "report.json"}, "maxRegressionPercent": {"goodput": 2}}});
        for (before, after, slow, reason) in [
            (Slo, Slo, 9, Regressed),
            (Slo, Client, 9, BaselineDiffers),
            (Slo, Client, 0, SloMet),
            (Client, Slo, 9, Regressed),
            (Client, Slo, 0, BaselineDiffers),
            (Client, Client, 11, SloMissed),
        ] {
            let earlier = BaselineFigures::of(&run_limited(Some(before), &json!({}), 100, 0, None).1).ok();
            assert_eq!(run_limited(Some(after), &changes, 100, slow, earlier).0, reason, "{before:?} {after:?} {slow}");
        }
    }
}
