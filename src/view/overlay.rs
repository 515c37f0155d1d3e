//! The page of several runs, drawn over each other. It judges nothing.

use super::{
    chart::{Chart, Mark},
    figures::{attainment, figure, money},
    kinds,
    page::{Mood, Page, or_dash},
    plots, servers,
};
use crate::api::{Latency, Report, Summary};

impl Page {
    /// Each comes with its name.
    pub fn of_several(runs: &[(&str, Report)]) -> Self {
        let name = |name: &str, report: &Report| match (&report.forecast, &report.about) {
            (Some(_), _) => format!("{name} (forecast)"),
            (_, Some(about)) if about.simulated => format!("{name} (simulator)"),
            _ => name.into(),
        };
        let runs = Vec::from_iter(runs.iter().map(|(title, report)| (name(title, report), report)));
        let cause = "they are shown together and not judged; inferslo compare judges two";
        let mut page = Self::new("Overlay", format!("{} runs", runs.len()), cause, Mood::Unsure);
        let shown = kinds::shown(runs.iter().filter_map(|(_, report)| report.summary.as_ref()));
        let header = ["", "outcome", "good %", "good req/s", "out tok/s"].map(String::from).into_iter();
        let latencies = shown.iter().map(|kind| format!("p95 {} ms", kind.name));
        let header = Vec::from_iter(header.chain(latencies).chain(["cost of a million good out".into()]));
        let row = |(name, report): &(String, &Report)| {
            let summary = report.summary.clone().unwrap_or_default();
            let rates = [
                summary.goodput.map(|it| it.requests_per_second),
                summary.throughput.and_then(|it| it.output_tokens_per_second),
            ];
            let figures = rates
                .into_iter()
                .chain(shown.iter().map(|kind| Some((kind.of)(&summary)?.p95)))
                .map(|it| figure(it, None));
            let cost = money(report.cost.and_then(|cost| cost.per_million_good_output_tokens));
            [name.clone(), or_dash(report.outcome), attainment(&summary)]
                .into_iter()
                .chain(figures)
                .chain([cost])
                .collect()
        };
        page.table("Runs", &header, runs.iter().map(row));
        page.describe_servers(
            "The servers' side",
            runs.iter().filter_map(|(name, it)| Some((name.clone(), servers::of_run(it)?))),
        );

        let curves = |title, of: fn(&Summary) -> Option<Latency>| {
            let add = |chart: Chart, (name, report): &(String, &Report)| {
                chart.with(Mark::Joined, name, plots::curve(report, of, |ms| ms.p95))
            };
            runs.iter().fold(Chart::new(title, ["requests a second", "ms"]), add)
        };
        page.charts = vec![
            curves("p95 TTFT against throughput", |it| it.ttft_ms),
            curves("p95 TPOT against throughput", |it| it.tpot_ms),
            curves("p95 end to end against throughput", |it| it.e2e_ms),
        ];
        page.charts.extend(plots::distributions(&runs));
        for (name, report) in &runs {
            let about = report.about.iter().map(|it| format!("{name}: {}; {}; {}", it.target, it.workload, it.load));
            about.for_each(|note| page.note(note));
        }
        page.terms = &super::opening::TERMS;
        page
    }
}
