//! The page of several runs, drawn over each other. It judges nothing.

use super::{
    chart::{Chart, Mark},
    figures::{attainment, figure, money},
    kinds::{self, Kind, P95, P99, Percentile},
    page::{Mood, Page, decimals, or_dash},
    plots, servers,
};
use crate::api::{Cost, Latency, Rates, Report, Summary};

/// Which latencies a table has, and how it writes figures.
struct Form {
    kinds: &'static [Kind],
    percentile: Percentile,
    attainment: fn(&Summary) -> String,
    figure: fn(Option<f64>) -> String,
}

const CSV: Form =
    Form { kinds: &kinds::MAIN, percentile: P99, attainment: |it| or_dash(it.attainment_percent), figure: decimals };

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
        page.list_runs(&runs);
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

    fn list_runs(&mut self, runs: &[(String, &Report)]) {
        let summaries = || runs.iter().filter_map(|(_, report)| report.summary.as_ref());
        // Embeddings have no output, and a column must count the same for every run.
        let with_input = summaries().any(|it| {
            it.throughput.is_some_and(|rates| rates.written().is_none() && rates.tokens_per_second > Some(0.0))
        });
        let tokens = |it: Rates| if with_input { it.tokens_per_second } else { it.output_tokens_per_second };
        let cost = |it: Cost| if with_input { it.per_million_good_tokens } else { it.per_million_good_output_tokens };
        let counted = if with_input { "in and out" } else { "out" };
        let is_priced = runs.iter().any(|(_, report)| report.cost.is_some());

        let table = |page: &mut Self, form: Form| {
            let mut header = Vec::from(["", "outcome", "good %", "good req/s"].map(String::from));
            header.push(format!("{counted} tok/s"));
            header.extend(form.kinds.iter().map(|kind| format!("p{} {} ms", form.percentile.0, kind.name)));
            header.extend(is_priced.then(|| format!("cost of a million good tokens {counted}")));
            let row = |(name, report): &(String, &Report)| {
                let summary = report.summary.clone().unwrap_or_default();
                let rates = [summary.goodput.map(|it| it.requests_per_second), summary.throughput.and_then(tokens)];
                let latencies = form.kinds.iter().map(|kind| (kind.of)(&summary).map(form.percentile.1));
                let mut row = vec![name.clone(), or_dash(report.outcome), (form.attainment)(&summary)];
                row.extend(rates.into_iter().chain(latencies).map(form.figure));
                row.extend(is_priced.then(|| money(report.cost.and_then(cost))));
                row
            };
            page.table("Runs", &header, runs.iter().map(row));
        };
        table(self, CSV);
        self.keep_for_csv();
        table(
            self,
            Form { kinds: kinds::shown(summaries()), percentile: P95, attainment, figure: |it| figure(it, None) },
        );
    }
}
