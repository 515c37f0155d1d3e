//! Reading manifests, and refusing bad ones before any load.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::{check_refusals, finish, inferslo, manifest},
    manual::{files_under, pages},
    runner::{Run, run},
    server::Server,
};

#[test]
fn the_committed_crds_are_those_of_the_types() {
    let generated = finish(inferslo().arg("crds"), "").succeeded();
    for file in ["crds/inferslo.yaml", "charts/inferslo/crds/inferslo.yaml"] {
        assert!(fs::read_to_string(file).unwrap() == generated, "{file} is stale; run `make crds`");
    }
}

#[test]
fn the_chart_has_the_version_of_the_crate() {
    let chart: serde_json::Value = serde_saphyr::from_str(include_str!("../../charts/inferslo/Chart.yaml")).unwrap();
    assert_eq!(chart["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn an_invalid_spec_exits_with_2_and_names_its_field() {
    let server = Server::start(|request| request.answer(0));
    for command in [&["validate", "-f", "-"][..], &["run", "-f", "-", "--url", &server.url]] {
        check_refusals(|manifest| {
            let finished = finish(inferslo().args(command), &manifest.to_string());
            assert_eq!((finished.code, &*finished.stdout), (Some(2), ""), "{manifest}");
            assert!(!finished.stderr.contains("password"));
            finished.stderr
        });
    }
    assert_eq!(server.log.lock().unwrap().heads.len(), 0);
}

#[test]
fn a_misspelt_field_of_a_pod_is_refused_in_each_kind_with_its_line() {
    for sample in files_under("config/samples").iter().filter(|path| path.extension().unwrap() == "yaml") {
        let text = fs::read_to_string(sample).unwrap() + "  pod:\n    tolerations:\n      - efect: NoSchedule\n";
        let line = text.lines().count();
        let cause = format!("line {line}: spec.pod.tolerations[0].efect: unknown field; did you mean effect?");
        let finished = finish(inferslo().args(["validate", "-f", "-"]), &text);
        assert!(finished.code == Some(2) && finished.stderr.contains(&cause), "{}", finished.stderr);
    }
}

#[test]
fn every_manifest_in_config_and_the_manual_is_valid() {
    let files = [files_under("config"), pages()].concat();
    let texts = files.into_iter().map(|path| fs::read_to_string(path).unwrap());
    let blocks =
        |text: String| text.split("```").map(|block| block.trim_start_matches("yaml").to_owned()).collect::<Vec<_>>();
    let mut manifests: Vec<_> =
        texts.flat_map(blocks).filter(|block| format!("\n{block}").contains("\napiVersion: inferslo.dev/")).collect();
    let embedded: Vec<Value> =
        serde_saphyr::from_multiple(include_str!("../../config/argo-rollouts/run.yaml")).unwrap();
    manifests.push(embedded[0]["data"]["run.yaml"].as_str().unwrap().into());
    assert!(manifests.len() >= 14);
    finish(inferslo().args(["validate", "-f", "-"]), &manifests.join("\n---\n")).succeeded();
}

#[test]
fn manifests_read_the_same_however_they_were_saved() {
    let clean = fs::read_to_string("config/samples/chat-slo.yaml").unwrap();
    let list = json!({"kind": "List", "items": [serde_saphyr::from_str::<serde_json::Value>(&clean).unwrap()]});
    let file = tempfile::NamedTempFile::new().unwrap();
    for content in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("---\n# nothing\n---\n{{apiVersion: v1, kind: Service}}\n---\n{clean}\nstatus: {{run: 1}}\n---\n")
            .into_bytes(),
        clean.replace("workers: 2", "workers: 2.0\n    warmup:").into_bytes(),
        list.to_string().into_bytes(),
    ] {
        fs::write(&file, content).unwrap();
        let verdict = finish(inferslo().args(["validate", "-f"]).arg(file.path()), "").succeeded();
        assert_eq!(verdict, format!("{}: BenchmarkRun chat-slo is valid\n", file.path().display()));
    }
}

#[test]
fn what_is_not_one_runnable_manifest_is_refused_with_its_cause() {
    let sample = fs::read_to_string("config/samples/chat-slo.yaml").unwrap();
    let model = manifest("LatencyModel", "m", json!({"sources": {}})).to_string();
    for (arguments, input, cause) in [
        (&["run", "-f", "nowhere.yaml"][..], "", "cannot read nowhere.yaml"),
        (&["run", "-f", "-"], "", "must have one object of kind BenchmarkRun, and has 0"),
        (&["run", "-f", "-"], &format!("{sample}---\n{sample}"), "and has 2"),
        (&["run", "-f", "-"], "a: b\nc: [", "line 2"),
        (&["run", "-f", "-"], &sample.replace("workers: 2", "workers: 2\n    workers: 3"), "duplicate"),
        (&["run", "-f", "-"], &sample.replace("v1alpha1", "v9"), "apiVersion: must be inferslo.dev/v1alpha1"),
        (&["run", "-f", "-"], &sample, "give --url or --sim"),
        (&["run", "-f", "-", "--url", "localhost:8000"], &sample, "--url must be like"),
        (&["run", "-f", "-", "--url", "http://127.0.0.1:99999"], &sample, "invalid port"),
        (&["run", "-f", "-", "--sim", "--tokenizer", "Cargo.toml"], &sample, "not a usable tokenizer.json"),
        (&["run", "-f", "-", "--sim", "--output", "Cargo.toml/out"], &sample, "cannot write to Cargo.toml/out"),
        (&["validate", "-f", "-"], "kind: Service", "it has no BenchmarkRun, LatencyModel or TuningStudy"),
        (&["validate", "-f", "-"], &sample.replace("name: chat-slo", ""), "metadata.name: is required"),
        (&["validate", "-f", "-"], &sample.replace("chat-slo", "Chat_SLO"), "metadata.name: must match"),
        (&["validate", "-f", "-"], &model, "spec.sources: name a source"),
    ] {
        let finished = finish(inferslo().args(arguments), input);
        assert!(finished.code == Some(2) && finished.stderr.contains(cause), "{cause}: {}", finished.stderr);
    }
}

#[test]
fn shares_that_sum_to_one_but_for_rounding_are_accepted() {
    let server = Server::start(|request| request.answer(0));
    for shares in [json!([0.7, 0.2, 0.1]), json!([1, 0]), json!([0.3333333, 0.3333333, 0.3333333])] {
        let models = shares
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .map(|(name, share)| json!({"name": name.to_string(), "share": share}));
        run(&server.url, json!({"models": models.collect::<Vec<_>>()})).with_outcome("Measured", 0);
    }
}

#[test]
fn a_refused_run_leaves_the_last_output_alone() {
    let run = Run::new("http://127.0.0.1:1", json!({"tokenizer": {"file": {"path": "missing.json"}}}));
    fs::create_dir(run.path("out")).unwrap();
    fs::write(run.path("out/report.json"), r#"{"outcome": "SloMet"}"#).unwrap();
    let child = run.spawn(inferslo());
    let ended = run.wait(child);
    assert_eq!((ended.finished.code, ended.report), (Some(2), json!({"outcome": "SloMet"})));
}
