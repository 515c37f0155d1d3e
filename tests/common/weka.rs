//! What a replay of a published Weka trace must come to, worked out from the file alone.

use std::collections::HashSet;

use serde_json::{Value, json};

pub const FILE: &str = "weka-trace_0291.json";

/// The agent's own, and then each subagent's.
pub fn turns(file: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_str(file).unwrap();
    let (subagents, own): (Vec<_>, Vec<_>) =
        trace["requests"].as_array().unwrap().iter().partition(|it| it["type"] == "subagent");
    own.into_iter().chain(subagents.iter().flat_map(|it| it["requests"].as_array().unwrap())).cloned().collect()
}

/// Of so many `copies` of the conversation, on servers that forget nothing.
#[track_caller]
pub fn check(file: &str, copies: u64, report: &Value) {
    let (turns, tokens) = (turns(file), &report["summary"]["tokens"]);
    let total = |field| copies * turns.iter().map(|turn| turn[field].as_u64().unwrap()).sum::<u64>();
    assert_eq!(json!([tokens["input"], tokens["output"]]), json!([total("in"), total("out")]));

    let mut seen = HashSet::new();
    let blocks = turns.iter().flat_map(|turn| turn["hash_ids"].as_array().unwrap());
    let recorded = (copies * 64 * blocks.filter(|id| !seen.insert(*id)).count() as u64) as f64 / total("in") as f64;
    let cached = tokens["cachedPercent"].as_f64().unwrap();
    assert!((cached - recorded * 100.0).abs() < 0.6, "{cached}% were cached, and {recorded} by the hashes");
    assert_eq!(json!([report["conversations"]["finished"], report["turns"][0]["sent"]]), json!([copies, 3 * copies]));
}
