//! Files of samples and of situations, in the gateway's columns.

use std::io::Read;

use anyhow::{Context, ensure};
use jiff::Timestamp;

use crate::{
    input::{Row, Times, read_rows},
    measure::{Sample, Situation},
};

const KEY_COLUMN: &str = "input_token_length";
const TIME_COLUMN: &str = "timestamp";
/// A day. Anything longer is a mistake of units.
pub const MAX_LATENCY_MS: f64 = 86_400_000.0;

pub fn read_samples(source: impl Read) -> anyhow::Result<Vec<Sample>> {
    let (mut samples, mut times) = (Vec::new(), Times::new(TIME_COLUMN, None));
    read_rows(source, &[KEY_COLUMN], |row| {
        let latency = |name| row.within(name, MAX_LATENCY_MS);
        let (ttft, tpot) = (latency("actual_ttft_ms")?, latency("actual_tpot_ms")?);
        ensure!(ttft.is_some() || tpot.is_some(), "it has neither actual_ttft_ms nor actual_tpot_ms");
        let is_timed = row.get(TIME_COLUMN).map(|_| times.push(&row)).transpose()?.is_some();
        let (actual_ttft_ms, actual_tpot_ms) = (ttft.unwrap_or(0.0), tpot.unwrap_or(0.0));
        samples
            .push((Sample { situation: situation(&row)?, actual_ttft_ms, actual_tpot_ms, timestamp: None }, is_timed));
        Ok(())
    })?;
    for ((sample, _), nanos) in samples.iter_mut().filter(|(_, is_timed)| *is_timed).zip(times.finish()?) {
        sample.timestamp = Some(Timestamp::from_nanosecond(nanos.into())?);
    }
    Ok(samples.into_iter().map(|(sample, _)| sample).collect())
}

pub fn read_situations(source: impl Read) -> anyhow::Result<Vec<Situation>> {
    let mut situations = Vec::new();
    read_rows(source, &[KEY_COLUMN], |row| situation(&row).map(|situation| situations.push(situation)))?;
    Ok(situations)
}

pub fn to_json_lines<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> String {
    samples.into_iter().map(|sample| serde_json::json!(sample).to_string() + "\n").collect()
}

fn situation(row: &Row) -> anyhow::Result<Situation> {
    let missing = |name| format!("{name} is missing");
    let fraction = |name| row.within(name, 1.0)?.with_context(|| missing(name));
    let required = |name| row.count(name)?.with_context(|| missing(name));
    let optional = |name| row.count(name).map(Option::unwrap_or_default);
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
