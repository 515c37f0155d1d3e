//! Values for unit tests.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::BenchmarkRunSpec,
    client::{Reply, TokenTimes},
    measure::{CountedBy, DropReason, FailureClass, Record, Success},
};

/// A small spec, with the top-level fields of `changes` in place of its own.
pub fn spec(changes: Value) -> BenchmarkRunSpec {
    let mut spec = json!({
        "target": {"url": "http://server"},
        "workload": {"random": {"inputTokens": {"mean": 10}, "outputTokens": {"mean": 5}}},
        "load": {"stages": [{"rate": 10, "requests": 100}]},
    });
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(spec).unwrap()
}

/// A spec of this kind with every field set, and one with every default left alone.
pub fn released_specs<Spec: DeserializeOwned>(kind: &str) -> [Spec; 2] {
    [include_str!("../tests/fixtures/specs/filled.json"), include_str!("../tests/fixtures/specs/sparse.json")]
        .map(|specs| serde_json::from_value(serde_json::from_str::<Value>(specs).unwrap()[kind].take()).unwrap())
}

/// A request of 10 tokens, answered with 5 tokens that come 10 ms apart.
pub fn answered(ttft_ms: u64) -> Record {
    let (first, last) = (Duration::from_millis(ttft_ms), Duration::from_millis(ttft_ms + 40));
    let reply =
        Reply { tokens: Some(TokenTimes { first, last, gaps: vec![10_000; 4] }), end: last, ..Reply::default() };
    let (output, sample) = (Some((5, CountedBy::Usage)), Err(DropReason::UnknownPod));
    let success = Success { reply, input_tokens: Some(10), output, sample };
    Record { result: Ok(success), ..failed(FailureClass::Connect) }
}

pub fn failed(class: FailureClass) -> Record {
    Record {
        position: 0,
        place: None,
        model: 0,
        due: Duration::ZERO,
        sent: Duration::ZERO,
        read_lag: Duration::ZERO,
        asked_input_tokens: Some(10),
        asked_output_tokens: Some(5),
        result: Err(class.because("an example")),
    }
}
