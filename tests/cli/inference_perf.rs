//! From inference-perf's configuration, and back to its reports.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo, with},
    runner::run,
    server::Server,
};

fn import(changes: Value) -> Finished {
    let base =
        json!({"load": {"type": "poisson", "stages": [{"rate": 2, "duration": 30}]}, "data": {"type": "random"}});
    finish(inferslo().args(["import", "-"]), &with(base, &changes).to_string())
}

fn sessions(stages: Value) -> Value {
    let data = json!({"type": "weka_trace_replay", "weka_trace_replay": {"trace_files": ["a.json"]}});
    json!({"data": data, "load": {"type": "trace_session_replay", "stages": stages}})
}

#[test]
fn each_setting_is_carried_over_or_named() {
    let concurrent =
        json!({"type": "concurrent", "interval": 5, "stages": [{"concurrency_level": 4, "num_requests": 9}]});
    let split = json!({"stages": [{"rate": 1, "duration": 0.5}], "lora_traffic_split": [{"name": "a", "split": 1.0}]});
    let prefix = json!({"num_unique_system_prompts": 3, "question_len": {"type": "uniform", "min": 2, "max": 9}});
    let headers = json!({"x-slo-ttft-ms": 250, "Authorization": "Bearer sk-1", "X-Password": "sk-1"});
    let gateway = json!({"streaming": true, "headers": {"X-SLO-TTFT-MS": "9", "x-slo-tpot-ms": "default"}});
    let bounded = json!({"type": "shareGPT", "path": "a", "input_distribution": {"max": 99}});
    let image = json!({"count": {"type": "uniform", "min": 1, "max": 3}, "resolutions": [{"resolution": "720p"}]});
    let media =
        json!({"api": {"type": "chat"}, "data": {"type": "random", "multimodal": {"image": image, "audio": {}}}});
    let own_prompt = json!({"type": "uniform", "min": 10, "max": 20});
    let replay =
        json!({"shared_system_prompt_len": 100, "dynamic_system_prompt_len": own_prompt, "num_conversations": 3});
    for (changes, field, value, remark) in [
        (json!({"api": {"type": "anthropic_messages"}}), "/target/protocol", json!("AnthropicMessages"), ""),
        (media, "/workload/images", json!({"count": 2, "width": 1280, "height": 720}), "audio: it cannot be sent"),
        (
            sessions(json!([{"concurrent_sessions": 2, "num_sessions": 5}])),
            "/workload/trace",
            json!({"file": {"path": "a.json"}, "concurrency": 2, "conversations": 5, "maxPause": "60s"}),
            "recorded replies",
        ),
        (
            json!({"data": {"type": "conversation_replay", "conversation_replay": replay}}),
            "/workload/sharedPrefix/prefixTokens",
            json!({"distribution": "Uniform", "min": 110, "max": 120}),
            "not shared",
        ),
        (json!({}), "/load/stages", json!([{"rate": 2, "duration": "30s"}]), "common words"),
        (json!({}), "/target/stream", json!(false), ""),
        (json!({}), "/load/requestTimeout", json!("300s"), ""),
        (json!({"api": gateway}), "/slo", json!({"ttft": "9ms"}), ""),
        (json!({"data": {}}), "/workload/random/outputTokens", json!({"mean": 30}), "mock"),
        (
            json!({"data": {"type": "random", "input_distribution": {"mean": 50}}}),
            "/workload/random/inputTokens/mean",
            json!(50),
            "drawn again",
        ),
        (
            json!({"data": bounded}),
            "/workload/dataset",
            json!({"file": {"path": "a"}, "shuffle": false, "minInputTokens": 10, "maxInputTokens": 99}),
            "",
        ),
        (
            json!({"data": {"type": "shareGPT"}, "api": {"type": "chat"}}),
            "/workload/dataset/outputTokens/mean",
            json!(30),
            "whole conversation",
        ),
        (json!({}), "/workload/random/inputTokens", json!({"min": 10, "max": 1024, "mean": 512, "stdDev": 200}), ""),
        (
            json!({"load": concurrent}),
            "/load/stages",
            json!([{"concurrency": 4, "requests": 9}]),
            "load.interval: not carried",
        ),
        (json!({"load": split}), "/models", json!([{"name": "a", "share": 1}]), "Poisson"),
        (
            json!({"server": {"api_key": "sk-1"}}),
            "/target/apiKey/secretKeyRef/name",
            json!("api-key"),
            "INFERSLO_API_KEY",
        ),
        (
            json!({"api": {"streaming": true, "headers": headers}}),
            "/slo",
            json!({"ttft": "250ms"}),
            "Authorization: not carried",
        ),
        (
            json!({"report": {"goodput": {"constraints": {"request_latency": 2.5, "itl": 1}}}}),
            "/slo",
            json!({"e2e": "2.5s"}),
            "itl: not",
        ),
        (
            json!({"data": {"type": "shared_prefix", "shared_prefix": prefix}}),
            "/workload/sharedPrefix/groups",
            json!(3),
            "fresh",
        ),
        (
            json!({"data": {"type": "shareGPT", "path": "a.json"}}),
            "/workload/dataset/file/path",
            json!("a.json"),
            "beside",
        ),
        (
            json!({"load": {"type": "trace_replay", "trace": {"file": "t.csv"}}}),
            "/workload/trace/file/path",
            json!("t.csv"),
            "",
        ),
        (
            json!({"storage": {"google_cloud_storage": {"bucket_name": "b", "path": "/p/"}}}),
            "/output/bucket/url",
            json!("gs://b/p"),
            "",
        ),
    ] {
        let manifest = import(changes).succeeded();
        let found = serde_saphyr::from_str::<Value>(&manifest).unwrap()["spec"].pointer(field).cloned();
        assert!(found == Some(value) && manifest.contains(remark) && !manifest.contains("sk-1"), "{field}: {manifest}");
        finish(inferslo().args(["validate", "-f", "-"]), &manifest).succeeded();
    }
}

