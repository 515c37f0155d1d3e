//! Whether one run is worse than another. A baseline and `inferslo compare` both ask here.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::figures::{BaselineFigures, Figure};
use crate::api::{Comparison, LimitedBy, Outcome, RegressionLimits};

/// The limits, and all that the two callers treat differently.
#[derive(Clone, Copy)]
pub struct Policy {
    limits: RegressionLimits,
    skips_missing_figures: bool,
    counts_a_newly_missed_slo: bool,
}

impl Policy {
    /// A user named each limit, so each needs its figure. A missed SLO has a verdict of its own.
    pub(super) fn of_baseline(limits: RegressionLimits) -> Self {
        Self { limits, skips_missing_figures: false, counts_a_newly_missed_slo: false }
    }

    /// One limit for whichever figures both runs have.
    pub fn of_any_figure(percent: f64) -> Self {
        let limit = Some(percent);
        let limits = RegressionLimits { ttft_p95: limit, tpot_p95: limit, e2e_p95: limit, goodput: limit };
        Self { limits, skips_missing_figures: true, counts_a_newly_missed_slo: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Breach {
    NewlyMissedSlo,
    Worse { figure: Figure, comparison: Comparison, allowed_percent: f64 },
}

/// Why there is no answer. Of several, the first in this order is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    UnknownWorkload,
    OtherWorkload,
    OtherLimits,
    MissingBefore(Figure),
    MissingAfter(Figure),
    ClientLimitedBefore,
    ClientLimitedAfter,
}

impl Doubt {
    pub(super) fn holds_whatever_the_result(self) -> bool {
        matches!(self, Self::UnknownWorkload | Self::OtherWorkload | Self::OtherLimits | Self::MissingBefore(_))
    }
}

/// The ways in which `after` is worse than `before` by more than is allowed.
pub fn compare(before: &BaselineFigures, after: &BaselineFigures, policy: Policy) -> Result<Vec<Breach>, Doubt> {
    // Two searches end at different rates, so their latencies say nothing.
    let figures = Figure::iter().filter(|figure| after.limited_by.is_none() || *figure == Figure::Goodput);
    let (mut compared, mut doubts) = (Vec::new(), Vec::new());
    for (figure, allowed_percent) in figures.filter_map(|figure| Some((figure, figure.limit(policy.limits)?))) {
        match compare_figure(before, after, figure) {
            Ok(comparison) => compared.push((figure, comparison, allowed_percent)),
            Err(doubt) => doubts.push(doubt),
        }
    }
    if let Some(doubt) = doubts.into_iter().min().filter(|_| !policy.skips_missing_figures || compared.is_empty()) {
        return Err(doubt);
    }

    // A regression takes the place of a pass.
    let had_met = matches!(before.outcome, Some(Outcome::SloMet | Outcome::Regressed));
    let newly_missed = had_met && after.outcome == Some(Outcome::SloMissed) && before.shares_an_slo_with(after);
    let missed = (policy.counts_a_newly_missed_slo && newly_missed).then_some(Breach::NewlyMissedSlo);
    let worse = compared.into_iter().filter_map(|(figure, comparison, allowed_percent)| {
        (comparison.regression_percent > allowed_percent).then_some(Breach::Worse {
            figure,
            comparison,
            allowed_percent,
        })
    });
    let breaches: Vec<_> = missed.into_iter().chain(worse).collect();

    // A search that the client limited understates its server. That can fake a pass before, and a breach after.
    let (understated, doubt) =
        if breaches.is_empty() { (before, Doubt::ClientLimitedBefore) } else { (after, Doubt::ClientLimitedAfter) };
    if understated.limited_by == Some(LimitedBy::Client) { Err(doubt) } else { Ok(breaches) }
}

/// Every figure that can be held against the earlier one, whether or not it has a limit.
pub(super) fn side_by_side(before: &BaselineFigures, after: &BaselineFigures) -> BTreeMap<String, Comparison> {
    Figure::iter().filter_map(|it| Some((it.to_string(), compare_figure(before, after, it).ok()?))).collect()
}

fn compare_figure(before: &BaselineFigures, after: &BaselineFigures, figure: Figure) -> Result<Comparison, Doubt> {
    let (theirs, ours) = before.basis.as_ref().zip(after.basis.as_ref()).ok_or(Doubt::UnknownWorkload)?;
    if theirs.workload != ours.workload {
        return Err(Doubt::OtherWorkload);
    } else if theirs.limits != ours.limits && figure == Figure::Goodput {
        return Err(Doubt::OtherLimits);
    }
    let baseline = *before.figures.get(&figure).filter(|value| **value > 0.0).ok_or(Doubt::MissingBefore(figure))?;
    let measured = *after.figures.get(&figure).ok_or(Doubt::MissingAfter(figure))?;
    let worse_by = if figure == Figure::Goodput { baseline - measured } else { measured - baseline };
    Ok(Comparison { baseline, measured, regression_percent: (worse_by / baseline * 1e5).round() / 1000.0 })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn run(changes: &Value) -> BaselineFigures {
        let mut run = json!({
            "basis": {"workload": "w", "limits": "l"},
            "figures": {"TtftP95": 100, "TpotP95": 10, "E2eP95": 1000, "Goodput": 50},
            "outcome": "SloMet",
        });
        run.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value(run).unwrap()
    }

    /// How many breaches there are by a baseline's policy with these limits, and by that of `inferslo compare`.
    fn answers(limits: Value, before: &Value, after: &Value) -> [Result<usize, Doubt>; 2] {
        [Policy::of_baseline(serde_json::from_value(limits).unwrap()), Policy::of_any_figure(10.0)]
            .map(|policy| compare(&run(before), &run(after), policy).map(|breaches| breaches.len()))
    }

    #[test]
    fn both_policies_give_one_answer_on_every_pair_of_searches() {
        let search =
            |limited_by, goodput| json!({"limitedBy": limited_by, "figures": {"Goodput": goodput, "TtftP95": goodput}});
        for before in ["Slo", "MaxRate", "Client"] {
            for after in ["Slo", "MaxRate", "Client"] {
                let pass = if before == "Client" { Err(Doubt::ClientLimitedBefore) } else { Ok(0) };
                let breach = if after == "Client" { Err(Doubt::ClientLimitedAfter) } else { Ok(1) };
                for (goodput, expected) in [(0, breach), (44, breach), (45, pass), (100, pass)] {
                    let answers = answers(json!({"goodput": 10}), &search(before, 50), &search(after, goodput));
                    assert_eq!(answers, [expected; 2], "{before}, then {after} at {goodput}");
                }
            }
        }
    }

    #[test]
    fn the_policies_differ_only_on_a_missing_figure_and_a_newly_missed_slo() {
        use Doubt::*;
        let figures =
            |ttft, goodput| json!({"figures": {"TtftP95": ttft, "TpotP95": 10, "E2eP95": 1000, "Goodput": goodput}});
        let (same, unstreamed) = (json!({}), json!({"figures": {"E2eP95": 1000, "Goodput": 50}}));
        let missed = json!({"outcome": "SloMissed"});
        for (before, after, expected) in [
            (&same, figures(110, 45), [Ok(0); 2]),
            (&same, figures(111, 44), [Ok(2); 2]),
            (&same, json!({"basis": null}), [Err(UnknownWorkload); 2]),
            (&same, json!({"basis": {"workload": "other", "limits": "l"}}), [Err(OtherWorkload); 2]),
            (&same, json!({"figures": {}}), [Err(MissingAfter(Figure::TtftP95)); 2]),
            (&same, json!({"basis": {"workload": "w", "limits": "other"}}), [Err(OtherLimits), Ok(0)]),
            (&same, unstreamed.clone(), [Err(MissingAfter(Figure::TtftP95)), Ok(0)]),
            (&figures(100, 0), unstreamed, [Err(MissingBefore(Figure::Goodput)), Ok(0)]),
            (&same, missed.clone(), [Ok(0), Ok(1)]),
            (&missed, missed.clone(), [Ok(0); 2]),
            (&same, json!({"outcome": "SloMissed", "requiredPercents": [99]}), [Ok(0); 2]),
        ] {
            let limits = json!({"ttftP95": 10, "tpotP95": 10, "e2eP95": 10, "goodput": 10});
            assert_eq!(answers(limits, before, &after), expected, "{before} {after}");
        }
    }
}
