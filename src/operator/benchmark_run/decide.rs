//! What to do about a run, given what was seen. A restarted operator is just one more call.

use std::{
    ops::ControlFlow::{self, Break, Continue},
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    action::Action,
    finished,
    names::names,
    seen::{Orders, POLL_INTERVAL, Seen},
    status::{self, Progress, State},
    upload,
};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, Span, Timeouts, Trigger},
    judge::{Ledger, Reason, Verdict},
    measure::Step,
    operator::{
        decision::Decision,
        job::JobState,
        target::{Drift, Obstacle, Resolved},
    },
    plan::{self, Next},
    pod::{Command, Phase},
    run::{InputKind, RunConfig, check},
};

/// Longer than a worker keeps trying an API server that is away.
const SILENCE_DEADLINE: Duration = Duration::from_mins(3);
const LATE_START: SignedDuration = SignedDuration::from_secs(2);

pub fn decide(run: &BenchmarkRun, seen: &Seen, now: Timestamp) -> Decision<BenchmarkRunStatus, Action> {
    if seen.rolled_out {
        let status = status::begin(run, Trigger::Rollout, now);
        return Decision { actions: Vec::new(), status, wake: Some(Duration::ZERO) };
    }
    if run.status.as_ref().is_some_and(|status| status.completed_at.is_some()) {
        return finished::decide(run, seen, now);
    }
    let actions = seen.leftovers.iter().cloned().map(Action::Remove).collect();
    let mut pass = Pass { run, seen, now, status: status::working(run), actions };
    let state = if pass.status.started_at.is_none() { pass.launch() } else { pass.supervise() };
    // A verdict is stored before the workers are told to stop, which the pass that follows at once does.
    let (state, wake) = match state {
        Continue((progress, message)) => (State::InProgress(progress, message), POLL_INTERVAL),
        Break(verdict) => (State::Ended(pass.explained(verdict)), Duration::ZERO),
    };
    status::enter(&mut pass.status, state, run, now);
    Decision { actions: pass.actions, status: pass.status, wake: Some(wake) }
}

/// A run goes on, with its progress and a message, or it ends with a verdict.
type Flow<T = (Progress, String)> = ControlFlow<Verdict, T>;

enum Readiness {
    /// With a ledger of what the workers will send.
    Ready(Box<Ledger>),
    Waiting(String),
}

struct Pass<'a> {
    run: &'a BenchmarkRun,
    seen: &'a Seen,
    now: Timestamp,
    status: BenchmarkRunStatus,
    actions: Vec<Action>,
}

