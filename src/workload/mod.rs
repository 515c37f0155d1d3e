//! What to send: each request's prompt, reply length and model, as a function of the seed and its position.

mod answer;
mod columns;
mod constraints;
mod content;
mod context;
mod dataset;
mod deck;
mod exchange;
mod fit;
mod hub;
mod image_source;
mod images;
mod length;
mod message;
mod options;
mod pen;
mod spool;
mod synthetic;
#[cfg(test)]
mod tests;
mod tokenizer;
mod trace;
mod transcript;
mod unused_fields;
mod words;

use std::{io::Read, sync::Arc};

use anyhow::Context as _;
use xxhash_rust::xxh3::xxh3_64;

pub use constraints::Constraints;
#[cfg(test)]
pub use content::Question;
pub use content::{OutputLength, RequestContent};
pub use context::{ContextLimit, TOKENS_OF_A_ROLE};
use dataset::{Dataset, DatasetFile};
pub use deck::{Deck, Split};
pub use hub::tokenizer_on_hub;
use images::Painter;
pub use message::{Message, Part, Role};
use pen::Pen;
use synthetic::Synthetic;
pub use tokenizer::Tokenizer;
pub use trace::{ArrivalTimes, Conversations};
use trace::{Trace, TraceFile};
pub use words::Words;

use crate::{
    api::{self, BenchmarkRunSpec, Protocol, RowCounts},
    base::Seed,
    engine::Piece,
};

/// An outline tells a dataset's prompts apart by stretches of so many bytes.
const PIECE_BYTES: usize = 256;

/// A workload's file, read and found sound before anything is known of the server.
pub enum WorkloadFile {
    Dataset(Box<DatasetFile>),
    Trace(Box<TraceFile>),
}

pub struct Workload {
    words: Words,
    shares: Vec<f64>,
    protocol: Protocol,
    source: Source,
    painter: Option<Painter>,
    /// The prompts of one request.
    batch: u64,
}

enum Source {
    Synthetic(Synthetic),
    Dataset(Dataset),
    Trace(Box<Trace>),
}

impl WorkloadFile {
    pub fn read(source: impl Read, spec: &BenchmarkRunSpec) -> anyhow::Result<Self> {
        let (workload, protocol) = (&spec.workload, spec.target.protocol);
        if let Some(dataset) = &workload.dataset {
            return DatasetFile::read(source, dataset, protocol).map(Box::new).map(Self::Dataset);
        }
        let trace = workload.trace.as_ref().context("the workload takes no file")?;
        TraceFile::read(source, trace, protocol, spec.models.is_empty()).map(Box::new).map(Self::Trace)
    }

    /// Those that its rows choose, in place of the spec's.
    pub fn models(&self) -> &[String] {
        if let Self::Trace(trace) = self { trace.models() } else { &[] }
    }
}

/// Traffic that a model of the engine has no rule for.
#[derive(Clone, Copy, strum::Display)]
pub enum Unmodelled {
    #[strum(to_string = "embeddings")]
    Embeddings,
    #[strum(to_string = "images")]
    Images,
    #[strum(to_string = "a dataset's lists of turns")]
    ListedTurns,
    #[strum(to_string = "a trace's conversations")]
    Conversations,
    #[strum(to_string = "load.hangUp")]
    HangUps,
}

impl Workload {
    /// It may take seconds to tokenize a file.
    pub fn new(spec: &api::Workload, file: Option<WorkloadFile>, constraints: Constraints) -> anyhow::Result<Self> {
        let (protocol, batch) = (constraints.protocol, spec.batch.unwrap_or(1).into());
        let constraints = Constraints { most_requests: constraints.most_requests.saturating_mul(batch), ..constraints };
        let source = match file {
            Some(WorkloadFile::Dataset(file)) => Source::Dataset(file.choose(&constraints)?),
            Some(WorkloadFile::Trace(file)) => Source::Trace(Box::new(file.choose(&constraints)?)),
            None => made_up(spec, constraints.seed, protocol)?,
        };
        let painter = spec.images.map(Painter::new).transpose()?;
        Ok(Self { words: constraints.words, shares: constraints.shares, protocol, source, painter, batch })
    }

