//! The search for capacity.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use serde_json::{Value, json};

use crate::{
    common::inferslo,
    runner::{Ended, Run, run},
    server::{Server, sleep_ms},
};

/// Searches a server whose model `small` is refused in the steps that `misses` numbers from 1, whatever the speed of
/// this machine. It tells the steps apart by the dataset's tag.
fn search(misses: &'static [usize], mut rates: Value) -> Ended {
    let tags = Mutex::new(HashSet::new());
    let server = Server::start(move |request| {
        let tag = request.body["prompt"].as_str().unwrap().lines().next().unwrap().to_owned();
        let step = {
            let mut tags = tags.lock().unwrap();
            tags.insert(tag);
            tags.len()
        };
        if request.body["model"] == "small" && misses.contains(&step) {
            request.status(429, "")
        } else {
            request.answer(0)
        }
    });
    rates["stepDuration"] = "500ms".into();
    let changes = json!({
        "models": [{"name": "large"}, {"name": "small"}],
        "workload": {"dataset": {"file": {"path": "rows.csv"}}},
        "load": {"workers": 2, "search": rates},
        "slo": {"attainmentPercent": 100, "minRequests": 5},
    });
    Run::new(&server.url, changes).with_file("rows.csv", "prompt\n".repeat(1000)).finish(inferslo())
}

fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_search_steps_down_from_a_hold_that_missed_and_its_headline_is_the_last_hold() {
    let ended = search(&[3, 4, 5, 8, 9], json!({"minRate": 20, "maxRate": 500})).with_outcome("SloMet", 0);
    let (report, rate) = (&ended.report, ended.figure("/capacity/rate"));
    assert_eq!(
        column(&report["stages"], "rate"),
        [20.0, 100.0, 223.6, 149.5, 122.3, 110.6, 116.3, 119.3, 116.3, 105.7, 100.7]
    );
    assert_eq!(report["capacity"], json!({"rate": rate, "limitedBy": "Slo", "model": "small"}));

    let stages = report["stages"].as_array().unwrap();
    let winner = stages.last().unwrap();
    assert_eq!(
        json!([winner["rate"], winner["hold"], winner["summary"]["requests"]["sent"]]),
        json!([rate, true, 153])
    );
    assert_eq!(
        (&report["summary"], &report["models"][1]["summary"]["requests"]["sent"]),
        (&winner["summary"], &winner["models"][1]["sent"])
    );
    let rates = column(&report["curve"], "stage")
        .into_iter()
        .map(|stage| stages[stage.as_u64().unwrap() as usize - 1]["rate"].as_f64());
    assert!(rates.len() == stages.len() && rates.is_sorted());
    assert_eq!(
        ended.records.len() as u64,
        stages.iter().map(|stage| stage["summary"]["requests"]["sent"].as_u64().unwrap()).sum::<u64>()
    );
}

#[test]
fn a_search_misses_at_once_if_its_least_rate_does_and_says_when_its_greatest_passes() {
    let missed = search(&[1], json!({"minRate": 40, "maxRate": 1000})).with_outcome("SloMissed", 1);
    assert_eq!(missed.report["capacity"], json!({"limitedBy": "Slo", "model": "small"}));
    assert_eq!(column(&missed.report["stages"], "rate"), [40.0]);

    let unbounded = search(&[], json!({"minRate": 20, "maxRate": 320})).with_outcome("SloMet", 0);
    assert_eq!(unbounded.report["capacity"], json!({"rate": 320.0, "limitedBy": "MaxRate"}));
    assert_eq!(column(&unbounded.report["stages"], "rate"), [20.0, 80.0, 160.0, 320.0, 320.0]);
    // Ten requests would fill the first step, and be too few to judge two models on.
    assert_eq!(unbounded.figure("/stages/0/summary/requests/sent"), 16.0);
}

#[test]
fn a_capacity_under_the_required_rate_is_a_miss_and_that_rate_itself_is_tried() {
    let rates = json!({"minRate": 20, "maxRate": 80, "requiredRate": 50, "precisionPercent": 50});
    let missed = search(&[3, 4], rates.clone()).with_outcome("SloMissed", 1);
    assert!(
        missed.message().starts_with("50 requests a second are required, but the capacity is 40"),
        "{}",
        missed.message()
    );
    assert_eq!(search(&[3], rates).with_outcome("SloMet", 0).figure("/capacity/rate"), 50.0);
    let unheld = search(&[2], json!({"minRate": 20, "maxRate": 20})).with_outcome("SloMissed", 1);
    assert!(unheld.report["capacity"]["rate"].is_null());
}

#[test]
fn the_next_stage_waits_for_a_server_that_goes_on_with_abandoned_requests() {
    for (class, proxy_gives_up) in [("timeout", false), ("http5xx", true)] {
        let (busy, overlapped) = (AtomicBool::new(false), Arc::new(AtomicBool::new(false)));
        let seen = Arc::clone(&overlapped);
        let server = Server::start(move |request| {
            if request.number > 0 {
                seen.store(busy.load(Ordering::SeqCst), Ordering::SeqCst);
                return request.answer(0);
            }
            busy.store(true, Ordering::SeqCst);
            if proxy_gives_up {
                request.status(504, "")
            } else {
                sleep_ms(2000)
            }
            sleep_ms(1000);
            busy.store(false, Ordering::SeqCst);
        });
        let stage = json!({"concurrency": 1, "requests": 1});
        let ended = run(&server.url, json!({"load": {"requestTimeout": "2s", "stages": [stage, stage]}}));
        assert_eq!(
            (&ended.report["summary"]["failures"], overlapped.load(Ordering::SeqCst)),
            (&json!({class: 1}), false)
        );
        assert_eq!(column(&ended.report["curve"], "attainmentPercent"), [0.0, 100.0]);
    }
}
