mod calibrations;
mod engines;
mod predictors;
mod servers;

use kube::ResourceExt;
use serde_json::{Value, from_value, json};
use strum::IntoEnumIterator;

use super::{
    action::Action,
    decide::decide,
    names::{config_map_name, picker_samples_name, version_name},
    round::RoundRun,
    seen::{Destination, Seen, Server, Serving, Training},
    status::{Freshness, Reason},
    *,
};
use crate::{
    api::{BenchmarkRun, RERUN_ANNOTATION},
    operator::{
        build::PodSettings,
        conditions::{find, kstatus},
        job::JobState,
        owned_objects::Leftover,
        owner::Owner,
    },
    pod::{ConfigMapValue, Drift, JobNames, SampleSource, TrainingOrder, TrainingResult},
    predictor::Mismatch,
    testing::{released_specs, spec},
};

fn run(name: &str, second: i64, fingerprint: &str, report: Value) -> BenchmarkRun {
    let mut status = json!({
        "run": 1, "outcome": "SloMissed", "samples": {"taken": 300, "dropped": 0},
        "completedAt": Timestamp::from_second(second).unwrap(), "target": {"fingerprint": fingerprint},
    });
    status.as_object_mut().unwrap().extend(report.as_object().unwrap().clone());
    from_value(json!({"metadata": {"name": name, "uid": name}, "spec": spec(json!({})), "status": status})).unwrap()
}

fn trained() -> TrainingResult {
    let card = json!({"formatVersion": 1, "quantile": 0.9, "samples": 300, "newestSample": "1970-01-01T00:00:05.5Z", "sources": [], "ranges": {}, "scores": {}});
    from_value(json!({"Trained": {"model": {"formatVersion": 1, "quantile": 0.9}, "card": card}})).unwrap()
}

/// A model, with a cluster that does as it is told.
struct World {
    model: LatencyModel,
    seen: Seen,
    now: Timestamp,
    launches: usize,
    publications: usize,
}

impl World {
    fn new() -> Self {
        Self::with(json!({"sources": {"runs": {}}}))
    }

    fn with(spec: Value) -> Self {
        let model = json!({"metadata": {"name": "m", "uid": "u", "generation": 1}, "spec": spec});
        let seen = Seen {
            sources: sources::choose(&[], None, None),
            training: None,
            leftovers: vec![],
            destination: Destination::Empty,
            kept: Default::default(),
            target: None,
            server: None,
            first_environment: None,
            rounds: vec![],
            old_rounds: vec![],
            serving: Serving::NotAsked,
            predictor_url: None,
            run_of_mixed_roles: None,
            mismatches: Default::default(),
        };
        Self { model: from_value(model).unwrap(), seen, now: Timestamp::UNIX_EPOCH, launches: 0, publications: 0 }
    }

    fn stale(&self) -> (String, bool) {
        let reason = find(&self.model.status.as_ref().unwrap().conditions, "Stale").unwrap().reason.clone();
        (reason, matches!(self.seen.destination, Destination::Holds { is_withheld: true, .. }))
    }

    fn target(&mut self, id: &str) {
        let server = Server { id: Some(id.into()), environment: None, mixed_roles: vec![], endpoints: 2 };
        (self.seen.target, self.seen.server) = (Some(Ok(server)), Some(id.into()));
    }

    fn server(&mut self) -> &mut Server {
        self.seen.target.as_mut().unwrap().as_mut().unwrap()
    }

    fn status(&self) -> &LatencyModelStatus {
        self.model.status.as_ref().unwrap()
    }

    fn annotate(&mut self, rerun: Option<&str>) {
        self.model.metadata.annotations = rerun.map(|value| [(RERUN_ANNOTATION.into(), value.into())].into());
    }

    /// Ends each round after a minute, with a sample, and returns how many there were.
    fn calibrate(&mut self) -> usize {
        self.calibrate_with(|_| "Measured")
    }

    /// The same, with each round ending for the reason that its number is given. Only `Measured` has a sample.
    fn calibrate_with(&mut self, reason: impl Fn(usize) -> &'static str) -> usize {
        let mut count = 0;
        while self.settle().0 == "Calibrating" {
            count += 1;
            let (reason, start) = (reason(count), Timestamp::UNIX_EPOCH);
            let (round, taken) = (self.seen.rounds.last_mut().unwrap(), usize::from(reason == "Measured"));
            let complete = json!({"type": "Complete", "status": "True", "reason": reason, "message": "", "lastTransitionTime": start});
            let outcome = if reason == "TargetChanged" { "Inconclusive" } else { "Measured" };
            let report = json!({
                "startedAt": start, "outcome": outcome, "conditions": [complete], "samples": {"taken": taken, "dropped": 0},
            });
            round.run.status = run("round", 60, "f", report).status;
        }
        count
    }

