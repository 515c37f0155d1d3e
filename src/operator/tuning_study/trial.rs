//! One trial: a copy that starts, and a run that measures it.

use jiff::Timestamp;
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::Time};

use super::{action::Action, blueprint::Blueprint, seen::Seen, status::Ending};
use crate::{
    advisor::Setting,
    api::{BenchmarkRun, Report, TrialState, TrialStatus, TuningStudySpec},
    base::text::clip,
    operator::target::{mesh_doubt, reached_no_server},
    run::listed_no_models,
};

pub fn setting(trial: &TrialStatus) -> Setting {
    Setting { seqs: trial.max_num_seqs, tokens: trial.max_num_batched_tokens }
}

/// Moves the open `trial` on. Its state is stored before each step, so a restart makes nothing twice.
pub fn advance(
    trial: &mut TrialStatus,
    spec: &TuningStudySpec,
    blueprint: &Blueprint,
    seen: &Seen,
    now: Timestamp,
) -> Result<Option<Action>, (Ending, String)> {
    use TrialState::{Failed, Inconclusive, Measured, Pending, Running, Starting};

    let timeout = spec.start_timeout();
    let is_overdue = trial.since.iter().any(|since| now.duration_since(since.0).unsigned_abs() > timeout.0);
    let waiting_for = seen.blocker.clone().or(trial.message.clone()).unwrap_or("it never passed its probes".into());
    let copy = seen.copy.as_ref().filter(|copy| copy.metadata.deletion_timestamp.is_none() && !is_disrupted(copy));
    let crash = copy.and_then(|copy| crash(copy, &blueprint.container().name));
    let never_placed = || Err((Ending::NoRoom, format!("no copy could be run in {timeout}: {waiting_for}")));
    let mut action = None;
    let (state, message) = match (trial.state, copy, crash) {
        (Pending, None, _) if is_overdue && trial.message.is_some() => return never_placed(),
        (Pending, ..) => {
            action = Some(Action::StartCopy(setting(trial)));
            (Starting, None)
        }
        (Running, None, _) if seen.run.iter().map(report).any(|it| !lost_its_server(&it) && record(trial, &it)) => {
            (Measured, None)
        }
        (_, None, _) => (Inconclusive, Some("its copy was deleted, evicted or refused by its node".into())),
        // Neither a download nor its failure depends on the setting.
        (_, Some(copy), None) if has_failed(copy) => (Inconclusive, Some("an init container failed".into())),
        (Starting, _, Some(crash)) => (Failed, Some(format!("the server did not start: {crash}"))),
        (_, _, Some(crash)) => (Failed, Some(format!("the server died under load: {crash}"))),
        (Starting, Some(copy), _) => match blueprint.url(copy).filter(|_| holds(copy, "Ready")) {
            Some(url) => {
                action = Some(Action::StartRun(url));
                (Running, None)
            }
            None if is_overdue && !holds(copy, "PodScheduled") => return never_placed(),
            // An image or weights that are slow to come would hold up any setting.
            None if is_overdue => {
                (Inconclusive, Some(format!("the server was not Ready within startTimeout, {timeout}: {waiting_for}")))
            }
            None => (Starting, seen.blocker.clone()),
        },
        _ => match seen.run.as_ref().map(report) {
            None => (Inconclusive, Some("its BenchmarkRun was deleted".into())),
            Some(report @ Report { outcome: None, .. }) => (Running, report.message),
            // Its sidecar may have let no request through, whatever the setting.
            Some(report) if let Some(doubt) = refused_by_mesh(copy, &report) => (Inconclusive, Some(doubt)),
            Some(report) if record(trial, &report) => (Measured, None),
            Some(report) => (Inconclusive, report.message),
        },
    };
    if trial.state != state {
        trial.since = Some(Time(now));
    }
    (trial.state, trial.message) = (state, message.map(|message| clip(&message, 600)));
    Ok(action)
}

/// A run that somebody has started again is no longer on a fresh copy.
fn report(run: &BenchmarkRun) -> Report {
    match run.status.clone().unwrap_or_default() {
        status if status.run > Some(1) => {
            let message = Some("its BenchmarkRun was changed".into());
            Report { outcome: Some(crate::api::Outcome::Aborted), message, ..Report::default() }
        }
        status => status.report,
    }
}

fn refused_by_mesh(copy: Option<&Pod>, report: &Report) -> Option<String> {
    mesh_doubt(copy?)
        .filter(|_| reached_no_server(report) || listed_no_models(report.message.as_deref().unwrap_or_default()))
}

fn lost_its_server(report: &Report) -> bool {
    report.summary.iter().flat_map(|summary| summary.failures.keys()).any(|class| class != "timeout")
}

/// False if the report has nothing to be trusted.
fn record(trial: &mut TrialStatus, report: &Report) -> bool {
    let Some(stage) = report.stages.first().filter(|_| report.outcome.is_some_and(|it| it.is_valid())) else {
        return false;
    };
    trial.good_fraction = stage.outcome_values.get("normalized_slo_goodput").copied();
    (trial.outcome, trial.summary, trial.server) = (report.outcome, Some(stage.summary.clone()), stage.server);
    (trial.outcome_values, trial.telemetry) = (stage.outcome_values.clone(), stage.telemetry.clone());
    trial.good_fraction.is_some()
}

fn holds(pod: &Pod, kind: &str) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == kind && condition.status == "True")
}

/// A reason of the pod's own is the node's doing: a refusal, an eviction or the deadline.
fn is_disrupted(pod: &Pod) -> bool {
    holds(pod, "DisruptionTarget") || pod.status.iter().any(|status| status.reason.is_some())
}

fn has_failed(pod: &Pod) -> bool {
    pod.status.iter().any(|status| status.phase.as_deref() == Some("Failed"))
}

/// A server's log may repeat its arguments, keys included, so only the line that it died with is kept.
fn crash(pod: &Pod, server: &str) -> Option<String> {
    let own = pod.status.as_ref()?.container_statuses.iter().flatten().find(|container| container.name == server)?;
    let end = own.state.as_ref()?.terminated.as_ref()?;
    let lines = || end.message.iter().flat_map(|log| log.lines().rev()).filter(|line| !line.trim().is_empty());
    let line = lines().find(|line| line.to_lowercase().contains("error")).or(lines().next());
    let reason = end.reason.as_deref().unwrap_or_default();
    Some(format!("{reason}, exit code {} {}", end.exit_code, line.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_copy_with_a_sidecar_that_could_not_be_reached_is_put_down_to_the_mesh() {
        let unlisted = "worker 0 failed: spec.models is not set, and the server's models could not be listed: reset";
        for (container, message, is_refused) in
            [("istio-proxy", unlisted, true), ("istio-proxy", "late", false), ("server", unlisted, false)]
        {
            let copy = from_value(json!({"spec": {"containers": [{"name": container}]}})).unwrap();
            let report = Report { message: Some(message.into()), ..Report::default() };
            assert_eq!(refused_by_mesh(Some(&copy), &report).is_some(), is_refused, "{container} {message}");
        }
    }
}
