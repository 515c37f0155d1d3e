//! A run's metrics. Figures are given only of a measurement that can be trusted.

use super::{status, trigger};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, ModelReport, Outcome},
    judge::Reason,
    operator::{
        conditions::{INVALID_SPEC, STALLED, find},
        metrics::{INVALID, Metric, Reading},
    },
};

const OUTCOME: Metric = Metric::gauge("inferslo_run_outcome", &["outcome", "reason"], "1 for the verdict that stands.");
const CAUSE: Metric =
    Metric::gauge("inferslo_run_cause", &["cause", "culprit"], "1 for the likeliest cause of a miss.");
const ATTAINMENT: Metric = Metric::gauge("inferslo_run_attainment_ratio", &["model"], "Good requests over those sent.");
const GOODPUT: Metric =
    Metric::gauge("inferslo_run_goodput_requests_per_second", &["model"], "Good requests a second.");
const TOKEN_GOODPUT: Metric =
    Metric::gauge("inferslo_run_goodput_output_tokens_per_second", &["model"], "Their output tokens a second.");
const LATENCY: Metric =
    Metric::gauge("inferslo_run_latency_seconds", &["model", "latency", "percentile"], "A percentile of a latency.");
const CAPACITY: Metric =
    Metric::gauge("inferslo_run_capacity_requests_per_second", &[], "The highest rate at which a search met the SLO.");
const COMPLETED: Metric =
    Metric::gauge("inferslo_run_last_completion_timestamp_seconds", &[], "When the last run got its outcome.");
const DUE: Metric = Metric::gauge(
    "inferslo_run_due_timestamp_seconds",
    &[],
    "When the run in flight was asked for, or the next is due.",
);
const REQUESTS: Metric =
    Metric::counter("inferslo_requests_total", &["result"], "The requests of runs that have ended.");

pub fn of(run: &BenchmarkRun, before: &BenchmarkRunStatus) -> Vec<Reading> {
    let Some(status) = &run.status else { return Vec::new() };
    let report = &status.report;
    let completed = status.history.iter().find(|past| past.reason != Reason::Superseded.to_string());
    let completed = status.completed_at.as_ref().or(completed.map(|past| &past.completed_at));
    let requested = status.requested_at.as_ref().filter(|_| status.completed_at.is_none()).map(|time| time.0);
    let cause = report.diagnosis.first().filter(|_| report.outcome == Some(Outcome::SloMissed));
    let mut readings = vec![
        cause.and_then(|it| CAUSE.at([it.cause.to_string(), it.pod.clone().unwrap_or_default()], Some(1.0))),
        report.outcome.and_then(|outcome| OUTCOME.at([outcome.to_string(), status::reason(status)?], Some(1.0))),
        find(&status.conditions, STALLED)
            .filter(|it| it.reason == INVALID_SPEC)
            .and_then(|_| INVALID.at(["BenchmarkRun"], Some(1.0))),
        COMPLETED.bare(completed.map(|time| time.0.as_second() as f64)),
        DUE.bare(requested.or(trigger::next_tick(run)).map(|time| time.as_second() as f64)),
    ];

    let has_just_ended = status.completed_at.is_some() && before.completed_at.is_none();
    let summaries = report.stages.iter().filter(|_| has_just_ended).map(|stage| stage.summary.requests);
    let counts = summaries.fold([0; 3], |[good, slow, failed], stage| {
        [good + stage.good, slow + stage.succeeded.saturating_sub(stage.good), failed + stage.failed]
    });
    readings.extend(
        ["good", "slow", "failed"]
            .into_iter()
            .zip(counts)
            .map(|(result, count)| REQUESTS.at([result], Some(count as f64))),
    );

    if report.outcome.is_some_and(Outcome::is_valid) {
        readings.push(CAPACITY.bare(report.capacity.as_ref().and_then(|capacity| capacity.rate)));
        readings.extend(report.models.iter().flat_map(of_model));
    }
    readings.into_iter().flatten().collect()
}

fn of_model(ModelReport { name, summary }: &ModelReport) -> Vec<Option<Reading>> {
    let (requests, goodput) = (summary.requests, summary.goodput);
    let mut readings = vec![
        ATTAINMENT.at([name], summary.attainment_percent.map(|_| requests.good as f64 / requests.sent as f64)),
        GOODPUT.at([name], goodput.map(|rates| rates.requests_per_second)),
        TOKEN_GOODPUT.at([name], goodput.and_then(|rates| rates.output_tokens_per_second)),
    ];
    for (latency, figures) in [("ttft", summary.ttft_ms), ("tpot", summary.tpot_ms), ("e2e", summary.e2e_ms)] {
        let percentiles = figures.into_iter().flat_map(|ms| [("50", ms.p50), ("95", ms.p95), ("99", ms.p99)]);
        readings.extend(percentiles.map(|(percentile, ms)| LATENCY.at([name, latency, percentile], Some(ms / 1000.0))));
    }
    readings
}
