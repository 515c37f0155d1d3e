//! `train`, `score` and `predict`, also on files that are not what they should be.

use std::fs;

use serde_json::{Value, json};

use crate::common::{finish, inferslo, manifest};

const SAMPLES: &str = "tests/fixtures/v1/samples.jsonl";
const MODEL: &str = "tests/fixtures/v1/model.json.gz";

#[test]
fn bad_input_names_its_cause_prints_nothing_and_keeps_the_old_model() {
    let old = tempfile::NamedTempFile::new().unwrap();
    fs::write(&old, "the old model").unwrap();
    let output = old.path().to_str().unwrap();
    let samples = fs::read_to_string(SAMPLES).unwrap();
    let first = samples.lines().next().unwrap();
    for (arguments, input, cause) in [
        (&["train", "-", "-o", output][..], first, "training needs 10 samples"),
        (&["train", SAMPLES, "-", "-o", output], &format!("{first}\n{{}}"), "-: line 2: it has neither"),
        (&["train", "Cargo.lock", "-o", output], "", "Cargo.lock: it is neither JSON nor a table"),
        (&["train", SAMPLES, "-o", output, "--quantile", "90"], "", "--quantile must be from 0.5 to 0.999"),
        (&["train", output, "-o", output], "", "would overwrite the samples"),
        (&["train", SAMPLES, "-o", "nowhere/model.json"], "", "cannot write nowhere/model.json"),
        (
            &["train", SAMPLES, "-o", output, "--algorithm", "Lasso"],
            "",
            "one of Auto, BoostedTrees, BayesianRidge, Ridge",
        ),
        (
            &["train", SAMPLES, "-o", output, "--algorithm", "Ridge", "--llmd-joblib", "nowhere"],
            "",
            "only BoostedTrees",
        ),
        (
            &["train", SAMPLES, "-o", output, "--traffic", "config/samples/chat-slo.yaml"],
            "",
            "--traffic needs --engine",
        ),
        (&["train", SAMPLES, "-o", output, "--engine", output], "", "would overwrite the engine"),
        (&["train", SAMPLES, "-o", output, "--engine", MODEL], "", "model.json.gz: it is a latency model"),
        (&["train", "src", "-o", output], "", "cannot read src/samples.jsonl"),
        (&["score", "--model", output, SAMPLES], "", "it is not an inferslo model"),
        (&["score", "--model", MODEL, SAMPLES, "-"], &format!("{first}\n{{}}"), "-: line 2: it has neither"),
        (&["score", "--model", MODEL, "-"], "input_token_length\n", "there are no samples"),
        (&["predict", "--model", output, SAMPLES], "", "it is not an inferslo model"),
        (&["predict", "--model", MODEL, "-"], &format!("{first}\n{{}}"), "-: line 2: kv_cache_percentage is missing"),
    ] {
        let finished = finish(inferslo().args(arguments), input);
        assert!(finished.code == Some(2) && finished.stderr.contains(cause), "{cause}: {}", finished.stderr);
        assert_eq!((&*finished.stdout, &*fs::read_to_string(&old).unwrap()), ("", "the old model"));
    }
}

#[test]
fn a_score_follows_from_the_predictions_and_warns_of_a_slower_server_and_longer_prompts() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model.json.gz");
    finish(inferslo().args(["train", "tests/fixtures/v1", "--algorithm=Ridge", "-o"]).arg(&model), "").succeeded();
    let ask =
        |command, rows, input: &str| finish(inferslo().args([command, rows, "--model"]).arg(folder.path()), input);
    let lines = |text: String| Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
    let mut samples = lines(fs::read_to_string(SAMPLES).unwrap());
    let pairs = || samples.iter().zip(lines(ask("predict", SAMPLES, "").succeeded()));
    let covered = pairs().filter(|(sample, it)| sample["actual_ttft_ms"].as_f64() <= it["ttft_ms"].as_f64()).count();

    let same: Value = serde_saphyr::from_str(&ask("score", "tests/fixtures/v1", "").succeeded()).unwrap();
    assert_eq!([&same["samples"], &same["samplesOutside"]], [40, 0]);
    assert_eq!(same["scores"]["ttft"]["coveragePercent"], covered as f64 * 2.5);

    samples.iter_mut().for_each(|it| it["actual_tpot_ms"] = (it["actual_tpot_ms"].as_f64().unwrap() * 99.0).into());
    samples[0]["input_token_length"] = 64_000.into();
    let other = ask("score", "-", &String::from_iter(samples.iter().map(|sample| format!("{sample}\n"))));
    for warning in ["TPOT is predicted poorly", "quantile of TPOT covers 0.0%", "1 of 40 samples are outside"] {
        assert!(other.code == Some(0) && other.stderr.contains(warning), "{warning}: {}", other.stderr);
    }
}

