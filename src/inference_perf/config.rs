//! A configuration of inference-perf, as a BenchmarkRun. Where it is silent, that tool's defaults hold and not ours.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::leftovers::Leftovers;
use crate::api::{self, BenchmarkRun};

const SHAREGPT_FILE: &str = "ShareGPT_V3_unfiltered_cleaned_split.json";
const KEY_SECRET: &str = "api-key";
/// A header with one of these in its name may hold a key, which must not reach the manifest.
const SECRET_WORDS: [&str; 8] = ["auth", "key", "token", "cookie", "secret", "pass", "credential", "signature"];
/// What that tool asks for where its data does not say.
const DEFAULT_REPLY_TOKENS: u32 = 30;
const DEFAULT_BOUNDS: [(&str, u32); 2] = [("min", 10), ("max", 1024)];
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
        "workload": workload(&mut config, target["protocol"] == "OpenAIChat")?,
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
    let base = config.take("server.model_name");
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

fn workload(config: &mut Leftovers, is_chat: bool) -> anyhow::Result<Value> {
    let kind = config.take_text("data.type", "mock");
    let mut workload = match &*kind {
        _ if config.peek("load.type") == "trace_replay" => {
            let file = config.take("load.trace.file");
            ["load.trace.format", "data.trace", "load.stages"].into_iter().for_each(|path| drop(config.take(path)));
            json!({"trace": {"file": {"path": file}}})
        }
        "mock" => {
            config.remark("data.type: in place of mock text, prompts are eight tokens of common words");
            json!({"random": {"inputTokens": {"mean": 8}, "outputTokens": {"mean": DEFAULT_REPLY_TOKENS}}})
        }
        "random" | "synthetic" => {
            config.remark(format!("data.type: in place of {kind} text, prompts are common words"));
            let [input, output] =
                ["input", "output"].map(|part| length(config, &[&format!("data.{part}_distribution")], None));
            json!({"random": {"inputTokens": input, "outputTokens": output}})
        }
        "shared_prefix" => json!({"sharedPrefix": shared_prefix(config)}),
        "shareGPT" => json!({"dataset": sharegpt(config, is_chat)}),
        other => bail!("data.type: {other} has no counterpart; export its prompts as JSON lines, for workload.dataset"),
    };
    workload["seed"] = config.take_or(&["load.base_seed", "data.shared_prefix.seed"], Value::Null);
    Ok(workload)
}

fn sharegpt(config: &mut Leftovers, is_chat: bool) -> Value {
    let path = config.take_text("data.path", SHAREGPT_FILE);
    config.remark(format!("data.type: nothing is downloaded; put {path} beside the manifest"));
    let mut dataset = json!({"file": {"path": path}, "shuffle": false});
    if is_chat {
        config.remark("data.type: a prompt is the first question, where inference-perf sends the whole conversation, so it is much shorter");
        dataset["outputTokens"] = json!({"mean": DEFAULT_REPLY_TOKENS});
        return dataset;
    }
    for (part, field) in [("input", "InputTokens"), ("output", "OutputTokens")] {
        if config.peek(&format!("data.{part}_distribution")).is_object() {
            for (bound, default) in DEFAULT_BOUNDS {
                dataset[format!("{bound}{field}")] =
                    config.take_or(&[&format!("data.{part}_distribution.{bound}")], default);
            }
        }
    }
    dataset
}

fn shared_prefix(config: &mut Leftovers) -> Value {
    let at = |name: &str| format!("data.shared_prefix.{name}");
    let groups = config.take_or(&[&at("num_groups"), &at("num_unique_system_prompts")], 10);
    config.take_or(&[&at("num_prompts_per_group"), &at("num_users_per_system_prompt")], 0);
    config.remark("data.shared_prefix: every question is fresh, where inference-perf repeats a fixed number, so fewer tokens are cached");
    let turns = (config.take(&at("enable_multi_turn_chat")) == true).then(|| {
        config.remark("data.shared_prefix.enable_multi_turn_chat: a session needs an end, so it has five turns");
        5
    });
    json!({
        "groups": groups,
        "prefixTokens": length(config, &[&at("system_prompt_len")], Some(100)),
        "questionTokens": length(config, &[&at("question_distribution"), &at("question_len")], Some(50)),
        "outputTokens": length(config, &[&at("output_distribution"), &at("output_len")], Some(50)),
        "turns": turns,
    })
}

/// A number or a distribution, at the first of `paths` that has one.
fn length(config: &mut Leftovers, paths: &[&str], default: Option<u32>) -> Value {
    let path = paths.iter().find(|path| !config.peek(path).is_null()).unwrap_or(&paths[0]);
    if let (false, Some(default)) = (config.peek(path).is_object(), default) {
        return json!({"mean": config.take_or(&[path], default)});
    }
    let mut take = |name: &str, default: Value| config.take_or(&[&format!("{path}.{name}")], default);
    let from_variance = take("variance", Value::Null).as_f64().map_or(200.0, f64::sqrt);
    let [min, max] = DEFAULT_BOUNDS.map(|(bound, default)| take(bound, default.into()));
    let mean = take("mean", 512.into());
    let (mean, std_dev) =
        (mean.as_f64().map_or(mean, |mean| mean.round().into()), take("std_dev", from_variance.into()));
    let spread = |distribution: Option<&str>, std_dev: &Value| json!({"distribution": distribution, "min": min, "max": max, "mean": mean, "stdDev": std_dev});
    match take("type", "normal".into()).as_str().unwrap_or_default() {
        "normal" => {
            let [min, max, mean, deviation] = [&min, &max, &mean, &std_dev].map(|it| it.as_f64().unwrap_or_default());
            if (mean - min).min(max - mean) < 2.0 * deviation {
                config.remark(format!("{path}: a length past a bound is drawn again, where inference-perf takes the bound, so the means may differ"));
            }
            spread(None, &std_dev)
        }
        "lognormal" => {
            config.remark(format!(
                "{path}: the lognormal is not shifted by min, and a length past a bound is drawn again"
            ));
            spread(Some("LogNormal"), &std_dev)
        }
        "uniform" => json!({"distribution": "Uniform", "min": min, "max": max}),
        "fixed" => json!({"mean": mean}),
        other => {
            config.remark(format!("{path}.type: a normal distribution stands in for {other}"));
            spread(None, &if other == "poisson" { json!(mean.as_f64().map(f64::sqrt)) } else { std_dev })
        }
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
        "trace_replay" => return Ok(load),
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
