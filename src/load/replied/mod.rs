//! What a reply adds to its request's record.

use crate::{
    client::Reply,
    measure::{CountedBy, FailureClass, Record, ReplyFacts, time_tokens, whole_micros},
};

/// Text that is read back need not make the tokens that it was written in, but it comes this close.
const TOKENIZER_ERROR: f64 = 1.1;

/// The reply's length, as the request put it.
#[derive(Clone, Copy)]
pub struct Asked {
    pub most: u32,
    pub forced: Option<u32>,
}

/// `count` is the server's or a tokenizer's. The record is a failure's if the reply has no answer in it.
pub fn with_reply(record: Record, reply: &Reply, count: Option<(u32, CountedBy)>, asked: Asked) -> Record {
    let (end, reasoning_tokens) = (whole_micros(reply.end), reply.usage.reasoning.unwrap_or(0));
    if reply.embeddings.is_some() {
        return Record { e2e: Some(end), output_tokens: Some(0), simulated: reply.is_simulated, ..record };
    }
    let facts = ReplyFacts { tokens: count.map(|(tokens, _)| tokens), reasoning_tokens, max_tokens: asked.most, end };
    let timing = reply.events.as_ref().map(|events| time_tokens(events, facts));
    if reasoning_tokens > 0 && timing.as_ref().is_some_and(|timing| timing.events == 0) {
        let message = format!(
            "all {reasoning_tokens} tokens of the reply went on hidden reasoning; \
             ask for more output tokens, or for less reasoning in target.extraBody"
        );
        return record.failed(FailureClass::Malformed.because(message), end);
    }
    let most_in_events = timing.as_ref().map(|timing| timing.most_tokens);
    let most_tokens = match count {
        Some((tokens, CountedBy::Usage)) => Some(tokens),
        Some((tokens, _)) => most_in_events.max(Some((f64::from(tokens) * TOKENIZER_ERROR).ceil() as u32)),
        None => most_in_events,
    };
    let (output_tokens, counted_by) =
        count.or(timing.as_ref().map(|timing| (timing.events, CountedBy::Events))).unzip();
    let short = most_tokens.is_some_and(|tokens| Some(tokens) < asked.forced);
    // Some servers leave reasoning out of the limit. Text that is read back may make far more tokens than it took.
    let fewest_tokens = match count {
        Some((tokens, CountedBy::Usage)) => Some(tokens.saturating_sub(reasoning_tokens)),
        _ => timing.as_ref().map(|timing| timing.events),
    };
    Record {
        e2e: Some(end),
        output_tokens,
        counted_by,
        cached_tokens: reply.usage.cached,
        simulated: reply.is_simulated,
        short,
        capped: short && reply.is_at_limit,
        long: fewest_tokens > Some(asked.most),
        ..record.timed(timing.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests;
