//! Whether one run is worse than another. A baseline and `inferslo compare` both ask here.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::{
    change::{Change, Standing},
    figures::{BaselineFigures, Figure, TAIL_SHARE},
};
use crate::{
    api::{Comparison, LimitedBy, Outcome, RegressionLimits, RequestCounts},
    base::digits::rounded,
    measure::{CONFIDENCE_PERCENT, wilson},
};

/// Cache hits that are this many points apart change the latencies by more than most limits allow.
const NOTABLE_CACHE_POINTS: f64 = 10.0;
const MOST_REPEATS_ADVISED: f64 = 32.0;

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

/// In words. With neither regressions nor changes within the noise, it is a pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// What is past its limit, and beyond the noise.
    pub regressions: Vec<String>,
    /// What is past its limit but within the noise, and what would settle that.
    pub within_noise: Option<String>,
    pub warnings: Vec<String>,
}

/// Why there is no answer. Of several, the first in this order is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    UnknownWorkload,
    OtherWorkload,
    OtherLimits,
    MissingBefore(Figure),
    MissingAfter(Figure),
    ShortReplies,
    ClientLimitedBefore,
    ClientLimitedAfter,
}

impl Doubt {
    pub(super) fn holds_whatever_the_result(self) -> bool {
        matches!(self, Self::UnknownWorkload | Self::OtherWorkload | Self::OtherLimits | Self::MissingBefore(_))
    }
}

/// The ways in which `after` is worse than `before` by more than is allowed.
pub fn compare(before: &BaselineFigures, after: &BaselineFigures, policy: Policy) -> Result<Findings, Doubt> {
    // Two searches end at different rates, so their latencies say nothing.
    let figures = Figure::iter().filter(|figure| after.limited_by.is_none() || *figure == Figure::Goodput);
    let (mut changes, mut doubts) = (Vec::new(), Vec::new());
    for (figure, allowed_percent) in figures.filter_map(|figure| Some((figure, figure.limit(policy.limits)?))) {
        match change(before, after, figure) {
            Ok(change) => changes.push((change, allowed_percent)),
            Err(doubt) => doubts.push(doubt),
        }
    }
    if let Some(doubt) = doubts.iter().min().filter(|_| !policy.skips_missing_figures || changes.is_empty()) {
        return Err(*doubt);
    }
    let short = [before, after].map(|run| run.requests.short as f64 / run.requests.sent as f64);
    // A report of the first release did not count its short replies, and has no blocks.
    if (short[1] - short[0]).abs() > TAIL_SHARE && before.noise.values().any(|noise| !noise.blocks.is_empty()) {
        return Err(Doubt::ShortReplies);
    }

    let mut findings = weigh(&changes, before.requests, after.requests);
    // A regression takes the place of a pass.
    let had_met = matches!(before.outcome, Some(Outcome::SloMet | Outcome::Regressed));
    let newly_missed = had_met && after.outcome == Some(Outcome::SloMissed) && before.shares_an_slo_with(after);
    if policy.counts_a_newly_missed_slo && newly_missed {
        let miss = "it misses the SLO that the first met";
        match after.attains_less_than(before) {
            true => findings.regressions.insert(0, miss.into()),
            false => {
                _ = findings.within_noise.get_or_insert(format!("{miss}, but within the noise; send more requests"))
            }
        }
    }
    let unjudged = doubts.iter().filter_map(|doubt| match doubt {
        Doubt::MissingAfter(figure) => Some(format!("{figure} is not judged, since the later run has none")),
        _ => None,
    });
    let others = [cache_warning(before, after), content_warning(before, after), regressed_warning(before)];
    findings.warnings.extend(unjudged.chain(others.into_iter().flatten()));

    // A search that the client limited understates its server. That can fake a pass before, and a breach after.
    let is_pass = findings.regressions.is_empty() && findings.within_noise.is_none();
    let (understated, doubt) =
        if is_pass { (before, Doubt::ClientLimitedBefore) } else { (after, Doubt::ClientLimitedAfter) };
    if understated.limited_by == Some(LimitedBy::Client) { Err(doubt) } else { Ok(findings) }
}

