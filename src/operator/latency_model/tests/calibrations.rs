//! Calibrations that go wrong, or are asked for again.

use jiff::SignedDuration;

use super::*;

fn calibrating(target: Value) -> World {
    let mut world = World::with(json!({"target": target, "sources": {"calibration": {"budget": "200s"}}}));
    world.target("f");
    world
}

fn of_a_pool() -> World {
    calibrating(json!({"inferencePool": {"name": "p"}}))
}

/// In minutes from now.
fn pause(world: &World) -> Option<i64> {
    Some(world.status().calibration.as_ref()?.retry_at.as_ref()?.0.duration_since(world.now).as_mins())
}

#[test]
fn a_round_that_scaling_cuts_short_is_repeated_outside_the_budget() {
    let mut world = of_a_pool();
    assert_eq!(world.calibrate_with(|round| if round <= 2 { "TargetChanged" } else { "Measured" }), 2 + 3);
    let specs: Vec<_> = world.seen.rounds.iter().map(|round| &round.run.spec).collect();
    assert_eq!((specs[0] == specs[2], specs[2] == specs[3], pause(&world)), (true, false, None));
}

#[test]
fn a_calibration_of_busy_servers_is_not_tried_again_unasked() {
    let mut world = of_a_pool();
    assert_eq!((world.calibrate_with(|_| "SloMet"), pause(&world)), (2, None));
    world.now += SignedDuration::from_hours(100);
    assert_eq!(world.calibrate(), 0);
}

#[test]
fn a_calibration_that_scaling_spoils_is_tried_again_after_a_pause_that_grows() {
    type Reasons = fn(usize) -> &'static str;
    let failures: [(Reasons, _, _); 2] = [
        (|_| "TargetChanged", 6, [5, 10, 20, 40, 80, 160]),
        (|round| if round == 1 { "Measured" } else { "TargetChanged" }, 7, [5, 10, 20, 40, 80, 160]),
    ];
    for (reasons, rounds, pauses) in failures {
        let mut world = of_a_pool();
        for minutes in pauses {
            assert_eq!((world.calibrate_with(reasons), pause(&world)), (rounds, Some(minutes)));
            assert!(world.status().message.as_ref().unwrap().contains("the next calibration is at"));
            world.now += SignedDuration::from_mins(minutes - 1);
            assert_eq!(world.calibrate(), 0);
            world.now += SignedDuration::from_mins(1);
        }
        assert_eq!((world.calibrate(), pause(&world)), (3, None));
        world.now += SignedDuration::from_hours(100);
        assert_eq!(world.calibrate(), 0);
    }
}

#[test]
fn adding_the_rerun_annotation_calibrates_and_removing_it_does_not() {
    let mut world = of_a_pool();
    let rounds = [None, Some("a"), None, Some("a"), None, Some("a"), Some("b"), None].map(|rerun| {
        world.annotate(rerun);
        world.calibrate()
    });
    assert_eq!(rounds, [3, 3, 0, 3, 0, 3, 3, 0]);
}

#[test]
fn nor_does_removing_one_that_the_first_release_answered() {
    let mut world = of_a_pool();
    world.annotate(Some("a"));
    world.calibrate();
    world.model.status.as_mut().unwrap().calibration.as_mut().unwrap().rerun = None;
    assert_eq!(world.calibrate(), 0);
    world.annotate(None);
    assert_eq!(world.calibrate(), 0);
}

#[test]
fn the_pods_of_a_service_are_called_directly_unless_it_has_just_one() {
    let router = json!({"name": "s", "servers": {"selector": {"app": "a"}, "port": 8000}});
    for (service, endpoints, route) in
        [(json!({"name": "s"}), 1, None), (json!({"name": "s"}), 3, Some("Pods")), (router, 1, Some("Pods"))]
    {
        let mut world = calibrating(json!({"service": service}));
        world.server().endpoints = endpoints;
        world.settle();
        let spec = &world.seen.rounds[0].run.spec;
        assert_eq!(json!(spec.target.service)["route"].as_str(), route);
        assert_eq!(spec.load.stages[0].concurrency, Some(endpoints as u32));
    }
}

#[test]
fn a_target_that_could_give_no_samples_is_sent_no_load() {
    type Change = fn(&mut Server);
    let changes: [(Change, _); 2] = [
        (|server| server.endpoints = 0, "has no selector"),
        (|server| server.mixed_roles = vec!["decode".into(), "prefill".into()], "by role (decode, prefill)"),
    ];
    for (change, says) in changes {
        let mut world = calibrating(json!({"service": {"name": "s"}}));
        change(world.server());
        assert_eq!((world.settle(), world.seen.rounds.len()), (("Unsupported".into(), "Failed"), 0));
        assert!(world.status().message.as_ref().unwrap().contains(says));
        world.target("f");
        assert_eq!(world.calibrate(), 3);
    }
}
