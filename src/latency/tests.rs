mod guided;

use std::{fs::File, path::PathBuf, sync::LazyLock};

use proptest::prelude::*;
use rand::Rng;
use serde_json::json;

use super::{
    estimate::Estimate,
    features::{Example, Metric},
    *,
};
use crate::{
    api::{Algorithm, Score},
    base::{Seed, gzip},
    measure::{Sample, Situation},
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

const ALGORITHMS: [Algorithm; 3] = [Algorithm::BoostedTrees, Algorithm::BayesianRidge, Algorithm::Ridge];

fn fit(samples: Vec<Sample>, algorithm: Algorithm) -> anyhow::Result<Candidate> {
    train(samples, Recipe { algorithm, ..Recipe::default() }, Vec::new(), None)
}

static TRAINED: LazyLock<[Candidate; 3]> =
    LazyLock::new(|| ALGORITHMS.map(|algorithm| fit(samples(2000), algorithm).unwrap()));

#[test]
fn each_algorithm_learns_a_known_law_down_to_its_noise() {
    for Candidate { model, card, .. } in &*TRAINED {
        for score in [card.scores.ttft.unwrap(), card.scores.tpot.unwrap()] {
            assert!(
                (4.0..8.0).contains(&score.mape_percent) && (86.0..94.0).contains(&score.coverage_percent),
                "{card:?}"
            );
        }
        for situation in
            [situation(3500, 0.05, 0), situation(3500, 0.9, 0), situation(500, 0.5, 6), situation(500, 0.5, 16)]
        {
            let median = model.predict(&situation).ttft_median_ms.unwrap();
            assert!((median / true_ttft(&situation) - 1.0).abs() < 0.2, "{median} for {situation:?}");
        }
        let is_linear = card.algorithms[&Metric::Ttft] != Algorithm::BoostedTrees;
        assert_ne!(model.to_json().unwrap().contains("prefill_score_bucket"), is_linear);
    }
}

#[test]
fn queues_longer_than_any_seen_keep_getting_slower_even_if_none_was_seen() {
    let never_queued = |sample: &Sample| sample.situation.num_request_waiting == 0;
    let idle =
        ALGORITHMS.map(|algorithm| fit(samples(800).into_iter().filter(never_queued).collect(), algorithm).unwrap());
    for Candidate { model, .. } in TRAINED.iter().chain(&idle) {
        let queue = |num_request_waiting| Situation { num_request_waiting, ..situation(500, 0.5, 7) };
        let predictions = Vec::from_iter((7..40).chain([1000, u32::MAX]).map(|waiting| model.predict(&queue(waiting))));
        assert!(
            predictions
                .windows(2)
                .all(|it| it[0].ttft_ms < it[1].ttft_ms && it[0].ttft_median_ms < it[1].ttft_median_ms)
        );
    }
}

#[test]
fn one_freak_latency_moves_no_model() {
    for (algorithm, freak) in ALGORITHMS.into_iter().flat_map(|it| [(it, 1e-300), (it, 0.002)]) {
        let mut all = samples(1000);
        all[500].actual_ttft_ms = freak;
        let (model, usual) = (fit(all, algorithm).unwrap().model, situation(2000, 0.5, 3));
        let median = model.predict(&usual).ttft_median_ms.unwrap();
        assert!((median / true_ttft(&usual) - 1.0).abs() < 0.15, "{algorithm:?}: {median}");
    }
}

#[test]
fn the_gate_counts_each_latency_by_itself() {
    for (tpots, needs_both, lack) in [
        (300, true, None),
        (0, false, None),
        (50, false, Some("50 samples measured TPOT, and gate.minSamples is 200")),
        (0, true, Some("0 samples measured TPOT, which the predictor needs")),
    ] {
        let mut all = samples(300);
        all[tpots..].iter_mut().for_each(|sample| sample.actual_tpot_ms = 0.0);
        assert_eq!(crate::api::Gate::default().lack(&all, needs_both).as_deref(), lack);
    }
}

#[test]
fn auto_takes_a_line_for_a_straight_law_and_trees_for_a_cliff() {
    let with_cliff = |mut sample: Sample| {
        sample.actual_tpot_ms *= if sample.situation.input_token_length > 2000 { 5.0 } else { 1.0 };
        sample
    };
    let chosen = fit(samples(500).into_iter().map(with_cliff).collect(), Algorithm::Auto).unwrap().card.algorithms;
    assert_eq!(Metric::ALL.map(|metric| chosen[&metric] == Algorithm::BoostedTrees), [false, true]);
}

#[test]
fn no_algorithm_follows_samples_that_point_the_wrong_way() {
    let reversed = |sample: Sample| Sample { actual_ttft_ms: 900.0 - sample.actual_ttft_ms, ..sample };
    for algorithm in ALGORITHMS {
        let model = fit(samples(200).into_iter().map(reversed).collect(), algorithm).unwrap().model;
        let [easy, hard] =
            [situation(3000, 0.9, 0), situation(3000, 0.1, 6)].map(|it| model.predict(&it).ttft_median_ms);
        assert!(Some(0.0) < easy && easy <= hard, "{algorithm:?}");
    }
}

#[test]
fn weights_follow_the_gateways_rule_and_reach_every_algorithm() {
    let sample = |score, actual_ttft_ms| Sample {
        situation: situation(100, score, 0),
        actual_ttft_ms,
        actual_tpot_ms: 1.0,
        timestamp: None,
    };
    let weights = |metric| {
        let examples = train::examples(metric, &[0.0, 0.1, 0.2, 0.9].map(|score| sample(score, 1.0)), true);
        examples.iter().map(|example| score::thousandths(example.weight)).collect::<Vec<_>>()
    };
    assert_eq!(Metric::ALL.map(weights), [[0.8, 0.8, 0.8, 1.6], [1.0; 4]]);
    // No model may rise with the score, so the three rare buckets pull it up only by their weight.
    let rows: Vec<_> = (0..200)
        .map(|row| if row % 20 < 3 { sample(0.3 + 0.25 * f64::from(row % 20), 200.0) } else { sample(0.0, 100.0) })
        .collect();
    for algorithm in ALGORITHMS {
        let [plain, weighted] = [false, true].map(|weight_by_prefix_bucket| {
            let recipe = Recipe { algorithm, weight_by_prefix_bucket, ..Recipe::default() };
            train(rows.clone(), recipe, Vec::new(), None)
                .unwrap()
                .model
                .predict(&situation(100, 0.8, 0))
                .ttft_median_ms
                .unwrap()
        });
        assert!(weighted > plain * 1.1, "{algorithm:?}: {plain} {weighted}");
    }
}

#[test]
fn only_a_shift_in_states_that_the_model_knew_is_a_drift() {
    let (all, newest) = (samples(2200), jiff::Timestamp::from_second(1999).unwrap());
    let drift_of = |factor: f64, kv_cache_percentage| {
        let mut all = all.clone();
        all[2000..].iter_mut().for_each(|it| {
            (it.actual_tpot_ms, it.situation.kv_cache_percentage) = (it.actual_tpot_ms * factor, kv_cache_percentage)
        });
        drift(&TRAINED[2].model, newest, &all)
    };
    assert!(drift_of(2.0, 0.0).unwrap().contains("TPOT was 2.0") && drift_of(0.5, 0.0).is_some());
    assert_eq!([drift_of(1.2, 0.0), drift_of(2.0, 0.9)], [None, None]);
}

#[test]
fn a_candidate_is_held_back_only_if_it_is_worse_on_fresh_rows() {
    let (mut all, published) = (samples(2200), &TRAINED[2].model);
    let regression = |all: &[Sample], fresh: usize| {
        fit(all.to_vec(), Algorithm::Ridge).unwrap().regression(published, &all[2200 - fresh..])
    };
    assert_eq!(regression(&all, 200), None);
    all[..1500].iter_mut().for_each(|sample| sample.actual_ttft_ms *= 3.0);
    assert!(regression(&all, 200).unwrap().starts_with("on the latest 200 samples its TTFT error"));
    assert_eq!(regression(&all, 20), None);
}

#[test]
fn the_files_for_llm_d_hold_the_same_trees_under_its_columns() {
    let [(_, ttft), _] = TRAINED[0].model.joblib_files().unwrap();
    let pickle = gzip::read_all(&ttft[..], 32).unwrap();
    let json = pickle.windows(10).position(|bytes| bytes == b"{\"learner\"").unwrap();
    let learner =
        serde_json::from_slice::<serde_json::Value>(&pickle[json..pickle.len() - 7]).unwrap()["learner"].take();
    assert_eq!(pickle[json - 4..json], ((pickle.len() - 7 - json) as u32).to_le_bytes());
    let row = [1.0, 0.0, 3000.0, 4.0, 6.0, 0.0, 0.0, 0.0, 0.0, 0.75, 750.0, 3.0, 0.0];
    let leaf = |tree: &serde_json::Value| {
        let mut node = 0;
        while let Some(left) = tree["left_children"][node].as_u64() {
            let is_under = row[tree["split_indices"][node].as_u64().unwrap() as usize]
                < tree["split_conditions"][node].as_f64().unwrap();
            node = if is_under { left } else { tree["right_children"][node].as_u64().unwrap() } as usize;
        }
        tree["split_conditions"][node].as_f64().unwrap()
    };
    let sum: f64 = learner["gradient_booster"]["model"]["trees"].as_array().unwrap().iter().map(leaf).sum();
    let theirs = learner["learner_model_param"]["base_score"].as_str().unwrap().parse::<f64>().unwrap() * sum.exp();
    assert!((theirs / TRAINED[0].model.predict(&situation(3000, 0.75, 4)).ttft_ms.unwrap() - 1.0).abs() < 1e-5);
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
    let error = |samples: &[Sample]| {
        fit(samples.to_vec(), Algorithm::BoostedTrees).unwrap().card.scores.ttft.unwrap().mape_percent
    };
    assert!(error(&samples) > 50.0);
    samples[0].timestamp = None;
    assert!(error(&samples) < 5.0);
}

#[test]
fn scores_follow_their_definitions() {
    let examples = [100.0, 200.0].map(|millis| Example { situation: Situation::default(), millis, weight: 1.0 });
    let estimates = [Estimate { median: 110.0, quantile: 150.0 }; 2];
    let score = Score { mape_percent: 27.5, mae_ms: 50.0, pinball_ms: 25.0, coverage_percent: 50.0 };
    assert_eq!(score::score(&examples, &estimates, 0.9), score);
}

#[test]
fn a_latency_that_was_never_measured_is_not_predicted() {
    let ttft_only = samples(50).into_iter().map(|sample| Sample { actual_tpot_ms: 0.0, ..sample });
    let Candidate { model, card, .. } = fit(ttft_only.collect(), Algorithm::Auto).unwrap();
    assert_eq!((model.predict(&Situation::default()).tpot_ms, card.scores.tpot), (None, None));
    assert!(fit(samples(9), Algorithm::Auto).err().unwrap().to_string().contains("9 samples"));
}

#[test]
fn a_model_survives_its_file_and_fits_in_a_config_map() {
    for Candidate { model, .. } in &*TRAINED {
        let file = gzip::compress(model.to_json().unwrap().as_bytes());
        assert!(file.len() < 256 << 10);
        assert_eq!(Model::read(&file[..]).unwrap(), *model);
    }
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let forest = json!({"base": 1, "trees": [[1, 0.5, 0, 0]]});
    let unlisted = json!({"features": ["is_queued"], "median": forest, "quantile": forest});
    let with = |regressor: serde_json::Value, each_ms: f64| {
        let tail = json!({"from": 1, "eachMs": each_ms});
        let ttft = json!({"features": ["is_queued"], "median": regressor, "quantile": regressor, "tail": tail});
        json!({"formatVersion": 2, "quantile": 0.9, "ttft": ttft})
    };
    let line = |weight: f64, floor: f64| json!({"intercept": 1, "weights": [weight], "floor": floor});
    for (file, error) in [
        (json!({"formatVersion": 4}), "it has format version 4, and this build reads up to 3"),
        (json!({"formatVersion": 2, "quantile": 90}), "it is damaged: its quantile is 90"),
        (with(line(1.0, 1.0), -1.0), "it is damaged: a tail makes"),
        (with(line(-1.0, 1.0), 1.0), "it is damaged: a line has a weight of the wrong sign"),
        (with(line(1.0, 0.0), 1.0), "it is damaged: a line's floor"),
        (with(json!({"base": 800, "trees": []}), 1.0), "it is damaged: a forest has a number"),
        (with(json!({"base": 1, "trees": [[0, 0.5, 0, 1e39]]}), 1.0), "it is damaged: a forest has a number"),
        (json!({"learner": {}}), "it is not an inferslo model"),
        (json!({"formatVersion": 1, "quantile": 0.9, "ttft": 3}), "it is damaged"),
        (json!({"formatVersion": 1, "quantile": 0.9}), "it is damaged: it has neither ttft nor tpot"),
        (
            json!({"formatVersion": 1, "quantile": 0.9, "ttft": unlisted}),
            "it is damaged: a tree uses a feature that is not listed",
        ),
    ] {
        assert!(format!("{:#}", Model::read(file.to_string().as_bytes()).unwrap_err()).starts_with(error), "{error}");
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
    let score = fit(samples, Algorithm::Auto).unwrap().card.scores.ttft.unwrap();
    assert!(score.mae_ms < constant_error / 4.0, "{score:?} against {constant_error}");
}

proptest! {
    #[test]
    fn a_better_hit_is_never_slower_and_a_longer_queue_never_faster(
        algorithm in 0..3usize, tokens in 0..10_000u32, scores in [0.0..=1.0, 0.0..=1.0], queues in [0..40u32, 0..40u32],
    ) {
        let predict = |score: f64, waiting| TRAINED[algorithm].model.predict(&situation(tokens, score, waiting));
        let easy = predict(f64::max(scores[0], scores[1]), queues[0].min(queues[1]));
        let hard = predict(f64::min(scores[0], scores[1]), queues[0].max(queues[1]));
        prop_assert!(easy.ttft_ms <= hard.ttft_ms && easy.ttft_median_ms <= hard.ttft_median_ms && easy.tpot_ms <= hard.tpot_ms);
        prop_assert!(Some(0.0) < easy.ttft_median_ms && easy.ttft_median_ms <= easy.ttft_ms);
    }
}