/// Each change comes with its limit.
fn weigh(changes: &[(Change, f64)], before: RequestCounts, after: RequestCounts) -> Findings {
    let standing = |wanted| changes.iter().filter(move |(change, allowed)| change.standing(*allowed) == wanted);
    let describe = |(change, allowed): &(Change, f64)| {
        // Rounded, such a change would read as the limit itself.
        match change.comparison().regression_percent.round() <= *allowed {
            true => format!("{change}, just over the {allowed}% that is allowed"),
            false => format!("{change}, where {allowed}% is allowed"),
        }
    };
    // A failed request has no latency, so failures make the rest look good.
    let failures = |wanted| {
        let RequestCounts { failed, sent, .. } = after;
        let words = format!("{failed} of {sent} requests failed, where {} of {} did", before.failed, before.sent);
        (failures_differ(before, after) == Some(wanted)).then_some(words)
    };
    let regressions: Vec<_> =
        failures(Standing::Regressed).into_iter().chain(standing(Standing::Regressed).map(describe)).collect();
    let unsettled: Vec<_> =
        failures(Standing::WithinNoise).into_iter().chain(standing(Standing::WithinNoise).map(describe)).collect();
    let times =
        standing(Standing::WithinNoise).map(|(change, allowed)| change.times_more_needed(*allowed)).fold(2.0, f64::max);
    let within_noise = (!unsettled.is_empty()).then(|| {
        let requests = rounded(after.sent.max(before.sent) as f64 * times, -9, f64::ceil);
        let repeats = if times <= MOST_REPEATS_ADVISED {
            format!(", as with {times} times the load.repeats,")
        } else {
            String::new()
        };
        format!(
            "{}; that is within the noise, and about {requests} requests in each run{repeats} would settle it",
            unsettled.join("; ")
        )
    });
    let hidden = standing(Standing::Within).filter(|(change, allowed)| change.could_hide_twice(*allowed));
    let hidden: Vec<_> = hidden.map(|(change, _)| change.figure.to_string()).collect();
    let warning = (regressions.is_empty() && within_noise.is_none() && !hidden.is_empty()).then(|| {
        format!("the noise could hide a regression of twice the limit in {}; send more requests", hidden.join(", "))
    });
    Findings { regressions, within_noise, warnings: warning.into_iter().collect() }
}

/// `None` unless so many more failed that a p95 is about other requests.
fn failures_differ(before: RequestCounts, after: RequestCounts) -> Option<Standing> {
    let share = |it: RequestCounts| it.failed as f64 / it.sent as f64;
    let [earlier, later] = [before, after].map(|it| wilson(share(it), it.sent as f64, CONFIDENCE_PERCENT));
    let noise = (share(after) * 100.0 - later.low).hypot(earlier.high - share(before) * 100.0) / 100.0;
    let rise = Some(share(after) - share(before)).filter(|rise| *rise > TAIL_SHARE)?;
    Some(if rise > noise { Standing::Regressed } else { Standing::WithinNoise })
}

fn cache_warning(before: &BaselineFigures, after: &BaselineFigures) -> Option<String> {
    let (before, after) = before.cached_percent.zip(after.cached_percent)?;
    ((after - before).abs() > NOTABLE_CACHE_POINTS).then(|| {
        format!(
            "the prefix cache hits went from {before:.0}% to {after:.0}%, which alone changes the latencies; \
             if both runs had one workload.seed, the server had seen the prompts before"
        )
    })
}

fn content_warning(before: &BaselineFigures, after: &BaselineFigures) -> Option<String> {
    let lacks_content =
        |run: &BaselineFigures| run.rows_read.is_some() && run.basis.iter().any(|it| it.content.is_none());
    (lacks_content(before) || lacks_content(after))
        .then(|| "one report knows its file only by its address, so the rows may have changed since".into())
}

/// It may be a loss that was accepted, so it is no reason to refuse.
fn regressed_warning(before: &BaselineFigures) -> Option<String> {
    (before.outcome == Some(Outcome::Regressed))
        .then(|| "the earlier run had itself regressed, so a pass does not show that its loss is gone".into())
}

/// Every figure that can be held against the earlier one, whether or not it has a limit.
pub(super) fn side_by_side(before: &BaselineFigures, after: &BaselineFigures) -> BTreeMap<String, Comparison> {
    Figure::iter().filter_map(|it| Some((it.to_string(), change(before, after, it).ok()?.comparison()))).collect()
}

