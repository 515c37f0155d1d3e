mod limits;
mod objects;
mod triggers;

use jiff::SignedDuration;
use serde_json::json;
use strum::IntoEnumIterator;

use super::{
    decide::decide,
    seen::{Seen, SeenWorker},
    *,
};
use crate::{
    api::{Mode, Outcome, RERUN_ANNOTATION, Span},
    client::{Access, Endpoint},
    judge::Reason,
    measure::{ModelSlo, Step},
    operator::{
        conditions::{find, kstatus},
        job::JobState,
        owned_objects::Leftover,
        target::{Drift, Obstacle, Resolved},
    },
    pod::{Command, Phase, UploadRequest},
    testing,
    testing::{answered, released_specs, spec},
};

/// A run of two workers, a warm-up and two stages, with a cluster that does as it is told.
#[derive(Clone)]
struct World {
    run: BenchmarkRun,
    seen: Seen,
    now: Timestamp,
    launches: usize,
    ordered: Vec<Command>,
    uploads: Vec<UploadRequest>,
}

impl World {
    fn new() -> Self {
        let stage = json!({"rate": 10, "requests": 20});
        let changes = json!({"load": {"workers": 2, "warmup": "1s", "stages": [stage, stage]}, "slo": {"ttft": "1s"}});
        let mut run = BenchmarkRun::new("run", spec(changes));
        (run.metadata.uid, run.metadata.generation) = (Some("uid".into()), Some(1));
        let target = Resolved {
            access: Access::single(Endpoint::server("http://server")),
            workers: 2,
            snapshot: Default::default(),
        };
        let seen = Seen { target: Some(Ok(target)), ..Seen::default() };
        Self { run, seen, now: Timestamp::UNIX_EPOCH, launches: 0, ordered: Vec::new(), uploads: Vec::new() }
    }

    /// Runs on until `command` has been ordered.
    fn at(command: Command) -> Self {
        let mut world = Self::new();
        while world.seen.orders.as_ref().is_none_or(|orders| orders.command != command) {
            world.obey();
            world.pass();
        }
        world
    }

    fn pass(&mut self) -> (String, String) {
        self.pass_until_crash(usize::MAX);
        let status = self.status();
        let expected = status
            .report
            .outcome
            .map_or("InProgress", |outcome| if outcome.exit_code() == 0 { "Current" } else { "Failed" });
        let expected = if self.run.spec.mode == Mode::Monitor { "Current" } else { expected };
        assert_eq!(
            (kstatus(&status.conditions), Some(status.observed_generation)),
            (expected, self.run.metadata.generation)
        );
        let complete = find(&status.conditions, "Complete").unwrap();
        assert_eq!(complete.status == "True", status.report.outcome.is_some());
        (complete.reason.clone(), complete.message.clone())
    }

    /// The operator dies after `writes` writes, the last of a pass being its status.
    fn pass_until_crash(&mut self, writes: usize) {
        if let Some(trigger) = trigger::asked_for(&self.run) {
            self.run.status = Some(status::begin(&self.run, trigger, self.now));
            return;
        }
        let decision = decide(&self.run, &self.seen, self.now);
        if writes > decision.actions.len() {
            self.run.status = Some(decision.status);
        }
        for action in decision.actions.into_iter().take(writes) {
            match action {
                Action::Remove(Leftover::Job(_)) => self.seen.job = JobState::Missing,
                Action::Remove(Leftover::ConfigMap(_)) => self.seen.leftovers.clear(),
                Action::Launch(_) if self.seen.orders.is_some() => {}
                Action::Launch(orders) => {
                    self.launches += 1;
                    self.seen.workers =
                        vec![SeenWorker { phase: None, last_contact: Some(self.now) }; orders.config.workers];
                    (self.seen.orders, self.seen.job) = (Some(*orders), JobState::Active(None));
                }
                Action::SaveLedger(ledger) => self.seen.ledger = Some(*ledger),
                Action::SaveTarget(snapshot) => self.seen.orders.as_mut().unwrap().snapshot = *snapshot,
                Action::Order(command) => {
                    self.seen.orders.as_mut().unwrap().command = command;
                    self.ordered.push(command);
                }
                Action::StopAndUpload(upload_request) => {
                    self.seen.orders.as_mut().unwrap().command = Command::Stop;
                    self.uploads.push(*upload_request);
                }
            }
        }
    }

