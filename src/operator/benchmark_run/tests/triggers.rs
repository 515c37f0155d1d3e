//! What starts a run, what stops one, and what stands meanwhile.

use super::*;
use crate::api::Trigger;

fn history(world: &World) -> Vec<String> {
    world
        .status()
        .history
        .iter()
        .map(|past| format!("{} {:?} {}", past.run, past.trigger.unwrap(), past.reason))
        .collect()
}

#[test]
fn settings_that_are_not_the_measurement_start_no_run() {
    let mut world = World::at(Command::Stop);
    for changes in [
        json!({"mode": "Monitor"}),
        json!({"suspend": true}),
        json!({"suspend": false, "mode": "Gate"}),
        json!({"triggers": {"schedule": "0 * * * *", "onRollout": true}, "timeouts": {"start": "1m"}}),
        json!({"historyLimit": 1, "output": {"configMap": "report"}, "pod": {"labels": {"a": "b"}}}),
    ] {
        world.edit(changes);
        assert_eq!((&*world.pass().0, world.status().run), ("SloMet", Some(1)));
    }
}

fn annotate(world: &mut World, rerun: Option<&str>) {
    world.run.metadata.annotations = rerun.map(|value| [(RERUN_ANNOTATION.into(), value.into())].into());
}

#[test]
fn a_rerun_runs_once_whenever_its_annotation_is_removed_and_the_same_value_can_ask_again() {
    for passes_before_the_removal in 0..10 {
        let mut world = World::at(Command::Stop);
        for _ in 0..2 {
            annotate(&mut world, Some("again"));
            world.pass();
            world.seen = World::new().seen;
            for pass in 0..10 {
                if pass == passes_before_the_removal {
                    annotate(&mut world, None);
                }
                world.obey();
                world.pass();
            }
            // Argo CD's health check waits for as long as this differs from the annotation.
            assert_eq!(world.status().observed_rerun, None);
        }
        assert_eq!(history(&world), ["3 Rerun SloMet", "2 Rerun SloMet", "1 Spec SloMet"]);
        assert_eq!(world.launches, 3);
    }
}

#[test]
fn a_removed_annotation_does_not_hide_an_edit_that_comes_with_it() {
    let mut world = World::new();
    annotate(&mut world, Some("again"));
    world.run_to_the_end();
    annotate(&mut world, None);
    world.edit(json!({"revision": "2"}));
    assert_eq!((&*world.pass().0, world.status().trigger), ("Pending", Some(Trigger::Spec)));
}

#[test]
fn a_monitor_is_ready_whatever_the_verdict_and_a_gate_follows_it_at_once() {
    let mut world = World::new();
    world.edit(json!({"mode": "Monitor", "slo": {"ttft": "1ms"}}));
    world.run_to_the_end();
    for (mode, state) in [("Gate", "Failed"), ("Monitor", "Current")] {
        world.edit(json!({"mode": mode}));
        assert_eq!((&*world.pass().0, kstatus(&world.status().conditions)), ("SloMissed", state));
    }
}

#[test]
fn a_schedule_that_cannot_be_read_stalls_until_it_is_mended() {
    let mut world = World::at(Command::Stop);
    for schedule in ["hourly-ish", "0 0 30 2 *"] {
        world.edit(json!({"triggers": {"schedule": schedule}}));
        world.pass_until_crash(usize::MAX);
        assert_eq!(find(&world.status().conditions, "Stalled").unwrap().reason, "InvalidSpec");
    }
    world.edit(json!({"triggers": null}));
    assert_eq!(world.pass().0, "SloMet");
}

#[test]
fn a_scheduled_run_changes_the_verdict_only_when_it_ends_and_skips_ticks_meanwhile() {
    let mut world = World::new();
    world.edit(json!({"triggers": {"schedule": "*/2 * * * *"}, "historyLimit": 2}));
    world.run_to_the_end();
    assert_eq!(decide(&world.run, &world.seen, world.now).wake, Some(Duration::from_mins(2)));
    for number in [2, 3] {
        let before = world.status();
        world.wait_minutes(10);
        world.pass();
        world.seen = World::new().seen;
        while world.status().completed_at.is_none() {
            let status = world.status();
            assert_eq!(
                (&status.conditions, &status.report, status.run),
                (&before.conditions, &before.report, Some(number))
            );
            assert!(status.progress.is_some());
            world.wait_minutes(1);
            world.obey();
            world.seen.workers.iter_mut().for_each(|worker| worker.last_contact = Some(world.now));
            world.pass();
        }
        world.pass();
        let after = world.status();
        assert_eq!((after.run, after.progress, after.report.summary.unwrap().requests.sent), (Some(number), None, 40));
        assert_ne!(after.report.seed, before.report.seed);
    }
    assert_eq!(history(&world), ["3 Schedule SloMet", "2 Schedule SloMet"]);
}

