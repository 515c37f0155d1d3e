//! What to send: each request's prompt, reply length and model, as a function of the seed and its position.

mod constraints;
mod content;
mod context;
mod dataset;
mod deck;
mod exchange;
mod hub;
mod length;
mod pen;
mod spool;
mod synthetic;
#[cfg(test)]
mod tests;
mod tokenizer;
mod trace;
mod trace_format;
mod unused_fields;
mod words;

use std::{io::Read, sync::Arc};

use anyhow::Context as _;
use xxhash_rust::xxh3::xxh3_64;

pub use constraints::Constraints;
pub use content::{Message, RequestContent, Role};
#[cfg(test)]
pub use content::{OutputLength, Question};
pub use context::{ContextLimit, TOKENS_OF_A_ROLE};
use dataset::{Dataset, DatasetFile};
pub use deck::Deck;
use deck::Split;
pub use hub::tokenizer_on_hub;
use pen::Pen;
use synthetic::Synthetic;
pub use tokenizer::Tokenizer;
pub use trace::ArrivalTimes;
use trace::{Trace, TraceFile};
pub use words::Words;

use crate::{
    api::{self, RowCounts},
    base::Seed,
    engine::Piece,
};

/// An outline tells a dataset's prompts apart by stretches of so many bytes.
const PIECE_BYTES: usize = 256;

/// A workload's file, read and found sound before anything is known of the server.
pub enum WorkloadFile {
    Dataset(DatasetFile),
    Trace(TraceFile),
}

pub struct Workload {
    words: Words,
    shares: Vec<f64>,
    source: Source,
}

enum Source {
    Synthetic(Synthetic),
    Dataset(Dataset),
    Trace(Trace),
}

impl WorkloadFile {
    pub fn read(source: impl Read, spec: &api::Workload) -> anyhow::Result<Self> {
        match (&spec.dataset, &spec.trace) {
            (Some(dataset), _) => DatasetFile::read(source, dataset).map(Self::Dataset),
            (_, trace) => {
                TraceFile::read(source, trace.as_ref().context("the workload takes no file")?).map(Self::Trace)
            }
        }
    }
}

impl Workload {
    /// It may take seconds to tokenize a dataset.
    pub fn new(spec: &api::Workload, file: Option<WorkloadFile>, constraints: Constraints) -> anyhow::Result<Self> {
        let source = match file {
            Some(WorkloadFile::Dataset(file)) => Source::Dataset(file.choose(&constraints)?),
            Some(WorkloadFile::Trace(file)) => Source::Trace(file.choose(constraints.context)?),
            None => Source::Synthetic(Synthetic::of(spec, constraints.seed).context("its file was not read")?),
        };
        Ok(Self { words: constraints.words, shares: constraints.shares, source })
    }

    /// Other made-up prompts, of the same words and for the same models.
    pub fn with_prompts(&self, spec: &api::Workload, seed: Seed) -> anyhow::Result<Self> {
        let source = Source::Synthetic(Synthetic::of(spec, seed).context("its file was not read")?);
        Ok(Self { words: self.words.clone(), shares: self.shares.clone(), source })
    }

    pub fn rows(&self) -> Option<&RowCounts> {
        match &self.source {
            Source::Synthetic(_) => None,
            Source::Dataset(Dataset { rows, .. }) | Source::Trace(Trace { rows, .. }) => Some(rows),
        }
    }

    pub fn arrival_times(&self) -> Option<&Arc<ArrivalTimes>> {
        if let Source::Trace(trace) = &self.source { Some(&trace.arrival_times) } else { None }
    }

    /// The requests of one stage. Only the prefixes of `sharedPrefix` are the same in another.
    pub fn stream(self: &Arc<Self>, stage: Seed, repeat: usize) -> RequestStream {
        let cards = if let Source::Synthetic(synthetic) = &self.source { synthetic.deck_size() } else { 1 };
        RequestStream {
            workload: Arc::clone(self),
            text: stage.named("text"),
            first_row: if repeat == 0 { 0 } else { stage.named("first row").0 >> 1 },
            models: Split::new(stage.named("models"), &self.shares),
            groups: Deck::new(stage.named("groups"), cards),
        }
    }
}

pub struct RequestStream {
    workload: Arc<Workload>,
    text: Seed,
    /// Each later repeat starts elsewhere in a dataset.
    first_row: u64,
    models: Split,
    groups: Deck,
}

impl RequestStream {
    pub fn at(&mut self, position: u64) -> anyhow::Result<RequestContent> {
        Ok(self.draw(position, None)?.0)
    }

    /// The same request with no made-up text, which takes far longer to write than to simulate.
    pub fn outline(&mut self, position: u64, bytes_per_token: f64) -> anyhow::Result<(RequestContent, Vec<Piece>)> {
        let (content, pieces) = self.draw(position, Some(Vec::new()))?;
        if let Some(pieces) = pieces.filter(|pieces| !pieces.is_empty()) {
            return Ok((content, pieces));
        }
        let text = Message::joined(&content.messages);
        let tokens = content.input_tokens.unwrap_or((text.len() as f64 / bytes_per_token).ceil() as u32).max(1);
        let piece =
            |bytes: &[u8]| Piece { key: xxh3_64(bytes), tokens: (bytes.len() * tokens as usize / text.len()) as u32 };
        Ok((
            RequestContent { input_tokens: Some(tokens), ..content },
            text.as_bytes().chunks(PIECE_BYTES).map(piece).collect(),
        ))
    }

    fn draw(
        &mut self,
        position: u64,
        pieces: Option<Vec<Piece>>,
    ) -> anyhow::Result<(RequestContent, Option<Vec<Piece>>)> {
        let Workload { words, source, .. } = &*self.workload;
        let mut pen = Pen { words, text: String::new(), pieces };
        let content = match source {
            Source::Synthetic(synthetic) => synthetic.content(&mut pen, &mut self.groups, self.text, position),
            Source::Dataset(dataset) => dataset.content(words, self.text, self.first_row + position)?,
            Source::Trace(trace) => trace.content(&mut pen, self.text, position)?,
        };
        Ok((RequestContent { model: self.models.choice(position), ..content }, pen.pieces))
    }
}
