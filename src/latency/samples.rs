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
const MAX_ROWS: usize = 5_000_000;
/// To train on so many takes about 250 MB.
pub const MAX_SAMPLES: usize = 400_000;
/// A day. Anything longer is a mistake of units.
pub const MAX_LATENCY_MS: f64 = 86_400_000.0;

/// All, or of a larger file an even part.
pub fn read_samples(source: impl Read) -> anyhow::Result<Vec<Sample>> {
    let (mut kept, mut step) = (Kept::new(), 1);
    let rows = each_row(source, |number, row| {
        let sample = sample(row)?;
        if number % step == 0 && kept.samples.len() == MAX_SAMPLES {
            halve(&mut kept.samples);
            step *= 2;
        }
        if number % step == 0 { kept.push(sample, row) } else { Ok(()) }
    })?;
    if step > 1 {
        tracing::warn!("only one in {step} of the {rows} samples is used, which is plenty");
    }
    kept.finish()
}

/// As many as there is room for, from the start.
pub fn read_first_samples(source: impl Read) -> anyhow::Result<Vec<Sample>> {
    let mut kept = Kept::new();
    each_row(source, |number, row| if number < MAX_SAMPLES { kept.push(sample(row)?, row) } else { Ok(()) })?;
    kept.finish()
}

pub fn read_situations(
    source: impl Read,
    mut on_each: impl FnMut(Situation) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    each_row(source, |_, row| on_each(situation(row)?)).map(drop)
}

/// Keeps every second one.
pub fn halve<T>(items: &mut Vec<T>) {
    let mut is_kept = false;
    items.retain(|_| {
        is_kept = !is_kept;
        is_kept
    });
}

struct Kept {
    /// Each with its place among `times`.
    samples: Vec<(Sample, Option<u32>)>,
    times: Times,
    timed: u32,
}

impl Kept {
    fn new() -> Self {
        Self { samples: Vec::new(), times: Times::new(TIME_COLUMN, None), timed: 0 }
    }

    fn push(&mut self, sample: Sample, row: &Row) -> anyhow::Result<()> {
        let time = row.get(TIME_COLUMN).map(|_| self.times.push(row).map(|()| self.timed)).transpose()?;
        self.timed += u32::from(time.is_some());
        self.samples.push((sample, time));
        Ok(())
    }

    fn finish(self) -> anyhow::Result<Vec<Sample>> {
        let times = self.times.finish()?;
        let timed = |(sample, time): (Sample, Option<u32>)| {
            let timestamp = time.map(|place| Timestamp::from_nanosecond(times[place as usize].into())).transpose()?;
            Ok(Sample { timestamp, ..sample })
        };
        self.samples.into_iter().map(timed).collect()
    }
}

/// Gives each with its number from 0, and says how many there were.
fn each_row(source: impl Read, mut on_row: impl FnMut(usize, &Row) -> anyhow::Result<()>) -> anyhow::Result<usize> {
    let mut rows = 0;
    read_rows(source, &[KEY_COLUMN], |row| {
        ensure!(rows < MAX_ROWS, "a file of samples or situations has at most {MAX_ROWS} rows");
        rows += 1;
        on_row(rows - 1, &row)
    })?;
    Ok(rows)
}

fn sample(row: &Row) -> anyhow::Result<Sample> {
    let latency = |name| row.within(name, MAX_LATENCY_MS);
    let (ttft, tpot) = (latency("actual_ttft_ms")?, latency("actual_tpot_ms")?);
    ensure!(ttft.is_some() || tpot.is_some(), "it has neither actual_ttft_ms nor actual_tpot_ms");
    let (actual_ttft_ms, actual_tpot_ms) = (ttft.unwrap_or(0.0), tpot.unwrap_or(0.0));
    Ok(Sample { situation: situation(row)?, actual_ttft_ms, actual_tpot_ms, timestamp: None })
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
    fn of_more_samples_than_are_kept_an_even_part_is_read_each_with_its_own_time() {
        let header = "timestamp,actual_ttft_ms,input_token_length,kv_cache_percentage,prefix_cache_score,num_request_waiting,num_request_running\n";
        let row = |number: usize| format!("{},{number},1,0,0,0,0\n", 1_769_851_800 + number);
        let file = String::from_iter([header.into()].into_iter().chain((0..MAX_SAMPLES + 5).map(row)));
        let samples = read_samples(file.as_bytes()).unwrap();
        let found =
            samples.iter().map(|it| [it.actual_ttft_ms as i64, it.timestamp.unwrap().as_second() - 1_769_851_800]);
        assert!(found.eq((0..MAX_SAMPLES as i64 + 5).step_by(2).map(|number| [number; 2])));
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
