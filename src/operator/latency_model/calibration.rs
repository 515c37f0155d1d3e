//! When to calibrate, and the runs that a calibration is made of.

use jiff::Timestamp;
use kube::ResourceExt;

use super::{action::Action, round::RoundRun, seen::Seen};
use crate::{
    api::{BenchmarkRun, CalibrationStatus, LatencyModel, RERUN_ANNOTATION, Subject},
    base::hash::short_hash,
    operator::owner,
    plan::calibration::next_round,
};

/// On a calibration's runs, with its id.
pub const CALIBRATION_LABEL: &str = "inferslo.dev/calibration";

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
    let endpoints = match found {
        Ok(server) => server.endpoints,
        Err(obstacle) => {
            let progress = before.as_ref().is_none_or(|before| !before.complete).then(|| obstacle.clone());
            return Update { status: before, progress, ..update };
        }
    };
    let tick = calibration.latest_tick(now).ok().flatten();
    let purpose = short_hash(&(&subject.server, &spec.revision, &spec.target, calibration));
    let id =
        format!("{purpose}{}", short_hash(&(tick, model.annotations().get(RERUN_ANNOTATION), &subject.drifted_at)));
    let goes_on = |before: &CalibrationStatus| {
        before.id == id || (before.id.starts_with(&purpose) && (!before.complete || is_training))
    };
    let Some(mut status) = before.filter(goes_on) else {
        // Runs are made only under an id that is stored.
        let status = Some(CalibrationStatus { id, rounds: 0, complete: false });
        return Update { status, progress: Some("starting a calibration".into()), ..update };
    };
    if !status.complete {
        let ended: Vec<_> = seen.rounds.iter().filter_map(RoundRun::ended).collect();
        match seen.rounds.iter().find(|round| round.duration().is_none()) {
            Some(round) => {
                let message = round.run.status.as_ref().and_then(|status| status.report.message.as_deref());
                update.progress =
                    Some(format!("BenchmarkRun {}: {}", round.run.name_any(), message.unwrap_or("starting")));
            }
            None => match next_round(calibration, endpoints, &ended) {
                Some(load) => {
                    status.rounds = status.rounds.max(seen.rounds.len() as u32) + 1;
                    let name = owner::names(model, format!("{}-{}", short_hash(&status.id), status.rounds)).0;
                    let mut run = BenchmarkRun::new(&name, load.into_spec(target, spec));
                    run.labels_mut().insert(CALIBRATION_LABEL.into(), status.id.clone());
                    update.progress = Some(format!("BenchmarkRun {name}: starting"));
                    update.actions.push(Action::StartRun(run.into()));
                }
                None => {
                    status.complete = true;
                    update.progress = Some("the calibration is complete".into());
                }
            },
        }
    }
    Update { status: Some(status), ..update }
}
