//! `inferslo forecast` and `inferslo plan`.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo, manifest, published, weka, with},
    runner::{Run, run},
    server::Server,
};

const ENGINE: &str = "--engine=tests/fixtures/engine-of-the-simulator.json";

/// With one seat, a replica gets through about 3.5 of these a second.
fn chat(slo: Value) -> String {
    let workload = json!({"random": {"inputTokens": {"mean": 100}, "outputTokens": {"mean": 55, "stdDev": 9}}});
    let load = json!({"stages": [{"rate": 8, "duration": "1m"}]});
    manifest(
        "BenchmarkRun",
        "chat",
        json!({"target": {"service": {"name": "llama"}}, "workload": workload, "load": load, "slo": slo}),
    )
    .to_string()
}

fn simulate(command: &str, flags: &str, manifest: &str) -> Finished {
    finish(inferslo().args([command, "-f-", ENGINE]).args(flags.split_whitespace()), manifest)
}

#[test]
fn a_forecast_ends_as_a_run_does_and_is_marked_in_every_format() {
    let chat = chat(json!({"ttft": "4s"}));
    for (flags, code) in [("", 0), ("--max-num-seqs=1", 1), ("--max-num-seqs=1 --replicas=4 --routing=least-loaded", 0)]
    {
        assert_eq!(simulate("forecast", flags, &chat).code, Some(code), "{flags}");
    }
    for format in ["text", "json", "markdown", "csv", "html"] {
        assert!(
            simulate("forecast", &format!("--format={format}"), &chat).succeeded().contains("forecast: "),
            "{format}"
        );
    }
}

#[test]
fn a_forecast_never_stands_in_for_a_measurement() {
    let server = Server::start(|request| request.answer(0));
    let measured = run(&server.url, json!({})).with_outcome("Measured", 0).run;
    let (forecast, manifest) = (measured.path("forecast"), fs::read_to_string(measured.path("run.json")).unwrap());
    (0..2).for_each(|_| _ = simulate("forecast", &format!("-o {}", forecast.display()), &manifest).succeeded());
    let refused = simulate("forecast", &format!("-o {}", measured.path("out").display()), &manifest);
    assert!(refused.code == Some(2) && refused.stderr.contains("has measured results"), "{}", refused.stderr);

    for (command, code) in [
        ("fit forecast -o engine.json", 2),
        ("train forecast -o model.json", 2),
        ("report forecast --format inference-perf -o theirs", 2),
        ("compare forecast out", 3),
        ("compare out forecast", 3),
    ] {
        let Finished { code: exit, stdout, stderr } =
            finish(inferslo().args(command.split(' ')).current_dir(measured.path("")), "");
        assert!(
            exit == Some(code) && format!("{stdout}{stderr}").contains("it is a forecast"),
            "{command}: {stdout}{stderr}"
        );
    }
    let baseline = json!({"file": {"path": forecast.join("report.json")}, "maxRegressionPercent": {"goodput": 5}});
    Run::new(&server.url, json!({"baseline": baseline})).finish(inferslo()).refused(2, "it is a forecast");
    assert_eq!(server.bodies().len(), 1);
}