#[test]
fn an_engine_and_a_manifest_fit_the_model_to_traffic_that_was_never_measured() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, content: &str| fs::write(folder.path().join(name), content).unwrap();
    let sample = |length: u32| format!("{length},0,0,0,0,{},5.1\n", 5.0 + 0.04 * f64::from(length));
    let header = "input_token_length,prefix_cache_score,kv_cache_percentage,num_request_waiting,num_request_running";
    write(
        "idle.csv",
        &format!("{header},actual_ttft_ms,actual_tpot_ms\n{}", String::from_iter((100..2000).step_by(50).map(sample))),
    );
    write(
        "trace.csv",
        &format!(
            "timestamp,input_length,output_length\n{}",
            String::from_iter((0..999).map(|row| format!("{},9,40\n", row * 5)))
        ),
    );
    let spec = json!({"target": {"service": {"name": "llama", "port": 80}}, "workload": {"trace": {"file": {"path": "trace.csv"}}}});
    write("run.json", &manifest("BenchmarkRun", "busy", spec).to_string());
    let train = |step: f64| {
        let mut engine: Value =
            fs::read_to_string("tests/fixtures/engine-of-the-simulator.json").unwrap().parse().unwrap();
        engine["coefficients"]["step"] = step.into();
        write("engine.json", &engine.to_string());
        let flags = "train idle.csv --engine . --traffic run.json --algorithm Ridge -o model.json.gz";
        let finished = finish(inferslo().current_dir(&folder).args(flags.split(' ')), "");
        let rows = format!("{header}\n64000,0,0,0,0\n10,0,0,0,60");
        let predicted = finish(inferslo().args(["predict", "-", "--model"]).arg(folder.path()), &rows).succeeded();
        let predicted = Vec::from_iter(predicted.lines().map(|line| line.parse::<Value>().unwrap()));
        (finished.stderr.clone(), serde_saphyr::from_str::<Value>(&finished.succeeded()).unwrap(), predicted)
    };
    let (log, card, predicted) = train(5.0);
    assert!(card["engine"]["traffic"] == "run.json" && log.contains("give --pods"), "{card} {log}");
    let [ttft, tpot] =
        [&predicted[0]["ttft_median_ms"], &predicted[1]["tpot_median_ms"]].map(|ms| ms.as_f64().unwrap());
    assert!((2500.0..3000.0).contains(&ttft) && (9.0..15.0).contains(&tpot), "{predicted:?}");

    let (log, card, _) = train(20.0);
    assert!(
        card["engine"]["leftOut"].as_str().unwrap().contains("another server")
            && log.contains("not fitted to --traffic")
    );
}

#[test]
fn a_models_page_gives_the_engines_error_and_warns_only_of_poor_scores() {
    let mut resource: Value = fs::read_to_string("tests/fixtures/v1/latencymodel.json").unwrap().parse().unwrap();
    let page = |resource: &Value| finish(inferslo().args(["report", "-"]), &resource.to_string()).succeeded();
    assert!(page(&resource).ends_with("Ready, but inexact: TTFT is predicted poorly, with a mean error of 46%\n"));
    resource["status"]["scores"]["ttft"]["mapePercent"] = 12.into();
    resource["status"]["engine"] = json!({"used": false, "message": "it is odd", "errorPercent": {"tpotP90": 61.5}});
    let page = page(&resource);
    assert!(["61.50", "knows only its samples: it is odd", "\nReady: "].iter().all(|it| page.contains(it)), "{page}");
}

#[test]
fn a_model_that_fails_a_gate_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    for (flag, cause) in [
        ("--min-samples=100000", "gate.minSamples is 100000"),
        ("--min-samples-per-prefix-bucket=100", "gate.minSamplesPerPrefixBucket is 100"),
        ("--max-error-percent=0.1", "the held-out TTFT error is"),
    ] {
        let finished = finish(inferslo().args(["train", SAMPLES, flag, "-o"]).arg(folder.path().join("model")), "");
        assert!(finished.code == Some(1) && finished.stderr.contains(cause), "{cause}: {}", finished.stderr);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    let folder = tempfile::tempdir().unwrap();
    let [real, link, pipe] = ["real", "link", "pipe"].map(|name| folder.path().join(name));
    fs::write(&real, "the old model").unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        || fs::read(pipe).unwrap()
    });
    for output in [&link, &pipe] {
        finish(inferslo().args(["train", SAMPLES, "--algorithm=Ridge", "-o"]).arg(output), "");
        assert!(!output.symlink_metadata().unwrap().is_file());
    }
    assert_eq!(reader.join().unwrap(), fs::read(real).unwrap());
}

#[test]
fn samples_that_their_run_disowns_are_used_only_if_their_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut report: Value = serde_json::from_slice(&fs::read("tests/fixtures/v1/report.json").unwrap()).unwrap();
    report["samples"] = json!({"taken": 0, "dropped": 9, "reason": "the gauges are of other servers"});
    fs::write(folder.path().join("report.json"), report.to_string()).unwrap();
    fs::copy(SAMPLES, folder.path().join("samples.jsonl")).unwrap();
    for command in ["train --algorithm=Ridge -o model.json", "score --model model.json"] {
        let given = |path| finish(inferslo().args(command.split(' ')).arg(path).current_dir(&folder), "");
        let refused = given(".");
        assert!(refused.code == Some(2) && refused.stderr.contains("of other servers"), "{}", refused.stderr);
        given("samples.jsonl").succeeded();
    }
}
