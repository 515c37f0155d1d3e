//! The page of a run.

use std::collections::BTreeMap;

use super::{
    figures::{attainment, attainment_interval, figure, interval},
    kinds::{self, Kind, P99, Percentile},
    page::{Mood, Page, decimals, or_dash},
    plots, servers,
};
use crate::{
    api::{BandEdge, Forecast, Latency, Outcome, Range, RepeatFigures, Report, Summary},
    base::digits::down_to_a_tenth,
    measure::Step,
};

const FIGURES: [&str; 7] = ["", "sent", "failed", "req/s", "good %", "good req/s", "good out tok/s"];
const REPEATS: [&str; 6] = ["", "good %", "good req/s", "p95 TTFT ms", "p95 TPOT ms", "p95 end to end ms"];

impl Page {
    pub fn of_run(title: &str, report: &Report) -> Self {
        let mood = match report.outcome.map(|outcome| outcome.exit_code()) {
            Some(0) => Mood::Good,
            Some(1) => Mood::Bad,
            _ => Mood::Unsure,
        };
        let verdict = report.outcome.map_or("In progress".into(), |outcome| outcome.to_string());
        let mut page = Self::new(title, verdict, report.message.as_deref().unwrap_or_default(), mood);
        page.open(report);
        let (parts, percentile) = (parts(report), plots::slo_percentile(report));
        let rows = |row: &dyn Fn(&Summary) -> Vec<String>| {
            Vec::from_iter(parts.iter().map(|(name, summary)| [vec![name.clone()], row(summary)].concat()))
        };
        page.table(
            "Stages and models",
            &[&FIGURES[..], &["p99 TTFT ms", "p99 TPOT ms", "p99 end to end ms"]].concat(),
            rows(&unrounded_figures),
        );
        page.keep_for_csv();
        let shown = kinds::shown(parts.iter().map(|(_, summary)| *summary));
        let mut columns = Vec::from_iter(shown.iter().map(|kind| (*kind, percentile)));
        let header = |first: &[&str], columns: &[Column]| {
            let latencies = columns.iter().map(|(kind, (percent, _))| format!("p{percent} {} ms", kind.name));
            Vec::from_iter(first.iter().map(ToString::to_string).chain(latencies))
        };
        let true_figures =
            (header(&["95% interval", "good %", "good req/s"], &columns), rows(&|it| intervals(it, &columns)));
        columns.extend((percentile.0 < 99).then_some((shown[0], P99)));
        page.table("Stages and models", &header(&FIGURES, &columns), rows(&|summary| figures(summary, &columns)));
        page.table("Where their true figures lie", &true_figures.0, true_figures.1);
        page.table(
            "Latencies",
            &["ms", "mean", "p50", "p90", "p95", "p99", "max"],
            report.summary.iter().flat_map(latencies),
        );
        page.table("Repeats", &REPEATS, repeats(report));
        page.describe_conversations(report);
        page.describe_servers("The servers' side", servers::of_stages(report));
        report.pods.iter().for_each(|pods| page.describe_pods("Each pod", pods));
        report.forecast.iter().for_each(|forecast| page.describe_band(forecast));
        let is_miss = report.outcome == Some(Outcome::SloMissed);
        page.diagnose(if is_miss { "Why it missed" } else { "What limits it" }, &report.diagnosis);
        page.charts = plots::of_run(report);
        notes(report).into_iter().for_each(|note| page.note(note));
        page
    }

    fn describe_band(&mut self, Forecast { band_percent, faster, slower, .. }: &Forecast) {
        let header =
            ["forecast's error band", "outcome", "good %", "good req/s", "p95 TTFT ms", "p95 TPOT ms", "capacity"];
        let row = |(way, edge): (&str, &BandEdge)| {
            let figures = [edge.goodput, edge.ttft_p95_ms, edge.tpot_p95_ms, edge.capacity].map(|it| figure(it, None));
            let good = or_dash(edge.attainment_percent.map(down_to_a_tenth));
            [&[format!("a server {band_percent}% {way}"), or_dash(edge.outcome), good][..], &figures].concat()
        };
        self.table("If the engine is off", &header, [("faster", faster), ("slower", slower)].map(row));
    }
}

