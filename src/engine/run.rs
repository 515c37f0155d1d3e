//! What one server was sent, and how it answered.

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    limits::{KnownLimits, Limits},
    quantiles::{quantile, sorted},
    sequence::Prefix,
};

/// Ten times the longest context of any model.
pub const MAX_TOKENS: u32 = 100_000_000;
/// Each is simulated by itself.
const MAX_PREFILL_STEPS: u32 = 50_000;
/// A day. Anything longer is a mistake of units.
pub(super) const MAX_MILLIS: f64 = 86_400_000.0;

/// It starts on an idle server, which nobody else calls.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub name: String,
    pub limits: KnownLimits,
    /// Makes it a closed loop, in which the end of one request sends the next.
    pub concurrency: Option<u32>,
    /// Between the sends that open a closed loop. Without it they go at once.
    pub opening_gap_ms: Option<f64>,
    /// How long a closed loop waits between a reply and the next send, with nothing else held up.
    #[serde(skip)]
    pub think_ms: f64,
    /// When the client gives up on a request.
    pub timeout_ms: Option<f64>,
    /// Of its prompts.
    pub bytes_per_token: Option<f64>,
    /// Whether nothing says what the prefix cache held, so that all prompts are taken as cold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hides_cache_hits: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_prefix_cache: bool,
    /// Whether its replies were the simulator's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_simulated: bool,
    pub requests: Vec<Sent>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Columns", into = "Columns")]
pub struct Sent {
    pub arrival_s: f64,
    pub input_tokens: u32,
    pub output_tokens: u32,
    pub cached_tokens: u32,
    /// The start of its prompt that others have too. Prefixes of one length and group are taken to be the same.
    pub shared_tokens: u32,
    pub group: u32,
    /// Without it, the request loads the server but is not scored.
    pub latency: Option<Latency>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latency {
    pub ttft_ms: f64,
    pub e2e_ms: f64,
}

/// A stored request has no names, so that a ConfigMap holds many.
type Columns = (f64, u32, u32, u32, u32, u32, Option<(f64, f64)>);

impl From<Columns> for Sent {
    fn from((arrival_s, input_tokens, output_tokens, cached_tokens, shared_tokens, group, latency): Columns) -> Self {
        let latency = latency.map(|(ttft_ms, e2e_ms)| Latency { ttft_ms, e2e_ms });
        Self { arrival_s, input_tokens, output_tokens, cached_tokens, shared_tokens, group, latency }
    }
}

impl From<Sent> for Columns {
    fn from(sent: Sent) -> Self {
        let latency = sent.latency.map(|it| (it.ttft_ms, it.e2e_ms));
        (
            sent.arrival_s,
            sent.input_tokens,
            sent.output_tokens,
            sent.cached_tokens,
            sent.shared_tokens,
            sent.group,
            latency,
        )
    }
}

impl Latency {
    pub fn tpot_ms(self, output_tokens: u32) -> Option<f64> {
        (output_tokens > 1).then(|| (self.e2e_ms - self.ttft_ms) / f64::from(output_tokens - 1))
    }
}

impl Sent {
    /// A prompt's last token is always computed, since it yields the reply's first.
    pub fn uncached_tokens(&self) -> u32 {
        self.input_tokens.saturating_sub(self.cached_tokens).max(1)
    }

    pub(super) fn shared(&self) -> Prefix {
        Prefix { key: self.group.into(), tokens: self.shared_tokens.min(self.input_tokens - 1) }
    }

