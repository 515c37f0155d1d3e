//! Recorded traffic: when each request was sent, what it was or how long, and which one it waited for.

mod arrivals;
mod conversations;
mod format;
mod log;
mod requests;
mod sessions;
mod spans;
mod weka;

use std::{io::Read, ops::Range, sync::Arc};

use anyhow::{Context as _, ensure};

pub use arrivals::ArrivalTimes;
pub use conversations::Conversations;
use log::Log;
use requests::{Requests, Wait};
use spans::Spans;

use super::{
    columns::Renaming,
    constraints::Constraints,
    content::{OutputLength, RequestContent},
    fit::{Filters, Lengths},
    message::Message,
    pen::Pen,
};
use crate::{
    api::{Protocol, RowCounts, Span, TraceWorkload},
    base::Seed,
    input::read_rows,
    measure::LeftOut,
};

/// A file whose every row has been read, in the file's order.
pub struct TraceFile {
    spec: TraceWorkload,
    requests: Requests,
    window: Range<i64>,
}

pub struct Trace {
    requests: Requests,
    /// By text, as far as they are sent.
    text_lengths: Vec<Option<Lengths>>,
    pub arrival_times: Arc<ArrivalTimes>,
    pub rows: RowCounts,
}

enum Reader {
    Log(Box<Log>),
    Spans(Box<Spans>),
    Weka,
}

impl TraceFile {
    /// `takes_models` is whether a log's rows are to choose their models.
    pub fn read(
        source: impl Read,
        spec: &TraceWorkload,
        protocol: Protocol,
        takes_models: bool,
    ) -> anyhow::Result<Self> {
        let (mut requests, mut reader) = (Requests::new(protocol)?, None);
        let mut renaming = Renaming::new(spec.columns.as_ref());
        let keys = renaming.key_columns(&log::TIME_COLUMNS);
        read_rows(source, &Vec::from_iter(keys.iter().map(String::as_str)), |mut row| {
            if reader.is_none() && weka::is_conversation(&row) {
                reader = Some(Reader::Weka);
            } else if reader.is_none() && spans::has_spans(&row) {
                reader = Some(Reader::Spans(Box::new(Spans::new(spec.time_unit))));
            }
            match &mut reader {
                Some(Reader::Weka) => weka::read(&row, spec, &mut requests),
                Some(Reader::Spans(spans)) => spans.read(&row, &mut requests),
                Some(Reader::Log(log)) => log.read(row, &mut renaming, &mut requests),
                None => {
                    renaming.apply(&mut row);
                    let mut log = Log::new(&row, spec, takes_models, &mut requests)?;
                    log.push(&row, &mut requests)?;
                    reader = Some(Reader::Log(Box::new(log)));
                    Ok(())
                }
            }
        })?;
        renaming.finish()?;
        match reader {
            Some(Reader::Log(log)) => log.finish(&mut requests)?,
            Some(Reader::Spans(spans)) => spans.finish(&mut requests)?,
            Some(Reader::Weka) | None => {}
        }
        requests.finish()?;

        let (window, earliest) = (spec.window.unwrap_or_default(), requests.times.iter().copied().min().unwrap_or(0));
        let at = |Span(offset)| earliest.saturating_add(offset.as_nanos().try_into().unwrap_or(i64::MAX));
        let window = window.start.map_or(earliest, at)..window.end.map_or(i64::MAX, at);
        let latest = requests.times.iter().copied().max().unwrap_or(0);
        let length = latest.abs_diff(earliest) as f64 / 1e9;
        ensure!(window.start <= latest, "trace.window starts after the trace, which lasts {length:.1} s");
        let mut waits = requests.places.iter().flat_map(|place| &place.follows);
        if spec.max_pause.is_some() && !waits.any(|(_, wait)| matches!(wait, Wait::Pause(_))) {
            requests.rows.doubt("trace.maxPause changed nothing, since the trace records no pauses");
        }
        requests.keep_models_of(&window)?;
        Ok(Self { spec: spec.clone(), requests, window })
    }

    /// Those that its rows choose.
    pub fn models(&self) -> &[String] {
        &self.requests.model_names
    }

