//! A trace's requests, whatever its format, in the file's order. Long traces are many, so each column is held apart.

use std::{collections::BTreeSet, ops::Range};

use anyhow::{Context, anyhow, ensure};
use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{
    api::{Protocol, RowCounts},
    input::Row,
    measure::MAX_ROWS,
    workload::{
        answer::has_failed,
        exchange::{
            Exchange, PROMPT_COLUMNS, REPLY_LENGTH_COLUMNS, ReadRow, Reply, Unsendable, check_route, prompt_column,
            tokens,
        },
        spool::Spool,
    },
};

pub const INPUT_LENGTH_COLUMNS: [&str; 10] = [
    "prompt_tokens",
    "usage.prompt_tokens",
    "usage.input_tokens",
    "input_tokens",
    "input_length",
    "input_len",
    "prompt_length",
    "prompt_len",
    "context_tokens",
    "num_prefill_tokens",
];
/// Anthropic's usage leaves these out of the input.
const CACHE_COLUMNS: [[&str; 2]; 2] = [
    ["usage.cache_read_input_tokens", "cache_read_input_tokens"],
    ["usage.cache_creation_input_tokens", "cache_creation_input_tokens"],
];
/// As many as a spec may list.
const MAX_MODELS: usize = 32;
const NO_MODEL: u16 = u16::MAX;
/// The lengths of a row that got no reply.
pub const FAILED: [u32; 2] = [1, 0];
const TEXT_IS_SHORT: &str = "a row's text is far shorter than its logged prompt tokens, so it may be cut or redacted; \
                             to send the counts instead, name them in columns.inputTokens";
const NO_LENGTH: &str = "rows say nothing of their reply, so the model stops when it chooses; if they do, name the \
                         field in columns.outputTokens";

pub struct Requests {
    protocol: Protocol,
    /// In nanoseconds.
    pub times: Vec<i64>,
    /// Input and output, of the rows that have no text.
    pub lengths: Vec<[u32; 2]>,
    /// Empty for a format that has none.
    pub blocks: Spool<Vec<i64>>,
    pub block_tokens: u32,
    pub texts: Spool<Exchange>,
    /// The row of each text.
    text_rows: Vec<u32>,
    /// Empty unless rows choose their models.
    models: Vec<u16>,
    pub model_names: Vec<String>,
    /// Empty if every request stands alone.
    pub places: Vec<Place>,
    /// With only the unsendable counted.
    pub rows: RowCounts,
}

/// A request's place in its conversation. What it follows comes before it in time, or else in the file.
#[derive(Clone, Default, Serialize)]
pub struct Place {
    /// Any number that its requests share.
    pub conversation: u32,
    /// From 1, or 0 for the conversation's own agent.
    pub subagent: u32,
    /// Each is a row.
    pub follows: Vec<(u32, Wait)>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Wait {
    /// For the reply, and then for so many nanoseconds.
    Pause(i64),
    /// For the reply, and for its own time. That is all that a trace with no times of replies can tell.
    Reply,
    /// Only for its own time.
    None,
}

impl Requests {
    pub fn new(protocol: Protocol) -> anyhow::Result<Self> {
        let (times, lengths, text_rows, models, model_names, places, rows) = Default::default();
        let (blocks, texts) = (Spool::new()?, Spool::new()?);
        Ok(Self {
            protocol,
            times,
            lengths,
            blocks,
            block_tokens: 0,
            texts,
            text_rows,
            models,
            model_names,
            places,
            rows,
        })
    }

    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    pub fn push_lengths(&mut self, lengths: [u32; 2]) -> anyhow::Result<()> {
        ensure!(self.len() < MAX_ROWS, "a file has at most {MAX_ROWS} rows");
        self.lengths.push(lengths);
        Ok(())
    }

    /// A whole request or its counts, under any of their usual names. Gives those that it used, unless it is unsendable.
    pub fn push_logged(&mut self, row: &Row) -> anyhow::Result<Option<Vec<&'static str>>> {
        let is_renamed = |names: &[&str]| row.renamed(names).is_some();
        let wants_counts = is_renamed(&INPUT_LENGTH_COLUMNS) && !is_renamed(&PROMPT_COLUMNS);
        let pushed = if self.protocol.has_reply() && has_failed(row) && tokens(row, &REPLY_LENGTH_COLUMNS)?.is_none() {
            self.push_lengths(FAILED).map(|()| Vec::new())
        } else if prompt_column(row).is_some() && !wants_counts {
            self.push_text(row)
        } else {
            self.push_counts(row)
        };
        match pushed {
            Ok(used) => Ok(Some([&used[..], &INPUT_LENGTH_COLUMNS, CACHE_COLUMNS.as_flattened()].concat())),
            Err(error) => error
                .downcast()
                .map(|Unsendable(cause)| self.rows.count_unsendable(&row.place(), &cause))
                .map(|()| None),
        }
    }

