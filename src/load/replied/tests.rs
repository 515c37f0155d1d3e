//! Scripted servers, whose true times are known, from their bytes to the judgement of a request.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    api::Protocol,
    client::{ReplyReader, protocol},
    load::sample::sample,
    measure::{Limit, ModelSlo, Situation, millis},
    testing::spec,
};

/// Each event with its time in microseconds.
type Stream = Vec<(u64, Value)>;

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn closer(usage: Value) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage})
}

fn record_of(stream: &Stream, asked: u32) -> Record {
    let mut reader = ReplyReader::new(protocol(Protocol::OpenAIChat), true, false);
    for (at, event) in stream {
        reader.feed(format!("data: {event}\n\n").as_bytes(), Duration::from_micros(*at)).unwrap();
    }
    let reply = reader.finish(Duration::from_micros(stream[stream.len() - 1].0)).unwrap();
    let count = reply.usage.output.map(|tokens| (tokens, CountedBy::Usage));
    with_reply(Record::default(), &reply, count, Asked { most: asked, forced: Some(asked) })
}

/// Of one token each, 20 ms apart.
fn events(field: &str, tokens: std::ops::Range<u64>) -> Stream {
    tokens.map(|token| (20_000 * (token + 1), delta(json!({field: " word"})))).collect()
}