    fn obey(&mut self) {
        let phase = match self.seen.orders.as_ref().map(|orders| orders.command) {
            Some(Command::Prepare) => Phase::Ready { models: vec!["m".into()], rows: None, baseline: None },
            Some(Command::Run(step)) => self.finished(step, 0),
            _ => return,
        };
        self.seen.workers.iter_mut().for_each(|worker| worker.phase = Some(phase.clone()));
    }

    fn finished(&self, step: Step, late_seconds: i64) -> Phase {
        let mut tally = testing::tally(1);
        (0..10).for_each(|_| tally.add(0, &ModelSlo::all(&self.run.spec)[0].judge(answered(50))));
        Phase::Finished {
            step,
            started_at: Some(self.now + SignedDuration::from_secs(late_seconds)),
            tally: Box::new(tally),
        }
    }

    /// Takes a run that has just begun to its end, in a cluster that is rid of the last one's children.
    fn run_to_the_end(&mut self) {
        self.seen = Self::new().seen;
        while self.seen.orders.as_ref().is_none_or(|orders| orders.command != Command::Stop) {
            self.obey();
            self.pass();
        }
        self.seen.job = JobState::Complete;
    }

    fn edit(&mut self, changes: serde_json::Value) {
        let mut spec = json!(self.run.spec);
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.run.spec = serde_json::from_value(spec).unwrap();
        self.run.metadata.generation = self.run.metadata.generation.map(|generation| generation + 1);
    }

    fn status(&self) -> BenchmarkRunStatus {
        self.run.status.clone().unwrap()
    }

    fn wait_minutes(&mut self, minutes: i64) {
        self.now += SignedDuration::from_mins(minutes);
    }
}

const SECOND_STAGE: Command = Command::Run(Step::Stage(1));

#[test]
fn each_step_is_ordered_and_counted_once_wherever_the_operator_dies() {
    for writes in 0..3 {
        let mut world = World::new();
        for _ in 0..10 {
            world.pass_until_crash(writes);
            world.obey();
            world.pass();
        }
        assert_eq!(
            world.ordered,
            [Command::Run(Step::Warmup), Command::Run(Step::Stage(0)), SECOND_STAGE, Command::Stop]
        );
        let report = world.status().report;
        assert_eq!(
            (world.launches, report.outcome, report.summary.unwrap().requests.sent),
            (1, Some(Outcome::SloMet), 40)
        );
    }
}

#[test]
fn no_load_is_ordered_until_every_worker_is_ready() {
    let mut world = World::at(Command::Prepare);
    world.obey();
    (world.seen.workers[1].phase, world.seen.job) = (None, JobState::Active(Some("pod p: ErrImagePull".into())));
    assert_eq!(world.pass(), ("Starting".into(), "1 of 2 workers are ready; pod p: ErrImagePull".into()));
    world.wait_minutes(11);
    assert_eq!(world.pass(), ("StartFailed".into(), "after 10m, 1 of 2 workers are ready; pod p: ErrImagePull".into()));
    world.pass();
    assert_eq!(world.ordered, [Command::Stop]);
}

#[test]
fn workers_that_cannot_prepare_or_agree_abort_the_run() {
    for (phase, mention) in [
        (Phase::Failed { message: "no tokenizer".into() }, "worker 1 failed: no tokenizer"),
        (Phase::Ready { models: vec!["other".into()], rows: None, baseline: None }, "different first models"),
    ] {
        let mut world = World::at(Command::Prepare);
        world.obey();
        world.seen.workers[1].phase = Some(phase);
        assert!(world.pass().1.contains(mention));
        assert_eq!(world.status().report.outcome, Some(Outcome::Aborted));
    }
}

