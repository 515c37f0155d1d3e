//! Recorded arrival times and lengths, and for Mooncake which prompts start alike.

use std::{io::Read, sync::Arc, time::Duration};

use anyhow::{Context as _, ensure};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::{
    content::{Message, OutputLength, RequestContent},
    context::ContextLimit,
    pen::Pen,
    spool::Spool,
    trace_format::{BLOCKS_COLUMN, Format, TIME_COLUMN, UnitSigns},
    unused_fields::UnusedFields,
};
use crate::{
    api::{MAX_TOKENS, RowCounts, Span, TraceWorkload},
    base::Seed,
    input::{Row, Times, UNIX_SECONDS, read_rows},
    measure::{LeftOut, MAX_ROWS},
};

/// A file whose every row has been read, in the file's order.
pub struct TraceFile {
    spec: TraceWorkload,
    times: Vec<i64>,
    requests: Requests,
    /// With none counted yet.
    rows: RowCounts,
}

struct Requests {
    /// Input and output.
    lengths: Vec<[u32; 2]>,
    /// Empty for a format that has none.
    blocks: Spool<Vec<i64>>,
    block_tokens: u32,
}

pub struct Trace {
    requests: Requests,
    pub arrival_times: Arc<ArrivalTimes>,
    pub rows: RowCounts,
}

/// The rows to send, in order of time.
#[derive(Debug)]
pub struct ArrivalTimes {
    order: Vec<u32>,
    times: Vec<i64>,
    start: i64,
    speed: f64,
}

impl TraceFile {
    pub fn read(source: impl Read, spec: &TraceWorkload) -> anyhow::Result<Self> {
        let mut requests = Requests { lengths: Vec::new(), blocks: Spool::new()?, block_tokens: 0 };
        let (mut reading, mut unused, mut signs) = (None, UnusedFields::default(), UnitSigns::default());
        read_rows(source, &[TIME_COLUMN], |row| {
            let (format, times) = match &mut reading {
                Some(reading) => reading,
                None => {
                    let format = Format::of(&row)?;
                    requests.block_tokens = spec.block_tokens.unwrap_or(format.block_tokens);
                    let is_unix = row.number(TIME_COLUMN).is_ok_and(|time| time >= Some(UNIX_SECONDS.start));
                    let times = Times::new(TIME_COLUMN, spec.time_unit.or(format.unit.filter(|_| !is_unix)));
                    signs.is_guess = format.shares_its_columns
                        && spec.time_unit.is_none()
                        && !is_unix
                        && row.number(TIME_COLUMN).is_ok();
                    reading.insert((format, times))
                }
            };
            times.push(&row).map_err(|error| match (spec.time_unit.or(format.unit), row.number(TIME_COLUMN)) {
                (None, Ok(Some(_))) => anyhow::anyhow!("{error}; if it counts from the start, set timeUnit"),
                _ => error,
            })?;
            signs.note(&row);
            unused.note(&row, &[&[TIME_COLUMN, BLOCKS_COLUMN, format.input, format.output], format.others].concat());
            requests.push(&row, format)
        })?;
        requests.blocks.flush()?;
        let times = reading.map_or(Ok(Vec::new()), |(_, times)| times.finish())?;
        let rows = RowCounts {
            unused_fields: unused.names(),
            time_unit_assumed: signs.is_assumed(&times)?,
            digest: Some(requests.digest(&times)),
            ..RowCounts::default()
        };
        Ok(Self { spec: spec.clone(), times, requests, rows })
    }

