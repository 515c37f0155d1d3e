use std::time::Duration;

use crate::{
    engine::{Recorder, Run},
    measure::{DropReason, FailureClass, Record},
    testing::{answered, failed},
};

fn at(sent_ms: u64, endpoint: &str, record: Record) -> Record {
    Record { sent: Duration::from_millis(sent_ms), endpoint: Some(endpoint.into()), ..record }
}

fn runs(records: impl IntoIterator<Item = Record>, is_closed_loop: bool) -> Vec<anyhow::Result<Run>> {
    let mut recorder = Recorder::default();
    records.into_iter().for_each(|record| recorder.add(&record, None));
    recorder.runs("run", |_| is_closed_loop).collect()
}

#[test]
fn each_stage_and_endpoint_is_a_run_with_the_concurrency_that_it_had() {
    let later = |stage| Record { stage, ..at(0, "a", answered(10)) };
    let first =
        [(52, "a"), (0, "a"), (2, "a"), (50, "a"), (1, "b")].map(|(ms, endpoint)| at(ms, endpoint, answered(10)));
    let runs = runs(first.into_iter().chain([later(0), later(2)]), true).into_iter().flatten();
    let found = Vec::from_iter(runs.map(|it| (it.name, it.requests.len(), it.concurrency.unwrap(), it.opening_gap_ms)));
    let run = |name: &str, requests, concurrency, gap| (name.to_owned(), requests, concurrency, gap);
    assert_eq!(
        found,
        [
            run("run, stage 1, a", 4, 2, Some(2.0)),
            run("run, stage 1, b", 1, 1, None),
            run("run, stage 2, a", 1, 1, None)
        ]
    );
}

#[test]
fn a_timeout_loads_the_server_and_a_refusal_does_not() {
    let timeout = Record { failed_after: Some(Duration::from_secs(3)), ..failed(FailureClass::Timeout) };
    let records = [answered(10), timeout, failed(FailureClass::Http4xx)].map(|record| at(0, "a", record));
    let run = runs(records, false).remove(0).unwrap();
    let scored = Vec::from_iter(run.requests.iter().map(|sent| sent.latency.is_some()));
    assert_eq!((scored, run.timeout_ms, run.concurrency), (vec![true, false], Some(3000.0), None));
}

#[test]
fn a_stage_that_mostly_shared_its_server_is_no_run() {
    let foreign = Record { dropped_sample: Some(DropReason::ForeignLoad), ..answered(10) };
    let run = |count| {
        runs([vec![foreign.clone(); count], vec![answered(10); 2]].concat().into_iter().map(|it| at(0, "a", it)), false)
    };
    assert!(run(1)[0].is_ok());
    assert!(format!("{:#}", run(3)[0].as_ref().unwrap_err()).contains("stage 1: the server was also serving"));
}
