//! The page of two runs side by side.

use anyhow::{Context, anyhow};

use super::{
    figures::{attainment, attainment_interval, figure, interval},
    page::{ABSENT, Mood, Page, decimals, or_dash, rounded_down},
    plots, servers,
};
use crate::{
    api::{Outcome, Report, ServerSide, Summary},
    judge::{BaselineFigures, Doubt, Findings, Policy, compare, share_an_slo},
};

/// Its name on the page, its name among the intervals, and its value.
type Figure = (&'static str, &'static str, fn(&Summary) -> Option<f64>);

const FIGURES: [Figure; 10] = [
    ("good %", "", |it| Some(rounded_down(it.attainment_percent?))),
    ("good req/s", "goodput", |it| Some(it.goodput?.requests_per_second)),
    ("out tok/s", "", |it| it.throughput?.output_tokens_per_second),
    ("p50 TTFT ms", "ttftP50", |it| Some(it.ttft_ms?.p50)),
    ("p95 TTFT ms", "ttftP95", |it| Some(it.ttft_ms?.p95)),
    ("p99 TTFT ms", "ttftP99", |it| Some(it.ttft_ms?.p99)),
    ("p50 TPOT ms", "tpotP50", |it| Some(it.tpot_ms?.p50)),
    ("p95 TPOT ms", "tpotP95", |it| Some(it.tpot_ms?.p95)),
    ("p99 TPOT ms", "tpotP99", |it| Some(it.tpot_ms?.p99)),
    ("p95 end to end ms", "e2eP95", |it| Some(it.e2e_ms?.p95)),
];

/// What `inferslo compare` found.
pub struct Compared {
    pub page: Page,
    /// `Measured`, `Regressed`, or `Inconclusive` if there is no telling.
    pub outcome: Outcome,
    pub warnings: Vec<String>,
    pub servers: [Option<ServerSide>; 2],
}

impl Page {
    pub fn of_two(names: [&str; 2], reports: [&Report; 2], allowed_percent: f64) -> Compared {
        let Findings { regressions, within_noise, warnings } = findings(reports, allowed_percent)
            .unwrap_or_else(|doubt| Findings { within_noise: Some(format!("{doubt:#}")), ..Findings::default() });
        let (outcome, verdict, mood, cause) = match within_noise {
            _ if !regressions.is_empty() => (Outcome::Regressed, "Regressed", Mood::Bad, regressions.join("; ")),
            Some(doubt) => (Outcome::Inconclusive, "Inconclusive", Mood::Unsure, doubt),
            None => (
                Outcome::Measured,
                "No regression",
                Mood::Good,
                format!("nothing judged is over {allowed_percent}% worse"),
            ),
        };
        let mut page = Self::new(&format!("{} against {}", names[1], names[0]), verdict, &cause, mood);
        let header = ["", names[0], names[1], "change %"];
        page.table("Figures", &header, rows(reports, true));
        page.keep_for_csv();
        let cached = reports.map(|report| or_dash(report.cached_percent().map(f64::round)));
        let cached = [&["cache hit %".into()], &cached[..], &[ABSENT.into()]].concat();
        page.table("Figures, with their 95% intervals", &header, rows(reports, false).chain([cached]));
        page.charts = plots::distributions(&[0, 1].map(|side| (names[side], reports[side]))).into();
        let servers = reports.map(servers::of_run);
        page.describe_servers(
            "The servers' side",
            (0..2).filter_map(|side| Some((names[side].into(), servers[side]?))),
        );
        let changes =
            servers[0].zip(servers[1]).map(|(before, after)| servers::changes(before, after)).unwrap_or_default();
        if !changes.is_empty() {
            page.note(format!("In the servers, {}", changes.join("; ")));
        }
        page.diagnose("What held the second run back", &reports[1].diagnosis);
        if !share_an_slo(reports[0], reports[1]) {
            page.note("Their SLOs differ, so the outcomes are not judged, nor is goodput where the limits differ");
        }
        warnings.iter().for_each(|warning| page.note(format!("Warning: {warning}")));
        Compared { page, outcome, warnings, servers }
    }
}

fn rows(reports: [&Report; 2], is_unrounded: bool) -> impl Iterator<Item = Vec<String>> {
    let outcomes = vec!["outcome".into(), or_dash(reports[0].outcome), or_dash(reports[1].outcome), ABSENT.into()];
    let row = move |(name, key, of): Figure| {
        let cell = |summary: &Summary| match (of(summary), summary.intervals.get(key).copied()) {
            (value, _) if is_unrounded => decimals(value),
            _ if name == FIGURES[0].0 => format!("{} ({})", attainment(summary), attainment_interval(summary)),
            (value, None) => figure(value, None),
            (value, range) => format!("{} ({})", figure(value, range), interval(value, range)),
        };
        let [before, after] = reports.map(|report| report.summary.as_ref().and_then(of));
        let change =
            before.zip(after).map(|(before, after)| (after / before - 1.0) * 100.0).filter(|it| it.is_finite());
        let [before, after] = reports.map(|report| or_dash(report.summary.as_ref().map(cell)));
        vec![name.into(), before, after, or_dash(change.map(|it| format!("{it:+.*}", is_unrounded.into())))]
    };
    [outcomes].into_iter().chain(FIGURES.map(row))
}

fn findings([before, after]: [&Report; 2], allowed_percent: f64) -> anyhow::Result<Findings> {
    let (before, after) =
        (BaselineFigures::of(before).context("the first")?, BaselineFigures::of(after).context("the second")?);
    compare(&before, &after, Policy::of_any_figure(allowed_percent)).map_err(|doubt| match doubt {
        Doubt::ClientLimitedBefore => anyhow!("the client limited the first search, so its server may take more"),
        Doubt::ClientLimitedAfter => anyhow!("the client limited the second search, so its server may take more"),
        Doubt::ShortReplies => anyhow!(
            "they differ in how many replies were shorter than was asked for; \
             if the server ends replies when it will, set target.ignoreEos: false"
        ),
        _ => anyhow!("they are of different workloads, or share no figure"),
    })
}