    fn published() -> Self {
        let mut world = Self::new();
        world.publish();
        world
    }

    fn publish(&mut self) {
        self.runs(&["a"]);
        assert_eq!(self.settle(), ("Training".into(), "InProgress"));
        self.finish(trained());
        assert_eq!(self.settle(), ("Published".into(), "Current"));
    }

    fn runs(&mut self, names: &[&str]) {
        self.seen.sources =
            sources::choose(&names.iter().map(|name| run(name, 0, "f", json!({}))).collect::<Vec<_>>(), None, None);
    }

    fn finish(&mut self, result: TrainingResult) {
        self.seen.training.as_mut().unwrap().result = Some(result);
    }

    /// Makes passes until one does nothing, and returns the reason and what Flux would see.
    fn settle(&mut self) -> (String, &'static str) {
        for _ in 0..9 {
            let decision = decide(&self.model, &self.seen, self.now);
            let is_same = self.model.status.as_ref() == Some(&decision.status);
            let id = decision.status.calibration.as_ref().map(|calibration| &calibration.id);
            self.seen.rounds.retain(|round| round.run.labels().get(calibration::CALIBRATION_LABEL) == id);
            let conditions = &self.model.status.insert(decision.status).conditions;
            if decision.actions.is_empty() && is_same {
                return (find(conditions, TRAINED).unwrap().reason.clone(), kstatus(conditions));
            }
            for action in decision.actions {
                match action {
                    Action::Remove(Leftover::Job(_)) => self.seen.training = None,
                    Action::Remove(_) => _ = self.seen.kept.pop_first(),
                    Action::Launch(names, order) => {
                        let children = vec![Leftover::Job(names.0.clone())];
                        self.seen.training = Some(Training {
                            names,
                            order: *order,
                            job: JobState::Active(None),
                            result: None,
                            drift: None,
                            children,
                        });
                        self.launches += 1;
                    }
                    Action::Keep(publication, ..) => _ = self.seen.kept.insert(publication.version, *publication),
                    Action::Publish(version) => {
                        self.seen.destination =
                            Destination::Holds { publication: self.seen.kept[&version].clone(), is_withheld: false };
                        self.publications += 1;
                    }
                    Action::Withhold(withheld) => {
                        if let Destination::Holds { is_withheld, .. } = &mut self.seen.destination {
                            *is_withheld = withheld;
                        }
                    }
                    Action::StartRun(run) => self.seen.rounds.push(RoundRun { run: *run, limits: Default::default() }),
                    Action::RemoveRun(_) => self.seen.old_rounds.clear(),
                }
            }
        }
        panic!("the controller never rests");
    }
}

#[test]
fn only_valid_runs_of_the_newest_server_are_learnt_from() {
    let runs = [
        run("old-server", 1, "a", json!({})),
        run("second", 3, "b", json!({})),
        run("first", 2, "b", json!({})),
        run("doubtful", 4, "c", json!({"outcome": "Inconclusive"})),
    ];
    let titles: Vec<_> = sources::choose(&runs, None, None).unwrap().into_iter().map(|source| source.title).collect();
    assert_eq!(titles, ["BenchmarkRun first, run 1", "BenchmarkRun second, run 1"]);
}

#[test]
fn a_model_with_no_samples_says_why() {
    assert_eq!(World::new().settle(), ("WaitingForSamples".into(), "InProgress"));
    for (report, why_none) in [
        (json!({"outcome": null}), "BenchmarkRun a has not finished"),
        (json!({"outcome": "Aborted"}), "BenchmarkRun a was Aborted"),
        (json!({"samples": {"taken": 0, "dropped": 9, "reason": "busy"}}), "BenchmarkRun a gave no samples: busy"),
    ] {
        assert_eq!(sources::choose(&[run("a", 0, "f", report)], None, None), Err(why_none.into()));
    }
}

#[test]
fn a_new_run_trains_again_and_a_deleted_one_does_not() {
    let mut world = World::published();
    world.runs(&["a", "b"]);
    assert_eq!(world.settle(), ("Training".into(), "Current"));
    world.finish(trained());
    for remaining in [&["a", "b"][..], &["b"], &[]] {
        world.runs(remaining);
        assert_eq!((world.settle(), world.launches, world.publications), (("Published".into(), "Current"), 2, 2));
    }
}