type Column = (Kind, Percentile);

/// With its interval.
fn latency(summary: &Summary, (kind, (percent, percentile)): Column) -> (Option<f64>, Option<Range>) {
    ((kind.of)(summary).map(percentile), summary.intervals.get(&format!("{}P{percent}", kind.key)).copied())
}

fn unrounded_figures(summary: &Summary) -> Vec<String> {
    vec![
        summary.requests.sent.to_string(),
        summary.requests.failed.to_string(),
        decimals(summary.throughput.map(|throughput| throughput.requests_per_second)),
        or_dash(summary.attainment_percent),
        decimals(summary.goodput.map(|goodput| goodput.requests_per_second)),
        decimals(summary.goodput.and_then(|goodput| goodput.output_tokens_per_second)),
        decimals(summary.ttft_ms.map(|ttft| ttft.p99)),
        decimals(summary.tpot_ms.map(|tpot| tpot.p99)),
        decimals(summary.e2e_ms.map(|e2e| e2e.p99)),
    ]
}

fn figures(summary: &Summary, columns: &[Column]) -> Vec<String> {
    let (range, goodput) =
        (summary.intervals.get("goodput").copied(), summary.goodput.map(|it| it.requests_per_second));
    // Other rates are known about as well as the goodput is.
    let rate = |rate: Option<f64>| {
        let times = rate.zip(goodput).map(|(rate, goodput)| rate / goodput).filter(|times| times.is_finite());
        let scaled =
            |(Range { low, high }, times): (Range, f64)| Range { low: low * times, high: high.map(|it| it * times) };
        figure(rate, range.zip(times).map(scaled))
    };
    let mut figures = vec![
        summary.requests.sent.to_string(),
        summary.requests.failed.to_string(),
        rate(summary.throughput.map(|throughput| throughput.requests_per_second)),
        attainment(summary),
        rate(goodput),
        rate(summary.goodput.and_then(|goodput| goodput.output_tokens_per_second)),
    ];
    figures.extend(columns.iter().map(|column| latency(summary, *column)).map(|(ms, range)| figure(ms, range)));
    figures
}

fn intervals(summary: &Summary, columns: &[Column]) -> Vec<String> {
    let goodput = (summary.goodput.map(|it| it.requests_per_second), summary.intervals.get("goodput").copied());
    let ranged = [goodput].into_iter().chain(columns.iter().map(|column| latency(summary, *column)));
    [attainment_interval(summary)].into_iter().chain(ranged.map(|(value, range)| interval(value, range))).collect()
}

/// The stages, the models and their total, each with its name.
fn parts(report: &Report) -> Vec<(String, &Summary)> {
    // A search jumps about, and reads better as its curve.
    let is_search = report.stages.iter().any(|stage| stage.slo_met.is_some());
    let mut stages: Vec<_> = report.stages.iter().enumerate().collect();
    stages.sort_by_key(|(_, stage)| stage.rate.filter(|_| is_search).map(f64::to_bits));
    let mut rows = Vec::new();
    for (index, stage) in stages {
        let load = match (stage.rate, stage.concurrency) {
            (Some(rate), _) if let Some(end) = stage.ramp_to => format!("from {rate} to {end}/s"),
            (Some(rate), _) => format!("at {rate}/s"),
            (_, Some(concurrency)) => format!("at {concurrency} in flight"),
            _ => "as recorded".into(),
        };
        let role = stage.repeat.map(|repeat| format!(", repeat {repeat}")).or(stage.hold.then(|| ", held".into()));
        rows.push((format!("{} {load}{}", Step::Stage(index), role.unwrap_or_default()), &stage.summary));
    }
    if report.models.len() > 1 {
        rows.extend(report.models.iter().map(|model| (format!("model {}", model.name), &model.summary)));
    }
    let total = report.summary.as_ref().filter(|_| rows.len() > 1);
    let has_best = report.stages.iter().any(|stage| stage.slo_met == Some(true))
        && report.capacity.iter().all(|it| it.rate.is_some());
    rows.extend(total.map(|total| (if has_best { "best" } else { "all" }.into(), total)));
    // A table may be copied out of its page.
    let mark = if report.forecast.is_some() { "forecast: " } else { "" };
    rows.into_iter().map(|(name, summary)| (format!("{mark}{name}"), summary)).collect()
}

