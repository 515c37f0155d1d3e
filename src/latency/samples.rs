//! Files of samples and of situations, in the gateway's columns.

use std::io::Read;

use anyhow::{Context, bail, ensure};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use crate::{
    input::{Row, read_rows},
    telemetry::{Sample, Situation},
};

const KEY_COLUMN: &str = "input_token_length";
/// A day. Anything longer is a mistake of units.
const MAX_LATENCY_MS: f64 = 86_400_000.0;

pub fn read_samples(source: impl Read) -> anyhow::Result<Vec<Sample>> {
    read_all(source, |row| {
        let latency = |name| within(row, name, MAX_LATENCY_MS);
        let (ttft, tpot) = (latency("actual_ttft_ms")?, latency("actual_tpot_ms")?);
        ensure!(ttft.is_some() || tpot.is_some(), "it has neither actual_ttft_ms nor actual_tpot_ms");
        Ok(Sample {
            situation: situation(row)?,
            actual_ttft_ms: ttft.unwrap_or(0.0),
            actual_tpot_ms: tpot.unwrap_or(0.0),
            timestamp: timestamp(row)?,
        })
    })
}

pub fn read_situations(source: impl Read) -> anyhow::Result<Vec<Situation>> {
    read_all(source, situation)
}

pub fn to_json_lines<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> String {
    samples.into_iter().map(|sample| serde_json::json!(sample).to_string() + "\n").collect()
}

fn read_all<T>(source: impl Read, parse: impl Fn(&Row) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
    let mut all = Vec::new();
    read_rows(source, KEY_COLUMN, |row| parse(&row).map(|parsed| all.push(parsed)))?;
    Ok(all)
}

fn situation(row: &Row) -> anyhow::Result<Situation> {
    let missing = |name| format!("{name} is missing");
    let fraction = |name| within(row, name, 1.0)?.with_context(|| missing(name));
    let required = |name| count(row, name)?.with_context(|| missing(name));
    let optional = |name| count(row, name).map(Option::unwrap_or_default);
    Ok(Situation {
        kv_cache_percentage: fraction("kv_cache_percentage")?,
        input_token_length: required(KEY_COLUMN)?,
        num_request_waiting: required("num_request_waiting")?,
        num_request_running: required("num_request_running")?,
        num_tokens_generated: optional("num_tokens_generated")?,
        prefix_cache_score: fraction("prefix_cache_score")?,
        prefill_tokens_in_flight: optional("prefill_tokens_in_flight")?,
        decode_tokens_in_flight: optional("decode_tokens_in_flight")?,
    })
}

fn within(row: &Row, name: &str, max: f64) -> anyhow::Result<Option<f64>> {
    match row.number(name)? {
        Some(number) if !(0.0..=max).contains(&number) => bail!("{name} is {number}, outside 0 to {max}"),
        number => Ok(number),
    }
}

fn count(row: &Row, name: &str) -> anyhow::Result<Option<u32>> {
    match within(row, name, u32::MAX.into())? {
        Some(number) if number.fract() != 0.0 => bail!("{name} is {number}, not a whole number"),
        number => Ok(number.map(|number| number as u32)),
    }
}

/// RFC 3339, or the same without a zone, which is taken as UTC: times only put samples in order.
fn timestamp(row: &Row) -> anyhow::Result<Option<Timestamp>> {
    let Some(value) = row.get("timestamp") else { return Ok(None) };
    let text = value.as_str().unwrap_or_default();
    let time = text.parse().or_else(|_| text.parse::<DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time)));
    time.ok().map(Some).with_context(|| format!("timestamp is {value}, not a time such as 2026-01-31T09:30:00Z"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn written_samples_read_back_whole() {
        let situation = Situation {
            kv_cache_percentage: 0.1,
            prefix_cache_score: 2.0 / 3.0,
            prefill_tokens_in_flight: 64,
            ..Situation::default()
        };
        let timestamp = "2026-01-31T09:30:00.123456789Z".parse().ok();
        let samples = [timestamp, None].map(|timestamp| Sample {
            situation,
            actual_ttft_ms: 12.345,
            actual_tpot_ms: 0.0,
            timestamp,
        });
        assert_eq!(read_samples(to_json_lines(&samples).as_bytes()).unwrap(), samples);
    }

    #[test]
    fn a_value_outside_the_contract_is_refused_by_name() {
        for (column, value, error) in [
            ("kv_cache_percentage", json!(45), "kv_cache_percentage is 45, outside 0 to 1"),
            ("prefix_cache_score", json!(null), "prefix_cache_score is missing"),
            ("num_request_waiting", json!(1.5), "num_request_waiting is 1.5, not a whole number"),
            ("actual_ttft_ms", json!(-1), "actual_ttft_ms is -1, outside 0 to 86400000"),
            ("actual_ttft_ms", json!(null), "it has neither actual_ttft_ms nor actual_tpot_ms"),
            ("timestamp", json!("01/02/2026"), "timestamp is \"01/02/2026\", not a time such as 2026-01-31T09:30:00Z"),
        ] {
            let mut row = json!(Situation::default());
            row["actual_ttft_ms"] = json!(10);
            row[column] = value;
            assert_eq!(
                format!("{:#}", read_samples(row.to_string().as_bytes()).unwrap_err()),
                format!("line 1: {error}")
            );
        }
    }
}