#[test]
fn a_plan_names_the_cheapest_engine_and_its_threshold_as_a_manifest() {
    let (chat, mut slower) =
        (chat(json!({"ttft": "4s"})), serde_json::from_slice::<Value>(&fs::read(&ENGINE[9..]).unwrap()).unwrap());
    slower["coefficients"]["step"] = 10.into();
    let other = tempfile::NamedTempFile::new().unwrap();
    fs::write(&other, slower.to_string()).unwrap();
    let flags = format!(
        "--max-num-seqs=1 --price-per-hour=3.6 --engine={} --price-per-hour=1 --format=json",
        other.path().display()
    );
    let plan: Value = serde_json::from_str(&simulate("plan", &flags, &chat).succeeded()).unwrap();
    assert!(plan["engine"] == other.path().to_str().unwrap() && plan["replicas"].as_u64() > Some(4), "{plan}");
    let dearer = &plan["options"][1];
    assert!(
        dearer["replicas"] == 3 && (dearer["costPerMillionOutputTokens"].as_f64().unwrap() - 6.8).abs() < 0.1,
        "{dearer}"
    );

    let scaler = |kind| {
        serde_saphyr::from_str::<Value>(
            &simulate("plan", &format!("--max-num-seqs=1 --autoscaler={kind}"), &chat).succeeded(),
        )
        .unwrap()
    };
    let (keda, hpa) = (scaler("keda"), scaler("hpa"));
    assert_eq!(keda["spec"]["triggers"][0]["metadata"]["threshold"], dearer["autoscaler"]["inFlight"].to_string());
    let hpa: k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler = serde_json::from_value(hpa).unwrap();
    assert_eq!(json!(hpa.spec)["scaleTargetRef"]["name"], "llama");
}

#[test]
fn a_plan_that_cannot_be_made_says_why() {
    for (flags, slo, code, says) in [
        ("", json!({"ttft": "5ms"}), 1, "no number of replicas meets the SLO; SlowWhenIdle"),
        ("--autoscaler=hpa", json!({"ttft": "5ms"}), 1, "no number of replicas"),
        ("", Value::Null, 2, "a plan needs an slo"),
        ("--price-per-hour=1 --price-per-hour=2", json!({}), 2, "each --engine needs its own"),
        ("--price-per-hour=NaN", json!({}), 2, "a plain number"),
        ("--autoscaler=keda --deployment=a\"}", json!({}), 2, "is no name"),
    ] {
        let Finished { code: exit, stdout, stderr } = simulate("plan", flags, &chat(slo));
        assert!(exit == Some(code) && format!("{stdout}{stderr}").contains(says), "{flags}: {stdout}{stderr}");
    }
}

#[test]
fn a_forecast_takes_in_conversations_and_ramps_and_says_what_it_cannot() {
    let spec = |changes: Value| {
        let chat: Value = serde_json::from_str(&chat(json!({"e2e": "1m", "minRequests": 1}))).unwrap();
        manifest("BenchmarkRun", "chat", with(chat["spec"].clone(), &changes)).to_string()
    };
    let forecast = |flags: &str, changes| simulate("forecast", &format!("--format=json {flags}"), &spec(changes));
    let report = |finished: Finished| serde_json::from_str::<Value>(&finished.succeeded()).unwrap();
    let ramp = json!({"load": {"arrival": "Constant", "stages": [{"rate": 1, "rampTo": 9, "duration": "1m"}]}});
    assert_eq!(report(forecast("", ramp))["summary"]["requests"]["sent"], 300);

    if let Some(file) = published(weka::FILE) {
        let data = tempfile::NamedTempFile::new().unwrap();
        fs::write(&data, &file).unwrap();
        let trace = json!({"workload": {"trace": {"file": {"path": data.path()}}}, "load": {}});
        weka::check(&file, 1, &report(forecast("", trace)));
    }
    let random = json!({"inputTokens": {"mean": 9}, "outputTokens": {"mean": 9}});
    let target = |protocol| json!({"url": "http://a", "protocol": protocol});
    for (changes, kind) in [
        (json!({"target": target("OpenAIEmbeddings")}), "embeddings"),
        (
            json!({"target": target("OpenAIChat"), "workload": {"random": random, "images": {"width": 8, "height": 8}}}),
            "images",
        ),
        (json!({"load": {"hangUp": {"percent": 5}, "stages": [{"rate": 1, "requests": 9}]}}), "load.hangUp"),
    ] {
        let Finished { code, stderr, .. } = forecast("", changes);
        assert!(code == Some(2) && stderr.contains(&format!("knows nothing of {kind}")), "{stderr}");
    }
}
