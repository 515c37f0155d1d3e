//! Values for unit tests.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::BenchmarkRunSpec,
    engine::{Costs, EngineModel, Limits},
    measure::{CountedBy, DropReason, FailureClass, RECORD_VERSION, Record, StageTally},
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

/// An engine much like the simulator's, with the coefficients of `changes` in place of its own.
pub fn engine(changes: Value) -> EngineModel {
    let mut costs = json!(Costs::default());
    for terms in [json!({"step": 5, "prefillToken": 0.04, "decodeSeq": 0.1, "latency": 2}), changes] {
        costs.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
    }
    let limits = Limits { kv_cache_tokens: Some(262_144), async_scheduling: false, ..Limits::VLLM_DEFAULTS };
    EngineModel::exact(serde_json::from_value(costs).unwrap(), limits)
}

/// A spec of this kind with every field set, and one with every default left alone.
pub fn released_specs<Spec: DeserializeOwned>(kind: &str) -> [Spec; 2] {
    [include_str!("../tests/fixtures/specs/filled.json"), include_str!("../tests/fixtures/specs/sparse.json")]
        .map(|specs| serde_json::from_value(serde_json::from_str::<Value>(specs).unwrap()[kind].take()).unwrap())
}

/// A request of 10 tokens, answered with 5 tokens that come 10 ms apart. No SLO has judged it yet.
pub fn answered(ttft_ms: u64) -> Record {
    let [ttft, tpot, e2e] = [ttft_ms, 10, ttft_ms + 40].map(|ms| Some(Duration::from_millis(ms)));
    Record {
        ttft,
        tpot,
        e2e,
        input_tokens: Some(10),
        output_tokens: Some(5),
        counted_by: Some(CountedBy::Usage),
        dropped_sample: Some(DropReason::UnknownPod),
        token_gaps_us: vec![10_000; 4],
        ..request()
    }
}

/// Of the stage of [`spec`].
pub fn tally(models: usize) -> StageTally {
    StageTally::new(models, &spec(json!({})).load.stages[0])
}

pub fn failed(class: FailureClass) -> Record {
    request().failed(class.because("an example"), Duration::ZERO)
}

fn request() -> Record {
    Record {
        schema_version: RECORD_VERSION,
        stage: 1,
        model: "a".into(),
        asked_input_tokens: Some(10),
        asked_output_tokens: Some(5),
        ..Record::default()
    }
}
