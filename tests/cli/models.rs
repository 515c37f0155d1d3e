//! `train`, `score` and `predict`, also on files that are not what they should be.

use std::fs;

use serde_json::Value;

use crate::common::{finish, inferslo};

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
