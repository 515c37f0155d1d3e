//! What to do about a run that has its verdict: stop its pods, see to its upload, and look out for the next trigger.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    action::Action,
    names::names,
    seen::{POLL_INTERVAL, Seen},
    status, trigger, upload,
};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, Trigger},
    operator::{decision::Decision, job::JobState, owned_objects::Leftover},
    pod::Command,
};

const EXIT_DEADLINE: SignedDuration = SignedDuration::from_secs(30);
const ROLLOUT_POLL_INTERVAL: Duration = Duration::from_secs(10);
/// The runtime's timers neither reach a year ahead nor follow the wall clock.
const LONGEST_SLEEP: Duration = Duration::from_hours(1);

pub fn decide(run: &BenchmarkRun, seen: &Seen, now: Timestamp) -> Decision<BenchmarkRunStatus, Action> {
    let mut status = status::working(run);
    let mut actions: Vec<_> = seen.leftovers.iter().cloned().map(Action::Remove).collect();
    status::restate(&mut status, run, now);
    let upload_request = upload::follow(run, seen, &mut status, now);
    let (has_running_pods, is_uploading) =
        (matches!(seen.job, JobState::Active(_) | JobState::Stuck(_)), upload_request.is_some());
    if seen.orders.as_ref().is_some_and(|orders| orders.command != Command::Stop) {
        actions.push(
            upload_request
                .map_or(Action::Order(Command::Stop), |upload_request| Action::StopAndUpload(upload_request.into())),
        );
    }
    // The Job is kept for its logs, unless its pods will not end, as with a sidecar.
    let last_heard = seen.workers.iter().filter_map(|worker| worker.last_contact).max().map(Time);
    let is_overdue =
        status.completed_at.clone().max(last_heard).is_some_and(|at| now.duration_since(at.0) > EXIT_DEADLINE);
    if has_running_pods && !is_uploading && is_overdue {
        actions.push(Action::Remove(Leftover::Job(names(run).0)));
    }

    // A new run would take the workers away from their upload.
    let tick = trigger::next_tick(run).filter(|_| !is_uploading);
    if tick.is_some_and(|tick| tick <= now) {
        return Decision { actions, status: status::begin(run, Trigger::Schedule, now), wake: Some(Duration::ZERO) };
    }
    let wakes = [
        has_running_pods.then_some(POLL_INTERVAL),
        trigger::awaits_rollout(run).then_some(ROLLOUT_POLL_INTERVAL),
        tick.map(|tick| tick.duration_since(now).unsigned_abs().min(LONGEST_SLEEP)),
    ];
    Decision { actions, status, wake: wakes.into_iter().flatten().min() }
}