#[test]
fn a_missing_target_is_waited_for_until_a_deadline() {
    let mut world = World::new();
    world.seen.target = Some(Err(Obstacle::Wait("InferencePool llm does not exist".into())));
    world.pass();
    assert_eq!(world.pass(), ("WaitingForTarget".into(), "InferencePool llm does not exist".into()));
    world.wait_minutes(61);
    assert_eq!(
        world.pass(),
        ("TargetNotReady".into(), "could not start in 1h: InferencePool llm does not exist".into())
    );
    assert_eq!(world.launches, 0);
}

#[test]
fn a_fault_in_a_stage_is_inconclusive_and_keeps_the_stages_before() {
    type Fault = fn(&mut World);
    let faults: [(Fault, &str, &str); 8] = [
        (|world| world.seen.job = JobState::Stuck("exit code 137".into()), "WorkerLost", "exit code 137"),
        (
            |world| world.seen.job = JobState::Failed("OOMKilled".into()),
            "WorkerLost",
            "stage 2: a worker was lost: OOMKilled",
        ),
        (|world| world.seen.job = JobState::Missing, "WorkerLost", "was deleted"),
        (
            |world| world.seen.config_map_fault = Some("ConfigMap c was deleted".into()),
            "WorkerLost",
            "ConfigMap c was deleted",
        ),
        (|world| world.seen.ledger = None, "WorkerLost", "the ledger was emptied"),
        (|world| world.wait_minutes(4), "WorkerLost", "worker 0 has not been heard from for 3m"),
        (
            |world| {
                world.obey();
                world.seen.drift = Some(Drift::Changed("the target's pods".into(), "pod a left".into()));
            },
            "TargetChanged",
            "stage 2",
        ),
        (
            |world| {
                world.obey();
                world.seen.workers[1].phase = Some(world.finished(Step::Stage(1), 2));
            },
            "WorkerLate",
            "2s apart",
        ),
    ];
    for (fault, reason, mention) in faults {
        let mut world = World::at(SECOND_STAGE);
        fault(&mut world);
        let ended = world.pass();
        assert!(ended.0 == reason && ended.1.contains(mention), "{ended:?}");
        let report = world.status().report;
        assert_eq!((report.outcome, report.stages.len(), world.launches), (Some(Outcome::Inconclusive), 1, 1));
    }
}

#[test]
fn published_results_stand_even_if_the_pods_have_died_since() {
    let mut world = World::at(SECOND_STAGE);
    world.obey();
    world.seen.job = JobState::Failed("evicted".into());
    assert_eq!(world.pass().0, "SloMet");
}

#[test]
fn a_finished_run_rests_once_its_pods_have_ended_or_been_removed() {
    let mut world = World::at(Command::Stop);
    let ended = world.status();
    world.wait_minutes(1);
    world.pass();
    let decision = decide(&world.run, &world.seen, world.now);
    assert_eq!(
        (world.seen.job, decision.actions, decision.status, decision.wake),
        (JobState::Missing, vec![], ended, None)
    );
}

#[test]
fn a_change_withdraws_the_verdict_and_waits_for_the_old_pods() {
    let changes: [fn(&mut BenchmarkRun); 3] = [
        |run| run.spec.revision = Some("v2".into()),
        |run| run.spec.load.request_timeout = Span(Duration::from_secs(1)),
        |run| run.metadata.annotations = Some([(RERUN_ANNOTATION.into(), "1".into())].into()),
    ];
    for change in changes {
        let mut world = World::at(Command::Stop);
        let (old, old_names) = (world.status(), names(&world.run));
        change(&mut world.run);
        world.seen = Seen { leftovers: vec![Leftover::ConfigMap("old".into())], ..World::new().seen };
        assert_eq!(world.pass().0, "Pending");
        let new = world.status();
        assert_eq!((new.run, new.report.summary), (Some(2), None));
        assert!(new.report.seed != old.report.seed && names(&world.run) != old_names);
        assert_eq!((world.pass().0, world.pass().0), ("Pending".into(), "Starting".into()));
    }
}

