//! A user takes a run back.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use crate::{
    namespace::{Namespace, eventually},
    release::Release,
};

/// It takes a fraction of a second.
const DEADLINE: Duration = Duration::from_secs(5);

fn stopped_by(act: impl Fn(&Namespace)) -> Namespace {
    Release::standard();
    let namespace = Namespace::with_pool().in_second_stage();
    act(&namespace);
    sleep(DEADLINE);
    let answered = namespace.total_answered();
    sleep(Duration::from_secs(3));
    assert_eq!(namespace.total_answered(), answered);
    namespace
}

#[test]
#[ignore = "needs the cluster"]
fn an_edit_stops_the_load() {
    let namespace = stopped_by(|it| it.edit("run", json!({"target": {"expectImage": "another"}})));
    let status = namespace.await_message("benchmarkrun/run", "not yet another");
    assert_eq!(
        (&status["history"][0]["reason"], &status["history"][0]["attainmentPercent"]),
        (&json!("Superseded"), &json!(100))
    );
}

#[test]
#[ignore = "needs the cluster"]
fn a_suspension_stops_the_load() {
    let namespace = stopped_by(|it| it.edit("run", json!({"suspend": true})));
    assert_eq!(namespace.outcome("run", "Aborted")["summary"]["requests"]["sent"], 20);
}

#[test]
#[ignore = "needs the cluster"]
fn a_deletion_stops_the_load_and_leaves_nothing() {
    let namespace = stopped_by(|it| drop(it.kubectl("delete benchmarkrun/run")));
    eventually("the children to go", || namespace.children().is_empty().then_some(()));
}
