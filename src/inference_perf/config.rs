//! A configuration of inference-perf, as a BenchmarkRun. Where it is silent, that tool's defaults hold and not ours.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::{leftovers::Leftovers, workloads::workload};
use crate::api::{self, BenchmarkRun};

const KEY_SECRET: &str = "api-key";
/// A header with one of these in its name may hold a key, which must not reach the manifest.
const SECRET_WORDS: [&str; 8] = ["auth", "key", "token", "cookie", "secret", "pass", "credential", "signature"];
/// That of aiohttp, which it leaves alone.
const DEFAULT_TIMEOUT_SECONDS: u32 = 300;

/// The manifest, and whatever differs or is lost.
pub fn import(config: Value, name: &str) -> anyhow::Result<(Value, Vec<String>)> {
    ensure!(config["load"].is_object(), "it is no configuration of inference-perf: it has no load");
    let mut config = Leftovers::new(config);
    let slo = slo(&mut config);
    let target = target(&mut config)?;
    let spec = json!({
        "target": target,
        "models": models(&mut config),
        "tokenizer": tokenizer(&mut config),
        "workload": workload(&mut config, target["protocol"] != "OpenAICompletions")?,
        "load": load(&mut config)?,
        "slo": slo,
        "output": output(&mut config),
    });
    let manifest = json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "BenchmarkRun", "metadata": {"name": name}, "spec": spec});
    api::parse::<BenchmarkRun>(&manifest).context("it would make an invalid BenchmarkRun")?;
    Ok((api::normalized(&manifest), config.into_remarks()))
}

fn span(amount: &Value, unit: &str) -> Value {
    // A number may be written as text, as a header's is.
    let text = amount.as_str().map(String::from).or(amount.as_number().map(ToString::to_string));
    json!(text.map(|amount| amount + unit))
}

fn target(config: &mut Leftovers) -> anyhow::Result<Value> {
    let protocol = match &*config.take_text("api.type", "completion") {
        "completion" => "OpenAICompletions",
        "chat" => "OpenAIChat",
        "anthropic_messages" => "AnthropicMessages",
        other => bail!("api.type: {other} has no counterpart"),
    };
    if config.take("server.type") == "mock" {
        config.remark("server.type: in place of the mock, run with --sim");
    }
    let mut target = json!({
        "url": config.take_or(&["server.base_url"], "http://localhost:8000"),
        "protocol": protocol,
        "stream": config.take_or(&["api.streaming"], false),
        "ignoreEos": config.take("server.ignore_eos"),
    });
    if !config.take("server.api_key").is_null() {
        target["apiKey"] = json!({"secretKeyRef": {"name": KEY_SECRET, "key": KEY_SECRET}});
        config.remark(format!("server.api_key: put it in the Secret {KEY_SECRET}, or in INFERSLO_API_KEY"));
    }
    if let Value::Object(mut format) = config.take("api.response_format") {
        let schema = json!({"name": format.remove("name").unwrap_or("structured_output".into()), "schema": format.remove("json_schema")});
        let is_object = format.get("type").is_some_and(|kind| kind == "json_object");
        target["extraBody"]["response_format"] =
            if is_object { format.into() } else { json!({"type": "json_schema", "json_schema": schema}) };
    }
    let headers = config.peek("api.headers").as_object().into_iter().flat_map(|headers| headers.keys().cloned());
    let is_plain = |name: &String| !SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    for name in headers.filter(is_plain).collect::<Vec<_>>() {
        let path = format!("api.headers.{name}");
        if !config.peek(&path).is_null() {
            target["headers"][&name] = config.take_text(&path, "").into();
        }
    }
    Ok(target)
}

fn models(config: &mut Leftovers) -> Value {
    let replayed = ["otel", "weka"].map(|kind| format!("data.{kind}_trace_replay.static_model_name"));
    let base = config.take_or(&[&replayed[0], &replayed[1], "server.model_name"], Value::Null);
    config.take("server.model_name");
    match config.take("load.lora_traffic_split") {
        Value::Array(split) => split.iter().map(|it| json!({"name": it["name"], "share": it["split"]})).collect(),
        _ if base.is_null() => Value::Null,
        _ => json!([{"name": base}]),
    }
}

fn tokenizer(config: &mut Leftovers) -> Value {
    match config.take("tokenizer.pretrained_model_name_or_path") {
        Value::String(path) if path.starts_with(['/', '.']) => {
            json!({"file": {"path": format!("{path}/tokenizer.json")}})
        }
        Value::Null => Value::Null,
        repo => json!({"huggingFace": {"repo": repo}}),
    }
}

fn load(config: &mut Leftovers) -> anyhow::Result<Value> {
    let timeout = config.take_or(&["load.request_timeout"], DEFAULT_TIMEOUT_SECONDS);
    let mut load = json!({"requestTimeout": span(&timeout, "s")});
    match &*config.take_text("load.type", "constant") {
        "constant" => {
            config.remark("load.type: its constant load has random gaps too, so this is Poisson, whose count varies")
        }
        "poisson" | "concurrent" => {}
        "trace_replay" | "trace_session_replay" => return Ok(load),
        other => bail!("load.type: {other} has no counterpart"),
    }
    ensure!(
        config.peek("load.sweep").is_null(),
        "load.sweep has no counterpart, since it knows no SLO; list stages, and then put load.search in their place"
    );
    let count = config.peek("load.stages").as_array().map_or(0, Vec::len);
    let stage = |index| {
        let mut take = |name: &str| config.take(&format!("load.stages.{index}.{name}"));
        json!({"rate": take("rate"), "duration": span(&take("duration"), "s"), "concurrency": take("concurrency_level"), "requests": take("num_requests")})
    };
    load["stages"] = (0..count).map(stage).collect();
    Ok(load)
}

/// Its limits come from the report's constraints, or from the headers for the gateway, which win.
fn slo(config: &mut Leftovers) -> Value {
    let unit = config.take_text("api.slo_unit", "ms").to_lowercase();
    let mut slo = json!({"e2e": span(&config.take("report.goodput.constraints.request_latency"), "s")});
    for limit in ["ttft", "tpot"] {
        let header = config.take_text(&format!("api.slo_{limit}_header"), &format!("x-slo-{limit}-{unit}"));
        let constraint = span(&config.take(&format!("report.goodput.constraints.{limit}")), "s");
        let mut headers = config.peek("api.headers").as_object().into_iter().flatten();
        let set = headers.find(|(name, value)| name.eq_ignore_ascii_case(&header) && *value != "default");
        slo[limit] = set.map(|(_, value)| span(value, &unit)).filter(Value::is_string).unwrap_or(constraint);
    }
    if api::normalized(&slo) == json!({}) {
        return Value::Null;
    }
    config.remark("slo: 95% of all requests must be good, failed ones included; inference-perf counts successes, and judges nothing");
    slo
}

fn output(config: &mut Leftovers) -> Value {
    for (storage, scheme) in [("google_cloud_storage", "gs"), ("simple_storage_service", "s3")] {
        if let Value::String(bucket) = config.take(&format!("storage.{storage}.bucket_name")) {
            let folder = config.take_text(&format!("storage.{storage}.path"), "");
            return json!({"bucket": {"url": format!("{scheme}://{bucket}/{}", folder.trim_matches('/'))}});
        }
    }
    Value::Null
}
