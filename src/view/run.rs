//! The page of a run.

use std::collections::BTreeMap;

use super::{
    page::{Mood, Page, decimals, or_dash},
    plots,
};
use crate::{
    api::{Comparison, Latency, Report, StageReport, Summary},
    measure::Step,
};

const FIGURES: [&str; 9] =
    ["", "sent", "failed", "req/s", "good %", "good req/s", "good out tok/s", "p99 TTFT ms", "p99 TPOT ms"];

impl Page {
    pub fn of_run(title: &str, report: &Report) -> Self {
        let mood = match report.outcome.map(|outcome| outcome.exit_code()) {
            Some(0) => Mood::Good,
            Some(1) => Mood::Bad,
            _ => Mood::Unsure,
        };
        let verdict = report.outcome.map_or("In progress".into(), |outcome| outcome.to_string());
        let mut page = Self::new(title, verdict, report.message.as_deref().unwrap_or_default(), mood);
        page.table("Stages and models", &FIGURES, breakdown(report));
        page.table(
            "Latencies",
            &["ms", "mean", "p50", "p90", "p95", "p99", "max"],
            report.summary.iter().flat_map(latencies),
        );
        let header = ["server", "waiting", "max", "running", "KV %", "max", "preempted", "cache hit %"];
        page.table("The servers' side", &header, report.stages.iter().enumerate().filter_map(server));
        page.charts = plots::of_run(report);
        notes(report).into_iter().for_each(|note| page.note(note));
        page
    }
}

fn breakdown(report: &Report) -> Vec<Vec<String>> {
    let row = |name: String, summary: &Summary| {
        vec![
            name,
            summary.requests.sent.to_string(),
            summary.requests.failed.to_string(),
            decimals(summary.throughput.map(|throughput| throughput.requests_per_second)),
            or_dash(summary.attainment_percent),
            decimals(summary.goodput.map(|goodput| goodput.requests_per_second)),
            decimals(summary.goodput.and_then(|goodput| goodput.output_tokens_per_second)),
            decimals(summary.ttft_ms.map(|ttft| ttft.p99)),
            decimals(summary.tpot_ms.map(|tpot| tpot.p99)),
        ]
    };
    // A search jumps about, and reads better as its curve.
    let is_search = report.stages.iter().any(|stage| stage.slo_met.is_some());
    let mut stages: Vec<_> = report.stages.iter().enumerate().collect();
    stages.sort_by_key(|(_, stage)| stage.rate.filter(|_| is_search).map(f64::to_bits));
    let mut rows = Vec::new();
    for (index, stage) in stages {
        let load = match (stage.rate, stage.concurrency) {
            (Some(rate), _) => format!("at {rate}/s"),
            (_, Some(concurrency)) => format!("at {concurrency} in flight"),
            _ => "as recorded".into(),
        };
        rows.push(row(format!("{} {load}", Step::Stage(index)), &stage.summary));
    }
    if report.models.len() > 1 {
        rows.extend(report.models.iter().map(|model| row(format!("model {}", model.name), &model.summary)));
    }
    let total = report.summary.as_ref().filter(|_| rows.len() > 1);
    let has_best = report.stages.iter().any(|stage| stage.slo_met == Some(true));
    rows.extend(total.map(|total| row(if has_best { "best" } else { "all" }.into(), total)));
    rows
}

fn latencies(summary: &Summary) -> impl Iterator<Item = Vec<String>> {
    let measured = [
        ("TTFT", summary.ttft_ms),
        ("TPOT", summary.tpot_ms),
        ("NTPOT", summary.ntpot_ms),
        ("ITL", summary.itl_ms),
        ("end to end", summary.e2e_ms),
        ("send lag", summary.send_lag_ms),
        ("read lag", summary.read_lag_ms),
    ];
    measured.into_iter().filter_map(|(name, latency)| {
        let Latency { mean, p50, p90, p95, p99, max } = latency?;
        Some([name.to_owned()].into_iter().chain([mean, p50, p90, p95, p99, max].map(decimals)).collect())
    })
}

fn server((index, stage): (usize, &StageReport)) -> Option<Vec<String>> {
    let server = stage.server?;
    Some(vec![
        Step::Stage(index).to_string(),
        decimals(server.waiting_mean),
        server.waiting_max.to_string(),
        decimals(server.running_mean),
        decimals(server.kv_usage_mean_percent),
        decimals(server.kv_usage_max_percent),
        or_dash(server.preemptions),
        decimals(server.cache_hit_percent),
    ])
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
    for (figure, Comparison { baseline, measured, regression_percent }) in &report.baseline {
        let (change, way) = (regression_percent.abs(), if *regression_percent > 0.0 { "worse" } else { "better" });
        notes.push(format!("Baseline: {figure} went from {baseline} to {measured}, {change}% {way}"));
    }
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
