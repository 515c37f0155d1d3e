use serde_json::{Value, from_value, json};
use strum::IntoEnumIterator;

use super::{
    decide::{Action, Reason, decide},
    observe::{Destination, Seen, Training},
    *,
};
use crate::{
    api::BenchmarkRun,
    operator::{
        conditions::{find, kstatus},
        family::Leftover,
        job::JobState,
    },
    pod::TrainingResult,
    testing::spec,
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
    let card = json!({"formatVersion": 1, "quantile": 0.9, "samples": 300, "sources": [], "ranges": {}, "scores": {}});
    from_value(json!({"Trained": {"model": {"formatVersion": 1, "quantile": 0.9}, "card": card}})).unwrap()
}

/// A model, with a cluster that does as it is told.
struct World {
    model: LatencyModel,
    seen: Seen,
    launches: usize,
    publications: usize,
}

impl World {
    fn new() -> Self {
        let model = json!({"metadata": {"name": "m", "uid": "u", "generation": 1}, "spec": {"sources": {"runs": {}}}});
        let seen =
            Seen { sources: sources::choose(&[]), training: None, leftovers: vec![], destination: Destination::Empty };
        Self { model: from_value(model).unwrap(), seen, launches: 0, publications: 0 }
    }

    fn published() -> Self {
        let mut world = Self::new();
        world.runs(&["a"]);
        assert_eq!(world.settle(), ("Training".into(), "InProgress"));
        world.finish(trained());
        assert_eq!(world.settle(), ("Published".into(), "Current"));
        world
    }

    fn runs(&mut self, names: &[&str]) {
        self.seen.sources = sources::choose(&names.iter().map(|name| run(name, 0, "f", json!({}))).collect::<Vec<_>>());
    }

    fn finish(&mut self, result: TrainingResult) {
        self.seen.training.as_mut().unwrap().result = Some(result);
    }

    /// Makes passes until one does nothing, and returns the reason and what Flux would see.
    fn settle(&mut self) -> (String, &'static str) {
        for _ in 0..5 {
            let decision = decide(&self.model, &self.seen, Timestamp::UNIX_EPOCH);
            let conditions = &self.model.status.insert(decision.status).conditions;
            if decision.actions.is_empty() {
                return (find(conditions, TRAINED).unwrap().reason.clone(), kstatus(conditions));
            }
            for action in decision.actions {
                match action {
                    Action::Remove(_) => self.seen.training = None,
                    Action::Launch(names, order) => {
                        let children = vec![Leftover::Job(names.0.clone())];
                        self.seen.training =
                            Some(Training { names, order, job: JobState::Active(None), result: None, children });
                        self.launches += 1;
                    }
                    Action::Publish(publication, ..) => {
                        self.seen.destination = Destination::Holds(publication);
                        self.publications += 1;
                    }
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
    let titles: Vec<_> = sources::choose(&runs).unwrap().into_iter().map(|source| source.title).collect();
    assert_eq!(titles, ["BenchmarkRun first, run 1", "BenchmarkRun second, run 1"]);
}

#[test]
fn a_model_with_no_samples_says_why() {
    assert_eq!(World::new().settle(), ("WaitingForSamples".into(), "InProgress"));
    for (report, excuse) in [
        (json!({"outcome": null}), "BenchmarkRun a has not finished"),
        (json!({"outcome": "Aborted"}), "BenchmarkRun a was Aborted"),
        (json!({"samples": {"taken": 0, "dropped": 9, "reason": "busy"}}), "BenchmarkRun a gave no samples: busy"),
    ] {
        assert_eq!(sources::choose(&[run("a", 0, "f", report)]), Err(excuse.into()));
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
    let sources = |runs: &[BenchmarkRun]| sources::choose(runs).unwrap();
    let (only_old, both) = (sources(std::slice::from_ref(&old)), sources(&[old, new]));
    assert_eq!((sources::has_news(&both, &only_old), sources::has_news(&only_old, &both)), (true, false));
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
        (TrainingResult::TooFewSamples { found: 3 }, "TooFewSamples", "InProgress"),
        (TrainingResult::Failed { message: "damaged".into() }, "TrainingFailed", "Failed"),
    ] {
        let mut world = World::published();
        world.runs(&["b"]);
        world.settle();
        world.finish(result);
        assert_eq!((world.settle(), world.publications), ((reason.into(), "Current"), 1));
        world.seen.destination = Destination::Empty;
        assert_eq!(world.settle().1, without_a_model);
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
fn every_reason_is_in_the_manual() {
    let manual = std::fs::read_to_string("docs/latency-model.md").unwrap();
    assert_eq!(Reason::iter().find(|reason| !manual.contains(&format!("`{reason}`"))), None);
}
