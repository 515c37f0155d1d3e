//! Replaying traces. The publishers' own files come from `INFERSLO_TEST_DATA`.

use std::{collections::HashSet, hash::Hash};

use serde_json::{Value, json};

use crate::{
    common::{inferslo, published, weka},
    runner::{Ended, Listening, Run},
    server::Server,
};

const CONTEXT: u64 = 6000;

/// Its records are in order of position, and each has the prompt that the server got for it.
fn replay(file: &str, trace: Value, load: Value) -> (Ended, Vec<String>) {
    let models = json!({"data": [{"id": "m", "max_model_len": CONTEXT}]}).to_string();
    let server = Server::with_pages(&[("/v1/models", &models)], |request| {
        let input = request.body["prompt"].as_str().unwrap().split_whitespace().count();
        let usage = json!({"prompt_tokens": input, "completion_tokens": request.body["max_tokens"]});
        let stream = format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"text": "a"}], "usage": usage}));
        request.keep_alive =
            request.write(&format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{stream}", stream.len()));
    });
    let trace = crate::common::with(trace, &json!({"file": {"path": "trace"}}));
    let run = Run::new(&server.url, json!({"workload": {"trace": trace}, "load": load})).with_file("trace", file);
    let mut ended = run.finish(inferslo()).with_outcome("Measured", 0);
    ended.records.sort_by_key(|record| record["position"].as_u64());
    (ended, server.prompts())
}

/// Holds the records against rows of milliseconds, input and output.
#[track_caller]
fn check(ended: &Ended, rows: &[(f64, u64, u64)], speed: f64) {
    assert_eq!(ended.records.len(), rows.len());
    for (record, (millis, input, output)) in ended.records.iter().zip(rows) {
        let [due, sent] = ["dueMs", "sentMs"].map(|time| record[time].as_f64().unwrap());
        assert!((due - millis / speed).abs() < 0.002 && sent >= due, "{record} for {millis}");
        assert_eq!([&record["inputTokens"], &record["outputTokens"]], [input, output]);
    }
}

/// How many different prefixes of whole blocks there are.
fn distinct_prefixes<T: Eq + Hash>(requests: &[Vec<T>], block: usize) -> usize {
    let prefixes = requests.iter().flat_map(|parts| (block..=parts.len()).step_by(block).map(|end| &parts[..end]));
    prefixes.collect::<HashSet<_>>().len()
}

#[test]
fn a_warm_up_replays_the_start_with_other_text() {
    let row = |millis| {
        json!({"timestamp": millis, "input_length": 9, "output_length": 2, "hash_ids": [1]}).to_string() + "\n"
    };
    let (ended, prompts) =
        replay(&[0, 300, 100].map(row).concat(), json!({}), json!({"warmup": "200ms", "workers": 2}));
    check(&ended, &[(0.0, 9, 2), (100.0, 9, 2), (300.0, 9, 2)], 1.0);
    assert!(prompts.len() == 5 && prompts[0] == prompts[1] && prompts[1] != prompts[2] && prompts[2] == prompts[4]);
}

#[test]
fn azures_trace_replays_with_its_times_and_lengths() {
    let Some(file) = published("azure-llm-2023-code.csv") else { return };
    let row = |line: &str| {
        let fields: Vec<f64> = line[11..].split([':', ',']).map(|field| field.parse().unwrap()).collect();
        ((fields[0] * 3600.0 + fields[1] * 60.0 + fields[2]) * 1000.0, fields[3] as u64, fields[4] as u64)
    };
    let all: Vec<_> = file.lines().skip(1).map(row).collect();
    let from_start = all.iter().map(|(millis, input, output)| (millis - all[0].0 - 60_000.0, *input, *output));
    let in_window: Vec<_> = from_start.filter(|(millis, ..)| (0.0..240_000.0).contains(millis)).collect();
    let fitting: Vec<_> = in_window.iter().copied().filter(|(_, input, output)| input + output <= CONTEXT).collect();

    let (ended, _) = replay(&file, json!({"speed": 50, "window": {"start": "1m", "end": "5m"}}), json!({"workers": 3}));
    check(&ended, &fitting, 50.0);
    let left_out =
        json!({"outsideWindow": all.len() - in_window.len(), "pastContext": in_window.len() - fitting.len()});
    let rows = &ended.report["rows"];
    assert_eq!(json!([rows["read"], rows["used"], rows["leftOut"]]), json!([8819, fitting.len(), left_out]));
    assert!(ended.report["warnings"][0].as_str().unwrap().contains("as pastContext"));
}

#[test]
fn mooncakes_trace_replays_with_its_times_lengths_and_shared_prefixes() {
    let Some(file) = published("mooncake-conversation-head.jsonl") else { return };
    let number = |row: &Value, field: &str| row[field].as_u64().unwrap();
    let rows: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let is_sent = |row: &&Value| {
        number(row, "timestamp") < 300_000 && number(row, "input_length") + number(row, "output_length") <= CONTEXT
    };
    let sent: Vec<_> = rows.iter().filter(is_sent).collect();
    let expected = sent
        .iter()
        .map(|row| (number(row, "timestamp") as f64, number(row, "input_length"), number(row, "output_length")));

    let (ended, prompts) = replay(&file, json!({"speed": 100, "window": {"end": "5m"}}), json!({"workers": 2}));
    check(&ended, &expected.collect::<Vec<_>>(), 100.0);
    let whole_blocks =
        |row: &&Value| row["hash_ids"].as_array().unwrap()[..number(row, "input_length") as usize / 512].to_vec();
    let ids: Vec<_> = sent.iter().map(whole_blocks).collect();
    let words: Vec<Vec<_>> = prompts.iter().map(|prompt| prompt.split_whitespace().collect()).collect();
    assert_eq!(distinct_prefixes(&words, 512), distinct_prefixes(&ids, 1));
    assert!(distinct_prefixes(&ids, 1) < ids.iter().map(Vec::len).sum());
}

#[test]
fn wekas_trace_replays_with_its_lengths_order_and_share_of_cached_tokens() {
    let Some(file) = published(weka::FILE) else { return };
    let simulator =
        Listening::start(inferslo().args(["sim", "--step-us", "0", "--prefill-us", "0", "--decode-us", "0"]));
    let spec = json!({"workload": {"trace": {"file": {"path": "trace"}, "speed": 1000}}, "load": {"workers": 2}});
    let run = Run::new(&simulator.url, spec).with_file("trace", &file);
    let mut ended = run.finish(inferslo()).with_outcome("Measured", 0);
    weka::check(&file, 1, &ended.report);

    ended.records.sort_by_key(|record| (record["subagent"].as_u64(), record["turn"].as_u64()));
    let turns = weka::turns(&file);
    assert_eq!(ended.records.len(), turns.len());
    for (index, (record, turn)) in ended.records.iter().zip(&turns).enumerate() {
        assert_eq!([&record["inputTokens"], &record["outputTokens"]], [&turn["in"], &turn["out"]]);
        let number = |record: &Value, field: &str| record[field].as_f64().unwrap();
        if record["turn"] != 1 {
            let before = &ended.records[index - 1];
            let pause = number(record, "dueMs") - number(before, "sentMs") - number(before, "e2eMs");
            let waits_for_more = record["subagent"].is_null() && number(turn, "t") > 1200.0;
            assert!(pause > number(turn, "think_time") - 0.01, "{record}");
            assert!(waits_for_more || pause < number(turn, "think_time") + 0.01, "{record}");
        }
    }
    assert!(["turns 9 to 16", "unfinished"].iter().all(|words| ended.finished.stdout.contains(words)));
}
