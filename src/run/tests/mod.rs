mod forecasts;

use std::{collections::BTreeSet, fs::File, time::Duration};

use serde_json::json;
use tokio::net::TcpListener;

use super::*;
use crate::{
    client::{Access, Endpoint},
    judge::Ledger,
    load::Measurement,
    measure::{FailureClass, ModelSlo, ScheduleEndCounts, StageTally, Step, read_records},
    sim,
    testing::spec,
};

#[tokio::test]
async fn a_tally_rebuilt_from_the_records_file_equals_the_live_one() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(sim::serve(listener, sim::Settings { models: vec!["served".into()], ..Default::default() }));
    // Long replies time out, the server refuses one model, and what finds no room is held back.
    let spec = spec(json!({
        "target": {"url": url, "contextTokens": 1000},
        "models": [{"name": "served", "share": 0.8}, {"name": "unknown", "share": 0.2}],
        "workload": {"random": {"inputTokens": {"mean": 10}, "outputTokens": {"mean": 100, "stdDev": 150, "min": 1, "max": 500}}},
        "load": {"stages": [{"rate": 200, "duration": "2s"}], "maxInFlight": 100, "requestTimeout": "1s"},
        "slo": {"ttft": "500ms", "tpot": "10ms", "e2e": "600ms"},
        "output": {"tokenGaps": true},
    }));
    let config = RunConfig {
        spec: spec.clone(),
        seed: 1,
        fresh_seed: None,
        folder: None,
        access: Access::single(Endpoint::server(&url)),
        workers: 1,
    };
    let inputs = RunInputs::load(&spec, &Sources::default()).await.unwrap();
    let worker = Worker::prepare(config.clone(), inputs, &[config.shard(0)]).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let output = Output::create(folder.path()).unwrap();
    let (journal, mut live) = (output.begin(&spec).unwrap(), StageTally::default());
    let keep = |Measurement { record, sample, .. }| journal.add(record, sample);
    worker.run(config.shard(0), Step::Stage(0), &mut live, keep).await.unwrap();
    output.finish(&mut Ledger::default().report(1, None), |_| None, Some(journal)).unwrap();

    let (mut rebuilt, mut failures) = (StageTally::new(2, &spec.load.stages[0]), BTreeSet::new());
    rebuilt.schedule_end = Some(ScheduleEndCounts::new(Duration::from_secs(2), &ModelSlo::all(&spec), Some(1000)));
    // What the server's metrics showed is in no record.
    (rebuilt.observed, rebuilt.counters) = (live.observed.clone(), live.counters.clone());
    read_records(File::open(folder.path().join(RECORDS)).unwrap(), |record| {
        failures.insert(record.failure);
        rebuilt.add(worker.models().iter().position(|name| *name == *record.model).unwrap(), &record);
    })
    .unwrap();
    assert_eq!(rebuilt, live);
    use FailureClass::{Http4xx, Skipped, Timeout};
    assert_eq!(failures, [None, Some(Timeout), Some(Http4xx), Some(Skipped)].into());
}
