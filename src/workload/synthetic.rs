//! Made-up prompts, with or without shared prefixes.

use super::{
    content::{OutputLength, Question, RequestContent},
    deck::Deck,
    length::draw,
    message::Message,
    pen::Pen,
};
use crate::{
    api::{self, Length},
    base::Seed,
};

pub struct Synthetic {
    prefixes: Option<Prefixes>,
    fresh_tokens: Length,
    /// `None` for embeddings.
    output_tokens: Option<Length>,
    /// Of a session.
    turns: Option<u32>,
}

struct Prefixes {
    seed: Seed,
    groups: usize,
    tokens: Length,
}

impl Synthetic {
    /// `None` if `spec` names another workload.
    pub fn of(spec: &api::Workload, run: Seed, has_reply: bool) -> Option<Self> {
        let random = spec.random.clone().map(|random| Self {
            prefixes: None,
            fresh_tokens: random.input_tokens,
            output_tokens: has_reply.then_some(random.output_tokens),
            turns: None,
        });
        random.or(spec.shared_prefix.clone().map(|shared| Self {
            prefixes: Some(Prefixes {
                seed: run.named("prefixes"),
                groups: shared.groups.max(1) as usize,
                tokens: shared.prefix_tokens,
            }),
            fresh_tokens: shared.question_tokens,
            output_tokens: has_reply.then_some(shared.output_tokens),
            turns: shared.turns.filter(|turns| *turns > 1),
        }))
    }

    /// One card for each group would space its visits evenly, which no real traffic does.
    pub fn deck_size(&self) -> usize {
        self.prefixes.as_ref().map_or(1, |prefixes| prefixes.groups * 4)
    }

    pub fn content(&self, pen: &mut Pen, groups: &mut Deck, stage: Seed, position: u64) -> RequestContent {
        let (mut input_tokens, mut overhead) = (pen.words.overhead, pen.words.overhead);
        let mut append = |length: &Length, seed: Seed| {
            let (start, mut rng) = (pen.text.len(), seed.rng());
            // The parts make room for the tokens that the server adds, the first as far as it can.
            let drawn = draw(length, &mut rng);
            let count = drawn.saturating_sub(overhead).max(1);
            overhead -= drawn - count;
            pen.write(count, seed, || rng);
            input_tokens += count;
            (start, count)
        };
        let group = self.prefixes.as_ref().map(|prefixes| {
            let group = (groups.card(position) % prefixes.groups) as u32;
            append(&prefixes.tokens, prefixes.seed.nth(group.into()));
            group
        });
        let own = stage.nth(position);
        let (start, tokens) = append(&self.fresh_tokens, own);
        let output = self.output_tokens.as_ref().map(|length| draw(length, &mut own.named("output").rng()));
        RequestContent {
            group,
            turns: self.turns,
            question: self.turns.map(|_| Question { message: Message::user(pen.text[start..].to_owned()), tokens }),
            messages: vec![Message::user(std::mem::take(&mut pen.text))],
            input_tokens: Some(input_tokens),
            output: output.map_or(OutputLength::None, OutputLength::Exactly),
            ..RequestContent::default()
        }
    }
}
