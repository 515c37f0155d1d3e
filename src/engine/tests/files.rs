use serde_json::{Value, json};

use super::{ROOMY, sent};
use crate::{
    engine::{EngineModel, KnownLimits, Latency, Limits, Sent, read_load, read_run},
    testing::engine,
};

const HEADER: &str = "arrival_s,input_tokens,output_tokens,cached_tokens,ttft_ms,e2e_ms,concurrency,kv_cache_tokens";

#[test]
fn an_impossible_row_is_refused_by_its_line() {
    for (row, cause) in [
        ("1,10,5,0,30,20,4,", "ends before its first token"),
        ("1,10,5,0,0,20,4,", "leave both latencies blank"),
        ("1,10,5,0,-3,20,4,", "ttft_ms is -3"),
        ("1,10,5,0,10,,4,", "only one of ttft_ms and e2e_ms"),
        ("1,10,5,0,10,1e12,4,", "over a day"),
        ("1,10,5,0,NaN,20,4,", "not a number"),
        ("1,10,5,11,10,20,4,", "of only 10 input_tokens"),
        ("1,0,5,0,10,20,4,", "input_tokens is 0"),
        ("1,10,0,0,10,20,4,", "output_tokens is 0"),
        ("1,10,,0,10,20,4,", "output_tokens is missing"),
        ("1,4294967295,5,0,10,20,4,", "outside 1 to"),
        (",10,5,0,10,20,4,", "arrival_s is missing"),
        ("-1,10,5,0,10,20,4,", "no time in seconds"),
        ("1,10,5,0,10,20,8,", "give each run a file of its own"),
        ("1,99,5,0,10,20,4,100", "do not fit in a KV cache of 100"),
        ("1,10,5,0,10,20,4,0", "kv_cache_tokens is 0"),
    ] {
        let table = format!("{HEADER}\n0,10,5,0,10,20,4,\n{row}\n");
        let error = format!("{:#}", read_run(String::new(), table.as_bytes(), KnownLimits::default()).unwrap_err());
        assert!(error.starts_with("line 3") && error.contains(cause), "{row}: {error}");
    }
}

#[test]
fn a_blank_latency_is_kept_as_load_and_a_given_limit_comes_first() {
    let table = format!("{HEADER}\n0,10,5,,10,20,,500\n1,20,6,,,,,\n");
    let given = KnownLimits { kv_cache_tokens: Some(900), ..KnownLimits::default() };
    let run = read_run(String::new(), table.as_bytes(), given).unwrap();
    let latency = Some(Latency { ttft_ms: 10.0, e2e_ms: 20.0 });
    assert_eq!(run.requests, [Sent { latency, ..sent(0.0, 10, 5) }, sent(1.0, 20, 6)]);
    assert!(run.limits == given && run.hides_cache_hits && run.concurrency.is_none());
}

#[test]
fn a_load_needs_times_only_if_it_is_no_closed_loop_and_its_latencies_are_never_read() {
    let limits = Limits { kv_cache_tokens: Some(100), ..ROOMY };
    let read = |table: &str| read_load(String::new(), table.as_bytes(), KnownLimits::default(), limits);
    for table in ["input_tokens,output_tokens,concurrency\n10,5,2", &format!("{HEADER}\nsoon,10,5,0,9,1,2,")] {
        assert_eq!(read(table).unwrap().requests, [sent(0.0, 10, 5)]);
    }
    assert!(read("arrival_s,input_tokens,output_tokens,kv_cache_tokens\n0,500,5,600").is_ok());
    for (table, cause) in [
        ("input_tokens,output_tokens\n10,5", "line 2: it has neither arrival_s nor concurrency"),
        ("arrival_s,input_tokens,output_tokens\n0,500,5", "line 2: its 505 tokens do not fit"),
        ("arrival_s,input_tokens,output_tokens\n", "no rows"),
        (
            "concurrency,input_tokens,output_tokens,kv_cache_tokens,max_num_batched_tokens\n1,1e6,5,2e6,1",
            "1000000 steps",
        ),
        (r#"{"schemaVersion": 1, "inputTokens": 5}"#, "give the run's folder"),
    ] {
        let error = format!("{:#}", read(table).unwrap_err());
        assert!(error.contains(cause), "{table}: {error}");
    }
}

#[test]
fn a_damaged_or_newer_engine_is_refused_with_the_cause() {
    let changed = |pointer, value: Value| {
        let mut file = json!(engine(json!({"prefillToken": 0, "decodeSeq": 0})));
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string()
    };
    for (file, cause) in [
        (changed("/formatVersion", json!(2)), "format version 2, and this build reads up to 1"),
        (changed("/coefficients/latency", json!(-1)), "coefficients.latency is -1"),
        (changed("/coefficients/context", json!(1e300)), "coefficients.context is 1e300"),
        (changed("/coefficients/step", json!(0)), "its steps take no time"),
        (changed("/coefficients/step", json!(null)), "it is damaged: coefficients"),
        (changed("/limits/maxNumSeqs", json!(0)), "max_num_seqs is 0"),
        (changed("/limits/maxNumSeqs", json!("many")), "limits.maxNumSeqs"),
        (changed("/runs", json!([]))[..99].into(), "it is damaged, or not an engine"),
        (json!({"formatVersion": 3, "quantile": 0.9}).to_string(), "it is a latency model"),
        ("[]".into(), "it has no formatVersion"),
    ] {
        let error = format!("{:#}", EngineModel::read(file.as_bytes()).unwrap_err());
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
