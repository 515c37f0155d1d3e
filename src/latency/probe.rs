//! Questions to the engine, in the gateway's terms.

use anyhow::Context;

use super::{growth::Growth, rehearsal::PromptMatch};
use crate::{
    base::Seed,
    engine::{EngineModel, KnownLimits, Run, Sent},
    measure::Situation,
};

/// The gateway's own guess, and its block.
const BYTES_PER_TOKEN: f64 = 4.0;
const GATEWAY_BLOCK: u32 = 64;
/// Long enough to even out the steps' jitter.
const PROBE_REPLY: u32 = 32;
/// In the gateway's tokens. The growth of a latency is a parabola through these, where the last two are far enough apart
/// that whole steps hardly show.
const PROBE_LENGTHS: [u32; 3] = [1, 20_000, 120_000];
const ROOMY_CACHE: u32 = 100_000_000;
/// No quantile of a prompt that was never measured is closer to its median.
const LEAST_MARGIN: f64 = 1.05;

impl EngineModel {
    /// The gateway's tokens for each true one.
    pub fn gateway_unit(&self) -> f64 {
        self.bytes_per_token.unwrap_or(BYTES_PER_TOKEN) / BYTES_PER_TOKEN
    }

    /// The request that the gateway would describe so.
    pub(super) fn request(&self, length: u32, score: f64, output_tokens: u32) -> (Sent, PromptMatch) {
        let blocks = f64::from(length.div_ceil(GATEWAY_BLOCK));
        let uncached_tokens = (((1.0 - score) * blocks).round() as u32).saturating_mul(GATEWAY_BLOCK);
        (self.sent(length, self.hit(score), output_tokens), PromptMatch { tokens: length, score, uncached_tokens })
    }

    /// The share of a prompt that is cached, if so much of it has been sent before.
    pub fn hit(&self, score: f64) -> f64 {
        if self.lacks_prefix_cache { 0.0 } else { score }
    }

    fn sent(&self, length: u32, hit: f64, output_tokens: u32) -> Sent {
        let input_tokens = ((f64::from(length) / self.gateway_unit()).round() as u32).max(1);
        let cached_tokens = ((f64::from(input_tokens) * hit) as u32).min(input_tokens - 1);
        Sent { input_tokens, output_tokens, cached_tokens, ..Sent::default() }
    }

    /// TTFT and TPOT where nothing waits, and the running requests are like this one and only decode.
    pub(super) fn undisturbed(&self, situation: &Situation) -> anyhow::Result<[f64; 2]> {
        let Situation { input_token_length: length, prefix_cache_score, num_request_running: others, .. } = *situation;
        let last_of = |hit, count: u32| {
            // A prompt that the server would have refused is still asked about.
            let limits = KnownLimits { kv_cache_tokens: Some(ROOMY_CACHE), ..KnownLimits::default() };
            let requests = vec![self.sent(length, hit, PROBE_REPLY); count as usize];
            let simulated = self.simulate(&Run { limits, requests, ..Run::default() }, Seed(length.into()))?;
            let latency = simulated.last().and_then(|it| it.latency).context("the engine gave no latency")?;
            anyhow::Ok([latency.ttft_ms, latency.tpot_ms(PROBE_REPLY).unwrap_or_default()])
        };
        let [ttft, tpot] = last_of(self.hit(prefix_cache_score), 1)?;
        if others == 0 {
            return Ok([ttft, tpot]);
        }
        // It waits out half a step of the others, and its own step is theirs too.
        let [_, step] = last_of(1.0, others.saturating_add(1).min(self.limits.max_num_seqs))?;
        Ok([ttft + 1.5 * step - tpot, step])
    }

    /// Of TTFT and of TPOT, for a cold prompt on an idle pod.
    pub(super) fn growths(&self, from: u32, ahead_from: u32) -> anyhow::Result<[Growth; 2]> {
        let [least, near, far] = PROBE_LENGTHS.map(|input_token_length| {
            let latencies = self.undisturbed(&Situation { input_token_length, ..Situation::default() });
            latencies.map(|latencies| (f64::from(input_token_length), latencies))
        });
        let (least, near, far) = (least?.1, near?, far?);
        let slope = |(length, latencies): (f64, [f64; 2]), metric: usize| (latencies[metric] - least[metric]) / length;
        let attention_ms = (2.0 * (slope(far, 0) - slope(near, 0)) / (far.0 - near.0)).max(0.0);
        let uncached_ms = (slope(near, 0) - attention_ms * near.0 / 2.0).max(0.0);
        let errors = self.errors();
        let flat = |error: Option<f64>| {
            let margin = (1.0 + error.unwrap_or_default().abs() / 100.0).max(LEAST_MARGIN);
            Growth { from, ahead_from, margin, ..Growth::default() }
        };
        // With no cache, a token costs the same whatever the score.
        let (uncached_ms, context_ms) = if self.lacks_prefix_cache { (0.0, uncached_ms) } else { (uncached_ms, 0.0) };
        Ok([
            Growth { uncached_ms, attention_ms, context_ms, ..flat(errors.ttft_p90) },
            Growth { context_ms: slope(far, 1).max(0.0), ..flat(errors.tpot_p90) },
        ])
    }
}