    pub fn choose(self, context: ContextLimit) -> anyhow::Result<Trace> {
        let Self { spec, times, requests, mut rows } = self;
        let (window, earliest) = (spec.window.unwrap_or_default(), times.iter().copied().min().unwrap_or(0));
        let at = |Span(offset)| earliest.saturating_add(offset.as_nanos().try_into().unwrap_or(i64::MAX));
        let window = window.start.map_or(earliest, at)..window.end.map_or(i64::MAX, at);
        let mut order = Vec::new();
        for (index, (time, [input, output])) in (0..).zip(times.iter().zip(&requests.lengths)) {
            let faults = [
                (!window.contains(time), LeftOut::OutsideWindow),
                (*input == 0, LeftOut::NoPrompt),
                // This is how BurstGPT marks a request that failed.
                (*output == 0, LeftOut::NoReply),
                (*output > context.room(*input), LeftOut::PastContext),
            ];
            let left_out = faults.into_iter().find_map(|(applies, reason)| applies.then_some(reason));
            order.extend(left_out.is_none().then_some(index));
            rows.count(left_out);
        }
        order.sort_unstable_by_key(|index| (times[*index as usize], *index));
        let arrival_times = ArrivalTimes { order, times, start: window.start, speed: spec.speed.unwrap_or(1.0) };
        if let Some(last) = arrival_times.due(rows.used.wrapping_sub(1)) {
            tracing::info!("the trace has {} requests over {:.0} s", rows.used, last.as_secs_f64());
        }
        Ok(Trace { requests, arrival_times: Arc::new(arrival_times), rows: rows.some_used()? })
    }
}

impl Requests {
    fn digest(&self, times: &[i64]) -> String {
        let mut hasher = Xxh3::with_seed(self.blocks.digest());
        for (time, [input, output]) in times.iter().zip(&self.lengths) {
            let fields = [time.wrapping_sub(times[0]), (*input).into(), (*output).into()];
            hasher.update(fields.map(i64::to_le_bytes).as_flattened());
        }
        format!("{:016x}", hasher.digest())
    }

    fn push(&mut self, row: &Row, format: &Format) -> anyhow::Result<()> {
        ensure!(self.lengths.len() < MAX_ROWS, "a file has at most {MAX_ROWS} rows");
        let tokens = |name| {
            row.within(name, MAX_TOKENS.into()).and(row.count(name))?.with_context(|| format!("{name} is missing"))
        };
        let [input, output] = [tokens(format.input)?, tokens(format.output)?];
        self.lengths.push([input, output]);
        if format.block_tokens == 0 {
            return Ok(());
        }
        let id =
            |id: &Value| id.as_i64().or_else(|| id.to_string().trim_matches('"').trim_end_matches(".0").parse().ok());
        let ids: Option<Vec<_>> = row.list(BLOCKS_COLUMN)?.iter().map(id).collect();
        let ids = ids.with_context(|| format!("{BLOCKS_COLUMN} is not a list of whole numbers"))?;
        let (found, needed) = (ids.len(), input.div_ceil(self.block_tokens) as usize);
        ensure!(
            found == 0 || found == needed,
            "{input} tokens are {needed} blocks of {}, and {BLOCKS_COLUMN} has {found}; for another size, set blockTokens",
            self.block_tokens
        );
        self.blocks.push(&ids)
    }
}

impl ArrivalTimes {
    pub fn due(&self, position: u64) -> Option<Duration> {
        let time = self.times[*self.order.get(position as usize)? as usize];
        Some(Duration::from_nanos((time.abs_diff(self.start) as f64 / self.speed) as u64))
    }
}

impl Trace {
    pub fn content(&self, pen: &mut Pen, stage: Seed, position: u64) -> anyhow::Result<RequestContent> {
        let Requests { lengths, blocks, block_tokens } = &self.requests;
        let index = *self.arrival_times.order.get(position as usize).context("the trace has no such row")? as usize;
        let [input, output] = lengths[index];
        let ids = if index < blocks.len() { blocks.get(index)? } else { Vec::new() };
        let (overhead, mut tokens) = (pen.words.overhead, pen.words.overhead);
        // The first block makes room for the tokens that the server adds, so the others fall on its own blocks.
        let mut fill = |end: u32, seed: Seed| {
            let count = end.min(input).saturating_sub(tokens).max((tokens == overhead).into());
            pen.write(count, seed, || seed.rng());
            tokens += count;
        };
        for (number, id) in (1..).zip(ids) {
            fill(block_tokens.saturating_mul(number), stage.named("blocks").nth(id as u64));
        }
        fill(input, stage.nth(position));
        let (messages, output) = (vec![Message::user(std::mem::take(&mut pen.text))], OutputLength::Exactly(output));
        Ok(RequestContent { model: 0, messages, input_tokens: Some(tokens), output, group: None, question: None })
    }
}
