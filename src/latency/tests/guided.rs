//! Models that an engine has taught. The "measurements" are an engine's too, with noise.

use std::sync::LazyLock;

use proptest::prelude::*;
use rand::Rng;
use rand_distr::{Exp1, StandardNormal};
use serde_json::json;

use crate::{
    api::Algorithm,
    base::Seed,
    engine::{EngineModel, Run},
    latency::{features::Metric, *},
    measure::{Sample, Situation},
    testing::engine,
};

/// Prompts are cold, and lengths are from half of `lengths` up to them.
fn played(engine: &EngineModel, lengths: [u32; 2], rate: Option<f64>, count: usize, seed: u64) -> Vec<Sample> {
    let (rng, mut now_s) = (&mut Seed(seed).rng(), 0.0);
    let request = |_| {
        let [prompt, reply] = lengths.map(|most| rng.random_range(most / 2..=most));
        let (mut sent, prompt) = engine.request(prompt, 0.0, reply);
        now_s += rng.sample::<f64, _>(Exp1) / rate.unwrap_or(1.0);
        sent.arrival_s = now_s;
        (sent, prompt)
    };
    let (requests, prompts) = (0..count).map(request).unzip();
    let run = Run { concurrency: rate.is_none().then_some(1), requests, ..Run::default() };
    Rehearsal { run, prompts }.play(engine, Seed(seed)).unwrap().into_iter().map(|it| it.sample).collect()
}

/// Each step is off by 20% or so, and so TTFT and TPOT by less the longer they take.
fn measured(engine: &EngineModel, lengths: [u32; 2], rate: Option<f64>, count: usize) -> Vec<Sample> {
    let mut rng = Seed(lengths[0].into()).rng();
    let mut noisy = |ms: f64| ms * (0.2 * (5.0 / ms).sqrt() * rng.sample::<f64, _>(StandardNormal)).exp();
    let sample = |it: Sample| Sample {
        actual_ttft_ms: noisy(it.actual_ttft_ms),
        actual_tpot_ms: noisy(it.actual_tpot_ms),
        ..it
    };
    played(engine, lengths, rate, count, 1).into_iter().map(sample).collect()
}

fn calibration(engine: &EngineModel) -> Vec<Sample> {
    let loads = [(200, None), (2000, None), (500, Some(20.0)), (2000, Some(8.0))];
    loads.into_iter().flat_map(|(prompt, rate)| measured(engine, [prompt, 100], rate, 150)).collect()
}

/// Its attention doubles the cost of a prefill of 80,000 tokens, and a token is five bytes.
fn server() -> EngineModel {
    let mut server = engine(json!({"attention": 1e-6, "context": 1e-5}));
    server.bytes_per_token = Some(5.0);
    server
}

static TAUGHT: LazyLock<Candidate> = LazyLock::new(|| {
    let guide = Guide { engine: &server(), traffic: None };
    train(calibration(&server()), Recipe::default(), Vec::new(), Some(guide)).unwrap()
});

#[test]
fn prompts_far_past_the_samples_are_predicted_within_a_fifth() {
    let lengths = (0..120).map(|step| (500.0 * 1.05f64.powi(step)) as u32).chain([16_000, 64_000]);
    for (input_token_length, prefix_cache_score) in lengths.flat_map(|length| [(length, 0.0), (length, 0.5)]) {
        let situation = Situation { input_token_length, prefix_cache_score, ..Situation::default() };
        let (true_tokens, prediction) = (f64::from(input_token_length) * 0.8, TAUGHT.model.predict(&situation));
        let uncached = true_tokens * (1.0 - prefix_cache_score);
        let ttft = 2.0 + 5.0 * (uncached / 2048.0).ceil() + uncached * (0.04 + 1e-6 * (true_tokens - uncached / 2.0));
        for (predicted, truth) in
            [(prediction.ttft_median_ms, ttft), (prediction.tpot_median_ms, 5.1 + 1e-5 * true_tokens)]
        {
            assert!((predicted.unwrap() / truth - 1.0).abs() < 0.2, "{prediction:?} for {truth} at {situation:?}");
        }
    }
}

#[test]
fn with_no_prefix_cache_a_score_saves_nothing() {
    let mut engine = server();
    engine.lacks_prefix_cache = true;
    let long = |prefix_cache_score| Situation { input_token_length: 9000, prefix_cache_score, ..Situation::default() };
    assert_eq!(engine.undisturbed(&long(0.9)).unwrap(), engine.undisturbed(&long(0.0)).unwrap());
    let [growth, _] = engine.growths(4096, 4096).unwrap();
    let [warm, cold] = [0.9, 0.0].map(|score| growth.beyond(&growth.within_reach(&long(score)), &long(score)).median);
    assert!(warm > 0.8 * cold && cold > 100.0, "{warm} {cold}");
}

#[test]
fn loads_past_the_samples_are_predicted_better_than_without_the_engine() {
    let trees = Recipe { algorithm: Algorithm::BoostedTrees, ..Recipe::default() };
    let plain = train(calibration(&server()), trees, Vec::new(), None).unwrap().model;
    let heavy = measured(&server(), [6000, 300], Some(4.0), 1000);
    let [plain, taught] = [&plain, &TAUGHT.model].map(|model| model.assess(&heavy).unwrap());
    for [plain, taught] in [[plain.scores.ttft, taught.scores.ttft], [plain.scores.tpot, taught.scores.tpot]] {
        assert!(taught.unwrap().pinball_ms < plain.unwrap().pinball_ms * 0.75, "{taught:?} against {plain:?}");
    }
    assert!(taught.samples_outside < plain.samples_outside);
}