fn change(before: &BaselineFigures, after: &BaselineFigures, figure: Figure) -> Result<Change, Doubt> {
    let (theirs, ours) = before.basis.as_ref().zip(after.basis.as_ref()).ok_or(Doubt::UnknownWorkload)?;
    let rows_differ = before.rows_read.zip(after.rows_read).is_some_and(|(before, after)| before != after);
    if !theirs.has_the_workload_of(ours) || rows_differ {
        return Err(Doubt::OtherWorkload);
    } else if theirs.limits != ours.limits && figure == Figure::Goodput {
        return Err(Doubt::OtherLimits);
    }
    let baseline = *before.figures.get(&figure).filter(|value| **value > 0.0).ok_or(Doubt::MissingBefore(figure))?;
    let measured = *after.figures.get(&figure).ok_or(Doubt::MissingAfter(figure))?;
    Ok(Change::of(figure, [before, after], [baseline, measured]))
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
            .map(|policy| compare(&run(before), &run(after), policy).map(|findings| findings.regressions.len()))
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

    #[test]
    fn only_a_pass_against_a_run_that_had_regressed_says_so() {
        for (outcome, warnings) in [("SloMet", 0), ("SloMissed", 0), ("Measured", 0), ("Regressed", 1)] {
            let found = compare(&run(&json!({"outcome": outcome})), &run(&json!({})), Policy::of_any_figure(10.0));
            assert_eq!(found.unwrap().warnings.iter().filter(|it| it.contains("itself regressed")).count(), warnings);
        }
    }

    /// Of a hundred requests, with a p95 TTFT that is known to within 10%.
    fn noisy(ttft: f64, noise: Value, failed: u64) -> BaselineFigures {
        let mut noise = noise;
        noise["estimate"] = json!({"value": ttft, "under": ttft / 10.0, "over": ttft / 10.0});
        ["blocks", "repeats", "repeatMedians"]
            .into_iter()
            .for_each(|list| _ = noise.as_object_mut().unwrap().entry(list).or_insert(json!([])));
        let requests = json!({"sent": 100, "succeeded": 100 - failed, "failed": failed, "good": 100 - failed});
        run(&json!({"figures": {"TtftP95": ttft}, "noise": {"TtftP95": noise}, "requests": requests}))
    }

    #[test]
    fn a_change_past_its_limit_is_a_regression_only_beyond_the_noise() {
        let blocks = |times: f64| json!({"blocks": ([50.0, 80.0, 60.0, 90.0].map(|ms| ms * times))});
        let repeats = |times: f64| json!({"repeats": ([70.0, 100.0, 130.0].map(|ms| ms * times))});
        let none = || json!({});
        for (before, after, says) in [
            (none(), noisy(80.0, none(), 0), "pass"),
            (none(), noisy(109.0, none(), 0), "pass the noise could hide a regression of twice the limit in ttftP95"),
            (
                none(),
                noisy(115.0, none(), 0),
                "within the noise, and about 500 requests in each run, as with 5 times the load.repeats,",
            ),
            (none(), noisy(110.2, none(), 0), "just over the 10% that is allowed"),
            (none(), noisy(140.0, none(), 0), "regressed ttftP95 went from 100 to 140, 40% worse (11 to 75%)"),
            (blocks(1.0), noisy(115.0, blocks(1.15), 0), "and a usual request's is 15% worse"),
            (blocks(1.0), noisy(115.0, blocks(1.05), 0), "within the noise"),
            (repeats(1.0), noisy(140.0, repeats(1.4), 0), "within the noise"),
            (none(), noisy(80.0, none(), 90), "regressed 90 of 100 requests failed, where 0 of 100 did"),
            (none(), noisy(80.0, none(), 5), "pass"),
        ] {
            let found = compare(&noisy(100.0, before, 0), &after, Policy::of_any_figure(10.0)).unwrap();
            let answer = match found.within_noise {
                _ if !found.regressions.is_empty() => format!("regressed {}", found.regressions.concat()),
                Some(within_noise) => within_noise,
                None => format!("pass {}", found.warnings.concat()),
            };
            assert!(answer.contains(says) && (says != "pass" || answer == "pass "), "{says}: {answer}");
        }
    }
}
