//! What a stream proves of its TTFT and TPOT, once its events are held against the count of its tokens.
//!
//! Servers and proxies pack tokens into one event, send events with no token, hide tokens, and hold events back.
//! So a figure is given only where the events account for the tokens, and a limit is met only by a bound.

mod events;
#[cfg(test)]
mod tests;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use events::{TokenEvent, gap_micros};
pub use events::{TokenEvents, fewest_tokens};

/// Events that follow the first faster than this, on average, were held back and released with it.
const BURST_GAP: Duration = Duration::from_millis(1);
/// A burst is also over within this fraction of the wait for it. That tells it from a very fast server.
const BURST_SHARE_OF_WAIT: u32 = 10;
/// Two estimates agree if they are within this factor.
const AGREEMENT: f64 = 1.1;
/// Real text has at least this share of its tokens as [`fewest_tokens`].
const TEXT_SHARE: f64 = 0.75;

/// Why a reply's TTFT or TPOT could not be measured exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Unseen {
    AllAtOnce,
    HiddenTokens,
}

impl Unseen {
    pub fn explained(self) -> &'static str {
        match self {
            Self::AllAtOnce => "their tokens arrived all at once, as through a proxy that buffers",
            Self::HiddenTokens => "their usage has tokens that got no event of their own",
        }
    }
}

/// What is known of a reply apart from its events.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplyFacts {
    /// By the server or a tokenizer, with any reasoning.
    pub tokens: Option<u32>,
    pub reasoning_tokens: u32,
    pub max_tokens: u32,
    pub end: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timing {
    /// `None` if no token got an event.
    pub ttft: Option<Duration>,
    pub tpot: Option<Duration>,
    /// Only where the true TPOT may be over `tpot`, or there is none.
    pub tpot_at_most: Option<Duration>,
    pub unseen: Option<Unseen>,
    /// Between the events that carried tokens, in microseconds.
    pub gaps: Vec<u32>,
    pub events: u32,
    /// The most tokens that those events are likely to hold, for a reply that nobody counted.
    pub most_tokens: u32,
}

pub fn time_tokens(stream: &TokenEvents, facts: ReplyFacts) -> Timing {
    let events = events_with_tokens(stream, facts);
    let tokens = facts.tokens.unwrap_or_else(|| total(&events));
    let (Some(first), Some(last)) = (events.first(), events.last()) else {
        let tpot_at_most = facts.end.checked_div(tokens.saturating_sub(1));
        return Timing { tpot_at_most, unseen: Some(Unseen::HiddenTokens), ..Timing::default() };
    };
    let most_in = |event: &TokenEvent| if event.fewest_tokens > 1 { event.fewest_tokens.saturating_mul(2) } else { 1 };
    let timing = Timing {
        ttft: Some(first.at),
        gaps: events.windows(2).map(|pair| gap_micros(pair[0].at, pair[1].at)).collect(),
        events: events.len() as u32,
        most_tokens: events.iter().map(most_in).fold(0, u32::saturating_add),
        ..Timing::default()
    };
    if tokens < 2 || (facts.max_tokens == 1 && events.len() == 1) {
        return timing;
    }
    let missing = tokens.saturating_sub(total(&events));
    // Reasoning that was not streamed came before the first event.
    let hidden_reasoning = if stream.shows_reasoning { 0 } else { facts.reasoning_tokens.min(missing) };
    // Other tokens with no event may have come after the last one.
    let may_have_more = facts.tokens.map_or(tokens < facts.max_tokens, |_| missing > hidden_reasoning);
    let end = if may_have_more { stream.empty_closer.unwrap_or(facts.end).max(last.at) } else { last.at };
    let pace = Pace::of(&events, tokens - hidden_reasoning, end);
    // However they were sent, all were made by the end.
    let bound = |tokens: u32| pace.at_most.unwrap_or(Duration::MAX).min(end / tokens.saturating_sub(1).max(1));
    // Quick reasoning must not make up for a slow stream, so it counts only where the stream gives no figure.
    let of_streamed = bound(tokens - hidden_reasoning);
    let likely = pace.likely.map(|likely| likely.min(of_streamed));
    let tpot = likely.filter(|likely| pace.is_accounted_for || likely.mul_f64(AGREEMENT) >= of_streamed);
    let at_most = if tpot.is_some() { of_streamed } else { bound(tokens) };
    if tpot == Some(at_most) {
        return Timing { tpot, ..timing };
    }
    let is_all_at_once = pace.burst == events.len() && (missing == 0 || events.len() > 1);
    let unseen = if is_all_at_once || missing == 0 { Unseen::AllAtOnce } else { Unseen::HiddenTokens };
    let gaps = if is_all_at_once { Vec::new() } else { timing.gaps };
    Timing { tpot, tpot_at_most: Some(at_most), unseen: Some(unseen), gaps, ..timing }
}