    pub fn choose(self, constraints: &Constraints) -> anyhow::Result<Trace> {
        let Self { spec, mut requests, window } = self;
        let mut rows = std::mem::take(&mut requests.rows);
        let (mut order, mut text_lengths) = (Vec::new(), vec![None; requests.texts.len()]);
        for (row, &[input, output]) in requests.lengths.iter().enumerate() {
            let output = if constraints.protocol.has_reply() { Some(output) } else { None };
            let left_out = match requests.text_of(row) {
                _ if !window.contains(&requests.times[row]) => Some(LeftOut::OutsideWindow),
                _ if requests.lacks_a_model(row) => Some(LeftOut::NoModel),
                Some(text) => {
                    let exchange = requests.texts.get(text)?;
                    let has_images = exchange.has_images();
                    let fitted = exchange.fit(Filters::default(), constraints)?;
                    rows.with_images += u64::from(has_images && fitted.is_ok());
                    text_lengths[text] = fitted.ok();
                    fitted.err()
                }
                None if input == 0 => Some(LeftOut::NoPrompt),
                // This is how BurstGPT marks a request that failed.
                None if output == Some(0) => Some(LeftOut::NoReply),
                None => (!constraints.context.holds(input, output.unwrap_or(0))).then_some(LeftOut::PastContext),
            };
            match left_out {
                Some(_) => rows.count(left_out),
                None => order.push(row as u32),
            }
        }
        order.sort_unstable_by_key(|row| (requests.times[*row as usize], *row));
        let sendable = order.len();
        let arrival_times = ArrivalTimes::new(order, &mut requests, window.start, &spec);
        (0..sendable).for_each(|at| rows.count((at >= arrival_times.len()).then_some(LeftOut::NotNeeded)));
        if let Some(last) = arrival_times.due(rows.used.wrapping_sub(1)) {
            tracing::info!("the trace has {} requests over {:.0} s", rows.used, last.as_secs_f64());
        }
        Ok(Trace { requests, text_lengths, arrival_times: Arc::new(arrival_times), rows: rows.some_used()? })
    }
}

impl Trace {
    pub fn models(&self) -> &[String] {
        &self.requests.model_names
    }

    /// The one that its row chose, if rows do.
    pub fn model(&self, position: u64) -> Option<usize> {
        self.requests.model(self.arrival_times.row(position)?)
    }

    pub fn content(
        &self,
        pen: &mut Pen,
        protocol: Protocol,
        stage: Seed,
        position: u64,
    ) -> anyhow::Result<RequestContent> {
        let Requests { lengths, blocks, block_tokens, texts, .. } = &self.requests;
        let row = self.arrival_times.row(position).context("the trace has no such row")?;
        if let Some((text, lengths)) = self.requests.text_of(row).and_then(|it| Some((it, self.text_lengths[it]?))) {
            return Ok(texts.get(text)?.content(lengths, pen.words, stage, protocol));
        }
        let [input, output] = lengths[row];
        let ids = if row < blocks.len() { blocks.get(row)? } else { Vec::new() };
        let (overhead, mut tokens) = (pen.words.overhead, pen.words.overhead);
        // The first block makes room for the tokens that the server adds, so the others fall on its own blocks.
        let mut fill = |end: u32, seed: Seed| {
            let count = end.min(input).saturating_sub(tokens).max((tokens == overhead).into());
            pen.write(count, seed, || seed.rng());
            tokens += count;
        };
        if ids.is_empty() {
            let extended = self.arrival_times.conversations().map(|all| all.extended_by(position)).unwrap_or_default();
            for (earlier, row) in extended.into_iter().filter_map(|it| Some((it, self.arrival_times.row(it)?))) {
                fill(lengths[row][0], stage.nth(earlier));
            }
        }
        for (number, id) in (1..).zip(ids) {
            fill(block_tokens.saturating_mul(number), stage.named("blocks").nth(id as u64));
        }
        fill(input, stage.nth(position));
        Ok(RequestContent {
            messages: vec![Message::user(std::mem::take(&mut pen.text))],
            input_tokens: Some(tokens),
            output: if protocol.has_reply() { OutputLength::Exactly(output) } else { OutputLength::None },
            ..RequestContent::default()
        })
    }
}
