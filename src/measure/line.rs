//! A line of `records.jsonl`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{
    failure::FailureClass,
    record::{CountedBy, Record, Success, millis},
    slo::{Limit, ModelSlo},
};

const SCHEMA_VERSION: u32 = 1;

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordLine<'a> {
    schema_version: u32,
    /// From 1, as in messages.
    stage: usize,
    position: u64,
    session: Option<u64>,
    turn: Option<u32>,
    model: &'a str,
    due_ms: f64,
    sent_ms: f64,
    read_lag_ms: f64,
    asked_input_tokens: Option<u32>,
    asked_output_tokens: Option<u32>,
    good: bool,
    limits: BTreeMap<Limit, LimitLine>,
    failure: Option<FailureClass>,
    error: Option<&'a str>,
    ttft_ms: Option<f64>,
    tpot_ms: Option<f64>,
    e2e_ms: Option<f64>,
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cached_tokens: Option<u32>,
    counted_by: Option<CountedBy>,
}

#[derive(Serialize)]
struct LimitLine {
    ms: f64,
    met: bool,
}

impl<'a> RecordLine<'a> {
    pub fn new(stage_index: usize, record: &'a Record, model: &'a str, slo: &ModelSlo) -> Self {
        let (success, failure) = (record.result.as_ref().ok(), record.result.as_ref().err());
        let limits = slo.judge(record).map(|(limit, met)| (limit, LimitLine { ms: millis(slo.limits[&limit]), met }));
        Self {
            schema_version: SCHEMA_VERSION,
            stage: stage_index + 1,
            position: record.position,
            session: record.place.map(|place| place.session),
            turn: record.place.map(|place| place.turn),
            model,
            due_ms: millis(record.due),
            sent_ms: millis(record.sent),
            read_lag_ms: millis(record.read_lag),
            asked_input_tokens: record.asked_input_tokens,
            asked_output_tokens: record.asked_output_tokens,
            good: slo.is_good(record),
            limits: limits.collect(),
            failure: failure.map(|failure| failure.class),
            error: failure.map(|failure| failure.message.as_str()),
            ttft_ms: success.and_then(Success::ttft).map(millis),
            tpot_ms: success.and_then(Success::tpot).map(millis),
            e2e_ms: success.map(Success::e2e).map(millis),
            input_tokens: success.and_then(|success| success.input_tokens),
            output_tokens: success.and_then(Success::output_tokens),
            cached_tokens: success.and_then(|success| success.reply.usage.cached),
            counted_by: success.and_then(|success| success.output).map(|(_, counted_by)| counted_by),
        }
    }
}
