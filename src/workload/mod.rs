//! What to send: each request's prompt, reply length and model, as a function of the seed and its position.

mod deck;
mod seed;
#[cfg(test)]
mod tests;
mod tokenizer;
mod words;

use std::sync::Arc;

use rand::Rng;
use rand_distr::StandardNormal;

pub use deck::Deck;
use deck::Split;
pub use seed::Seed;
pub use tokenizer::{Origin, Tokenizer, TokenizerError};
pub use words::Words;

use crate::api::{self, Length, MAX_TOKENS};

/// One request's content.
#[derive(Debug, PartialEq)]
pub struct Ask {
    /// An index into the run's models.
    pub model: usize,
    pub prompt: String,
    /// Exact with a tokenizer, but for a chat template; otherwise an estimate.
    pub input_tokens: u32,
    pub output_tokens: u32,
}

pub struct Workload {
    seed: Seed,
    words: Words,
    shares: Vec<f64>,
    prefixes: Option<Prefixes>,
    fresh_tokens: Length,
    output_tokens: Length,
}

struct Prefixes {
    groups: usize,
    tokens: Length,
}

impl Workload {
    /// `None` if `spec` names no workload, which validation rules out.
    pub fn new(spec: &api::Workload, shares: Vec<f64>, words: Words, seed: Seed) -> Option<Self> {
        let (prefixes, fresh, output) = match (&spec.random, &spec.shared_prefix) {
            (Some(random), _) => (None, &random.input_tokens, &random.output_tokens),
            (_, Some(shared)) => {
                let prefixes = Prefixes { groups: shared.groups.max(1) as usize, tokens: shared.prefix_tokens.clone() };
                (Some(prefixes), &shared.question_tokens, &shared.output_tokens)
            }
            _ => return None,
        };
        Some(Self { seed, words, shares, prefixes, fresh_tokens: fresh.clone(), output_tokens: output.clone() })
    }

    /// The requests of one stage. Only the prefixes are the same in another.
    pub fn stream(self: &Arc<Self>, stage: Seed) -> Asks {
        let groups = self.prefixes.as_ref().map_or(1, |prefixes| prefixes.groups);
        Asks {
            workload: Arc::clone(self),
            fresh: stage.named("text"),
            models: Split::new(stage.named("models"), &self.shares),
            // One card for each group would space its visits evenly, which no real traffic does.
            groups: Deck::new(stage.named("groups"), groups * 4),
        }
    }
}

pub struct Asks {
    workload: Arc<Workload>,
    fresh: Seed,
    models: Split,
    groups: Deck,
}

impl Asks {
    pub fn at(&mut self, position: u64) -> Ask {
        let Workload { seed, words, prefixes, fresh_tokens, output_tokens, .. } = &*self.workload;
        let mut prompt = String::new();
        let mut input_tokens = words.overhead;
        let mut overhead = words.overhead;
        let mut append = |length: &Length, seed: Seed| {
            let mut rng = seed.rng();
            // The first part makes room for the tokens that the server adds.
            let count = draw(length, &mut rng).saturating_sub(std::mem::take(&mut overhead)).max(1);
            words.append(&mut prompt, count, &mut rng);
            input_tokens += count;
        };
        if let Some(prefixes) = prefixes {
            let group = self.groups.card(position) % prefixes.groups;
            append(&prefixes.tokens, seed.named("prefixes").nth(group as u64));
        }
        let own = self.fresh.nth(position);
        append(fresh_tokens, own);
        let output_tokens = draw(output_tokens, &mut own.named("output").rng());
        Ask { model: self.models.choice(position), prompt, input_tokens, output_tokens }
    }
}

fn draw(length: &Length, rng: &mut impl Rng) -> u32 {
    let bounds = f64::from(length.min.unwrap_or(1))..=f64::from(length.max.unwrap_or(MAX_TOKENS));
    let normal = || (f64::from(length.mean) + length.std_dev * rng.sample::<f64, _>(StandardNormal)).round();
    // Drawing again, unlike clamping, piles nothing up at the bounds. Only bounds far narrower than the
    // deviation use up the tries, and between such bounds the distribution is flat.
    let drawn = std::iter::repeat_with(normal).take(200).find(|tokens| bounds.contains(tokens));
    drawn.unwrap_or_else(|| bounds.start() + (rng.random::<f64>() * (bounds.end() - bounds.start() + 1.0)).floor())
        as u32
}