    fn push_text(&mut self, row: &Row) -> anyhow::Result<Vec<&'static str>> {
        let is_number = |name: &str| row.count(name).is_ok_and(|count| count.is_some()) && self.texts.len() == 0;
        if let Some(name) = prompt_column(row).filter(|name| row.renamed(&[name]).is_none()) {
            ensure!(!is_number(name), "{name} is a number; say what it is with columns.inputTokens or columns.prompt");
        }
        ensure!(
            !is_number("output")
                || row.renamed(&["completion"]).is_some()
                || tokens(row, &REPLY_LENGTH_COLUMNS)?.is_some(),
            "output is a number; say what it is with columns.outputTokens or columns.reply"
        );
        let ReadRow { mut exchange, cap, used, .. } = Exchange::of(row, self.protocol)?;
        ensure!(
            exchange.follow_ups.is_empty(),
            Unsendable(anyhow!("its later turns have no times; send it as a dataset"))
        );
        exchange.reply = exchange.reply.or(cap.map(Reply::Cap));
        let logged = tokens(row, &INPUT_LENGTH_COLUMNS).ok().flatten().map_or(0, |(_, tokens)| tokens as usize);
        // A token has a byte at the least, and a template adds some of its own.
        if logged > 200 && !exchange.has_images() && logged > 200 + serde_json::to_vec(&exchange)?.len() {
            self.rows.doubt(TEXT_IS_SHORT);
        }
        if exchange.reply.is_none() && self.protocol.has_reply() && !exchange.messages.is_empty() {
            self.rows.doubt(NO_LENGTH);
        }
        self.text_rows.push(self.len() as u32);
        self.texts.push(&exchange)?;
        self.push_lengths([0, 0]).map(|()| used)
    }

    fn push_counts(&mut self, row: &Row) -> anyhow::Result<Vec<&'static str>> {
        check_route(row, self.protocol).map_err(Unsendable)?;
        let lacks = |what: &str| Unsendable(anyhow!("it has {what}; for other names, set columns"));
        let (name, mut input) =
            tokens(row, &INPUT_LENGTH_COLUMNS)?.ok_or_else(|| lacks("none of messages, prompt and prompt_tokens"))?;
        for names in CACHE_COLUMNS.iter().filter(|_| name.ends_with("input_tokens")) {
            input += tokens(row, names)?.map_or(0, |(_, cached)| cached);
        }
        let output = tokens(row, &REPLY_LENGTH_COLUMNS)?.map(|(_, output)| output);
        let output =
            output.or((!self.protocol.has_reply()).then_some(0)).ok_or_else(|| lacks("no completion_tokens"))?;
        self.push_lengths([input, output])?;
        Ok([&REPLY_LENGTH_COLUMNS[..], &PROMPT_COLUMNS, &["max_tokens", "max_completion_tokens"]].concat())
    }

    /// Of the row that was pushed last.
    pub fn push_model(&mut self, name: Option<&str>) -> anyhow::Result<()> {
        let index = name.map(str::trim).map(|name| {
            ensure!(name.len() <= 256, "its model has a name of over 256 bytes");
            let known = self.model_names.iter().position(|known| known == name);
            self.model_names.extend(known.is_none().then(|| name.to_owned()));
            ensure!(self.model_names.len() <= 1024, "the rows name over 1024 models; set models");
            Ok(known.unwrap_or(self.model_names.len() - 1) as u16)
        });
        self.models.push(index.transpose()?.unwrap_or(NO_MODEL));
        Ok(())
    }

    pub fn finish(&mut self) -> anyhow::Result<()> {
        self.blocks.flush()?;
        self.texts.flush()?;
        self.rows.check_sendable(self.len())?;
        self.rows.digest = Some(self.digest()?);
        Ok(())
    }

    /// A model with no request in the window could never be judged.
    pub fn keep_models_of(&mut self, window: &Range<i64>) -> anyhow::Result<()> {
        let within = self.models.iter().zip(&self.times).filter(|(_, time)| window.contains(time));
        let names = BTreeSet::from_iter(within.filter_map(|(model, _)| self.model_names.get(usize::from(*model))));
        ensure!(
            names.len() <= MAX_MODELS,
            "the rows name {} models, and a run has at most {MAX_MODELS}; set models",
            names.len()
        );
        let kept = Vec::from_iter(names.into_iter().cloned());
        for model in &mut self.models {
            let place = self.model_names.get(usize::from(*model)).and_then(|name| kept.binary_search(name).ok());
            *model = place.map_or(NO_MODEL, |place| place as u16);
        }
        self.model_names = kept;
        Ok(())
    }

    pub fn model(&self, row: usize) -> Option<usize> {
        self.models.get(row).filter(|model| **model != NO_MODEL).map(|model| usize::from(*model))
    }

    pub fn lacks_a_model(&self, row: usize) -> bool {
        !self.model_names.is_empty() && self.model(row).is_none()
    }

    pub fn text_of(&self, row: usize) -> Option<usize> {
        self.text_rows.binary_search(&(row as u32)).ok()
    }

    /// What a trace lacks leaves no mark, so that one of an earlier release keeps its digest.
    fn digest(&self) -> anyhow::Result<String> {
        let mut hasher = Xxh3::with_seed(self.blocks.digest());
        for (time, [input, output]) in self.times.iter().zip(&self.lengths) {
            let fields = [time.wrapping_sub(self.times[0]), (*input).into(), (*output).into()];
            hasher.update(fields.map(i64::to_le_bytes).as_flattened());
        }
        if self.texts.len() > 0 {
            hasher.update(&self.texts.digest().to_le_bytes());
        }
        for place in &self.places {
            hasher.update(&serde_json::to_vec(place)?);
        }
        // As in a spec, the shares of models count and their names do not.
        if self.model_names.len() > 1 {
            self.models.iter().for_each(|model| hasher.update(&model.to_le_bytes()));
        }
        Ok(format!("{:016x}", hasher.digest()))
    }
}

pub fn block_ids(ids: &[Value]) -> anyhow::Result<Vec<i64>> {
    let id = |id: &Value| {
        let text = || id.to_string().trim_matches('"').trim_end_matches(".0").to_owned();
        id.as_i64().or_else(|| text().parse().ok()).or_else(|| id.as_u64().map(|id| xxh3_64(&id.to_le_bytes()) as i64))
    };
    ids.iter().map(id).collect::<Option<_>>().context("hash_ids is not a list of whole numbers")
}