fn latencies(summary: &Summary) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for Kind { name, key, of } in kinds::ALL {
        let Some(Latency { mean, p50, p90, p95, p99, max }) = of(summary) else { continue };
        let percentiles = [(p50, 50), (p90, 90), (p95, 95), (p99, 99)]
            .map(|(ms, percent)| (Some(ms), summary.intervals.get(&format!("{key}P{percent}")).copied()));
        let all =
            [(Some(mean), percentiles[0].1)].into_iter().chain(percentiles).chain([(Some(max), percentiles[3].1)]);
        rows.push([name.to_owned()].into_iter().chain(all.map(|(ms, range)| figure(ms, range))).collect());
        if percentiles[0].1.is_some() {
            let intervals = percentiles.map(|(ms, range)| interval(ms, range));
            rows.push([&["its 95% interval".into(), String::new()], &intervals[..], &[String::new()]].concat());
        }
    }
    rows
}

fn repeats(report: &Report) -> Vec<Vec<String>> {
    let figures = |it: &RepeatFigures| {
        let [ttft, tpot, e2e] = [it.ttft_ms, it.tpot_ms, it.e2e_ms].map(|ms| ms.map(|ms| ms.p95));
        [it.attainment_percent.map(down_to_a_tenth), it.goodput, ttft, tpot, e2e]
    };
    let all: Vec<_> = report.repeats.iter().map(figures).collect();
    let row = |name: String, figures: [Option<f64>; 5]| {
        [name].into_iter().chain(figures.map(|it| figure(it, None))).collect()
    };
    let spread = |column: usize| {
        let values = || all.iter().filter_map(|figures| figures[column]);
        Some(values().reduce(f64::max)? - values().reduce(f64::min)?)
    };
    let each = (1..).zip(&all).map(|(number, figures)| row(format!("repeat {number}"), *figures));
    each.chain((all.len() > 1).then(|| row("spread".into(), std::array::from_fn(spread)))).collect()
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    let summary = report.summary.clone().unwrap_or_default();
    // A search's summary leaves out the stages that missed.
    let mut failures = BTreeMap::<_, u64>::new();
    for (class, count) in report.stages.iter().flat_map(|stage| &stage.summary.failures) {
        let total = failures.entry(class).or_default();
        *total = total.saturating_add(*count);
    }
    for (class, count) in failures {
        let examples = report.failure_examples.get(class).map(|examples| format!(" ({})", examples.join("; ")));
        notes.push(format!("Failed as {class}: {count}{}", examples.unwrap_or_default()));
    }
    notes.extend(report.warnings.iter().map(|warning| format!("Warning: {warning}")));
    notes.extend(report.baseline.iter().map(|(figure, change)| format!("Baseline: {figure} {}", change.in_words())));
    let hung_up = summary.requests.hung_up;
    notes.extend((hung_up > 0).then(|| format!("Hung up: {hung_up} more requests, which are neither failed nor good")));
    if let Some(tokens) = summary.tokens {
        let [input, cached, output] = [tokens.input, tokens.cached, tokens.output].map(or_dash);
        notes.push(format!("Tokens: {input} input, {cached} cached, {output} output"));
    }
    if let Some(rows) = &report.rows {
        let left_out: String = rows.left_out.iter().map(|(reason, count)| format!(", {count} {reason}")).collect();
        notes.push(format!("Rows: {} read, {} used{left_out}", rows.read, rows.used));
    }
    if let Some(samples) = &report.samples {
        let dropped = samples.reason.as_ref().map(|reason| format!(", {} dropped: {reason}", samples.dropped));
        notes.push(format!("Samples: {} taken{}", samples.taken, dropped.unwrap_or_default()));
    }
    notes
}