#[test]
fn reasoning_is_counted_once_wherever_the_usage_has_it() {
    let details = json!({"reasoning_tokens": 36});
    for usage in [
        json!({"prompt_tokens": 9, "completion_tokens": 40, "total_tokens": 49, "completion_tokens_details": details}),
        json!({"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 49, "completion_tokens_details": details}),
        json!({"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 49}),
        json!({"completion_tokens": 4, "completion_tokens_details": details}),
        json!({"completion_tokens": 40, "reasoning_tokens": 36}),
    ] {
        for reasoning in [events("reasoning_content", 0..36), Vec::new()] {
            let record =
                record_of(&[reasoning, events("content", 36..40), vec![(800_000, closer(usage.clone()))]].concat(), 40);
            assert_eq!(
                (record.output_tokens, record.tpot.map(millis), record.short),
                (Some(40), Some(20.0), false),
                "{usage}"
            );
        }
    }
}

#[test]
fn cached_tokens_that_only_the_total_has_are_no_reasoning() {
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 77, "prompt_tokens_details": {"cached_tokens": 64}});
    assert_eq!(record_of(&[events("content", 0..4), vec![(80_000, closer(usage))]].concat(), 4).output_tokens, Some(4));
}

#[test]
fn a_reply_that_is_all_hidden_reasoning_fails_and_says_what_to_change() {
    let usage = json!({"completion_tokens": 40, "completion_tokens_details": {"reasoning_tokens": 40}});
    let record = record_of(&vec![(5, delta(json!({"role": "assistant"}))), (800_000, closer(usage))], 40);
    assert!(record.error.unwrap().contains("hidden reasoning; ask for more output tokens") && record.e2e.is_none());
}

#[test]
fn a_reply_is_short_if_its_count_or_else_its_text_is() {
    let packed = vec![(20_000, delta(json!({"content": " three whole words"}))); 10];
    for (events, usage, is_short) in [
        (events("content", 0..39), json!({"completion_tokens": 39}), true),
        (events("content", 0..3), json!({"completion_tokens": 40}), false),
        (events("content", 0..39), json!(null), true),
        (events("content", 0..40), json!(null), false),
        (packed, json!(null), false),
    ] {
        assert_eq!(record_of(&[events, vec![(900_000, closer(usage))]].concat(), 40).short, is_short);
    }
}

#[test]
fn a_reply_is_long_only_past_its_limit_and_capped_only_if_the_server_says_length() {
    let thinking = json!({"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 10}});
    for (tokens, usage, reason, expected) in [
        (41, json!({"completion_tokens": 41}), "stop", (true, false)),
        (41, json!(null), "stop", (true, false)),
        (40, json!({"completion_tokens": 40}), "length", (false, false)),
        (40, thinking, "length", (false, false)),
        (39, json!({"completion_tokens": 39}), "length", (false, true)),
        (39, json!({"completion_tokens": 39}), "stop", (false, false)),
    ] {
        let end = json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage});
        let record = record_of(&[events("content", 0..tokens), vec![(900_000, end)]].concat(), 40);
        assert_eq!((record.long, record.capped), expected, "{tokens} {usage} {reason}");
    }
}

#[test]
fn a_samples_tpot_is_by_the_event_and_chunks_with_no_token_do_not_lower_it() {
    for (tokens_in_an_event, true_tpot) in [(1, 20.0), (4, 5.0)] {
        let text = delta(json!({"content": " word".repeat(tokens_in_an_event)}));
        let tokens = 16 * tokens_in_an_event as u32;
        let mut stream = vec![(19_000, delta(json!({"role": "assistant"})))];
        stream.extend((1..=16).map(|event| (20_000 * event, text.clone())));
        stream.push((320_100, closer(json!(null))));
        stream.push((320_200, json!({"choices": [], "usage": {"completion_tokens": tokens}})));
        let record = record_of(&stream, tokens);
        let sample = sample(Ok(Situation::default()), &record, jiff::Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!((sample.actual_ttft_ms, sample.actual_tpot_ms), (20.0, 20.0));
        assert_eq!(record.tpot.map(millis), Some(true_tpot));
    }
}

#[derive(Clone, Debug)]
struct Script {
    /// The true times, in microseconds: to the first token, between tokens, and of one pause on top of that.
    wait: u64,
    step: u64,
    pause: (usize, u64),
    tokens: usize,
    group: usize,
    /// Tokens with no event: at the start, from the middle on, and at the end.
    hidden: [usize; 3],
    /// Whether those get an empty event, or the usage calls the first ones reasoning.
    sends_empty: bool,
    counts_reasoning: bool,
    /// Empty events at the start that are no tokens.
    openers: usize,
    /// A proxy lets nothing through until this token is made.
    held_until: usize,
    has_usage: bool,
}

impl Script {
    fn made_at(&self, token: usize) -> u64 {
        self.wait + self.step * token as u64 + if token > self.pause.0 { self.pause.1 } else { 0 }
    }

    fn is_hidden(&self, token: usize) -> bool {
        let ([first, middle, last], half) = (self.hidden, self.tokens / 2);
        token < first || (half..half + middle).contains(&token) || token + last >= self.tokens
    }

    fn true_ms(&self) -> [f64; 2] {
        let tpot = (self.made_at(self.tokens - 1) - self.wait) as f64 / (self.tokens - 1) as f64;
        [self.wait as f64 / 1000.0, tpot / 1000.0]
    }

    fn stream(&self) -> Stream {
        let mut stream = vec![(1, delta(json!({"role": "assistant"})))];
        stream.extend(vec![(2, delta(json!({"content": ""}))); self.openers]);
        let sent_at = |token: usize| self.made_at(token.max(self.held_until).min(self.tokens - 1));
        for group in Vec::from_iter(0..self.tokens).chunks(self.group) {
            let text: String =
                group.iter().filter(|token| !self.is_hidden(**token)).map(|it| format!(" t{it}")).collect();
            let event = (sent_at(group[group.len() - 1]), delta(json!({"content": text})));
            stream.extend((self.sends_empty || !text.is_empty()).then_some(event));
        }
        let reasoning = if self.counts_reasoning { self.hidden[0].min(self.tokens - 1) } else { 0 };
        let usage =
            json!({"completion_tokens": self.tokens, "completion_tokens_details": {"reasoning_tokens": reasoning}});
        stream.push((sent_at(self.tokens), closer(json!(self.has_usage.then_some(usage)))));
        stream
    }

    /// Under limits that are `factor` times the true figures.
    fn judged(&self, factor: f64) -> Record {
        let [ttft, tpot] = self.true_ms().map(|ms| format!("{}us", (ms * factor * 1000.0) as u64));
        let slo = ModelSlo::all(&spec(json!({"slo": {"ttft": ttft, "tpot": tpot}}))).remove(0);
        slo.judge(record_of(&self.stream(), self.tokens as u32))
    }
}

fn any_script() -> impl Strategy<Value = Script> {
    let seldom = |most: usize| prop_oneof![2 => Just(0), 1 => 0..most];
    let times = (10_000..2_000_000u64, 2000..100_000u64, (0..60usize, prop_oneof![Just(0), 0..1_000_000u64]));
    let shape = (2..60usize, seldom(20), [seldom(50), seldom(20), seldom(40)], seldom(3), seldom(70));
    (times, shape, any::<[bool; 3]>()).prop_map(
        |((wait, step, pause), (tokens, group, hidden, openers, held_until), flags)| {
            let [sends_empty, counts_reasoning, has_usage] = flags;
            Script {
                wait,
                step,
                pause,
                tokens,
                group: group + 1,
                hidden,
                sends_empty,
                counts_reasoning,
                openers,
                held_until,
                has_usage,
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases * 8, ..ProptestConfig::default() })]

    #[test]
    fn no_script_passes_a_limit_that_its_true_figure_misses(mut script in any_script(), factor in 0.1..0.99f64) {
        let first_shown = (0..script.tokens).find(|token| !script.is_hidden(*token));
        script.has_usage |= first_shown.is_none();
        // No client can know of a pause that is over before it sees the stream's pace.
        script.pause.0 = script.pause.0.max(script.held_until.max(first_shown.unwrap_or(0) + script.group) + script.group);
        let record = script.judged(factor);
        // Nor can it tell empty events that are no tokens from just as many tokens that are missing.
        let hidden = (0..script.tokens).filter(|token| script.is_hidden(*token)).count();
        let sent_empty = if script.sends_empty { hidden / script.group + 2 } else { 0 };
        let is_ambiguous = script.openers > 0 && (1..=script.openers + 1 + sent_empty).contains(&hidden);
        prop_assert!(is_ambiguous || !record.limits[&Limit::Ttft].met, "{record:?}");
        prop_assert!(record.short || is_ambiguous || !record.limits[&Limit::Tpot].met, "{record:?}");
    }

    #[test]
    fn a_sound_stream_has_its_true_figures_and_meets_limits_just_over_them(script in any_script()) {
        let mut script = Script { group: 1, held_until: 0, sends_empty: true, counts_reasoning: false, ..script };
        script.openers *= usize::from(script.has_usage || script.hidden == [0; 3]);
        let record = script.judged(1.001);
        prop_assert!(record.good && !record.short && record.unseen.is_none(), "{record:?}");
        let figures = [record.ttft, record.tpot].map(|time| millis(time.unwrap()));
        prop_assert!(figures.iter().zip(script.true_ms()).all(|(found, truth)| (found - truth).abs() <= 0.001));
    }

    #[test]
    fn tokens_that_come_in_groups_have_their_true_tpot(script in any_script(), group in 2..8usize, groups in 8..40usize) {
        let script = Script { group, tokens: group * groups, hidden: [0; 3], held_until: 0, pause: (0, 0), ..script };
        let record = script.judged(1.1);
        prop_assert!(record.limits[&Limit::Tpot].met && !record.short, "{record:?}");
        prop_assert!((millis(record.tpot.unwrap()) - script.true_ms()[1]).abs() <= 0.001);
    }
}