#[test]
fn losing_the_newest_run_does_not_bring_back_the_server_before_it() {
    let (old, new) = (run("a", 1, "old", json!({})), run("b", 2, "new", json!({})));
    let sources = |runs: &[BenchmarkRun]| sources::choose(runs, None, None).unwrap();
    let (only_old, both) = (sources(std::slice::from_ref(&old)), sources(&[old, new]));
    let has_new_samples = |now, then| sources::has_new_samples(&World::new().model, now, then, true);
    assert_eq!((has_new_samples(&both, &only_old), has_new_samples(&only_old, &both)), (true, false));
}

#[test]
fn a_training_is_published_before_the_next_begins() {
    let mut world = World::new();
    world.runs(&["a"]);
    world.settle();
    world.runs(&["a", "b"]);
    world.settle();
    assert_eq!(world.launches, 1);
    world.finish(trained());
    assert_eq!((world.settle().1, world.launches, world.publications), ("Current", 2, 1));
}

#[test]
fn a_changed_spec_is_in_progress_until_it_is_trained() {
    let mut world = World::published();
    world.model.metadata.generation = Some(2);
    assert_eq!(world.settle(), ("Training".into(), "InProgress"));
}

#[test]
fn a_failed_training_leaves_the_published_model_alone() {
    for (result, reason, without_a_model) in [
        (TrainingResult::TooFewSamples { message: "3".into() }, "TooFewSamples", "InProgress"),
        (TrainingResult::Rejected { message: "worse".into() }, "Rejected", "InProgress"),
        (TrainingResult::Failed { message: "damaged".into() }, "TrainingFailed", "Failed"),
    ] {
        let mut world = World::published();
        world.runs(&["b"]);
        world.settle();
        world.finish(result);
        assert_eq!((world.settle(), world.publications), ((reason.into(), "Current"), 1));
        (world.seen.destination, world.seen.kept) = (Destination::Empty, Default::default());
        assert_eq!(world.settle().1, without_a_model);
    }
}

#[test]
fn a_new_rerun_annotation_repeats_a_failed_training_and_no_other() {
    let mut world = World::new();
    world.runs(&["a"]);
    world.settle();
    let failed = || TrainingResult::Failed { message: "503".into() };
    for (result, rerun, launches) in [
        (failed(), None, 1),
        (failed(), Some("a"), 2),
        (failed(), Some("a"), 2),
        (failed(), None, 2),
        (trained(), Some("b"), 2),
    ] {
        world.finish(result);
        world.annotate(rerun);
        world.settle();
        assert_eq!(world.launches, launches, "{rerun:?}");
    }
}

#[test]
fn a_deleted_config_map_is_restored_and_a_foreign_one_is_never_written() {
    let mut world = World::published();
    world.seen.destination = Destination::Foreign;
    assert_eq!((world.settle(), world.publications), (("ConfigMapTaken".into(), "Failed"), 1));
    world.seen.destination = Destination::Empty;
    assert_eq!((world.settle().1, world.launches, world.publications), ("Current", 1, 2));
}

#[test]
fn four_models_are_kept_and_pinning_one_stops_training() {
    let mut world = World::published();
    for name in ["b", "c", "d", "e"] {
        world.runs(&[name]);
        world.settle();
        world.finish(trained());
        world.settle();
    }
    let version = |world: &World| world.model.status.as_ref().unwrap().version;
    assert_eq!((Vec::from_iter(world.seen.kept.keys().copied()), version(&world)), (vec![2, 3, 4, 5], Some(5)));
    world.runs(&["f"]);
    for (pin, reason, published) in [(Some(1), "InvalidSpec", 5), (Some(3), "Pinned", 3), (None, "Training", 5)] {
        world.model.spec.publish.pin = pin;
        assert_eq!((&*world.settle().0, version(&world)), (reason, Some(published)));
    }
}

