//! What an output folder's servers were sent, read back for an engine.

use std::{collections::HashMap, io::Read, path::Path};

use anyhow::{Context, ensure};

use super::inputs::MAX_REPORT_MEBIBYTES;
use super::{
    local::CUT_SHORT,
    output::{RECORDS, REPORT, SAMPLES},
    recording::Recording,
};
use crate::{
    api::Report,
    base::json,
    engine::{KnownLimits, Run},
    input,
    judge::read_report,
    latency::read_first_samples,
    measure::{Sample, read_records},
    plan::calibration::ServerLimits,
};

/// A run for each stage and endpoint. The limits that are `given` come before those of a calibration.
pub fn runs_in_folder(folder: &Path, given: KnownLimits) -> anyhow::Result<Vec<Run>> {
    let report = report_in(folder)?;
    ensure!(report.forecast.is_none(), "{}: it is a forecast, and no measurement", folder.display());
    let samples = read_samples_in(folder)?;
    let hits = report.stages.iter().filter_map(|stage| stage.server?.cache_hit_percent).reduce(f64::max);
    let expected_hits = samples.iter().any(|sample| sample.situation.prefix_cache_score > 0.5);
    let mut recording = Recording::new(ServerLimits {
        engine: given.or(report.server_limits.unwrap_or_default().into()),
        context_tokens: None,
        caches_prefixes: hits.filter(|_| expected_hits).map(|percent| percent > 0.0),
    });

    let by_send = |sample: Sample| Some((sample.timestamp?.as_microsecond(), sample));
    let samples: HashMap<_, _> = samples.into_iter().filter_map(by_send).collect();
    let (mut count, whole_stages) = (0, whole_stages(&report, folder));
    read(folder, RECORDS, |file| {
        read_records(file, |record| {
            count += 1;
            if record.stage <= whole_stages {
                recording.add(&record, record.sent_at.and_then(|at| samples.get(&at.as_microsecond())).copied());
            }
        })
    })?;
    let name = folder.display().to_string();
    let sent: u64 = report.stages.iter().map(|stage| stage.summary.requests.offered()).sum();
    ensure!(count == sent, "{name}: {RECORDS} has {count} requests and the report {sent}, so the load is not known");
    let (pods, endpoints) = (most_pods(&report), recording.endpoints());
    ensure!(pods <= endpoints.max(1), "{name}: it does not say which of {pods} pods served a request; use route: Pods");

    let is_closed_loop = |stage: usize| report.stages.get(stage - 1).is_some_and(|it| it.concurrency.is_some());
    let usable = |run: anyhow::Result<Run>| run.inspect_err(|error| tracing::warn!("left out: {error:#}")).ok();
    let runs = Vec::from_iter(recording.each_run(&name, is_closed_loop).filter_map(usable));
    if recording.is_full() {
        tracing::warn!("{name}: it has more requests than an engine takes, so the later ones are left out");
    }
    ensure!(!runs.is_empty(), "{name}: it has no stage that an engine can use");
    Ok(runs)
}

pub fn report_in(folder: &Path) -> anyhow::Result<Report> {
    read(folder, REPORT, |file| read_report(&json::parse(&input::whole_text(file, MAX_REPORT_MEBIBYTES)?)?))
}

/// A stage that was cut short lacks the requests in flight, which were part of its load.
fn whole_stages(report: &Report, folder: &Path) -> usize {
    let cut_short = report.warnings.iter().find(|warning| warning.contains(CUT_SHORT));
    cut_short.iter().for_each(|warning| tracing::warn!("left out: {}, {warning}", folder.display()));
    report.stages.len().saturating_sub(cut_short.iter().count())
}

fn most_pods(report: &Report) -> usize {
    report.stages.iter().filter_map(|stage| Some(stage.server?.pods as usize)).max().unwrap_or(1)
}

fn read<T>(folder: &Path, name: &str, parse: impl FnOnce(Box<dyn Read>) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let file = folder.join(name);
    parse(input::open(&file)?).with_context(|| file.display().to_string())
}

/// They tell of cache hits where the server's replies do not.
fn read_samples_in(folder: &Path) -> anyhow::Result<Vec<Sample>> {
    let has_any = folder.join(SAMPLES).metadata().is_ok_and(|file| file.len() > 0);
    if has_any { read(folder, SAMPLES, read_first_samples) } else { Ok(Vec::new()) }
}