/// An empty event may be half a character or a special token, or it may be a sign of life.
/// It is a token only if the count has one to spare for it.
fn events_with_tokens(stream: &TokenEvents, facts: ReplyFacts) -> Vec<TokenEvent> {
    let mut events: Vec<_> = stream.iter().collect();
    let leading = events.iter().take_while(|event| event.fewest_tokens == 0).count();
    let later = events[leading..].iter().filter(|event| event.fewest_tokens == 0).count();
    // With no count, as many events as tokens were asked for are a count too.
    let one_each = (events.len() == facts.max_tokens as usize).then_some(events.len() as u32);
    let tokens = facts.tokens.or(one_each).unwrap_or(0);
    let spare = tokens.saturating_sub(total(&events)) as usize;

    let mut kept = spare.min(later);
    // A reply that stops by itself ends in a token with no text.
    let stopped_early = tokens < facts.max_tokens;
    let closer = stream
        .empty_closer
        .filter(|_| spare > later && spare - later <= leading + 1)
        .filter(|_| stopped_early || spare - later > leading);
    let unplaced = spare - kept - usize::from(closer.is_some());
    // If tokens are missing even so, the count does not vouch for an event that would make the TTFT shorter.
    if unplaced <= leading {
        kept += unplaced;
    }
    let mut dropped = leading + later - kept;
    events.retain(|event| {
        let is_dropped = event.fewest_tokens == 0 && dropped > 0;
        dropped -= usize::from(is_dropped);
        !is_dropped
    });
    // A token takes time to make. If the closer took none, the missing token is elsewhere.
    let soonest = match events[..] {
        [.., before, last] => last.at + (last.at - before.at) / 2,
        [only] => only.at + BURST_GAP,
        [] => Duration::ZERO,
    };
    events.extend(closer.filter(|at| *at >= soonest).map(|at| TokenEvent { at, fewest_tokens: 1 }));
    events.iter_mut().for_each(|event| event.fewest_tokens = event.fewest_tokens.max(1));
    events
}

fn total(events: &[TokenEvent]) -> u32 {
    events.iter().map(|event| event.fewest_tokens).fold(0, u32::saturating_add)
}

/// The time for each token after those that came first.
struct Pace {
    /// How many events came together with the first, itself included.
    burst: usize,
    likely: Option<Duration>,
    at_most: Option<Duration>,
    /// Whether text, or silence between events, shows where the tokens are.
    is_accounted_for: bool,
}

impl Pace {
    /// `events` is not empty.
    fn of(events: &[TokenEvent], tokens: u32, end: Duration) -> Self {
        let first = events[0].at;
        let early = &events[..events.partition_point(|event| event.at - first <= first / BURST_SHARE_OF_WAIT)];
        let in_burst =
            |(index, event): (u32, &TokenEvent)| (event.at - first <= BURST_GAP * index).then_some(index as usize + 1);
        let burst = (0..).zip(early).filter_map(in_burst).last().unwrap_or(1);
        let (opening, rest) = events.split_at(burst);
        let span = end.saturating_sub(opening[burst - 1].at);
        let (shown_first, shown) = (total(opening), total(events));
        // The usual case: an event for each token.
        if burst == 1 && shown == tokens && shown as usize == events.len() {
            let exact = span.checked_div(tokens - 1);
            return Self { burst, likely: exact, at_most: exact, is_accounted_for: true };
        }

        let per_token = |pair: &[TokenEvent]| (pair[1].at - pair[0].at) / pair[1].fewest_tokens;
        let mut paces: Vec<_> = events[burst - 1..].windows(2).map(per_token).collect();
        let middle = paces.len() / 2;
        let usual = (!paces.is_empty()).then(|| *paces.select_nth_unstable(middle).1);
        let fit_in_span = usual.map_or(0.0, |usual| span.div_duration_f64(usual));
        let is_in_silence = (f64::from(shown_first) + fit_in_span) * AGREEMENT >= f64::from(tokens);
        let is_in_text = shown as usize > events.len() && f64::from(shown) >= f64::from(tokens) * TEXT_SHARE;

        let in_proportion = (u64::from(tokens) * u64::from(shown_first) / u64::from(shown)).max(1) as u32;
        let came_first = if is_in_silence { shown_first.min(in_proportion) } else { in_proportion };
        let most_later = if rest.is_empty() { 0 } else { tokens - came_first };
        let fewest_later = total(rest).min(most_later);
        let at_most = match rest.first() {
            // What came first may have been held until the next group was nearly made. And any group may be sent up to
            // a token's time after its last token.
            Some(next) if came_first > 1 || next.fewest_tokens > 1 => {
                let from_next =
                    (end - next.at).checked_div(fewest_later.saturating_sub(next.fewest_tokens).saturating_sub(1));
                from_next.max(from_next.and(span.checked_div(fewest_later)))
            }
            _ => span.checked_div(fewest_later),
        };
        Self { burst, likely: span.checked_div(most_later), at_most, is_accounted_for: is_in_silence || is_in_text }
    }
}
