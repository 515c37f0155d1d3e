use proptest::prelude::*;

use super::*;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Events of `size` tokens each, `gap` apart.
fn train(start: u64, count: u64, gap: u64, size: u32) -> Vec<(u64, u32)> {
    (0..count).map(|index| (start + index * gap, size)).collect()
}

/// Of a reply that is as long as was asked for.
fn timed(events: &[(u64, u32)], closer: u64, tokens: Option<u32>, reasoning_tokens: u32) -> Timing {
    let mut stream = TokenEvents::default();
    events.iter().for_each(|(at, size)| stream.push(ms(*at), *size));
    stream.empty_closer = Some(ms(closer));
    time_tokens(&stream, ReplyFacts { tokens, reasoning_tokens, max_tokens: tokens.unwrap_or(99), end: ms(closer) })
}

#[test]
fn each_way_to_stream_gives_its_true_figures_or_none() {
    use Unseen::*;
    let (opener, text) = (vec![(5, 0), (795, 0)], train(800, 8, 20, 1));
    let after = |before: &[(u64, u32)], events: &[(u64, u32)]| [before, events].concat();
    for (case, events, closer, tokens, reasoning, expected) in [
        ("one token an event", text.clone(), 990, Some(8), 0, (Some(800), Some(20), None)),
        ("empty events first", after(&opener, &text), 940, Some(8), 0, (Some(800), Some(20), None)),
        ("the same with no usage", after(&opener, &text), 940, None, 0, (Some(800), Some(20), None)),
        ("half a character first", after(&[(5, 0), (780, 0)], &text), 940, Some(9), 0, (Some(780), Some(20), None)),
        ("signs of life after", after(&text, &[(2000, 0)]), 2000, Some(8), 0, (Some(800), Some(20), None)),
        ("only special tokens", train(100, 8, 20, 0), 240, Some(8), 0, (Some(100), Some(20), None)),
        ("a closer that is a token", text.clone(), 960, Some(9), 0, (Some(800), Some(20), None)),
        ("one hidden token first", train(40, 4, 20, 1), 100, Some(5), 0, (Some(40), None, Some(HiddenTokens))),
        ("hidden reasoning", train(720, 5, 20, 1), 800, Some(40), 35, (Some(720), Some(20), None)),
        ("quick hidden reasoning", train(100, 5, 20, 1), 180, Some(40), 35, (Some(100), Some(20), None)),
        ("silence at the end", train(20, 5, 20, 1), 800, Some(40), 0, (Some(20), Some(20), Some(HiddenTokens))),
        ("hidden tokens first", train(720, 5, 20, 1), 800, Some(40), 0, (Some(720), None, Some(HiddenTokens))),
        ("groups of four", train(280, 10, 80, 4), 1000, Some(40), 0, (Some(280), Some(20), Some(AllAtOnce))),
        (
            "an empty event before groups",
            after(&[(5, 0)], &train(280, 10, 80, 4)),
            1000,
            Some(40),
            0,
            (Some(280), Some(20), Some(AllAtOnce)),
        ),
        ("one write", train(960, 16, 0, 1), 960, Some(16), 0, (Some(960), None, Some(AllAtOnce))),
        ("one event", vec![(960, 16)], 960, None, 0, (Some(960), None, Some(AllAtOnce))),
        ("one buffered tool call", vec![(800, 3)], 800, Some(40), 0, (Some(800), None, Some(HiddenTokens))),
        (
            "held back at first",
            after(&train(600, 30, 0, 1), &train(620, 10, 20, 1)),
            800,
            Some(40),
            0,
            (Some(600), Some(20), Some(AllAtOnce)),
        ),
        ("no event at all", vec![(5, 0)], 800, Some(40), 0, (None, None, Some(HiddenTokens))),
        ("one token", vec![(50, 1)], 50, Some(1), 0, (Some(50), None, None)),
    ] {
        let Timing { ttft, tpot, unseen, .. } = timed(&events, closer, tokens, reasoning);
        assert_eq!((ttft, tpot, unseen), (expected.0.map(ms), expected.1.map(ms), expected.2), "{case}");
    }
}

#[test]
fn an_unseen_tpot_is_at_most_the_whole_time_over_the_later_tokens() {
    assert_eq!(timed(&train(960, 16, 0, 1), 960, Some(16), 0).tpot_at_most, Some(ms(64)));
}

#[test]
fn the_token_that_ends_a_reply_early_is_the_closer_and_not_an_empty_opener() {
    let mut stream = TokenEvents::default();
    [(5, 0), (800, 1), (820, 1)].into_iter().for_each(|(at, size)| stream.push(ms(at), size));
    stream.empty_closer = Some(ms(840));
    let timing = time_tokens(&stream, ReplyFacts { tokens: Some(3), max_tokens: 100, ..ReplyFacts::default() });
    assert_eq!((timing.ttft, timing.tpot), (Some(ms(800)), Some(ms(20))));
}

proptest! {
    #[test]
    fn hidden_reasoning_of_any_length_and_speed_leaves_the_pace_of_the_stream(
        (wait, reasoning) in (1..5000u64, 1..2000u32),
        (count, gap) in (2..40u64, 5..100u64),
    ) {
        let end = wait + (count - 1) * gap;
        let timing = timed(&train(wait, count, gap, 1), end, Some(count as u32 + reasoning), reasoning);
        prop_assert_eq!((timing.tpot, timing.tpot_at_most), (Some(ms(gap)), None));
    }

    #[test]
    fn no_stream_and_no_count_is_a_panic(
        events in prop::collection::vec((0..5000u64, prop_oneof![0..3u32, any::<u32>()]), 0..12),
        closer in 0..5000u64,
        tokens in prop::option::of(prop_oneof![0..20u32, any::<u32>()]),
        reasoning in prop_oneof![0..20u32, any::<u32>()],
    ) {
        let Timing { tpot, tpot_at_most, .. } = timed(&events, closer, tokens, reasoning);
        prop_assert!(tpot_at_most.is_none() || tpot < tpot_at_most);
    }
}