#[test]
fn what_would_be_another_benchmark_is_refused() {
    for (changes, cause) in [
        (json!({"data": {"type": "otel_trace_replay"}}), "data.type: otel_trace_replay"),
        (json!({"api": {"type": "speech"}}), "api.type"),
        (sessions(json!([{"concurrent_sessions": 1}, {"concurrent_sessions": 2}])), "one concurrency"),
        (sessions(json!([{"concurrent_sessions": 1, "session_rate": 2}])), "session_rate"),
        (json!({"load": {"sweep": {"type": "linear"}}}), "load.search"),
        (json!({"load": {"stages": [{"rate": "fast", "duration": 1}]}}), "spec.load.stages[0].rate"),
        (json!({"load": 1}), "it has no load"),
    ] {
        let Finished { code, stdout, stderr } = import(changes);
        assert!(code == Some(2) && stdout.is_empty() && stderr.contains(cause), "{cause}: {stderr}");
    }
}

#[test]
fn its_reports_count_only_successes_and_are_in_seconds() {
    let server =
        Server::start(|request| if request.number % 5 < 2 { request.status(503, "") } else { request.answer(10) });
    let changes = json!({"load": {"stages": [{"rate": 200, "requests": 100}]}, "slo": {"ttft": "1m", "tpot": "2s"}});
    let ended = run(&server.url, changes).with_outcome("SloMissed", 1);
    // Percentiles of only some of the records would look as good as the true ones.
    fs::create_dir(ended.run.path("cut")).unwrap();
    fs::copy(ended.run.path("out/report.json"), ended.run.path("cut/report.json")).unwrap();
    fs::write(ended.run.path("cut/records.jsonl"), json!(ended.records[..50]).to_string()).unwrap();
    for (result, has_records) in [("out", true), ("out/report.json", false), ("cut", false)] {
        let export = ["report", result, "--format=inference-perf", "--output=theirs"];
        finish(inferslo().args(export).current_dir(ended.run.path("")), "").succeeded();
        let read = |name| {
            serde_json::from_slice::<Value>(
                &fs::read(ended.run.path(&format!("theirs/{name}_lifecycle_metrics.json"))).unwrap(),
            )
        };
        let (summary, stage) = (read("summary").unwrap(), read("stage_0").unwrap());
        let (successes, ttft) = (&summary["successes"], &summary["successes"]["latency"]["time_to_first_token"]);
        assert_eq!((&stage["successes"], &stage["load_summary"]["requested_rate"]), (successes, &json!(200.0)));
        let goodput = ["goodput_percentage", "good_requests", "submitted_attainment_percentage"]
            .map(|name| &successes["goodput_metrics"][name]);
        assert_eq!((goodput, &summary["failures"]["count"]), ([&json!(100), &json!(60), &json!(60)], &json!(40)));
        let combined = &successes["slo_metrics"]["combined_slo"];
        assert_eq!(
            (&combined["tpot_slo"], &combined["goodput_rate"]),
            (&json!(2.0), &ended.report["summary"]["goodput"]["tokensPerSecond"])
        );
        assert!((ttft["mean"].as_f64().unwrap() * 1000.0 - ended.figure("/summary/ttftMs/mean")).abs() < 0.002);
        assert!(summary["failures"]["by_label"]["http5xx"]["messages"][0]["message"].is_string(), "{summary}");
        assert_eq!(ttft["p0.1"].is_number(), has_records);
    }
}
