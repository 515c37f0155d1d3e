//! That tool's `data`, as a workload.

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::{
    leftovers::Leftovers,
    lengths::{DEFAULT_BOUNDS, length},
};

const SHAREGPT_FILE: &str = "ShareGPT_V3_unfiltered_cleaned_split.json";
/// What that tool asks for where its data does not say.
const DEFAULT_REPLY_TOKENS: u32 = 30;
const RESOLUTIONS: [(&str, [u32; 2]); 4] =
    [("4k", [3840, 2160]), ("1080p", [1920, 1080]), ("720p", [1280, 720]), ("360p", [640, 360])];

pub fn workload(config: &mut Leftovers, is_chat: bool) -> anyhow::Result<Value> {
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
        "conversation_replay" => json!({"sharedPrefix": conversations(config)}),
        "otel_trace_replay" | "weka_trace_replay" => json!({"trace": sessions(config, &kind)?}),
        "visionarena" => {
            config.remark("data.type: nothing is downloaded; put a Parquet file of VisionArena-Chat beside the manifest, as visionarena.parquet");
            json!({"dataset": {"file": {"path": "visionarena.parquet"}}})
        }
        other => bail!("data.type: {other} has no counterpart; export its prompts as JSON lines, for workload.dataset"),
    };
    let seeds = ["load.base_seed", "data.shared_prefix.seed", "data.conversation_replay.seed"];
    workload["seed"] = config.take_or(&seeds, Value::Null);
    if is_chat {
        workload["images"] = images(config);
    }
    for medium in ["multimodal.video", "multimodal.audio", "shared_prefix.multimodal"] {
        if !config.take(&format!("data.{medium}")).is_null() {
            config.remark(format!("data.{medium}: it cannot be sent, so this load is lighter"));
        }
    }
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

/// Made-up conversations, of which each has a system prompt of its own.
fn conversations(config: &mut Leftovers) -> Value {
    let at = |name: &str| format!("data.conversation_replay.{name}");
    let (shared, count) =
        (config.take_or(&[&at("shared_system_prompt_len")], 8359), config.take_or(&[&at("num_conversations")], 200));
    let (mut groups, mut prefix) = (json!(1), json!({"mean": shared.as_u64().map(|tokens| tokens.max(1))}));
    if config.peek(&at("dynamic_system_prompt_len")).is_object() {
        config.remark(at("shared_system_prompt_len: it is added to each conversation's own prompt, and not shared, so fewer tokens are cached"));
        (groups, prefix) = (count, length(config, &[&at("dynamic_system_prompt_len")], None));
        for field in ["min", "mean", "max"] {
            prefix[field] = json!(prefix[field].as_f64().zip(shared.as_f64()).map(|(own, shared)| own + shared));
        }
    }
    let turns = config.take(&at("turns_per_conversation"));
    if turns.is_object() && turns["type"] != "fixed" {
        config.remark(at("turns_per_conversation: every session has the mean number of turns"));
    }
    if !config.take(&at("tool_call_latency_sec")).is_null() {
        config.remark(at("tool_call_latency_sec: a slot never waits, so the same concurrency is a heavier load"));
    }
    json!({
        "groups": groups,
        "prefixTokens": prefix,
        "questionTokens": length(config, &[&at("input_tokens_per_turn")], Some(512)),
        "outputTokens": length(config, &[&at("output_tokens_per_turn")], Some(256)),
        "turns": mean(&turns).unwrap_or(10.0).max(1.0),
    })
}

/// Recorded conversations, so many at a time.
fn sessions(config: &mut Leftovers, kind: &str) -> anyhow::Result<Value> {
    ensure!(
        config.peek("load.type") == "trace_session_replay",
        "data.type: {kind} needs load.type: trace_session_replay"
    );
    let at = |name: &str| format!("data.{kind}.{name}");
    let path = match config.take(&at("trace_files")).as_array().map(Vec::as_slice) {
        Some([only]) => only.clone(),
        _ => {
            ["trace_directory", "hf_dataset_path", "num_dataset_entries"]
                .iter()
                .for_each(|name| drop(config.take(&at(name))));
            config.remark(format!(
                "data.{kind}: a trace is one file, and nothing is downloaded; join yours as traces.json, with cat"
            ));
            "traces.json".into()
        }
    };
    let stages = config.peek("load.stages").as_array().map_or(0, Vec::len);
    let mut each =
        |name: &str| Vec::from_iter((0..stages).map(|index| config.take(&format!("load.stages.{index}.{name}"))));
    let (slots, counts, rates) = (each("concurrent_sessions"), each("num_sessions"), each("session_rate"));
    ensure!(rates.iter().all(Value::is_null), "load.stages: session_rate has no counterpart");
    ensure!(
        slots.windows(2).all(|pair| pair[0] == pair[1]),
        "load.stages: a trace is replayed at one concurrency, so import each stage by itself"
    );
    if stages > 1 {
        config.remark("load.stages: they are one stage here");
    }
    let max_pause = match kind {
        _ if config.take(&at("ignore_trace_delays")) == true => "0s".into(),
        "weka_trace_replay" => format!("{}s", config.take_or(&[&at("trace_idle_gap_cap_seconds")], 60)),
        _ => format!("{}ms", config.take_or(&[&at("max_wait_ms")], 15_000)),
    };
    config.take(&at("use_static_model"));
    config
        .remark(format!("data.{kind}: a later turn has the recorded replies in its prompt, and not the server's own"));
    Ok(json!({
        "file": {"path": path},
        "concurrency": slots.first().and_then(Value::as_u64).map(|slots| if slots == 0 { 100_000 } else { slots }),
        "conversations": counts.iter().map(Value::as_u64).sum::<Option<u64>>().filter(|count| *count > 0),
        "maxPause": max_pause,
    }))
}

fn images(config: &mut Leftovers) -> Value {
    let count = config.take("data.multimodal.image.count");
    let Some(mean) = mean(&count).filter(|mean| *mean >= 1.0) else { return Value::Null };
    let given = config.take("data.multimodal.image.resolutions");
    let weight = |it: &Value| it["weight"].as_f64().unwrap_or(1.0);
    let commonest =
        given.as_array().and_then(|all| all.iter().max_by(|one, other| weight(one).total_cmp(&weight(other))));
    let size = commonest.map_or(&given, |commonest| &commonest["resolution"]);
    let [width, height] = RESOLUTIONS.iter().find(|(name, _)| size == name).unwrap_or(&RESOLUTIONS[1]).1;
    if count["type"] != "fixed" || given.as_array().is_some_and(|all| all.len() > 1) {
        config
            .remark("data.multimodal.image: every request has the mean number of images, at the commonest resolution");
    }
    json!({"count": mean, "width": size["width"].as_u64().unwrap_or(width.into()), "height": size["height"].as_u64().unwrap_or(height.into())})
}

/// Of a distribution of counts, rounded.
fn mean(distribution: &Value) -> Option<f64> {
    let of_bounds = || Some(distribution["min"].as_f64()?.midpoint(distribution["max"].as_f64()?));
    let of_uniform = of_bounds().filter(|_| distribution["type"] == "uniform");
    of_uniform.or(distribution["mean"].as_f64()).or_else(of_bounds).map(f64::round)
}