#[test]
fn the_hash_of_a_spec_never_changes_so_an_upgrade_reruns_nothing() {
    assert_eq!(World::at(Command::Prepare).status().spec_hash.as_deref(), Some("c3bb7778"));
    let [filled, sparse] = released_specs("BenchmarkRun").map(|spec| BenchmarkRun::new("run", spec));
    let mut rerun = sparse.clone();
    rerun.metadata.annotations = Some([(RERUN_ANNOTATION.into(), "1".into())].into());
    assert_eq!([filled, sparse, rerun].each_ref().map(status::spec_hash), ["6c8d157f", "6c965393", "6c831cb6"]);
}

#[test]
fn the_names_and_the_seed_of_a_run_never_change_so_an_upgrade_finds_its_children() {
    let mut world = World::new();
    world.run.spec.output = serde_json::from_value(json!({"bucket": {"url": "s3://bench"}})).unwrap();
    world.run_to_the_end();
    let stored = format!("{} {:?} {}", names(&world.run).0, world.status().report.seed, world.uploads[0].folder);
    assert_eq!(stored, "run-368e8844-1 Some(4019631683220982) s3://bench/run/19700101T000000Z-fbeb287f/");
}

#[test]
fn however_an_upload_ends_it_is_a_condition_that_stays_and_the_verdict_stands() {
    fn report(world: &mut World, errors: [Option<&str>; 2]) {
        let phases = errors.map(|error| Some(Phase::Uploaded { error: error.map(String::from) }));
        world.seen.workers.iter_mut().zip(phases).for_each(|(worker, phase)| worker.phase = phase);
    }
    let mut uploading = World::new();
    uploading.run.spec.output = serde_json::from_value(json!({"bucket": {"url": "s3://bench"}})).unwrap();
    for _ in 0..10 {
        uploading.obey();
        uploading.pass();
    }
    uploading.wait_minutes(5);
    assert_eq!(
        uploading.uploads.iter().map(|upload_request| &upload_request.report).collect::<Vec<_>>(),
        [&uploading.status().report]
    );
    type Ending = fn(&mut World);
    let endings: [(Ending, &str, &str); 5] = [
        (|_| {}, "Uploading", "to s3://bench/run/19700101T000000Z-"),
        (|world| report(world, [None, None]), "Uploaded", "to s3://bench/run/"),
        (|world| report(world, [None, Some("denied")]), "UploadFailed", "denied"),
        (|world| world.seen.job = JobState::Failed("evicted".into()), "UploadFailed", "ended before"),
        (|world| world.wait_minutes(6), "UploadFailed", "not done in 10m"),
    ];
    for (end, reason, mention) in endings {
        let mut world = uploading.clone();
        end(&mut world);
        assert_eq!([world.pass().0, world.pass().0], ["SloMet", "SloMet"]);
        let status = world.status();
        let uploaded = find(&status.conditions, "Uploaded").unwrap();
        assert!(uploaded.reason == reason && uploaded.message.contains(mention), "{uploaded:?}");
        assert_eq!(
            (status.uploaded_to.is_some(), matches!(world.seen.job, JobState::Active(_))),
            (reason == "Uploaded", reason == "Uploading")
        );
    }
}

#[test]
fn every_reason_is_in_the_manual() {
    let manual = std::fs::read_to_string("docs/reference/benchmark-run.md").unwrap();
    for reason in Reason::iter()
        .map(|reason| reason.to_string())
        .chain(status::Progress::iter().map(|reason| reason.to_string()))
        .chain(crate::operator::output_config_map::SaveReason::iter().map(|reason| reason.to_string()))
        .chain(upload::UploadReason::iter().map(|reason| reason.to_string()))
    {
        assert!(manual.contains(&format!("`{reason}`")), "{reason}");
    }
}
