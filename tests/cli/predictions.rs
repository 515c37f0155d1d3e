//! `inferslo fit` and `inferslo predict --engine`, on tables and on the folders of runs.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo},
    runner::{Listening, run},
};

const ENGINE: &str = "tests/fixtures/engine-of-the-simulator.json";

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn predict(engine: impl AsRef<Path>, table: &str, flags: &str) -> Finished {
    finish(inferslo().args(["predict", "--engine"]).arg(engine.as_ref()).args(flags.split_whitespace()).arg("-"), table)
}

fn fit(runs: &[&Path], output: &Path) -> Finished {
    finish(inferslo().arg("fit").args(runs).arg("--output").arg(output), "")
}

#[track_caller]
fn assert_refused(Finished { code, stdout, stderr }: Finished, cause: &str) {
    assert!(code == Some(2) && stdout.is_empty() && stderr.contains(cause), "{cause}: {code:?} {stdout}{stderr}");
}

#[test]
fn a_limit_comes_from_a_flag_then_from_the_table_then_from_the_engine() {
    let third_ttft = |cell: &str, flags| {
        let table =
            format!("input_tokens,output_tokens,concurrency,max_num_seqs\n{}", format!("10,101,3,{cell}\n").repeat(3));
        json_lines(&predict(ENGINE, &table, flags).succeeded())[2]["ttft_ms"].as_f64().unwrap()
    };
    let replies_ahead =
        [third_ttft("", ""), third_ttft("1", ""), third_ttft("1", "--max-num-seqs 2")].map(|ms| (ms / 510.0).round());
    assert_eq!(replies_ahead, [0.0, 2.0, 1.0]);
}

#[test]
fn each_row_gets_a_line_in_its_order_and_a_far_reach_gets_a_warning() {
    let finished = predict(ENGINE, "arrival_s,input_tokens,output_tokens\n9.5,16000,1\n0.25,100,11\n", "");
    assert!(finished.stderr.contains("up to 16000 tokens in a prompt, and the engine has seen only 4000"));
    let rows = json_lines(&finished.succeeded());
    for (row, [arrival_s, ttft_ms, e2e_ms]) in std::iter::zip(&rows, [[9.5, 680.0, 680.0], [0.25, 9.0, 60.0]]) {
        let is_near = |name: &str, expected: f64| (row[name].as_f64().unwrap() / expected - 1.0).abs() < 0.021;
        assert!(row["arrival_s"] == arrival_s && is_near("ttft_ms", ttft_ms) && is_near("e2e_ms", e2e_ms), "{row}");
    }
    assert_eq!((rows.len(), rows[0].as_object().unwrap().len()), (2, 3));
}

#[test]
fn the_guides_example_is_fitted_the_same_each_time_and_predicts_its_load() {
    let (folder, measured) = (tempfile::tempdir().unwrap(), Path::new("config/samples/measured.csv"));
    let engines = ["one.json", "other.json"].map(|name| folder.path().join(name));
    let printed = engines.each_ref().map(|engine| fit(&[measured], engine).succeeded());
    assert!(
        ["prefillToken", "TTFT p90", "no full KV cache"].iter().all(|words| printed[0].contains(words)),
        "{printed:?}"
    );
    assert_eq!(fs::read(&engines[0]).unwrap(), fs::read(&engines[1]).unwrap());

    let load = fs::read_to_string("config/samples/load.csv").unwrap();
    let last_end = |engine: &Path| {
        let end = |row: &Value| row["arrival_s"].as_f64().unwrap() + row["e2e_ms"].as_f64().unwrap() / 1000.0;
        json_lines(&predict(engine, &load, "").succeeded()).iter().map(end).fold(0.0, f64::max)
    };
    assert!((last_end(&engines[0]) / last_end(ENGINE.as_ref()) - 1.0).abs() < 0.1);
}