#[test]
fn only_measured_samples_are_counted_and_scored_and_the_model_survives_its_file() {
    let Candidate { model, card, held_out } = &*TAUGHT;
    assert_eq!((card.samples, held_out[&Metric::Ttft].examples.len(), card.format_version), (600, 600, 3));
    assert_eq!(Model::read(model.to_json().unwrap().as_bytes()).unwrap(), *model);
    let damaged = model.to_json().unwrap().replace("\"uncachedMs\":0.0", "\"uncachedMs\":-0.0");
    assert!(format!("{:#}", Model::read(damaged.as_bytes()).unwrap_err()).contains("a growth makes"));
}

#[test]
fn the_quantile_covers_the_measured_requests_of_the_traffic_that_it_was_fitted_to() {
    let (server, samples) = (server(), calibration(&server()));
    for (name, lengths, rate) in [
        ("chat", [800, 200], 10.0),
        ("long replies", [400, 1500], 3.0),
        ("short replies", [1000, 8], 25.0),
        ("long prompts", [12_000, 60], 1.5),
    ] {
        let simulated = played(&server, lengths, Some(rate), 10_000, 2).into_iter().map(|sample| (sample, 1.0));
        let traffic = Traffic { name: name.into(), samples: simulated.collect() };
        let (lessons, _) = Guide { engine: &server, traffic: Some(&traffic) }.teach(&Metric::ALL, &samples);
        for (metric, lesson) in lessons {
            let [seen, real] = [&samples, &measured(&server, lengths, Some(rate), 10_000)]
                .map(|it| train::examples(metric, it, false));
            let estimates = lesson.fit(metric, Algorithm::BoostedTrees, &seen, 0.9).unwrap().estimates_of(&real);
            let coverage = score::score(&real, &estimates, 0.9).coverage_percent;
            eprintln!("{name} {metric} {:?}", score::score(&real, &estimates, 0.9));
            assert!((85.0..=95.0).contains(&coverage), "{name}, {metric}: {coverage}");
        }
    }
}

#[test]
fn an_engine_that_cannot_be_trusted_is_left_out_and_changes_nothing() {
    let mut misfit = json!(engine(json!({})));
    misfit["errors"]["fitted"] = json!({"tpotP50": 60});
    let (same, slower_prefill) = (engine(json!({})), engine(json!({"prefillToken": 0.06})));
    let samples = calibration(&same);
    let busy = Vec::from_iter(samples.iter().copied().filter(|it| it.situation.num_request_running > 2));
    let queued = Vec::from_iter(samples.iter().copied().filter(|it| it.situation.prefill_tokens_in_flight > 0));
    for (engine, samples, cause) in [
        (&same, &samples, None),
        (&same, &busy, None),
        (&serde_json::from_value(misfit).unwrap(), &samples, Some("off by 60%")),
        (&slower_prefill, &samples, Some("of light load, TTFT was 0.")),
        (&engine(json!({"step": 3})), &samples, Some("another server")),
        (&engine(json!({"step": 20})), &busy, Some("another server")),
        (&same, &queued, Some("and there are 0")),
    ] {
        let traffic = Traffic { name: "chat".into(), samples: Vec::new() };
        let (recipe, guide) =
            (Recipe { algorithm: Algorithm::Ridge, ..Recipe::default() }, Guide { engine, traffic: Some(&traffic) });
        let Some(cause) = cause else {
            assert_eq!(guide.teach(&Metric::ALL, samples).1.left_out, None);
            continue;
        };
        let [guided, plain] =
            [Some(guide), None].map(|guide| train(samples.clone(), recipe, Vec::new(), guide).unwrap());
        let card = guided.card.engine.unwrap();
        assert!(
            card.left_out.as_ref().is_some_and(|why| why.contains(cause)) && card.traffic.is_none(),
            "{cause}: {card:?}"
        );
        assert_eq!((guided.model, plain.card.format_version), (plain.model, 2));
    }
}

proptest! {
    #[test]
    fn past_the_samples_too_a_harder_request_is_never_faster(
        tokens in [0..200_000u32, 0..200_000], scores in [0.0..=1.0, 0.0..=1.0], ahead in [0..2_000_000u32, 0..2_000_000],
    ) {
        let [easy, hard] = [(u32::min as fn(_, _) -> _, f64::max as fn(_, _) -> _), (u32::max, f64::min)].map(|(count, score)| {
            TAUGHT.model.predict(&Situation {
                input_token_length: count(tokens[0], tokens[1]),
                prefix_cache_score: score(scores[0], scores[1]),
                prefill_tokens_in_flight: count(ahead[0], ahead[1]),
                ..Situation::default()
            })
        });
        prop_assert!(easy.ttft_ms <= hard.ttft_ms && easy.ttft_median_ms <= hard.ttft_median_ms && easy.tpot_ms <= hard.tpot_ms);
    }
}