    pub(super) fn check(&self, limits: Limits) -> anyhow::Result<()> {
        let Self { arrival_s, input_tokens, output_tokens, cached_tokens, .. } = *self;
        for (name, tokens) in [("input_tokens", input_tokens), ("output_tokens", output_tokens)] {
            ensure!((1..=MAX_TOKENS).contains(&tokens), "{name} is {tokens}, outside 1 to {MAX_TOKENS}");
        }
        ensure!(cached_tokens <= input_tokens, "cached_tokens is {cached_tokens}, of only {input_tokens} input_tokens");
        ensure!((0.0..1e10).contains(&arrival_s), "arrival_s is {arrival_s}, which is no time in seconds");
        let (tokens, room) = (input_tokens + output_tokens, limits.kv_cache_tokens.unwrap_or(u32::MAX));
        ensure!(tokens <= room, "its {tokens} tokens do not fit in a KV cache of {room}");
        let steps = self.uncached_tokens() / limits.max_num_batched_tokens;
        ensure!(steps <= MAX_PREFILL_STEPS, "its prompt would take {steps} steps; raise max_num_batched_tokens");
        if let Some(Latency { ttft_ms, e2e_ms }) = self.latency {
            ensure!(ttft_ms > 0.0, "ttft_ms is {ttft_ms}; leave both latencies blank if the request failed");
            ensure!(
                e2e_ms >= ttft_ms,
                "the reply ends before its first token: e2e_ms is {e2e_ms}, and ttft_ms {ttft_ms}"
            );
            ensure!(e2e_ms <= MAX_MILLIS, "e2e_ms is {e2e_ms}, which is over a day");
        }
        Ok(())
    }
}

impl Run {
    pub(super) fn check(&self, limits: Limits) -> anyhow::Result<()> {
        limits.check()?;
        ensure!(self.concurrency != Some(0), "concurrency is 0");
        ensure!(self.timeout_ms.is_none_or(|timeout| timeout > 0.0), "the timeout is not above 0");
        ensure!(self.opening_gap_ms.is_none_or(|gap| (0.0..MAX_MILLIS).contains(&gap)), "the opening gap is no time");
        let check =
            |(index, sent): (usize, &Sent)| sent.check(limits).with_context(|| format!("request {}", index + 1));
        self.requests.iter().enumerate().try_for_each(check)
    }

    pub(super) fn scored(&self) -> impl Iterator<Item = (&Sent, Latency)> {
        self.requests.iter().filter_map(|sent| Some((sent, sent.latency?)))
    }

    /// The run up to a moment. A request that lasted past it is not scored, since what it met then is gone.
    pub fn before(mut self, end_s: f64) -> Self {
        self.requests.retain(|sent| sent.arrival_s < end_s);
        for sent in &mut self.requests {
            sent.latency = sent.latency.filter(|it| sent.arrival_s + it.e2e_ms / 1000.0 <= end_s);
        }
        self
    }

    /// The most requests that were seen to decode at once.
    pub fn peak_batch(&self) -> u32 {
        self.peak(|_| 1).max(1)
    }

    /// The batch of its quiet spells: a tenth of first tokens came with no more requests in flight.
    pub(super) fn light_batch(&self) -> u32 {
        let in_flight = self.in_flight();
        let counts = sorted(self.scored().map(|(sent, it)| in_flight(sent.arrival_s + it.ttft_ms / 1000.0) as f64));
        (quantile(&counts, 0.1).unwrap_or(0.0) as u32).clamp(1, self.peak_batch())
    }

    fn in_flight(&self) -> impl Fn(f64) -> usize {
        let sends = sorted(self.scored().map(|(sent, _)| sent.arrival_s));
        let ends = sorted(self.scored().map(|(sent, it)| sent.arrival_s + it.e2e_ms / 1000.0));
        move |time| sends.partition_point(|send| *send <= time) - ends.partition_point(|end| *end < time)
    }

    /// The highest sum of `size` over the requests that were decoding.
    pub(super) fn peak(&self, size: fn(&Sent) -> u32) -> u32 {
        let changes = self.scored().flat_map(|(sent, Latency { ttft_ms, e2e_ms })| {
            let size = i64::from(size(sent));
            [(ttft_ms, size), (e2e_ms, -size)].map(|(ms, change)| ((sent.arrival_s * 1e6 + ms * 1e3) as u64, change))
        });
        highest_sum(changes.collect()).try_into().unwrap_or(u32::MAX)
    }
}

/// Of changes at moments. At one moment, falls come first.
pub(super) fn highest_sum(mut changes: Vec<(u64, i64)>) -> i64 {
    changes.sort_unstable();
    changes.iter().fold((0, 0), |(sum, highest), (_, change)| (sum + change, highest.max(sum + change))).1
}
