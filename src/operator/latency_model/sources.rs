//! Which runs a model learns from.

use kube::ResourceExt;

use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, LatencyModel},
    operator::benchmark_run,
    pod::SampleSource,
};

/// The newest runs that are read. Their names have to fit in a Role and in a ConfigMap.
const MAX_RUNS: usize = 50;

pub fn selects(model: &LatencyModel, run: &BenchmarkRun) -> bool {
    let has = |(key, value): (&String, &String)| run.labels().get(key) == Some(value);
    model.namespace() == run.namespace()
        && model.spec.sources.runs.iter().any(|selector| selector.match_labels.iter().all(has))
}

/// Whether a change of `run` is worth a pass over `model`. The progress of a stage is not.
pub fn may_learn_from(model: &LatencyModel, run: &BenchmarkRun) -> bool {
    let is_running =
        run.status.as_ref().is_some_and(|status| status.started_at.is_some() && status.completed_at.is_none());
    selects(model, run) && !is_running
}

/// The runs that measured the same server as the newest did, or why there are none.
pub fn choose(runs: &[BenchmarkRun]) -> Result<Vec<SampleSource>, String> {
    let mut usable = Vec::new();
    let mut excuse = "no BenchmarkRun matches spec.sources.runs".to_owned();
    for run in runs {
        match samples_of(run) {
            Ok(status) => usable.push((run, status)),
            Err(why_not) => excuse = format!("BenchmarkRun {} {why_not}", run.name_any()),
        }
    }
    usable.sort_by_key(|(run, status)| (std::cmp::Reverse(&status.completed_at), run.name_any()));
    let server =
        |status: &BenchmarkRunStatus| status.target.clone().and_then(|target| target.fingerprint.or(target.url));
    let newest = server(usable.first().ok_or(excuse)?.1);
    let same_server = usable.into_iter().filter(|(_, status)| server(status) == newest).take(MAX_RUNS);
    let source = |(run, status): (&BenchmarkRun, &BenchmarkRunStatus)| SampleSource {
        title: format!("BenchmarkRun {}, run {}", run.name_any(), status.run.unwrap_or_default()),
        server: server(status),
        measured_at: status.completed_at.as_ref().map(|time| time.0),
        config_maps: (0..run.spec.load.workers as usize)
            .map(|worker| benchmark_run::names(run).samples(worker))
            .collect(),
    };
    // Oldest first, so that it is the oldest samples that a full bucket loses.
    Ok(same_server.map(source).collect::<Vec<_>>().into_iter().rev().collect())
}

/// A run that goes away, or runs again, is no reason to train on less, or on a server that has been replaced.
pub fn has_news(sources: &[SampleSource], trained_on: &[SampleSource]) -> bool {
    let goes_back = sources
        .last()
        .zip(trained_on.last())
        .is_some_and(|(now, then)| now.server != then.server && now.measured_at < then.measured_at);
    !goes_back && sources.iter().any(|source| !trained_on.contains(source))
}

fn samples_of(run: &BenchmarkRun) -> Result<&BenchmarkRunStatus, String> {
    let status = run.status.as_ref().filter(|status| status.report.outcome.is_some()).ok_or("has not finished")?;
    let samples = status.report.samples.clone().unwrap_or_default();
    match status.report.outcome.filter(|outcome| !outcome.is_valid()) {
        Some(outcome) => Err(format!("was {outcome}")),
        None if samples.taken == 0 => {
            Err(format!("gave no samples: {}", samples.reason.as_deref().unwrap_or("no request succeeded")))
        }
        None => Ok(status),
    }
}
