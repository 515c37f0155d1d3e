//! What to send: each request's prompt, reply length and model, as a function of the seed and its position.

mod ask;
mod context;
mod dataset;
mod deck;
mod exchange;
mod hub;
mod length;
mod spool;
mod synthetic;
#[cfg(test)]
mod tests;
mod tokenizer;
mod trace;
mod words;

use std::{io::Read, sync::Arc};

use anyhow::Context as _;

pub use ask::{Ask, Message, OutputLength, Question, Role};
pub use context::{Context, TOKENS_OF_A_ROLE};
use dataset::{Dataset, DatasetFile};
pub use deck::Deck;
use deck::Split;
pub use hub::tokenizer_on_hub;
use synthetic::Synthetic;
pub use tokenizer::Tokenizer;
pub use trace::Timeline;
use trace::{Trace, TraceFile};
pub use words::Words;

use crate::{
    api::{self, RowCounts},
    base::Seed,
};

/// A workload's file, read and found sound before anything is known of the server.
pub enum Recording {
    Dataset(DatasetFile),
    Trace(TraceFile),
}

/// What a workload has to fit.
pub struct Setting {
    pub seed: Seed,
    pub words: Words,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub shares: Vec<f64>,
    /// Whether the API takes messages.
    pub has_roles: bool,
    pub context: Context,
    /// Of any one stage, as far as that can be told.
    pub most_requests: u64,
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

impl Recording {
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
    pub fn new(spec: &api::Workload, recording: Option<Recording>, setting: Setting) -> anyhow::Result<Self> {
        let source = match recording {
            Some(Recording::Dataset(file)) => Source::Dataset(file.choose(&setting)?),
            Some(Recording::Trace(file)) => Source::Trace(file.choose(setting.context)?),
            None => Source::Synthetic(Synthetic::of(spec, setting.seed).context("its file was not read")?),
        };
        Ok(Self { words: setting.words, shares: setting.shares, source })
    }

    pub fn rows(&self) -> Option<&RowCounts> {
        match &self.source {
            Source::Synthetic(_) => None,
            Source::Dataset(Dataset { rows, .. }) | Source::Trace(Trace { rows, .. }) => Some(rows),
        }
    }

    pub fn timeline(&self) -> Option<&Arc<Timeline>> {
        if let Source::Trace(trace) = &self.source { Some(&trace.timeline) } else { None }
    }

    /// The requests of one stage. Only the prefixes of `sharedPrefix` are the same in another.
    pub fn stream(self: &Arc<Self>, stage: Seed) -> Asks {
        let cards = if let Source::Synthetic(synthetic) = &self.source { synthetic.deck_size() } else { 1 };
        Asks {
            workload: Arc::clone(self),
            text: stage.named("text"),
            models: Split::new(stage.named("models"), &self.shares),
            groups: Deck::new(stage.named("groups"), cards),
        }
    }
}

pub struct Asks {
    workload: Arc<Workload>,
    text: Seed,
    models: Split,
    groups: Deck,
}

impl Asks {
    pub fn at(&mut self, position: u64) -> anyhow::Result<Ask> {
        let Workload { words, source, .. } = &*self.workload;
        let ask = match source {
            Source::Synthetic(synthetic) => synthetic.ask(words, &mut self.groups, self.text, position),
            Source::Dataset(dataset) => dataset.ask(words, self.text, position)?,
            Source::Trace(trace) => trace.ask(words, self.text, position)?,
        };
        Ok(Ask { model: self.models.choice(position), ..ask })
    }
}