impl Pass<'_> {
    fn launch(&mut self) -> Flow {
        self.end_if_suspended()?;
        if let Some((_, field, _)) = InputKind::all(&self.run.spec).find(|(.., file)| file.path.is_some()) {
            return Break(
                Reason::StartFailed
                    .because(format!("{field}.path is only for `inferslo run`; use configMap, pvc or url")),
            );
        }
        if let Err(error) = check(&self.run.spec) {
            return Break(Reason::StartFailed.because(format!("{error:#}")));
        }
        let timeout = self.timeouts().target();
        if self.is_past(&self.status.requested_at, timeout.0) {
            let cause = self.status.report.message.as_deref().unwrap_or_default();
            let has_no_target = matches!(self.seen.target, Some(Err(_)));
            let reason = if has_no_target { Reason::TargetNotReady } else { Reason::StartFailed };
            return Break(reason.because(format!("could not start in {timeout}: {cause}")));
        }
        if !self.seen.leftovers.is_empty() {
            return Continue((Progress::Pending, "waiting for the pods of the last run to stop".into()));
        }
        if let Some(name) = &self.seen.ahead {
            return Continue((
                Progress::Queued,
                format!("waiting for BenchmarkRun {name}, which has the same servers"),
            ));
        }
        // Orders that are there already come from a launch that was cut short, and pods may have read them.
        let orders = match (&self.seen.orders, &self.seen.target) {
            (Some(orders), _) => orders.clone(),
            (_, Some(Ok(target))) => self.orders_for(target.clone()),
            (_, Some(Err(Obstacle::Unusable(message)))) => return Break(Reason::TargetUnusable.because(message)),
            (_, Some(Err(Obstacle::Wait(message)))) => return Continue((Progress::WaitingForTarget, message.clone())),
            (None, None) => return Continue((Progress::Pending, "looking up the target".into())),
        };
        self.status.started_at = Some(Time(self.now));
        self.status.target = Some(orders.snapshot.status.clone());
        let message = format!("0 of {} workers are ready", orders.config.workers);
        self.actions.push(Action::Launch(Box::new(orders)));
        Continue((Progress::Starting, message))
    }

    fn orders_for(&self, Resolved { access, workers, snapshot }: Resolved) -> Orders {
        let config = RunConfig {
            spec: self.run.spec.clone(),
            seed: self.status.report.seed.unwrap_or_default(),
            fresh_seed: Some(status::fresh_seed(self.run, self.status.run.unwrap_or_default())),
            folder: upload::folder(self.run, &self.run.spec, &self.status, self.now),
            access,
            workers,
        };
        Orders { config, snapshot, command: Command::Prepare }
    }

    fn supervise(&mut self) -> Flow {
        let seen = self.seen;
        if let Some(ledger) = &seen.ledger {
            self.status.report = ledger.report(self.status.report.seed.unwrap_or_default(), None);
        }
        let (Some(Orders { config, command, .. }), None) = (&seen.orders, &seen.config_map_fault) else {
            return Break(Reason::WorkerLost.because(seen.config_map_fault.as_deref().unwrap_or_default()));
        };
        let mut ledger = match &seen.ledger {
            Some(ledger) => ledger.clone(),
            None if *command != Command::Prepare => return Break(Reason::WorkerLost.because("the ledger was emptied")),
            None => match self.readiness(config)? {
                Readiness::Ready(ledger) => *ledger,
                Readiness::Waiting(waiting) => {
                    self.follow_target("while the workers started")?;
                    return Continue((Progress::Starting, waiting));
                }
            },
        };
        if let Next::Run(step) = plan::next(&config.spec, &ledger) {
            self.follow_target(&format!("before the end of {step}"))?;
            self.fold_if_finished(config, &mut ledger, step)?;
        }
        if seen.ledger.as_ref() != Some(&ledger) {
            self.status.report = ledger.report(config.seed, None);
            self.actions.push(Action::SaveLedger(Box::new(ledger.clone())));
        }

        let step = match plan::next(&config.spec, &ledger) {
            Next::End(verdict) => return Break(verdict),
            Next::Run(step) => step,
        };
        self.end_if_suspended()?;
        if let Some(Phase::Tripped { message }) = self.phases().find(|phase| matches!(phase, Phase::Tripped { .. })) {
            return Break(Reason::AbortOn.because(format!("{step}: {message}")));
        }
        if let Some(lost_worker) =
            self.lost_worker().or_else(|| self.silent_worker(step).filter(|_| *command == Command::Run(step)))
        {
            return Break(Reason::WorkerLost.because(format!("{step}: {lost_worker}")));
        }
        if *command != Command::Run(step) {
            self.actions.push(Action::Order(Command::Run(step)));
        }
        Continue((Progress::Running, self.progress(config, step)))
    }

    fn follow_target(&mut self, when: &str) -> Flow<()> {
        match &self.seen.drift {
            Some(Drift::Changed(what, how)) => {
                return Break(Reason::TargetChanged.because(format!("{what} changed {when}: {how}")));
            }
            Some(Drift::Crashed(snapshot)) => self.actions.push(Action::SaveTarget(snapshot.clone())),
            None => {}
        }
        Continue(())
    }

    fn explained(&self, verdict: Verdict) -> Verdict {
        match (&self.seen.drift, &self.seen.orders) {
            (Some(Drift::Crashed(snapshot)), _) => snapshot.explain(verdict, &self.status.report),
            (_, Some(orders)) => orders.snapshot.explain(verdict, &self.status.report),
            _ => verdict,
        }
    }

    fn readiness(&self, config: &RunConfig) -> Flow<Readiness> {
        self.end_if_suspended()?;
        if let Some(lost_worker) = self.lost_worker() {
            return Break(Reason::StartFailed.because(lost_worker));
        }
        let ready: Vec<_> = (self.phases())
            .filter_map(|phase| match phase {
                Phase::Ready { models, rows, baseline } => Some((models, rows, baseline)),
                _ => None,
            })
            .collect();
        if let Some(pair) = ready.windows(2).find(|pair| pair[0] != pair[1]) {
            return Break(Reason::StartFailed.because(match (pair[0].0, pair[1].0) {
                (one, other) if one != other => {
                    format!("the servers list different first models, {one:?} and {other:?}; set spec.models")
                }
                _ if pair[0].2 != pair[1].2 => "the baseline changed while the workers read it".into(),
                _ => "the workers chose different rows: the file changed, or set spec.target.contextTokens".into(),
            }));
        }
        if let Some((models, rows, baseline)) =
            ready.first().copied().filter(|_| ready.len() == self.seen.workers.len())
        {
            let mut ledger = Ledger::new(&config.spec, models.clone(), rows.clone(), baseline.as_deref().cloned());
            self.describe_target(&mut ledger);
            return Continue(Readiness::Ready(ledger.into()));
        }
        let mut waiting = format!("{} of {} workers are ready", ready.len(), self.seen.workers.len());
        if let JobState::Active(Some(blocker)) = &self.seen.job {
            waiting = format!("{waiting}; {blocker}");
        }
        let timeout = self.timeouts().start();
        if self.is_past(&self.status.started_at, timeout.0) {
            return Break(Reason::StartFailed.because(format!("after {timeout}, {waiting}")));
        }
        Continue(Readiness::Waiting(waiting))
    }

    fn describe_target(&self, ledger: &mut Ledger) {
        let Some((Orders { snapshot, .. }, about)) = self.seen.orders.as_ref().zip(ledger.about.as_mut()) else {
            return;
        };
        about.date.clone_from(&self.status.started_at);
        (about.images, about.replicas) = (snapshot.status.images.clone(), snapshot.status.replicas);
        ledger.pod_names.clone_from(&snapshot.pod_names);
    }

    fn fold_if_finished(&self, config: &RunConfig, ledger: &mut Ledger, step: Step) -> Flow<()> {
        let finished = self.phases().filter_map(|phase| match phase {
            Phase::Finished { step: finished, started_at, tally } if *finished == step => Some((*started_at, &**tally)),
            _ => None,
        });
        let (starts, tallies): (Vec<_>, Vec<_>) = finished.unzip();
        if tallies.len() < self.seen.workers.len() {
            return Continue(());
        }
        let spread = starts
            .iter()
            .flatten()
            .min()
            .zip(starts.iter().flatten().max())
            .map(|(first, last)| last.duration_since(*first));
        if let Some(spread) = spread.filter(|spread| *spread >= LATE_START && step != Step::Warmup) {
            return Break(
                Reason::WorkerLate
                    .because(format!("{step}: the workers started {spread:#} apart, so the load was not as asked")),
            );
        }
        plan::fold(&config.spec, ledger, step, tallies);
        ledger.fit();
        Continue(())
    }

    fn lost_worker(&self) -> Option<String> {
        let failed = self.seen.workers.iter().enumerate().find_map(|(index, worker)| match &worker.phase {
            Some(Phase::Failed { message }) => Some(format!("worker {index} failed: {message}")),
            _ => None,
        });
        failed.or_else(|| match &self.seen.job {
            JobState::Active(_) => None,
            JobState::Missing => Some(format!("Job {} was deleted", names(self.run).0)),
            JobState::Complete => Some("the workers exited early".into()),
            JobState::Failed(cause) | JobState::Stuck(cause) => Some(format!("a worker was lost: {cause}")),
        })
    }

    fn silent_worker(&self, step: Step) -> Option<String> {
        let silent = self.seen.workers.iter().position(|worker| {
            let has_finished =
                matches!(&worker.phase, Some(Phase::Finished { step: finished, .. }) if *finished == step);
            !has_finished && self.is_past(&worker.last_contact.map(Time), SILENCE_DEADLINE)
        });
        silent.map(|index| format!("worker {index} has not been heard from for {}", Span(SILENCE_DEADLINE)))
    }

    fn progress(&self, config: &RunConfig, step: Step) -> String {
        let counts = self.phases().filter_map(|phase| match phase {
            Phase::Running { step: running, ended, failed, .. } if *running == step => Some((*ended, *failed)),
            Phase::Finished { step: finished, tally, .. } if *finished == step => Some(tally.ended_and_failed()),
            _ => None,
        });
        let (ended, failed) = counts.fold((0, 0), |(ended, failed), worker| (ended + worker.0, failed + worker.1));
        let counts = format!("{ended} requests have ended, {failed} of them failed");
        match step {
            Step::Warmup => "warming up".into(),
            Step::Stage(_) => format!("{step} of {}: {counts}", plan::fixed_stages(&config.spec)),
            Step::Probe { .. } => format!("{step}: {counts}"),
        }
    }

    fn end_if_suspended(&self) -> Flow<()> {
        if self.run.spec.suspend { Break(Reason::Suspended.because("spec.suspend is true")) } else { Continue(()) }
    }

    fn timeouts(&self) -> Timeouts {
        self.run.spec.timeouts.unwrap_or_default()
    }

    fn phases(&self) -> impl Iterator<Item = &Phase> {
        self.seen.workers.iter().flat_map(|worker| &worker.phase)
    }

    fn is_past(&self, since: &Option<Time>, deadline: Duration) -> bool {
        since.as_ref().is_some_and(|since| self.now.duration_since(since.0).as_secs_f64() > deadline.as_secs_f64())
    }
}