    /// Other made-up prompts, of the same words and for the same models.
    pub fn with_prompts(&self, spec: &api::Workload, seed: Seed) -> anyhow::Result<Self> {
        let (words, shares, painter) = (self.words.clone(), self.shares.clone(), self.painter.clone());
        Ok(Self { words, shares, painter, source: made_up(spec, seed, self.protocol)?, ..*self })
    }

    /// Those that its rows choose, in place of the spec's.
    pub fn models(&self) -> &[String] {
        if let Source::Trace(trace) = &self.source { trace.models() } else { &[] }
    }

    /// Whether a row lists several turns.
    pub fn has_listed_turns(&self) -> bool {
        matches!(&self.source, Source::Dataset(dataset) if dataset.has_turns)
    }

    pub fn unmodelled(&self) -> Option<Unmodelled> {
        let kinds = [
            (!self.protocol.has_reply(), Unmodelled::Embeddings),
            (self.painter.is_some() || self.rows().is_some_and(|rows| rows.with_images > 0), Unmodelled::Images),
            (self.has_listed_turns(), Unmodelled::ListedTurns),
        ];
        kinds.into_iter().find_map(|(applies, kind)| applies.then_some(kind))
    }

    pub fn rows(&self) -> Option<&RowCounts> {
        match &self.source {
            Source::Synthetic(_) => None,
            Source::Dataset(dataset) => Some(&dataset.rows),
            Source::Trace(trace) => Some(&trace.rows),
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

fn made_up(spec: &api::Workload, seed: Seed, protocol: Protocol) -> anyhow::Result<Source> {
    Synthetic::of(spec, seed, protocol.has_reply()).map(Source::Synthetic).context("its file was not read")
}

#[derive(Clone)]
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
        let first = position * self.workload.batch;
        let (mut content, _) = self.draw(first, None)?;
        for next in first + 1..first + self.workload.batch {
            let (next, _) = self.draw(next, None)?;
            content.input_tokens = content.input_tokens.zip(next.input_tokens).map(|(a, b)| a.saturating_add(b));
            content.messages.extend(next.messages);
        }
        self.add_images(&mut content, position);
        Ok(RequestContent { model: self.model(position), ..content })
    }

    /// The same request with no made-up text, which takes far longer to write than to simulate.
    pub fn outline(&mut self, position: u64, bytes_per_token: f64) -> anyhow::Result<(RequestContent, Vec<Piece>)> {
        let (content, pieces) = self.draw(position, Some(Vec::new()))?;
        let content = RequestContent { model: self.model(position), ..content };
        if let Some(pieces) = pieces.filter(|pieces| !pieces.is_empty()) {
            return Ok((content, pieces));
        }
        let text = String::from_iter(content.texts());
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
        let Workload { words, source, protocol, .. } = &*self.workload;
        let mut pen = Pen { words, text: String::new(), pieces };
        let content = match source {
            Source::Synthetic(synthetic) => synthetic.content(&mut pen, &mut self.groups, self.text, position),
            Source::Dataset(dataset) => dataset.content(words, *protocol, self.text, self.first_row + position)?,
            Source::Trace(trace) => trace.content(&mut pen, *protocol, self.text, position)?,
        };
        Ok((content, pen.pieces))
    }

    fn model(&mut self, position: u64) -> usize {
        let Source::Trace(trace) = &self.workload.source else { return self.models.choice(position) };
        // A conversation keeps to its model, whose cache has its earlier turns.
        let conversation = trace.arrival_times.conversations().map(|all| all.turns[position as usize].conversation);
        trace.model(position).unwrap_or_else(|| self.models.choice(conversation.map_or(position, |it| it as u64)))
    }

    /// They go after the text, so that a shared prefix stays one.
    fn add_images(&self, content: &mut RequestContent, position: u64) {
        let Some(painter) = &self.workload.painter else { return };
        let seed = self.text.named("images").nth(position);
        let asked = content.messages.iter_mut().rfind(|message| message.role == Role::User);
        // A question that goes on a session does so in place of the prompt that it ends.
        let questions = content.question.iter_mut().map(|it| (0, &mut it.message));
        let follow_ups = (1..).zip(content.follow_ups.iter_mut().map(|it| &mut it.message));
        for (turn, message) in asked.map(|it| (0, it)).into_iter().chain(questions).chain(follow_ups) {
            painter.images(seed.nth(turn)).for_each(|image| message.append_image(image));
        }
    }
}
