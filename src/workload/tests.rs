use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn workload(spec: Value, words: Words, seed: u64) -> Arc<Workload> {
    Arc::new(Workload::new(&serde_json::from_value(spec).unwrap(), vec![1.0], words, Seed(seed)).unwrap())
}

fn two_groups() -> Value {
    json!({"sharedPrefix": {
        "groups": 2, "prefixTokens": {"mean": 64}, "questionTokens": {"mean": 64}, "outputTokens": {"mean": 8},
    }})
}

/// Keeps the words of `vocabulary` whole, spells the others out, and starts each text with a marker.
fn tokenizer(vocabulary: &[&str]) -> Tokenizer {
    let letters = ('a'..='z').flat_map(|letter| [format!("{letter}"), format!("##{letter}")]);
    let pieces = ["<s>", "?"].iter().chain(vocabulary).map(ToString::to_string).chain(letters);
    let vocab: serde_json::Map<_, _> = pieces.zip(0..).map(|(piece, id)| (piece, json!(id))).collect();
    let text = json!({"Sequence": {"id": "A", "type_id": 0}});
    let file = json!({
        "truncation": {"max_length": 16, "strategy": "LongestFirst", "stride": 0},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, text], "pair": [text],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
        },
        "model": {
            "type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocab,
        },
    });
    Tokenizer::parse(file.to_string().as_bytes()).unwrap()
}

#[test]
fn only_the_intended_prefixes_repeat_across_stages_and_runs() {
    let (mut prefixes, mut questions) = (HashSet::new(), HashSet::new());
    for run in 0..2 {
        for stage in 0..3 {
            let mut asks = workload(two_groups(), Words::common(), run).stream(Seed(run).nth(stage));
            for position in 0..50 {
                let prompt = asks.at(position).prompt;
                let words: Vec<_> = prompt.split_whitespace().collect();
                assert_eq!(words.len(), 128);
                prefixes.insert(words[..64].join(" "));
                questions.insert(words[64..72].join(" "));
            }
        }
    }
    assert_eq!((prefixes.len(), questions.len()), (4, 300));
}

#[test]
fn a_request_depends_only_on_the_seed_and_its_position() {
    let stream = || workload(two_groups(), Words::common(), 7).stream(Seed(1));
    let mut in_order = stream();
    let thirtieth = (0..=30).map(|position| in_order.at(position)).last();
    assert_eq!(thirtieth, Some(stream().at(30)));
}

#[test]
fn with_a_tokenizer_prompts_have_the_asked_length_with_or_without_a_start_marker() {
    let three_letters: Vec<_> = include_str!("words.txt").split_whitespace().filter(|word| word.len() == 3).collect();
    let tokenizer = tokenizer(&three_letters);
    for marker in [true, false] {
        let mut asks = workload(two_groups(), Words::exact(&tokenizer, marker).unwrap(), 1).stream(Seed(1));
        for ask in (0..20).map(|position| asks.at(position)) {
            assert_eq!((tokenizer.count(&ask.prompt, marker).unwrap(), ask.input_tokens), (128, 128));
        }
    }
}

#[test]
fn a_tokenizer_that_spells_words_out_is_refused() {
    assert!(matches!(Words::exact(&tokenizer(&["the"]), true), Err(TokenizerError::SplitsWords)));
}

#[test]
fn lengths_have_the_asked_mean_and_deviation() {
    let length = Length { mean: 500, std_dev: 50.0, min: None, max: None };
    let mut rng = Seed(3).rng();
    let drawn: Vec<_> = (0..10_000).map(|_| f64::from(draw(&length, &mut rng))).collect();
    let mean = drawn.iter().sum::<f64>() / 1e4;
    let deviation = (drawn.iter().map(|tokens| (tokens - mean).powi(2)).sum::<f64>() / 1e4).sqrt();
    assert!((mean - 500.0).abs() < 2.0 && (deviation - 50.0).abs() < 2.0, "{mean} {deviation}");
}

proptest! {
    #[test]
    fn lengths_stay_within_their_bounds(seed: u64, min in 1..100u32, width in 0..50u32, std_dev in 0.0..1e6) {
        let length = Length { mean: min, std_dev, min: Some(min), max: Some(min + width) };
        prop_assert!((min..=min + width).contains(&draw(&length, &mut Seed(seed).rng())));
    }
}
