//! When to calibrate, and the runs that a calibration is made of.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use super::{
    action::Action,
    round::RoundRun,
    seen::{Seen, Server},
    warnings,
};
use crate::{
    api::{
        BenchmarkRun, Calibration, CalibrationStatus, LatencyModel, RERUN_ANNOTATION, ServiceRoute, Subject, Target,
    },
    base::hash::short_hash,
    operator::owner,
    plan::calibration::{RoundLoad, ServerLimits, next_round},
};

/// On a calibration's runs, with its id.
pub const CALIBRATION_LABEL: &str = "inferslo.dev/calibration";
/// So many rounds that a change of pods cut short are made again, outside the budget.
const MAX_REPEATS: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_mins(5);
const LONGEST_PAUSE: Duration = Duration::from_hours(24);

pub struct Update {
    pub status: Option<CalibrationStatus>,
    pub actions: Vec<Action>,
    /// While it is not complete.
    pub progress: Option<String>,
}

/// A changed server or spec ends a calibration at once. Any other trigger waits until it has been trained on.
pub fn advance(model: &LatencyModel, seen: &Seen, subject: &Subject, is_training: bool, now: Timestamp) -> Update {
    let (spec, before) = (&model.spec, model.status.as_ref().and_then(|status| status.calibration.clone()));
    let actions = seen.old_rounds.iter().cloned().map(Action::RemoveRun).collect();
    let mut update = Update { status: None, actions, progress: None };
    let (Some(calibration), Some(target), Some(found)) = (&spec.sources.calibration, &spec.target, &seen.target) else {
        return update;
    };
    let server = match found {
        _ if warnings::obstacle(model, seen, subject).is_some() => {
            return Update { status: before.map(|it| CalibrationStatus { retry_at: None, ..it }), ..update };
        }
        Ok(server) => server,
        Err(obstacle) => {
            let progress = before.as_ref().is_none_or(|before| !before.complete).then(|| obstacle.clone());
            return Update { status: before, progress, ..update };
        }
    };
    let tick = calibration.latest_tick(now).ok().flatten();
    let purpose = short_hash(&(&subject.server, &spec.revision, &spec.target, calibration));
    // Removing the annotation, as Flux does, asks for nothing.
    let annotation = model.annotations().get(RERUN_ANNOTATION);
    let rerun = annotation.or(before.as_ref().and_then(|before| before.rerun.as_ref())).cloned();
    let rerun_removed = annotation.is_none() && rerun.is_some();
    let id = format!("{purpose}{}", short_hash(&(tick, &rerun, &subject.drifted_at)));
    let answers =
        |before: &CalibrationStatus| before.id.starts_with(&id) && !(before.rerun_removed && annotation.is_some());
    let is_busy = |before: &CalibrationStatus| before.id.starts_with(&purpose) && (!before.complete || is_training);
    // Runs are made only under an id that is stored.
    let begin = |id, retries, update| {
        let rerun = rerun.clone();
        let status =
            CalibrationStatus { id, rounds: 0, complete: false, retries, retry_at: None, rerun, rerun_removed };
        Update { status: Some(status), progress: Some("starting a calibration".into()), ..update }
    };
    let mut status = match before {
        Some(busy) if is_busy(&busy) => CalibrationStatus { rerun: rerun.clone(), ..busy },
        Some(done) if answers(&done) => match &done.retry_at {
            Some(time) if time.0 <= now => {
                let retries = done.retries.saturating_add(1);
                return begin(format!("{id}-{retries}"), retries, update);
            }
            _ => CalibrationStatus { rerun: rerun.clone(), ..done },
        },
        // The same value has been added again, and the runs of the last time must not count.
        Some(done) if done.id == id => return begin(format!("{id}-0"), 0, update),
        _ => return begin(id.clone(), 0, update),
    };
    status.rerun_removed |= rerun_removed;
    if status.complete {
        let pause = pause_before_retry(&seen.rounds, status.retries);
        status.retry_at = status.retry_at.or_else(|| now.checked_add(pause?).ok().map(Time));
    } else if let Some(round) = seen.rounds.iter().find(|round| round.duration().is_none()) {
        let message = round.run.status.as_ref().and_then(|status| status.report.message.as_deref());
        update.progress = Some(format!("BenchmarkRun {}: {}", round.run.name_any(), message.unwrap_or("starting")));
    } else if let Some(load) = plan(calibration, ServerLimits::given_in(spec), server, &seen.rounds) {
        status.rounds = status.rounds.max(seen.rounds.len() as u32) + 1;
        let name = owner::names(model, format!("{}-{}", short_hash(&status.id), status.rounds)).0;
        let mut run = BenchmarkRun::new(&name, load.into_spec(&past_the_service(target, server), spec));
        run.labels_mut().insert(CALIBRATION_LABEL.into(), status.id.clone());
        update.progress = Some(format!("BenchmarkRun {name}: starting"));
        update.actions.push(Action::StartRun(run.into()));
    } else {
        status.complete = true;
        update.progress = Some("the calibration is complete".into());
    }
    Update { status: Some(status), ..update }
}

/// `None` once the calibration is complete, or two rounds in a row have given no samples.
fn plan(calibration: &Calibration, given: ServerLimits, server: &Server, rounds: &[RoundRun]) -> Option<RoundLoad> {
    let counted = counted(rounds);
    if counted.last_chunk::<2>().is_some_and(|last| !last.iter().any(|round| round.gave_samples())) {
        return None;
    }
    let limits = rounds.iter().rev().fold(given, |known, round| known.or(round.limits));
    let done: Vec<_> = counted.into_iter().filter_map(RoundRun::ended).collect();
    next_round(calibration, server.endpoints, limits, &done)
}

/// The rounds that the next is planned from, and that the budget pays for.
fn counted(rounds: &[RoundRun]) -> Vec<&RoundRun> {
    let mut interruptions = 0;
    let is_counted = |round: &&RoundRun| {
        interruptions += usize::from(round.was_interrupted());
        !round.was_interrupted() || interruptions > MAX_REPEATS
    };
    rounds.iter().filter(is_counted).collect()
}

/// `None` unless changes of the pods spoilt these `rounds`. The usual other cause of a calibration without samples is
/// traffic that is not ours, which more load would only disturb.
fn pause_before_retry(rounds: &[RoundRun], retries: u32) -> Option<Duration> {
    let interruptions = rounds.iter().filter(|round| round.was_interrupted()).count();
    let is_spoilt = interruptions > MAX_REPEATS || (interruptions > 0 && interruptions == rounds.len());
    is_spoilt.then(|| FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retries)).min(LONGEST_PAUSE))
}

/// A sample needs to know its pod. A Service of one server says that itself, and works where a pod's address does not.
fn past_the_service(target: &Target, server: &Server) -> Target {
    let mut target = target.clone();
    if let Some(service) = target.service.as_mut().filter(|service| server.endpoints > 1 || service.servers.is_some()) {
        service.route = ServiceRoute::Pods;
    }
    target
}