#[test]
fn a_scheduled_run_that_cannot_start_shows_nothing_of_the_last() {
    let mut world = World::at(Command::Stop);
    world.edit(json!({"triggers": {"schedule": "* * * * *"}}));
    world.wait_minutes(1);
    world.pass();
    world.seen = Seen { target: Some(Err(Obstacle::Wait("no pods".into()))), ..Seen::default() };
    assert_eq!(world.pass().0, "SloMet");
    world.wait_minutes(61);
    assert_eq!(world.pass(), ("TargetNotReady".into(), "could not start in 1h: no pods".into()));
    assert_eq!((world.status().report.summary, world.status().target), (None, None));
}

#[test]
fn a_rollout_withdraws_the_verdict_at_once() {
    let mut world = World::at(Command::Stop);
    world.seen.rolled_out = true;
    assert_eq!((&*world.pass().0, world.status().trigger), ("Pending", Some(Trigger::Rollout)));
}

#[test]
fn suspending_stops_a_run_at_any_point_and_resuming_starts_another() {
    for (mut world, stages) in [(World::new(), 0), (World::at(Command::Prepare), 0), (World::at(SECOND_STAGE), 1)] {
        let launches = world.launches;
        world.edit(json!({"suspend": true, "triggers": {"schedule": "* * * * *"}}));
        for _ in 0..3 {
            world.pass();
            world.wait_minutes(2);
        }
        assert_eq!(
            (&*world.pass().0, world.status().report.stages.len(), world.launches),
            ("Suspended", stages, launches)
        );
        assert!(world.seen.orders.iter().all(|orders| orders.command == Command::Stop));
        world.edit(json!({"suspend": false}));
        world.pass();
        world.run_to_the_end();
        assert_eq!(history(&world), ["2 Resume SloMet", "1 Spec Suspended"]);
    }
}

#[test]
fn a_run_that_an_edit_cuts_short_is_remembered_with_its_finished_stages() {
    let mut world = World::at(SECOND_STAGE);
    world.edit(json!({"revision": "2"}));
    world.pass();
    assert_eq!(
        (history(&world), world.status().history[0].attainment_percent),
        (vec!["1 Spec Superseded".into()], Some(100.0))
    );
}

#[test]
fn a_run_behind_another_launches_nothing() {
    let mut world = World::new();
    world.seen.ahead = Some("other".into());
    world.pass();
    assert_eq!((&*world.pass().0, world.launches), ("Queued", 0));
}

#[test]
fn one_worker_that_trips_aborts_them_all() {
    let mut world = World::at(SECOND_STAGE);
    world.seen.workers[1].phase = Some(Phase::Tripped { message: "errors".into() });
    assert_eq!(world.pass(), ("AbortOn".into(), "stage 2: errors".into()));
    world.pass();
    assert_eq!((world.status().report.stages.len(), world.ordered.last()), (1, Some(&Command::Stop)));
}

#[test]
fn a_miss_keeps_its_details_through_later_runs_until_another_takes_its_place() {
    let mut world = World::new();
    for (ttft, last_miss) in [("1ms", None), ("1m", Some(1)), ("2m", Some(1)), ("2ms", Some(1)), ("1m", Some(4))] {
        world.edit(json!({"slo": {"ttft": ttft}}));
        world.pass();
        world.seen = World::new().seen;
        world.run_to_the_end();
        let status = world.status();
        assert_eq!(status.report.diagnosis.first().map(|it| it.cause), status.history[0].cause);
        assert_eq!(status.report.diagnosis.is_empty(), !ttft.ends_with("ms"));
        assert_eq!(status.last_miss.filter(|miss| !miss.diagnosis.is_empty()).map(|miss| miss.run), last_miss);
    }
}
