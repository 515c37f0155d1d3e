//! What earlier releases stored still opens whole. The files in `fixtures/v1` to `v3` are never edited.

use std::{collections::BTreeSet, fs};

use inferslo::api::{BenchmarkRun, LatencyModel, Report, TuningStudy};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    common::{finish, inferslo},
    runner::{Run, run},
    server::{Server, sleep_ms},
};

fn stored(name: &str) -> String {
    fs::read_to_string(format!("tests/fixtures/v1/{name}")).unwrap()
}

/// Whether all of `old` is in `new`. The API server writes 100.0 as 100.
fn keeps(new: &Value, old: &Value) -> bool {
    match old {
        Value::Object(fields) => fields.iter().all(|(name, old)| keeps(&new[name], old)),
        Value::Array(items) => items.iter().enumerate().all(|(index, old)| keeps(&new[index], old)),
        Value::Number(number) => new.as_f64() == number.as_f64(),
        _ => new == old,
    }
}

fn opens_whole<T: Serialize + DeserializeOwned>(name: &str) -> bool {
    let text = stored(name);
    keeps(&json!(serde_json::from_str::<T>(&text).unwrap()), &serde_json::from_str(&text).unwrap())
}

#[test]
fn stored_reports_and_resources_open_whole_and_are_still_valid() {
    assert!(opens_whole::<Report>("report.json"));
    assert!(opens_whole::<BenchmarkRun>("benchmarkrun.json"));
    assert!(opens_whole::<LatencyModel>("latencymodel.json"));
    assert!(opens_whole::<TuningStudy>("../v2/tuningstudy.json"));
    for resource in ["benchmarkrun.json", "latencymodel.json", "../v2/tuningstudy.json"] {
        finish(inferslo().args(["validate", "-f", "-"]), &stored(resource)).succeeded();
    }
}

#[test]
fn a_stored_model_predicts_what_it_did() {
    let predict = ["predict", "--model", "tests/fixtures/v1", "tests/fixtures/v1/samples.jsonl"];
    assert_eq!(finish(inferslo().args(predict), "").succeeded(), stored("predictions.jsonl"));
    let predict = ["predict", "--model", "tests/fixtures/v2", "tests/fixtures/v2/rows.csv"];
    assert_eq!(finish(inferslo().args(predict), "").succeeded(), stored("../v2/predictions.jsonl"));
    let predict = ["predict", "--model", "tests/fixtures/v3", "tests/fixtures/v3/rows.csv"];
    assert_eq!(finish(inferslo().args(predict), "").succeeded(), stored("../v3/predictions.jsonl"));
}

#[test]
fn a_stored_engine_predicts_what_it_did() {
    let predict = ["predict", "--engine", "tests/fixtures/v1/engine/engine.json", "tests/fixtures/v1/engine/load.csv"];
    let figures = |lines: &str| {
        let row = |line| serde_json::from_str::<Value>(line).unwrap();
        Vec::from_iter(lines.lines().map(row).flat_map(|row| ["ttft_ms", "e2e_ms"].map(|it| row[it].as_f64().unwrap())))
    };
    let (new, old) = (finish(inferslo().args(predict), "").succeeded(), stored("engine/predictions.jsonl"));
    // A later release may draw its noise otherwise.
    let is_near = |(new, old): (f64, f64)| (new / old - 1.0).abs() < 0.05;
    assert!(new.lines().count() == 4 && figures(&new).into_iter().zip(figures(&old)).all(is_near), "{new}");
}

#[test]
fn stored_trials_all_advise() {
    let ensemble = tempfile::NamedTempFile::new().unwrap();
    let history = stored("../v2/history.jsonl");
    let advise =
        ["advise", "--history", "-", "--candidates", "tests/fixtures/advisor/candidates-clear.jsonl", "--save"];
    finish(inferslo().args(advise).arg(ensemble.path()), &history).succeeded();
    let decision = |line| serde_json::from_str::<Value>(line).unwrap()["decision_id"].to_string();
    let members: Vec<Value> = serde_json::from_reader(ensemble.as_file()).unwrap();
    assert_eq!(members.len(), history.lines().map(decision).collect::<BTreeSet<_>>().len());
}

#[test]
fn stored_samples_all_train() {
    let model = tempfile::NamedTempFile::new().unwrap();
    let card =
        finish(inferslo().args(["train", "-", "--output"]).arg(model.path()), &stored("samples.jsonl")).succeeded();
    assert!(card.contains(&format!("samples: {}\n", stored("samples.jsonl").lines().count())), "{card}");
}

#[test]
fn a_record_still_has_every_field_that_it_had() {
    let server = Server::start(|request| {
        request.open_stream();
        request.text(" one");
        sleep_ms(200);
        let usage = json!({"prompt_tokens": 8, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 0}});
        request.event(json!({"choices": [{"text": " two"}], "usage": usage}));
        request.done();
    });
    let new = run(&server.url, json!({"slo": {"ttft": "1m"}})).records.remove(0);
    let old: Value = serde_json::from_str(stored("records.jsonl").lines().next().unwrap()).unwrap();
    assert_eq!(old.as_object().unwrap().keys().find(|field| new[field].is_null()), None);
}

#[test]
fn a_stored_seed_gives_the_requests_and_send_times_that_it_did() {
    for line in stored("seeded.jsonl").lines() {
        let old: Value = serde_json::from_str(line).unwrap();
        let server = Server::start(|request| request.answer(0));
        let run = Run::new(&server.url, old["spec"].clone()).with_file("rows", old["rows"].as_str().unwrap());
        let mut records = run.finish(inferslo()).with_outcome("Measured", 0).records;
        records.sort_by_key(|record| (record["stage"].as_u64(), record["position"].as_u64()));
        assert_eq!(Value::from_iter(records.iter().map(|record| record["dueMs"].clone())), old["dueMs"]);

        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let request =
            |body: &Value| format!("{} {}:{}", text(&body["model"]), body["max_tokens"], text(&body["prompt"]));
        let mut requests: Vec<_> = server.bodies().iter().map(request).collect();
        requests.sort();
        assert_eq!(json!(requests), old["requests"]);
    }
}
