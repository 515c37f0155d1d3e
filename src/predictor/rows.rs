//! The rows that the endpoint picker posts, refused in the way that llm-d's own server refuses them.

use std::fmt::{self, Formatter};

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, SeqAccess, Visitor},
};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::mismatch::Posted;
use crate::{
    base::text::clip,
    latency::MAX_LATENCY_MS,
    measure::{Sample, Situation},
};

const MAX_ROWS: usize = 10_000;

#[skip_serializing_none]
#[derive(Deserialize, Serialize)]
pub struct Row {
    kv_cache_percentage: Option<f64>,
    input_token_length: Option<f64>,
    num_request_waiting: Option<f64>,
    num_request_running: Option<f64>,
    num_tokens_generated: Option<f64>,
    prefix_cache_score: Option<f64>,
    prefill_tokens_in_flight: Option<f64>,
    decode_tokens_in_flight: Option<f64>,
    encoder_input_size: Option<f64>,
    encoder_matched_size: Option<f64>,
    pod_type: Option<String>,
    actual_ttft_ms: Option<f64>,
    actual_tpot_ms: Option<f64>,
    timestamp: Option<Timestamp>,
}

/// Rows past the limit are only counted, since one takes seventy times the memory of its shortest text.
#[derive(Default)]
struct Rows {
    kept: Vec<Row>,
    count: usize,
}

/// The first fault of a call.
pub struct InvalidCall {
    /// From the field outwards.
    place: Vec<Value>,
    detail: Value,
}

pub fn situation(body: &[u8]) -> Result<Situation, InvalidCall> {
    parse::<Row>(body)?.situation()
}

pub fn situations(body: &[u8]) -> Result<Vec<Situation>, InvalidCall> {
    #[derive(Deserialize)]
    struct Bulk {
        requests: Rows,
    }
    parse::<Bulk>(body)?.requests.each("requests", 1, Row::situation)
}

pub fn samples(body: &[u8], now: Timestamp) -> Result<Vec<Posted>, InvalidCall> {
    #[derive(Deserialize)]
    struct Bulk {
        entries: Rows,
    }
    parse::<Bulk>(body)?.entries.each("entries", 0, |row| {
        let sample = Sample {
            situation: row.situation()?,
            actual_ttft_ms: row.number("actual_ttft_ms", row.actual_ttft_ms, MAX_LATENCY_MS)?,
            actual_tpot_ms: row.number("actual_tpot_ms", row.actual_tpot_ms, MAX_LATENCY_MS)?,
            // A sample from the future would make every later one look old.
            timestamp: Some(row.timestamp.map_or(now, |time| time.min(now))),
        };
        Ok(Posted { sample, role: row.pod_type.clone(), has_encoder_input: row.encoder_input_size > Some(0.0) })
    })
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, InvalidCall> {
    // One check of the whole is cheaper than one for each name.
    let parsed = str::from_utf8(body).map_or_else(|_| serde_json::from_slice(body), serde_json::from_str);
    parsed.map_err(|error| {
        let context = json!({"error": clip(&error.to_string(), 200)});
        InvalidCall::new("json_invalid", error.column(), "not JSON of the right shape", json!({}), Some(context))
    })
}

impl Rows {
    fn each<T>(
        &self,
        list: &str,
        fewest: usize,
        read: impl Fn(&Row) -> Result<T, InvalidCall>,
    ) -> Result<Vec<T>, InvalidCall> {
        let Self { kept, count } = self;
        if !(fewest..=MAX_ROWS).contains(count) {
            let (kind, bound, limit) = if *count < fewest {
                ("too_short", "min_length", fewest)
            } else {
                ("too_long", "max_length", MAX_ROWS)
            };
            let message = format!("a call has {fewest} to {MAX_ROWS} rows, not {count}");
            let context = json!({"field_type": "List", bound: limit, "actual_length": count});
            return Err(InvalidCall::new(kind, list, &message, json!(kept[..kept.len().min(1)]), Some(context)));
        }
        let read = |(index, row): (usize, _)| {
            read(row).map_err(|InvalidCall { place, detail }| InvalidCall {
                place: [place, vec![index.into(), list.into()]].concat(),
                detail,
            })
        };
        kept.iter().enumerate().map(read).collect()
    }
}

impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Self;

    fn expecting(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(row) = list.next_element()? {
            self.count += 1;
            self.kept.extend((self.count <= MAX_ROWS).then_some(row));
        }
        Ok(self)
    }
}

