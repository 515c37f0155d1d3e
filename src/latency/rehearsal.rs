//! A load that is played on the engine, and the samples that a gateway would have taken of it.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::{
    base::Seed,
    engine::{EngineModel, Run, Simulated},
    measure::{Sample, Situation},
};

/// A prompt as the gateway sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PromptMatch {
    pub tokens: u32,
    /// The share of its blocks, from the start, that this pod has been sent before.
    pub score: f64,
    /// The other blocks, in tokens, and whatever lies past the last block that is matched.
    pub uncached_tokens: u32,
}

/// What one pod is sent, from idle to idle.
pub struct Rehearsal {
    pub run: Run,
    /// One for each of the run's requests.
    pub prompts: Vec<PromptMatch>,
}

/// What came of one request. If it timed out, its sample has no latencies.
#[derive(Clone, Copy)]
pub struct Played {
    pub sample: Sample,
    pub sent_s: f64,
    pub ended_s: f64,
}

/// What the engine expects one pod to make of some workload and load.
#[derive(Default)]
pub struct Traffic {
    pub name: String,
    /// In order of time. Each stands for as many requests as its weight says.
    pub samples: Vec<(Sample, f64)>,
}

impl Rehearsal {
    /// In the order of the run's requests, which must be that of their sends.
    pub fn play(&self, engine: &EngineModel, seed: Seed) -> anyhow::Result<Vec<Played>> {
        let (mut unfinished, mut prefilling) = <(InFlight, InFlight)>::default();
        let timeout = self.run.timeout_ms.unwrap_or(f64::INFINITY);
        let simulated = engine.simulate(&self.run, seed)?;
        let requests = simulated.into_iter().zip(&self.run.requests).zip(&self.prompts);
        let played = requests.map(|((Simulated { arrival_s, latency, waiting, kv_usage }, sent), prompt)| {
            let situation = Situation {
                kv_cache_percentage: kv_usage,
                input_token_length: prompt.tokens,
                num_request_waiting: waiting,
                num_request_running: unfinished.at(arrival_s),
                prefix_cache_score: prompt.score,
                prefill_tokens_in_flight: prefilling.at(arrival_s),
                ..Situation::default()
            };
            let [first_token_s, ended_s] =
                latency.map_or([timeout; 2], |it| [it.ttft_ms, it.e2e_ms]).map(|ms| arrival_s + ms / 1e3);
            prefilling.add(prompt.uncached_tokens, first_token_s);
            unfinished.add(1, ended_s);
            let actual_ttft_ms = latency.map_or(0.0, |it| it.ttft_ms);
            let actual_tpot_ms = latency.and_then(|it| it.tpot_ms(sent.output_tokens)).unwrap_or(0.0);
            let sample = Sample { situation, actual_ttft_ms, actual_tpot_ms, timestamp: None };
            Played { sample, sent_s: arrival_s, ended_s }
        });
        Ok(played.collect())
    }
}

/// A sum whose terms each last until some microsecond.
#[derive(Default)]
struct InFlight {
    terms: BinaryHeap<Reverse<(u64, u32)>>,
    sum: u64,
}

impl InFlight {
    fn add(&mut self, term: u32, until_s: f64) {
        self.terms.push(Reverse(((until_s * 1e6) as u64, term)));
        self.sum += u64::from(term);
    }

    /// A closed loop sends at the very time of an end, so time is rounded in favour of the end.
    fn at(&mut self, now_s: f64) -> u32 {
        while let Some(&Reverse((_, term))) = self.terms.peek().filter(|it| it.0.0 <= (now_s * 1e6) as u64 + 1) {
            self.terms.pop();
            self.sum -= u64::from(term);
        }
        self.sum.try_into().unwrap_or(u32::MAX)
    }
}
