//! `inferslo advise`, against answers that numpy gave, and the measurements that it learns from.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo},
    runner::{Listening, run},
};

const FIXTURES: &str = "tests/fixtures/advisor";

fn advise(arguments: &str, stdin: &str) -> Finished {
    finish(inferslo().arg("advise").args(arguments.split_whitespace()).current_dir(FIXTURES), stdin)
}

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

/// All of `expected` is in `found`, with numbers within 1e-9.
#[track_caller]
fn assert_close(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            found.iter().zip(expected).for_each(|(found, expected)| assert_close(found, expected));
        }
        (_, Value::Object(fields)) => fields.iter().for_each(|(name, expected)| assert_close(&found[name], expected)),
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-9, "{a} {b}")
        }
        _ => assert_eq!(found, expected),
    }
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[test]
fn every_choice_is_the_expected_one_and_the_saved_ensemble_makes_the_same() {
    let cases: Vec<_> = fixture("expected.jsonl").lines().map(parsed).collect();
    assert_eq!(cases.len(), 15);
    for case in cases {
        let (candidates, penalty) = (case["candidates"].as_str().unwrap(), &case["regularization"]);
        let telemetry = if case["telemetry"] == true { "" } else { "--no-telemetry" };
        let mut models = vec![format!("--history history.jsonl --regularization {penalty} {telemetry}")];
        models.extend((telemetry.is_empty() && penalty.as_f64() == Some(1.0)).then(|| "--model ensemble.json".into()));
        for model in models {
            assert_close(
                &parsed(&advise(&format!("{model} --candidates {candidates}"), "").succeeded()),
                &case["expected"],
            );
        }
    }
}

#[test]
fn an_ensemble_is_saved_in_the_form_that_is_loaded() {
    let saved = tempfile::NamedTempFile::new().unwrap();
    let path = saved.path().display();
    let fitted = advise(&format!("--history history.jsonl --candidates candidates-clear.jsonl --save {path}"), "");
    let (ours, theirs) = (parsed(&fs::read_to_string(&saved).unwrap()), parsed(&fixture("ensemble.json")));
    assert_close(&ours, &theirs);
    assert_close(&theirs, &ours);
    assert_eq!(
        advise(&format!("--model {path} --candidates candidates-clear.jsonl"), "").succeeded(),
        fitted.succeeded()
    );
}

#[test]
fn confidence_follows_z_and_the_margin_and_missing_telemetry_is_left_out() {
    let choose = |flags: &str, candidates: &str| {
        parsed(&advise(&format!("--history history.jsonl --candidates - {flags}"), candidates).succeeded())
    };
    let clear = fixture("candidates-clear.jsonl");
    assert_eq!(
        ["", "--z 6", "--margin 0.2"].map(|flags| choose(flags, &clear)["confident"] == true),
        [true, false, false]
    );
    assert_eq!(
        choose("", &clear.replacen("graph_none_share", "other", 1))["telemetry_left_out"],
        json!(["graph_none_share"])
    );
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let (history, candidates) = (fixture("history.jsonl"), fixture("candidates-clear.jsonl"));
    let first = |text: &str, lines| text.lines().take(lines).collect::<Vec<_>>().join("\n");
    let changed = |from: &str, to: &str| history.replacen(from, to, 1);
    let (of_history, of_candidates) =
        ("--history - --candidates candidates-clear.jsonl", "--history history.jsonl --candidates -");
    let of_model = "--model - --candidates candidates-clear.jsonl";
    for (arguments, stdin, cause) in [
        (of_history, first(&history, 12), "three groups (decision_id), and has 2"),
        (of_history, String::new(), "three groups"),
        (of_history, changed("0.9554", "NaN"), "line 1: source.outcome.normalized_slo_goodput is not a finite"),
        (of_history, changed("2162.2", "-Infinity"), "source.telemetry.batch_tokens_mean is not a finite"),
        (of_history, changed("1.579", "1e999"), "source.offered_rate_per_gpu is not a finite"),
        (of_history, changed("2162.2", "1e300"), "batch_tokens_mean is not finite"),
        (of_history, changed("admitted_fraction", "other"), "source.outcome.admitted_fraction is missing"),
        (of_history, changed(r#""mns": 32"#, r#""mns": 0"#), "source.mns is 0, not a positive"),
        (of_history, changed(r#""target_mbbt": 4096"#, r#""target_mbbt": -4"#), "action.target_mbbt is -4"),
        (of_history, changed("{", r#"{"schema_version": 2, "#), "schema_version"),
        (of_candidates, first(&candidates, 1), "two candidates, and there are 1"),
        (of_candidates, candidates.repeat(2), "two candidates have the id"),
        (&format!("{of_history} --regularization 0"), history.clone(), "regularization must be positive"),
        (&format!("{of_history} --regularization -1"), history.clone(), "regularization must be positive"),
        (&format!("{of_history} --z nan"), history.clone(), "z must be finite"),
        (
            &format!("{of_model} --no-telemetry"),
            fixture("ensemble.json"),
            "feature 20 is telemetry.scheduler_steps_per_s",
        ),
        (of_model, "[]".into(), "three groups"),
        (of_model, history.clone(), "not a saved ensemble"),
    ] {
        let Finished { code, stdout, stderr } = advise(arguments, &stdin);
        assert!(code == Some(2) && stdout.is_empty() && stderr.contains(cause), "{cause}: {stderr}");
    }
}

#[test]
fn a_run_records_what_the_advisor_needs_and_shows_the_servers_side() {
    // It serves five requests a second at most.
    let server = Listening::start(inferslo().args(["sim", "--max-num-seqs=1", "--step-us=100000"]));
    let load = json!({"workers": 2, "arrival": "Constant", "stages": [{"rate": 20, "duration": "2s"}, {"concurrency": 1, "requests": 10}]});
    let ended = run(&server.url, json!({"load": load, "slo": {"ttft": "1m", "tpot": "1m"}})).with_outcome("SloMet", 0);
    let [closed, open] = [0, 1].map(|stage| &ended.report["stages"][stage]);
    let count = |values: &Value| values.as_object().map_or(0, |values| values.len());
    assert_eq!(
        [count(&closed["outcomeValues"]), count(&open["outcomeValues"]), count(&open["telemetry"])],
        [11, 0, 14]
    );
    assert!(ended.figure("/stages/0/outcomeValues/normalized_slo_goodput") <= 0.25, "every request was good, but late");
    assert!(ended.figure("/stages/0/server/waitingMax") >= 20.0 && ended.finished.stdout.contains("cache hit %"));
    // Each request takes two steps, for its eight tokens in and two out.
    assert_eq!(
        (&open["telemetry"]["batch_tokens_mean"], &open["telemetry"]["prefill_token_fraction"]),
        (&json!(5.0), &json!(0.8))
    );
}