#[test]
fn whatever_makes_a_model_stale_withholds_it_until_a_new_one_and_cuts_off_the_old_samples() {
    type Change = fn(&mut World);
    let drift: Change = |world| {
        let drift = Drift { since: "1970-01-01T00:00:05.5Z".parse().unwrap(), message: "slower".into() };
        world.seen.training.as_mut().unwrap().drift = Some(drift);
    };
    let changes: [(Change, _, [Option<i64>; 2]); 3] = [
        (|world| world.target("new"), "ServerChanged", [None, Some(9)]),
        (|world| world.model.spec.revision = Some("2".into()), "RevisionChanged", [Some(9), None]),
        (drift, "Drifted", [Some(6), None]),
    ];
    for (change, reason, cut_offs) in changes {
        let mut world = World::with(json!({"sources": {"runs": {}}, "predictor": {"whenStale": "Refuse"}}));
        world.target("f");
        world.runs(&["a"]);
        world.settle();
        world.finish(trained());
        world.settle();
        assert_eq!(world.stale(), ("Current".into(), false));

        world.now = Timestamp::from_second(9).unwrap();
        change(&mut world);
        world.runs(&["b"]);
        assert_eq!((world.settle().1, world.stale()), ("Current", (reason.into(), true)));
        let order = &world.seen.training.as_ref().unwrap().order;
        assert_eq!([order.discard_until, order.server_since].map(|time| time.map(|time| time.as_second())), cut_offs);
        assert_eq!((order.published_model.is_some(), order.must_improve), (reason == "Drifted", false));
        assert_eq!((order.files_since.is_some(), order.needs_both_latencies), (reason != "RevisionChanged", true));
        world.finish(from_value(json!(trained()).to_string().replace("05.5Z", "20Z").parse().unwrap()).unwrap());
        world.settle();
        assert_eq!(world.stale(), ("Current".into(), false));
    }
}

#[test]
fn a_drift_outlives_an_edit_of_the_spec_but_not_a_new_revision() {
    for (revision, reason) in [(None, "Drifted"), (Some("2".into()), "Current")] {
        let mut world = World::published();
        let drift = Drift { since: "1970-01-01T00:00:05.5Z".parse().unwrap(), message: "slower".into() };
        world.seen.training.as_mut().unwrap().drift = Some(drift);
        (world.model.metadata.generation, world.model.spec.revision) = (Some(2), revision);
        world.settle();
        world.finish(trained());
        world.settle();
        assert_eq!(world.stale().0, reason);
    }
}

#[test]
fn a_stale_model_with_nothing_to_learn_from_says_why() {
    let mut world = World::new();
    world.target("f");
    world.publish();
    world.target("new");
    world.seen.sources = Err("BenchmarkRun a gave no samples: busy".into());
    assert_eq!(world.settle(), ("WaitingForSamples".into(), "Current"));
}

#[test]
fn a_model_is_not_ready_until_its_predictor_is() {
    let mut world = World::published();
    world.seen.serving = Serving::Unavailable("no pod".into());
    assert_eq!(world.settle().1, "InProgress");
}

#[test]
fn the_pickers_samples_are_news_only_after_the_interval() {
    let model = World::with(json!({"sources": {"endpointPicker": {"streamingMode": true}}})).model;
    let picker = |second| {
        [SampleSource { is_picker: true, measured_at: Timestamp::from_second(second).ok(), ..SampleSource::default() }]
    };
    let news = [(59, false), (60, false), (599, true), (600, true)]
        .map(|(second, has_model)| sources::has_new_samples(&model, &picker(second), &picker(0), has_model));
    assert_eq!(news, [false, true, false, true]);
}

#[test]
fn a_calibration_keeps_to_its_budget_and_is_repeated_only_for_a_new_server_or_on_its_schedule() {
    let calibration = json!({"budget": "200s", "schedule": "0 * * * *"});
    let mut world =
        World::with(json!({"target": {"inferencePool": {"name": "p"}}, "sources": {"calibration": calibration}}));
    world.seen.target = Some(Err("the pool is rolling out".into()));
    assert_eq!((world.settle(), world.seen.rounds.len()), (("Calibrating".into(), "InProgress"), 0));
    world.target("a");
    assert_eq!([world.calibrate(), world.calibrate()], [3, 0]);
    world.now = Timestamp::from_second(3599).unwrap();
    assert_eq!(world.calibrate(), 0);
    world.now = Timestamp::from_second(3600).unwrap();
    assert_eq!(world.calibrate(), 3);
    world.target("b");
    assert_eq!(world.calibrate(), 3);
    world.model.spec.sources.calibration.as_mut().unwrap().schedule = Some("hourly-ish".into());
    assert_eq!(world.settle(), ("InvalidSpec".into(), "Failed"));
}

