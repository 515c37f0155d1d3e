//! The page of two runs side by side.

use anyhow::{Context, anyhow};

use super::{
    chart::{Chart, Mark},
    page::{Mood, Page, decimals, or_dash, rounded_down},
};
use crate::{
    api::{Outcome, Report, Spread, Summary},
    judge::{BaselineFigures, Breach, Doubt, Policy, compare, share_an_slo},
};

type Figure = (&'static str, fn(&Summary) -> Option<f64>);

const FIGURES: [Figure; 10] = [
    ("good %", |it| Some(rounded_down(it.attainment_percent?))),
    ("good req/s", |it| Some(it.goodput?.requests_per_second)),
    ("out tok/s", |it| it.throughput?.output_tokens_per_second),
    ("p50 TTFT ms", |it| Some(it.ttft_ms?.p50)),
    ("p95 TTFT ms", |it| Some(it.ttft_ms?.p95)),
    ("p99 TTFT ms", |it| Some(it.ttft_ms?.p99)),
    ("p50 TPOT ms", |it| Some(it.tpot_ms?.p50)),
    ("p95 TPOT ms", |it| Some(it.tpot_ms?.p95)),
    ("p99 TPOT ms", |it| Some(it.tpot_ms?.p99)),
    ("p95 end to end ms", |it| Some(it.e2e_ms?.p95)),
];

impl Page {
    /// Also gives the outcome: `Measured`, `Regressed`, or `Inconclusive` if the two cannot be compared.
    pub fn of_two(names: [&str; 2], reports: [&Report; 2], allowed_percent: f64) -> (Self, Outcome) {
        let (outcome, verdict, mood, cause) = match describe_breaches(reports, allowed_percent) {
            Err(doubt) => (Outcome::Inconclusive, "Inconclusive", Mood::Unsure, format!("{doubt:#}")),
            Ok(breaches) if !breaches.is_empty() => (Outcome::Regressed, "Regressed", Mood::Bad, breaches.join("; ")),
            Ok(_) => (
                Outcome::Measured,
                "No regression",
                Mood::Good,
                format!("nothing judged is over {allowed_percent}% worse"),
            ),
        };
        let mut page = Self::new(&format!("{} against {}", names[1], names[0]), verdict, &cause, mood);
        let outcomes =
            vec!["outcome".into(), or_dash(reports[0].outcome), or_dash(reports[1].outcome), or_dash(None::<u8>)];
        let row = |(name, of): Figure| {
            let [before, after] = reports.map(|report| report.summary.as_ref().and_then(of));
            let change =
                before.zip(after).map(|(before, after)| (after / before - 1.0) * 100.0).filter(|it| it.is_finite());
            vec![name.into(), decimals(before), decimals(after), or_dash(change.map(|it| format!("{it:+.1}")))]
        };
        page.table("Figures", &["", names[0], names[1], "change %"], [outcomes].into_iter().chain(FIGURES.map(row)));
        let chart = |title, of: fn(&Spread) -> &Vec<f64>| {
            names.iter().zip(reports).fold(
                Chart::new(title, ["ms", "% of requests within"]),
                |chart, (name, report)| {
                    let spread = report.spread.iter().flat_map(of).zip(0..);
                    chart.with(Mark::Line, name, spread.map(|(ms, step)| (*ms, f64::from(step) * 2.0)))
                },
            )
        };
        page.charts =
            vec![chart("Distribution of TTFT", |it| &it.ttft_ms), chart("Distribution of TPOT", |it| &it.tpot_ms)];
        if !share_an_slo(reports[0], reports[1]) {
            page.note("Their SLOs differ, so the outcomes are not judged, nor is goodput where the limits differ");
        }
        (page, outcome)
    }
}

fn describe_breaches([before, after]: [&Report; 2], allowed_percent: f64) -> anyhow::Result<Vec<String>> {
    let (before, after) =
        (BaselineFigures::of(before).context("the first")?, BaselineFigures::of(after).context("the second")?);
    let breaches = compare(&before, &after, Policy::of_any_figure(allowed_percent)).map_err(|doubt| match doubt {
        Doubt::ClientLimitedBefore => anyhow!("the client limited the first search, so its server may take more"),
        Doubt::ClientLimitedAfter => anyhow!("the client limited the second search, so its server may take more"),
        _ => anyhow!("they are of different workloads, or share no figure"),
    })?;
    let describe = |breach| match breach {
        Breach::NewlyMissedSlo => "it misses the SLO that the first met".into(),
        Breach::Worse { figure, comparison, allowed_percent } => {
            format!("{figure} is {}% worse, where {allowed_percent}% is allowed", comparison.regression_percent)
        }
    };
    Ok(breaches.into_iter().map(describe).collect())
}
