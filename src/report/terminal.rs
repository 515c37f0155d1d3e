//! A report, for a terminal.

use std::fmt::{self, Display, Formatter};

use crate::{
    api::{Comparison, Report, Summary},
    load::Step,
    text::clip,
};

pub struct Terminal<'a>(pub &'a Report);

impl Display for Terminal<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        if let Some(summary) = &report.summary {
            write_table(f, &breakdown(report, summary))?;
            write_table(f, &latencies(summary))?;
            servers(report).iter().try_for_each(|rows| write_table(f, rows))?;
            if let Some(tokens) = &summary.tokens {
                writeln!(
                    f,
                    "Tokens: {} input, {} cached, {} output",
                    or_dash(tokens.input),
                    or_dash(tokens.cached),
                    or_dash(tokens.output)
                )?;
            }
            if let Some(rows) = &report.rows {
                let left_out: String =
                    rows.left_out.iter().map(|(reason, count)| format!(", {count} {reason}")).collect();
                writeln!(f, "Rows: {} read, {} used{left_out}", rows.read, rows.used)?;
            }
            for (figure, Comparison { baseline, measured, regression_percent }) in &report.baseline {
                let (change, way) =
                    (regression_percent.abs(), if *regression_percent > 0.0 { "worse" } else { "better" });
                writeln!(f, "Baseline: {figure} went from {baseline} to {measured}, {change}% {way}")?;
            }
            for (class, count) in &summary.failures {
                writeln!(f, "Failed as {class}: {count}")?;
                report
                    .failure_examples
                    .get(class)
                    .into_iter()
                    .flatten()
                    .try_for_each(|example| writeln!(f, "  {example}"))?;
            }
            report.warnings.iter().try_for_each(|warning| writeln!(f, "Warning: {warning}"))?;
        }
        if let Some(samples) = &report.samples {
            let dropped = samples.reason.as_ref().map(|reason| format!(", {} dropped: {reason}", samples.dropped));
            writeln!(f, "Samples: {} taken{}\n", samples.taken, dropped.unwrap_or_default())?;
        }
        writeln!(f, "{}: {}", or_dash(report.outcome), report.message.as_deref().unwrap_or_default())
    }
}

fn breakdown(report: &Report, total: &Summary) -> Vec<Vec<String>> {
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
    let header =
        ["", "sent", "failed", "req/s", "good %", "good req/s", "good out tok/s", "p99 TTFT ms", "p99 TPOT ms"];
    let mut rows = vec![header.map(String::from).to_vec()];
    // A search jumps about, and reads better as its curve.
    let is_search = report.stages.iter().any(|stage| stage.slo_met.is_some());
    let mut stages: Vec<_> = report.stages.iter().enumerate().collect();
    stages.sort_by_key(|(_, stage)| stage.rate.filter(|_| is_search).map(f64::to_bits));
    for (index, stage) in stages {
        let load = match (stage.rate, stage.concurrency) {
            (Some(rate), _) => format!("at {rate}/s"),
            (_, Some(concurrency)) => format!("at {concurrency} in flight"),
            _ => "as recorded".into(),
        };
        rows.push(row(format!("{} {load}", Step::Stage(index)), &stage.summary));
    }
    if report.models.len() > 1 {
        rows.extend(report.models.iter().map(|model| row(format!("model {}", clip(&model.name, 40)), &model.summary)));
    }
    if rows.len() > 2 {
        rows.push(row(if is_search { "best" } else { "all" }.into(), total));
    }
    rows
}

fn latencies(summary: &Summary) -> Vec<Vec<String>> {
    let measured = [
        ("TTFT", summary.ttft_ms),
        ("TPOT", summary.tpot_ms),
        ("NTPOT", summary.ntpot_ms),
        ("ITL", summary.itl_ms),
        ("end to end", summary.e2e_ms),
        ("send lag", summary.send_lag_ms),
        ("read lag", summary.read_lag_ms),
    ];
    let rows = measured.into_iter().filter_map(|(name, latency)| {
        let figures = latency.map(|ms| [ms.mean, ms.p50, ms.p90, ms.p95, ms.p99, ms.max])?;
        Some(std::iter::once(name.to_owned()).chain(figures.map(|ms| decimals(Some(ms)))).collect())
    });
    std::iter::once(["ms", "mean", "p50", "p90", "p95", "p99", "max"].map(String::from).to_vec()).chain(rows).collect()
}

fn servers(report: &Report) -> Option<Vec<Vec<String>>> {
    let header = ["server", "waiting", "max", "running", "KV %", "max", "preempted", "cache hit %"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for (index, server) in report.stages.iter().enumerate().filter_map(|(index, it)| Some((index, it.server?))) {
        rows.push(vec![
            Step::Stage(index).to_string(),
            decimals(Some(server.waiting_mean)),
            server.waiting_max.to_string(),
            decimals(Some(server.running_mean)),
            decimals(Some(server.kv_usage_mean_percent)),
            decimals(Some(server.kv_usage_max_percent)),
            or_dash(server.preemptions),
            decimals(server.cache_hit_percent),
        ]);
    }
    (rows.len() > 1).then_some(rows)
}

/// The first column is aligned left and the others right.
fn write_table(f: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
            if column == 0 { write!(f, "{cell:<width$}")? } else { write!(f, "  {cell:>width$}")? }
        }
        writeln!(f)?;
    }
    writeln!(f)
}

fn decimals(figure: Option<f64>) -> String {
    or_dash(figure.map(|figure| format!("{figure:.2}")))
}

fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}
