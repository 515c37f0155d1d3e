//! What a model learns from, and when that is worth another training.

use std::time::Duration;

use kube::ResourceExt;

use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, LatencyModel, TargetStatus},
    latency::splits_requests,
    operator::benchmark_run,
    pod::SampleSource,
};

/// The newest runs that are read. Their names have to fit in a Role and in a ConfigMap.
const MAX_RUNS: usize = 50;
const FIRST_MODEL_INTERVAL: Duration = Duration::from_secs(60);

type Sources = Result<Vec<SampleSource>, String>;

/// What tells one server from another. Whatever was stored with no environment is taken to be of the first that the
/// model saw, so that one adds nothing here, and only a later one makes another server.
pub fn server_id(target: &TargetStatus, first_environment: Option<&String>) -> Option<String> {
    let id = target.fingerprint.as_ref().or(target.url.as_ref())?;
    Some(match target.environment.as_ref().zip(first_environment) {
        Some((environment, first)) if environment != first => format!("{id}-{environment}"),
        _ => id.clone(),
    })
}

/// That of the newest run that has samples and knows it.
pub fn newest_environment(runs: &[BenchmarkRun]) -> Option<String> {
    let usable = runs.iter().filter_map(|run| samples_of(run).ok());
    let known = usable.filter_map(|status| Some((&status.completed_at, status.target.as_ref()?.environment.as_ref()?)));
    known.max().map(|(_, environment)| environment.clone())
}

pub fn has_mixed_roles(run: &BenchmarkRun) -> bool {
    run.status.iter().flat_map(|status| &status.target).any(|target| splits_requests(&target.roles))
}

/// The runs that measured `target`, or with none the same server as the newest did; or why there are none.
pub fn choose(runs: &[BenchmarkRun], target: Option<&String>, first_environment: Option<&String>) -> Sources {
    let server = |status: &BenchmarkRunStatus| server_id(status.target.as_ref()?, first_environment);
    let mut usable = Vec::new();
    let mut why_none = "no BenchmarkRun matches spec.sources.runs".to_owned();
    for run in runs {
        match samples_of(run) {
            Ok(status) if target.is_some() && server(status).as_ref() != target => {
                why_none = format!("BenchmarkRun {} measured another server than the target is now", run.name_any());
            }
            Ok(status) => usable.push((run, status)),
            Err(why_not) => why_none = format!("BenchmarkRun {} {why_not}", run.name_any()),
        }
    }
    usable.sort_by_key(|(run, status)| (std::cmp::Reverse(&status.completed_at), run.name_any()));
    let newest = server(usable.first().ok_or(why_none)?.1);
    let same_server = usable.into_iter().filter(|(_, status)| server(status) == newest).take(MAX_RUNS);
    let source = |(run, status): (&BenchmarkRun, &BenchmarkRunStatus)| SampleSource {
        title: format!("BenchmarkRun {}, run {}", run.name_any(), status.run.unwrap_or_default()),
        server: server(status),
        measured_at: status.completed_at.as_ref().map(|time| time.0),
        config_maps: (0..run.spec.load.workers as usize)
            .map(|worker| benchmark_run::names(run).samples(worker))
            .collect(),
        ..SampleSource::default()
    };
    // Oldest first, so that it is the oldest samples that a full bucket loses.
    Ok(same_server.map(source).collect::<Vec<_>>().into_iter().rev().collect())
}

/// Whether the newest run is of a server that had been replaced by the time of the last training.
pub fn is_of_a_replaced_server(sources: &[SampleSource], trained_on: &[SampleSource]) -> bool {
    let newest = sources.last().zip(trained_on.last());
    newest.is_some_and(|(now, then)| {
        now.server.is_some() && now.server != then.server && now.measured_at < then.measured_at
    })
}

pub fn combine(model: &LatencyModel, others: Sources, from_runs: Sources) -> Sources {
    let (spec, others) = (&model.spec.sources, others?);
    match from_runs {
        Ok(runs) => Ok([others, runs].concat()),
        Err(_) if !others.is_empty() => Ok(others),
        Err(_) if spec.runs.is_none() && spec.calibration.is_none() => {
            Err("the endpoint picker has posted no samples".into())
        }
        Err(why_none) => Err(why_none),
    }
}

/// A run that goes away, or runs again, is no reason to train on less, or on a server that has been replaced.
pub fn has_new_samples(
    model: &LatencyModel,
    sources: &[SampleSource],
    trained_on: &[SampleSource],
    has_model: bool,
) -> bool {
    let interval = model.spec.sources.endpoint_picker.as_ref().map_or(Duration::ZERO, |picker| picker.retrain_after.0);
    let interval = if has_model { interval } else { interval.min(FIRST_MODEL_INTERVAL) };
    let picked_before = trained_on.iter().find(|source| source.is_picker).and_then(|source| source.measured_at);
    let is_new = |source: &SampleSource| match source.measured_at.zip(picked_before).filter(|_| source.is_picker) {
        Some((now, then)) => now > then && now.duration_since(then).unsigned_abs() >= interval,
        None => !trained_on.contains(source),
    };
    (model.spec.target.is_some() || !is_of_a_replaced_server(sources, trained_on)) && sources.iter().any(is_new)
}

fn samples_of(run: &BenchmarkRun) -> Result<&BenchmarkRunStatus, String> {
    let status = run
        .status
        .as_ref()
        .filter(|status| status.report.outcome.is_some() && status.progress.is_none())
        .ok_or("has not finished")?;
    let samples = status.report.samples.clone().unwrap_or_default();
    match status.report.outcome.filter(|outcome| !outcome.is_valid()) {
        Some(outcome) => Err(format!("was {outcome}")),
        None if has_mixed_roles(run) => Err("measured pods that split requests by role".into()),
        None if samples.taken == 0 => {
            Err(format!("gave no samples: {}", samples.reason.as_deref().unwrap_or("no request succeeded")))
        }
        None => Ok(status),
    }
}
