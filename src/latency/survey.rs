//! What the engine says of prompts, replies and loads of all kinds, for where nothing was measured.

use rand::{Rng, seq::IteratorRandom};
use rand_distr::Exp1;

use super::rehearsal::{Played, Rehearsal};
use crate::{
    base::Seed,
    engine::{EngineModel, Run},
    measure::{Sample, Situation},
};

const IDLE_REQUESTS: usize = 1000;
const LOADS: u64 = 100;
const SAMPLES_OF_A_LOAD: usize = 20;
const SHORTEST_PROMPT: f64 = 8.0;
const REPLIES: [f64; 2] = [32.0, 1024.0];
const MOST_CONCURRENCY: u32 = 512;

/// Prompts are up to `longest` of the gateway's tokens.
pub fn survey(engine: &EngineModel, longest: u32) -> anyhow::Result<Vec<Sample>> {
    let mut samples = idle(engine, longest.into())?;
    for load in 0..LOADS {
        samples.extend(loaded(engine, longest.into(), Seed(load))?);
    }
    Ok(samples)
}

fn idle(engine: &EngineModel, longest: f64) -> anyhow::Result<Vec<Sample>> {
    let rng = &mut Seed(0).named("idle").rng();
    let sample = |_| {
        // Most of a long prompt's latency is its length, so those need closer rows.
        let shortest = if rng.random() { SHORTEST_PROMPT } else { longest / 30.0 };
        let (input_token_length, prefix_cache_score) = (log_uniform([shortest, longest], rng) as u32, score(rng));
        let situation = Situation { input_token_length, prefix_cache_score, ..Situation::default() };
        let [actual_ttft_ms, actual_tpot_ms] = engine.undisturbed(&situation)?;
        Ok(Sample { situation, actual_ttft_ms, actual_tpot_ms, timestamp: None })
    };
    (0..IDLE_REQUESTS).map(sample).collect()
}

/// Random arrivals, at about the rate that some concurrency gives. So any server is taken from idle to overload.
fn loaded(engine: &EngineModel, longest: f64, seed: Seed) -> anyhow::Result<Vec<Sample>> {
    let rng = &mut seed.named("load").rng();
    // Room for the reply, and for the gateway's tokens being larger than the server's.
    let room = engine.limits.kv_cache_tokens.map_or(f64::INFINITY, |tokens| f64::from(tokens) / 4.0);
    let prompt = log_uniform([longest / 30.0, longest], rng).min(room);
    let (reply, usual_score) = (log_uniform(REPLIES, rng).min(room), score(rng));
    let most = engine.limits.max_num_seqs.saturating_mul(2).min(MOST_CONCURRENCY);
    let concurrency = log_uniform([1.0, most.into()], rng) as u32;
    let request = |_| {
        let [prompt, reply] = [prompt, reply].map(|most| (most * rng.random_range(0.25..1.0)).ceil() as u32);
        engine.request(prompt, if rng.random_bool(0.8) { usual_score } else { score(rng) }, reply)
    };
    let (requests, prompts) = (0..3 * concurrency + 40).map(request).unzip();
    let mut rehearsal = Rehearsal { run: Run { concurrency: Some(concurrency), requests, ..Run::default() }, prompts };

    let closed = rehearsal.play(engine, seed)?;
    let gap_s = closed.iter().map(|it| it.ended_s).fold(0.0, f64::max) / closed.len() as f64;
    let (gap_s, mut now_s) = (gap_s * rng.random_range(0.6..1.2), 0.0);
    rehearsal.run.concurrency = None;
    for request in &mut rehearsal.run.requests {
        request.arrival_s = now_s;
        now_s += gap_s * rng.sample::<f64, _>(Exp1);
    }
    // The last requests have no others arriving behind them, which no steady load is like.
    let is_steady = |it: &Played| it.sent_s < 0.8 * now_s;
    let played = rehearsal.play(engine, seed)?.into_iter().filter(is_steady);
    Ok(played.map(|it| it.sample).choose_multiple(rng, SAMPLES_OF_A_LOAD))
}

fn score(rng: &mut impl Rng) -> f64 {
    match rng.random_range(0..4) {
        0 | 1 => 0.0,
        2 => rng.random(),
        _ => 1.0 - rng.random::<f64>().powi(3),
    }
}

fn log_uniform([low, high]: [f64; 2], rng: &mut impl Rng) -> f64 {
    low * (high / low).powf(rng.random())
}