impl Row {
    fn situation(&self) -> Result<Situation, InvalidCall> {
        let optional = |name, value: Option<f64>| self.count(name, value.or(Some(0.0)));
        optional("encoder_input_size", self.encoder_input_size)?;
        optional("encoder_matched_size", self.encoder_matched_size)?;
        Ok(Situation {
            kv_cache_percentage: self.number("kv_cache_percentage", self.kv_cache_percentage, 1.0)?,
            input_token_length: self.count("input_token_length", self.input_token_length)?,
            num_request_waiting: self.count("num_request_waiting", self.num_request_waiting)?,
            num_request_running: self.count("num_request_running", self.num_request_running)?,
            num_tokens_generated: self.count("num_tokens_generated", self.num_tokens_generated)?,
            prefix_cache_score: self.number("prefix_cache_score", self.prefix_cache_score, 1.0)?,
            prefill_tokens_in_flight: optional("prefill_tokens_in_flight", self.prefill_tokens_in_flight)?,
            decode_tokens_in_flight: optional("decode_tokens_in_flight", self.decode_tokens_in_flight)?,
        })
    }

    fn number(&self, name: &str, value: Option<f64>, max: f64) -> Result<f64, InvalidCall> {
        let (kind, context) = match value {
            None => return Err(InvalidCall::new("missing", name, "it is required", json!(self), None)),
            Some(number) if number < 0.0 => ("greater_than_equal", json!({"ge": 0})),
            Some(number) if number > max => ("less_than_equal", json!({"le": max})),
            Some(number) => return Ok(number),
        };
        Err(InvalidCall::new(kind, name, &format!("it must be from 0 to {max}"), json!(value), Some(context)))
    }

    fn count(&self, name: &str, value: Option<f64>) -> Result<u32, InvalidCall> {
        match self.number(name, value, f64::INFINITY)? {
            number if number.fract() == 0.0 => Ok(number as u32),
            number => Err(InvalidCall::new("int_from_float", name, "it must be a whole number", json!(number), None)),
        }
    }
}

impl InvalidCall {
    fn new(kind: &str, place: impl Into<Value>, message: &str, input: Value, context: Option<Value>) -> Self {
        let mut detail = json!({"type": kind, "msg": message, "input": input});
        if let Some(context) = context {
            detail["ctx"] = context;
        }
        Self { place: vec![place.into()], detail }
    }
}

impl IntoResponse for InvalidCall {
    fn into_response(mut self) -> Response {
        self.detail["loc"] = self.place.into_iter().chain(["body".into()]).rev().collect();
        (StatusCode::UNPROCESSABLE_ENTITY, Json(json!({"detail": [self.detail]}))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_past_the_limit_are_counted_and_not_kept() {
        let list = format!("[{}{{}}]", "{},".repeat(3 * MAX_ROWS));
        let rows: Rows = serde_json::from_str(&list).unwrap();
        assert_eq!((rows.kept.len(), rows.count), (MAX_ROWS, 3 * MAX_ROWS + 1));
        let body = format!(r#"{{"requests": {list}, "entries": {list}}}"#).into_bytes();
        for refusal in [situations(&body).err(), samples(&body, Timestamp::UNIX_EPOCH).err()] {
            assert_eq!(refusal.unwrap().detail["type"], "too_long");
        }
    }
}
