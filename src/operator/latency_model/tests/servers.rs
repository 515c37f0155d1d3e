//! Which server a model is of, and what it does not allow for.

use super::*;

fn run_of(name: &str, second: i64, target: Value) -> BenchmarkRun {
    run(name, second, "", json!({"target": target}))
}

fn warning(world: &World) -> Option<&str> {
    find(&world.status().conditions, "Warning").map(|condition| &*condition.reason)
}

#[test]
fn a_model_stored_with_no_environment_stays_current_until_the_one_that_it_first_sees_changes() {
    let mut world = World::new();
    world.target("f");
    world.publish();
    let reasons = ["one", "one", "two", "one"].map(|environment| {
        let first = world.status().subject.clone().unwrap().first_environment;
        let target = from_value(json!({"fingerprint": "f", "environment": environment})).unwrap();
        world.target(&sources::server_id(&target, first.as_ref()).unwrap());
        world.seen.first_environment = first.or(Some(environment.into()));
        world.settle();
        world.stale().0
    });
    assert_eq!((reasons, world.launches), (["Current", "Current", "ServerChanged", "Current"].map(String::from), 1));

    world.model.spec.revision = Some("2".into());
    world.settle();
    assert_eq!(world.status().subject.as_ref().unwrap().first_environment.as_deref(), Some("one"));
}

#[test]
fn runs_of_another_environment_are_left_out_and_those_with_none_go_with_the_first() {
    let runs = [
        run_of("old", 1, json!({"fingerprint": "f"})),
        run_of("one", 2, json!({"fingerprint": "f", "environment": "one"})),
        run_of("two", 3, json!({"fingerprint": "f", "environment": "two"})),
    ];
    let titles = |runs: &[BenchmarkRun], target: Option<&str>| {
        let chosen = sources::choose(runs, target.map(String::from).as_ref(), Some(&"one".into())).unwrap();
        Vec::from_iter(chosen.iter().map(|source| &source.title["BenchmarkRun ".len()..][..3])).join(" ")
    };
    assert_eq!([titles(&runs[..2], None), titles(&runs, Some("f"))], ["old one"; 2]);
    assert_eq!([titles(&runs, None), titles(&runs, Some("f-two"))], ["two"; 2]);
    assert_eq!([1, 3].map(|count| sources::newest_environment(&runs[..count])), [None, Some("two".into())]);
}

#[test]
fn a_run_on_mixed_roles_gives_no_samples() {
    let runs = [run_of("a", 1, json!({"fingerprint": "f", "roles": ["decode", "prefill"]}))];
    assert_eq!(
        sources::choose(&runs, None, None),
        Err("BenchmarkRun a measured pods that split requests by role".into())
    );
}

#[test]
fn a_published_model_of_mixed_roles_is_still_served_and_warns_even_during_a_rollout() {
    let mut world = World::published();
    world.target("f");
    world.server().mixed_roles = vec!["prefill".into()];
    world.seen.sources = Err("the target's pods split requests by role".into());
    for _ in ["ready", "rolling out"] {
        assert_eq!((world.settle(), world.stale().0), (("Published".into(), "Current"), "Current".into()));
        assert_eq!(warning(&world), Some("MixedRoles"));
        world.seen.target = Some(Err("rolling out".into()));
    }
    world.target("f");
    world.settle();
    assert_eq!(warning(&world), None);
}

#[test]
fn another_picker_is_a_warning_only_for_a_model_that_also_learns_from_our_own_rows() {
    let picker = json!({"streamingMode": true});
    for (sources, mismatch, expected) in [
        (json!({"endpointPicker": picker, "runs": {}}), Mismatch::PickerDiffers, Some("PickerDiffers")),
        (json!({"endpointPicker": picker}), Mismatch::PickerDiffers, None),
        (json!({"endpointPicker": picker}), Mismatch::EncoderInputs, Some("EncoderInputs")),
    ] {
        let mut world = World::with(json!({"sources": sources}));
        world.seen.mismatches = [mismatch].into();
        assert_eq!((world.settle().1, warning(&world)), ("InProgress", expected));
    }
}