#[test]
fn bad_input_is_refused_by_name_and_nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let [table, engine] = ["run.csv", "engine.json"].map(|name| folder.path().join(name));
    let rows = "arrival_s,input_tokens,output_tokens,ttft_ms,e2e_ms\n0,9,2,5,9\n1,9,2,5,9\n";
    fs::write(&engine, r#"{"formatVersion": 9}"#).unwrap();
    fs::write(&table, rows).unwrap();
    assert_refused(fit(&[&table], &engine), "needs 10 requests with latencies, and there are 2");
    assert_refused(fit(&[&table, &table], &engine), "run.csv is given twice");
    assert_refused(fit(&[&table], &table), "would overwrite the run");
    assert_refused(fit(&[folder.path()], &engine), "report.json");
    fs::write(&table, format!("{rows}2,9,2,9,5\n")).unwrap();
    assert_refused(fit(&[&table], &engine), "run.csv: line 4: the reply ends before its first token");

    fs::write(&table, "arrival_s,input_tokens,output_tokens,ttft_ms,e2e_ms\n0,9,11,0.05,0.25\n").unwrap();
    assert_refused(fit(&[&table], &engine), "must be in milliseconds");
    let misspelt = "arrival_s,input_tokens,output_tokens,max_num_seq\n0,9,2,4\n";
    assert_refused(predict(ENGINE, misspelt, ""), "did you mean max_num_seqs?");
    assert_refused(predict(&engine, rows, ""), "engine.json: it has format version 9");
    assert_refused(predict(ENGINE, &format!("{rows}2,0,2,,\n"), ""), "line 4: input_tokens is 0");
    assert_refused(predict(ENGINE, rows, "--model tests/fixtures/v2/model.json.gz"), "cannot be used with");
    let by_model =
        ["predict", "--model=tests/fixtures/v2/model.json.gz", "--max-num-seqs=1", "config/samples/rows.csv"];
    assert_refused(finish(inferslo().args(by_model), ""), "cannot be used with");
}

#[test]
fn a_folder_gives_a_run_for_each_whole_stage() {
    let simulator = Listening::start(inferslo().args(["sim", "--step-us=20000"]));
    let stages = json!([{"concurrency": 1, "requests": 12}, {"rate": 30, "requests": 20}]);
    let workload =
        json!({"random": {"inputTokens": {"mean": 200, "stdDev": 80, "min": 9}, "outputTokens": {"mean": 9}}});
    let ended = run(&simulator.url, json!({"workload": workload, "load": {"stages": stages}}));
    let (folder, engine) = (ended.run.path("out"), ended.run.path("engine.json"));
    let requests_of_runs = || {
        let file: Value = serde_json::from_slice(&fs::read(&engine).unwrap()).unwrap();
        Vec::from_iter(file["runs"].as_array().unwrap().iter().map(|run| run["requests"].as_u64().unwrap()))
    };
    assert!(fit(&[&folder], &engine).succeeded().contains("out, stage 2"));
    assert_eq!(requests_of_runs(), [12, 20]);
    let forecast = ["forecast", "--max-num-seqs=9", "-f", "run.json", "--engine=engine.json"];
    let page = finish(inferslo().args(forecast).current_dir(ended.run.path("")), "");
    let said = page.stdout + &page.stderr;
    assert!(
        said.contains("cannot be relied on") || (said.contains("no real server") && !said.contains("no max_num_seqs")),
        "{said}"
    );
    let rows = json_lines(&finish(inferslo().args(["predict", "--engine"]).arg(&engine).arg(&folder), "").succeeded());
    assert!(rows.len() == 32 && rows[12]["run"].as_str().unwrap().ends_with("stage 2"), "{rows:?}");

    let fit_with = |pointer: &str, value: Value| {
        let mut report = crate::common::with(ended.report.clone(), &json!({"warnings": []}));
        *report.pointer_mut(pointer).unwrap() = value;
        fs::write(folder.join("report.json"), report.to_string()).unwrap();
        fit(&[&folder], &engine)
    };
    assert_refused(fit_with("/stages/0/summary/requests/sent", json!(13)), "has 32 requests and the report 33");
    assert_refused(fit_with("/stages/1/server/pods", json!(3)), "which of 3 pods served a request");
    let warning = "stage 2 was cut short, and lacks the requests that were in flight, which tend to be the slowest";
    assert!(fit_with("/warnings", json!([warning])).stderr.contains("left out"));
    assert_eq!(requests_of_runs(), [12]);
}