#[test]
fn the_id_and_the_rounds_of_a_calibration_never_change_so_an_upgrade_starts_none_again() {
    let stored = released_specs::<Value>("LatencyModel").map(|mut spec| {
        // These two would stop it from calibrating.
        (spec["publish"], spec["sources"]["files"]) = (json!({}), json!([]));
        let mut world = World::with(spec);
        world.target("f");
        world.settle();
        // A round that exists is never made anew, so its spec may differ from the release's.
        format!("{} {}", world.model.status.unwrap().calibration.unwrap().id, world.seen.rounds[0].run.name_any())
    });
    assert_eq!(stored, ["8c877bc121f9555e m-26f3ee71-4b4d8408-1", "a92991ff27e876cd m-26f3ee71-b9d5ca59-1"]);
}

#[test]
fn the_name_of_a_training_never_changes_so_an_upgrade_trains_nothing_twice() {
    let stored = released_specs::<Value>("LatencyModel").map(|mut spec| {
        let file = spec["sources"]["files"][0].take();
        (spec["publish"]["pin"], spec["sources"]["files"]) = (Value::Null, json!([]));
        let mut world = World::with(spec);
        world.runs(&["a"]);
        let of_file = SampleSource { file: from_value(file).unwrap(), ..SampleSource::default() };
        world.seen.sources.as_mut().unwrap().push(of_file);
        world.settle();
        world.seen.training.unwrap().names.0
    });
    assert_eq!(stored, ["m-26f3ee71-a25d183a", "m-26f3ee71-677801bf"]);
}

#[test]
fn the_config_maps_of_a_model_never_change_their_names() {
    let model = World::new().model;
    let names = [config_map_name(&model), version_name(&model, 1), pool_name(&model), picker_samples_name(&model)];
    assert_eq!(names, ["m-latency", "m-26f3ee71-v1", "m-26f3ee71-pool", "m-26f3ee71-picker"]);
}

/// An object that the last release made.
fn released(kind: &str, name: &str) -> Value {
    let lines = include_str!("../../../../tests/fixtures/upgrade/6c8dd72/objects.jsonl").lines();
    let mut objects = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    objects.find(|object| object["kind"] == kind && object["metadata"]["name"] == name).unwrap()
}

#[test]
fn the_role_and_the_hashes_of_a_predictor_never_change_so_an_upgrade_makes_no_second_one() {
    let model: LatencyModel = from_value(released("LatencyModel", "model")).unwrap();
    let owner = Owner::of(&model).unwrap();
    let (deployment, grant) = build::predictor_deployment(&model, 1, &owner, &PodSettings::for_tests()).unwrap();
    assert_eq!(grant.role.metadata.name.as_deref(), Some("model-5872d406-f755fb9e"));
    assert_eq!(json!(grant.role.rules), released("Role", "model-5872d406-f755fb9e")["rules"]);
    let hash = |metadata: kube::api::ObjectMeta| metadata.annotations.unwrap()[build::SPEC_HASH_ANNOTATION].clone();
    let service = build::predictor_service(&model, true, &owner);
    assert_eq!([deployment.metadata, service.metadata].map(hash), ["7161f91f", "cdcc93a5"]);
}

#[test]
fn a_trainer_is_retried_and_has_the_rights_that_the_last_release_gave_it() {
    let model: LatencyModel = from_value(released("LatencyModel", "model")).unwrap();
    let (owner, names) = (Owner::of(&model).unwrap(), JobNames("model-5872d406-992cc231".into()));
    let orders = from_value(released("ConfigMap", &names.orders())).unwrap();
    let trainer = build::trainer(&model, &TrainingOrder::get(&orders).unwrap().unwrap(), &names);
    assert_eq!(json!(trainer.grant(&orders, &owner).role.rules), released("Role", &names.0)["rules"]);
    let job = trainer.job(&owner, &PodSettings::for_tests()).unwrap().spec.unwrap();
    assert_eq!((job.backoff_limit, job.active_deadline_seconds, job.pod_failure_policy), (Some(3), Some(1800), None));
}

#[test]
fn every_reason_is_in_the_manual() {
    let manual = std::fs::read_to_string("docs/reference/latency-model.md").unwrap();
    let of_warnings = Mismatch::iter().map(|it| it.to_string()).chain([warnings::NO_PODS.into()]);
    let of_others = Reason::iter().map(|reason| reason.to_string()).chain(Freshness::iter().map(|it| it.to_string()));
    let mut reasons = of_others.chain(of_warnings);
    assert_eq!(reasons.find(|reason| !manual.contains(&format!("`{reason}`"))), None);
}
