//! A run against an earlier one: paired with it, repeated, and of the same rows.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::{finish, inferslo},
    runner::{Ended, Run, run},
    server::Server,
};

fn against_earlier(mut changes: Value) -> Value {
    changes["baseline"] = json!({"file": {"path": "earlier.json"}, "maxRegressionPercent": {"ttftP95": 1e9}});
    changes
}

/// Each request's stage, position, due time and lengths.
fn draw(ended: &Ended) -> Vec<String> {
    let fields = ["stage", "position", "dueMs", "askedInputTokens", "askedOutputTokens"];
    let mut draw: Vec<_> = ended.records.iter().map(|record| json!(fields.map(|it| &record[it])).to_string()).collect();
    draw.sort();
    draw
}

#[test]
fn a_run_has_its_baselines_send_times_and_lengths_and_text_of_its_own() {
    let length = json!({"mean": 30, "stdDev": 10, "min": 10});
    let shared = json!({"groups": 2, "prefixTokens": length, "questionTokens": length, "outputTokens": length});
    let rows: String =
        (0..30).map(|row| format!("{}\n", json!({"prompt": "Hello", "output_tokens": row + 1}))).collect();
    for workload in [
        json!({"sharedPrefix": shared}),
        json!({"sharedPrefix": shared, "seed": 5}),
        json!({"dataset": {"file": {"path": "rows"}}}),
    ] {
        let changes = json!({"workload": workload, "load": {"stages": [{"rate": 100, "requests": 10}]}});
        let mut runs: Vec<(Ended, Vec<String>)> = Vec::new();
        for _ in 0..3 {
            let server = Server::start(|request| request.answer(1));
            let run = match runs.last() {
                None => Run::new(&server.url, changes.clone()),
                Some((last, _)) => Run::new(&server.url, against_earlier(changes.clone()))
                    .with_file("earlier.json", last.report.to_string()),
            };
            let ended = run.with_file("rows", &rows).finish(inferslo()).with_outcome("Measured", 0);
            let starts: Vec<_> = server.prompts().iter().map(|prompt| prompt[..14].to_owned()).collect();
            for (earlier, earlier_starts) in &runs {
                assert_eq!(draw(&ended), draw(earlier));
                assert!(starts.iter().all(|start| !earlier_starts.contains(start)), "{starts:?}");
            }
            runs.push((ended, starts));
        }
    }
}

#[test]
fn a_dataset_is_known_by_its_rows_and_not_by_its_address_or_spelling() {
    let server = Server::start(|request| request.answer(1));
    let of = |path: &str| json!({"workload": {"dataset": {"file": {"path": path}}}});
    let earlier = Run::new(&server.url, of("a")).with_file("a", "prompt\nLong question\n").finish(inferslo()).report;
    let mut of_first_release = earlier.clone();
    of_first_release["basis"]["content"].take();
    for (earlier, path, rows, outcome, code, says) in [
        (&earlier, "b", r#"{"id": 1, "prompt": "Long question"}"#, "Measured", 0, "Baseline: ttftP95"),
        (&earlier, "a", "prompt\nShort\n", "Inconclusive", 3, "another workload"),
        (&of_first_release, "a", "prompt\nLong question\n", "Measured", 0, "only by its address"),
        (&of_first_release, "a", "prompt\nOne\nTwo\n", "Inconclusive", 3, "another workload"),
    ] {
        let run = Run::new(&server.url, against_earlier(of(path))).with_file("earlier.json", earlier.to_string());
        let ended = run.with_file(path, rows).finish(inferslo()).with_outcome(outcome, code);
        assert!(ended.finished.stdout.contains(says), "{}", ended.finished.stdout);
    }
}

#[test]
fn repeats_have_fresh_draws_are_judged_together_and_show_their_spread() {
    let server = Server::start(|request| request.answer(0));
    let load = json!({"repeats": 3, "stages": [{"rate": 100, "requests": 8}, {"rate": 200, "requests": 7}]});
    let ended = run(&server.url, json!({"load": load, "slo": {"ttft": "1m"}})).with_outcome("SloMet", 0);
    assert!(ended.message().contains("and its repeats, model first: 100% good"), "{}", ended.message());
    assert_eq!(json!([ended.report["stages"][4]["repeat"], ended.report["stages"][4]["rate"]]), json!([3, 100.0]));
    assert!(ended.report["repeats"].as_array().unwrap().len() == 3 && ended.finished.stdout.contains("\nspread "));
    let mut last_dues: Vec<_> = ended.records.iter().filter(|it| it["position"] == 7).map(|it| &it["dueMs"]).collect();
    last_dues.dedup();
    assert_eq!((last_dues.len(), ended.records.len()), (3, 45));
}

#[test]
fn compare_warns_when_the_cache_hits_differ() {
    let server = Server::start(|request| request.answer(1));
    let ended = run(&server.url, json!({}));
    let [cold, warm] = [("cold.json", 2), ("warm.json", 98)].map(|(name, percent)| {
        let mut report = ended.report.clone();
        report["summary"]["tokens"]["cachedPercent"] = percent.into();
        fs::write(ended.run.path(name), report.to_string()).unwrap();
        ended.run.path(name)
    });
    assert!(
        finish(inferslo().arg("compare").args([cold, warm]), "").succeeded().contains("cache hits went from 2% to 98%")
    );
}
