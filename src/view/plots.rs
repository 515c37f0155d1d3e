//! The charts of a run.

use super::{
    chart::{Chart, Mark, Point},
    kinds::{P95, P99, Percentile},
};
use crate::api::{Latency, ModelObjective, Report, Spread, StageReport, Summary, TimelinePoint};

type Limit = fn(&ModelObjective) -> Option<f64>;

pub fn of_run(report: &Report) -> Vec<Chart> {
    let spread = report.spread.clone().unwrap_or_default();
    let (ttft, tpot): (Limit, Limit) = (|it| it.ttft_ms, |it| it.tpot_ms);
    let mut charts = vec![
        against_throughput(report, "TTFT against throughput", |it| it.ttft_ms, ttft),
        against_throughput(report, "TPOT against throughput", |it| it.tpot_ms, tpot),
        against_throughput(report, "End to end against throughput", |it| it.e2e_ms, |it| it.e2e_ms),
        distribution(report, "Distribution of TTFT", &spread.ttft_ms, ttft),
        distribution(report, "Distribution of TPOT", &spread.tpot_ms, tpot),
        over_time(report, "Good requests over time", "%", |it| it.good_percent).with(
            Mark::Level,
            "target",
            limits(report, |it| it.attainment_percent).map(|percent| (0.0, percent)),
        ),
        over_time(report, "Mean TTFT over time", "ms", |it| it.ttft_mean_ms),
        over_time(report, "A pod's queue over time", "requests", |it| it.waiting),
        over_time(report, "A pod's KV cache over time", "% used", |it| it.kv_usage_percent),
    ];
    // One point is no curve.
    charts.drain(..if report.stages.len() > 1 { 0 } else { 3 });
    charts
}

fn limits(report: &Report, limit: Limit) -> impl Iterator<Item = f64> {
    let mut limits: Vec<_> = report.objectives.iter().filter_map(limit).collect();
    limits.sort_by(f64::total_cmp);
    limits.dedup();
    limits.into_iter()
}

fn against_throughput(
    report: &Report,
    title: &'static str,
    of: fn(&Summary) -> Option<Latency>,
    limit: Limit,
) -> Chart {
    let (line, (percent, percentile)) = (|percentile| curve(report, of, percentile), slo_percentile(report));
    // The axis is of completed requests, which are fewer than the rate that was offered.
    let best = report.summary.as_ref().filter(|_| report.capacity.iter().any(|capacity| capacity.rate.is_some()));
    let capacity = best.and_then(|best| Some(best.throughput?.requests_per_second));
    Chart::new(title, ["requests a second", "ms"])
        .with(Mark::Joined, "median", line(|ms| ms.p50))
        .with(Mark::Joined, format!("p{percent}"), line(percentile).into_iter().filter(|_| percent > 50))
        .with(Mark::Level, "SLO", limits(report, limit).map(|ms| (0.0, ms)))
        .with(Mark::Upright, "capacity", capacity.map(|rate| (rate, 0.0)))
}

/// A latency against throughput, from the lightest load to the heaviest.
pub fn curve(report: &Report, of: fn(&Summary) -> Option<Latency>, percentile: fn(Latency) -> f64) -> Vec<Point> {
    let stages = report.curve.iter().filter_map(|point| report.stages.get((point.stage as usize).checked_sub(1)?));
    let lone = report.stages.iter().filter(|_| report.curve.is_empty());
    let point = |it: &StageReport| Some((it.summary.throughput?.requests_per_second, percentile(of(&it.summary)?)));
    stages.chain(lone).filter_map(point).collect()
}

/// Of TTFT and of TPOT, with a line for each named run.
pub fn distributions(runs: &[(impl AsRef<str>, &Report)]) -> [Chart; 2] {
    let chart = |title, of: fn(&Spread) -> &Vec<f64>| {
        runs.iter().fold(Chart::new(title, ["ms", "% of requests within"]), |chart, (name, report)| {
            let spread = report.spread.iter().flat_map(of).zip(0..);
            chart.with(Mark::Line, name.as_ref(), spread.map(|(ms, step)| (*ms, f64::from(step) * 2.0)))
        })
    };
    [chart("Distribution of TTFT", |it| &it.ttft_ms), chart("Distribution of TPOT", |it| &it.tpot_ms)]
}

/// The lowest of those in a summary that the SLO's share of requests must be within.
pub fn slo_percentile(report: &Report) -> Percentile {
    match report.objectives.iter().filter_map(|it| it.attainment_percent).reduce(f64::max).unwrap_or(95.0) {
        ..=50.0 => (50, |ms| ms.p50),
        ..=90.0 => (90, |ms| ms.p90),
        ..=95.0 => P95,
        _ => P99,
    }
}

fn distribution(report: &Report, title: &'static str, spread: &[f64], limit: Limit) -> Chart {
    // A limit that is far off would squeeze the curve against its axis.
    let near = limits(report, limit).filter(|ms| spread.last().is_some_and(|longest| *ms < longest * 3.0));
    Chart::new(title, ["ms", "% of requests within"])
        .with(Mark::Line, "", spread.iter().zip(0..).map(|(ms, step)| (*ms, f64::from(step) * 2.0)))
        .with(Mark::Upright, "SLO", near.map(|ms| (ms, 0.0)))
}

fn over_time(report: &Report, title: &'static str, unit: &'static str, of: fn(&TimelinePoint) -> Option<f64>) -> Chart {
    let starts = report.stages.iter().skip(1).filter_map(|stage| Some((stage.start_seconds?, 0.0)));
    Chart::new(title, ["seconds", unit])
        .with(Mark::Line, "", report.timeline.iter().filter_map(|point| Some((point.seconds, of(point)?))))
        .with(Mark::Upright, "next stage", starts)
}
