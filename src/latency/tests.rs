use std::{fs::File, path::PathBuf, sync::LazyLock};

use proptest::prelude::*;
use rand::Rng;
use serde_json::json;

use super::{features::Example, model::Estimate, *};
use crate::{
    api::Score,
    gzip,
    telemetry::{Sample, Situation},
    workload::Seed,
};

/// A server with a known law, and noise of up to 10%.
fn samples(count: i64) -> Vec<Sample> {
    let mut rng = Seed(1).rng();
    let sample = |second| {
        let situation = situation(rng.random_range(100..4000), rng.random(), rng.random_range(0..8));
        let running = f64::from(situation.num_request_running);
        Sample {
            situation,
            actual_ttft_ms: true_ttft(&situation) * rng.random_range(0.9..1.1),
            actual_tpot_ms: (10.0 + running) * rng.random_range(0.9..1.1),
            timestamp: jiff::Timestamp::from_second(second).ok(),
        }
    };
    (0..count).map(sample).collect()
}

fn situation(input_token_length: u32, prefix_cache_score: f64, waiting: u32) -> Situation {
    Situation {
        input_token_length,
        prefix_cache_score,
        num_request_waiting: waiting,
        num_request_running: waiting + 2,
        ..Situation::default()
    }
}

fn true_ttft(situation: &Situation) -> f64 {
    let uncached = (1.0 - situation.prefix_cache_score) * f64::from(situation.input_token_length);
    20.0 + 0.1 * uncached + 50.0 * f64::from(situation.num_request_waiting)
}

static TRAINED: LazyLock<(Model, Card)> = LazyLock::new(|| train(samples(2000), 0.9, Vec::new()).unwrap());

#[test]
fn a_known_law_is_learnt_down_to_its_noise() {
    let (model, card) = &*TRAINED;
    for score in [card.scores.ttft.unwrap(), card.scores.tpot.unwrap()] {
        assert!(
            (4.0..8.0).contains(&score.mape_percent) && (82.0..95.0).contains(&score.coverage_percent),
            "{score:?}"
        );
    }
    for situation in [situation(3500, 0.05, 0), situation(3500, 0.9, 0), situation(500, 0.5, 6)] {
        let median = model.predict(&situation).ttft_median_ms.unwrap();
        assert!((median / true_ttft(&situation) - 1.0).abs() < 0.15, "{median} for {situation:?}");
    }
}

#[test]
fn queues_longer_than_any_seen_keep_getting_slower() {
    let unseen = situation(500, 0.5, 16);
    let median = TRAINED.0.predict(&unseen).ttft_median_ms.unwrap();
    assert!((median / true_ttft(&unseen) - 1.0).abs() < 0.2, "{median}");
}

#[test]
fn scores_hold_out_blocks_of_time_whatever_the_order_of_the_rows() {
    // Each fifth of the time has a length and a latency of its own, which only a shuffled split could learn.
    let sample = |row: i64| Sample {
        situation: situation(100 * (row as u32 % 5 + 1), 0.0, 0),
        actual_ttft_ms: 10f64.powi(row as i32 % 5),
        actual_tpot_ms: 0.0,
        timestamp: jiff::Timestamp::from_second(row % 5).ok(),
    };
    let mut samples: Vec<_> = (0..200).map(sample).collect();
    let error =
        |samples: &[Sample]| train(samples.to_vec(), 0.9, Vec::new()).unwrap().1.scores.ttft.unwrap().mape_percent;
    assert!(error(&samples) > 50.0);
    samples[0].timestamp = None;
    assert!(error(&samples) < 5.0);
}

#[test]
fn scores_follow_their_definitions() {
    let examples = [100.0, 200.0].map(|millis| Example { situation: Situation::default(), millis });
    let estimates = [Estimate { median: 110.0, quantile: 150.0 }; 2];
    let score = Score { mape_percent: 27.5, mae_ms: 50.0, pinball_ms: 25.0, coverage_percent: 50.0 };
    assert_eq!(train::score(&examples, &estimates, 0.9), score);
}

#[test]
fn a_latency_that_was_never_measured_is_not_predicted() {
    let ttft_only = samples(50).into_iter().map(|sample| Sample { actual_tpot_ms: 0.0, ..sample });
    let (model, card) = train(ttft_only.collect(), 0.9, Vec::new()).unwrap();
    assert_eq!((model.predict(&Situation::default()).tpot_ms, card.scores.tpot), (None, None));
    assert!(train(samples(9), 0.9, Vec::new()).unwrap_err().to_string().contains("9 samples"));
}

#[test]
fn a_model_survives_its_file_and_fits_in_a_config_map() {
    let file = gzip::compress(TRAINED.0.to_json().unwrap().as_bytes());
    assert!(file.len() < 256 << 10);
    assert_eq!(Model::read(&file[..]).unwrap(), TRAINED.0);
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let forest = json!({"base": 1, "trees": [[1, 0.5, 0, 0]]});
    let unlisted = json!({"features": ["is_queued"], "median": forest, "quantile": forest});
    for (file, error) in [
        (json!({"formatVersion": 2}), "it has format version 2, and this build reads 1"),
        (json!({"learner": {}}), "it is not an inferslo model"),
        (json!({"formatVersion": 1, "quantile": 0.9, "ttft": 3}), "it is damaged"),
        (json!({"formatVersion": 1, "quantile": 0.9}), "it is damaged: it has neither ttft nor tpot"),
        (
            json!({"formatVersion": 1, "quantile": 0.9, "ttft": unlisted}),
            "it is damaged: a tree uses a feature that is not listed",
        ),
    ] {
        assert_eq!(Model::read(file.to_string().as_bytes()).unwrap_err().to_string(), error);
    }
}

#[test]
fn on_real_gpu_samples_the_model_beats_a_constant_by_far() {
    let Some(data) = std::env::var_os("INFERSLO_TEST_DATA").map(PathBuf::from) else {
        return eprintln!("skipped: INFERSLO_TEST_DATA is not set");
    };
    let samples = read_samples(File::open(data.join("measured/llmd-h200-bimodal.jsonl")).unwrap()).unwrap();
    let mut ttfts: Vec<_> = samples.iter().map(|sample| sample.actual_ttft_ms).filter(|ttft| *ttft > 0.0).collect();
    ttfts.sort_by(f64::total_cmp);
    let constant_error =
        ttfts.iter().map(|ttft| (ttft - ttfts[ttfts.len() / 2]).abs()).sum::<f64>() / ttfts.len() as f64;
    let score = train(samples, 0.9, Vec::new()).unwrap().1.scores.ttft.unwrap();
    assert!(score.mae_ms < constant_error / 4.0, "{score:?} against {constant_error}");
}

proptest! {
    #[test]
    fn a_better_hit_is_never_slower_and_a_longer_queue_never_faster(
        tokens in 0..10_000u32, scores in [0.0..=1.0, 0.0..=1.0], queues in [0..40u32, 0..40u32],
    ) {
        let predict = |score: f64, waiting| TRAINED.0.predict(&situation(tokens, score, waiting));
        let easy = predict(f64::max(scores[0], scores[1]), queues[0].min(queues[1]));
        let hard = predict(f64::min(scores[0], scores[1]), queues[0].max(queues[1]));
        prop_assert!(easy.ttft_ms <= hard.ttft_ms && easy.ttft_median_ms <= hard.ttft_median_ms && easy.tpot_ms <= hard.tpot_ms);
        prop_assert!(Some(0.0) < easy.ttft_median_ms && easy.ttft_median_ms <= easy.ttft_ms);
    }
}
