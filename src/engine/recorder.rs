//! Runs from our own records.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, anyhow, ensure};

use super::{
    limits::BLOCK_TOKENS,
    quantiles::median,
    run::{Latency, MAX_TOKENS, Run, Sent},
};
use crate::measure::{DropReason, FailureClass, Record, Sample, millis};

/// Of all runs together. Each keeps its first requests, since only a run's start finds the server idle.
const MAX_REQUESTS: usize = 200_000;
const GATEWAY_BYTES_PER_TOKEN: f64 = 4.0;

/// Gathers a run for each stage and endpoint. Records may come in any order.
#[derive(Default)]
pub struct Recorder {
    streams: BTreeMap<(usize, Arc<str>), Stream>,
    requests: usize,
}

#[derive(Default)]
struct Stream {
    /// With the time at which each ended. A length that is not known is 0.
    requests: Vec<(Sent, f64)>,
    /// The send of the earliest request that there was no room for.
    cut_at_s: Option<f64>,
    timeout_ms: Option<f64>,
    has_sessions: bool,
    is_simulated: bool,
    /// The requests during which the server had others than ours.
    among_others: usize,
    shows_cache_hits: bool,
    /// What it has that the model of the engine has no rule for.
    unmodelled: Option<&'static str>,
    /// The prompts of the samples, by the gateway's count and by the server's.
    sampled_tokens: [f64; 2],
}

impl Recorder {
    pub fn add(&mut self, record: &Record, sample: Option<&Sample>) {
        // The other failures never came to the scheduler, or left it at once.
        let Some(endpoint) = record.endpoint.clone().filter(|_| record.failure.is_none() || record.abandoned) else {
            return;
        };
        let is_full = self.is_full();
        let (stream, sent) = (self.streams.entry((record.stage, endpoint)).or_default(), sent(record, sample));
        if is_full {
            stream.cut_at_s = Some(sent.arrival_s.min(stream.cut_at_s.unwrap_or(f64::INFINITY)));
            return;
        }
        self.requests += 1;
        stream.requests.push((sent, millis(record.ended())));
        stream.shows_cache_hits |= record.cached_tokens.is_some() || sample.is_some();
        stream.among_others += usize::from(record.dropped_sample == Some(DropReason::ForeignLoad));
        stream.is_simulated |= record.simulated;
        stream.unmodelled = stream.unmodelled.or_else(|| unmodelled(record));
        stream.has_sessions |= record.turn > Some(1);
        if let (Some(FailureClass::Timeout), Some(after)) = (record.failure, record.failed_after) {
            stream.timeout_ms = Some(millis(after).max(stream.timeout_ms.unwrap_or(1.0)));
        }
        if let Some(sample) = sample.filter(|_| sent.input_tokens > 0) {
            stream.sampled_tokens[0] += f64::from(sample.situation.input_token_length);
            stream.sampled_tokens[1] += f64::from(sent.input_tokens);
        }
    }

    pub fn is_full(&self) -> bool {
        self.requests == MAX_REQUESTS
    }

    pub fn endpoints(&self) -> usize {
        BTreeSet::from_iter(self.streams.keys().map(|(_, endpoint)| endpoint)).len()
    }

    /// Times count from the start of the stage. The warm-up is left out, as its latencies are not the usual ones.
    pub fn runs(
        &self,
        name: &str,
        is_closed_loop: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = anyhow::Result<Run>> {
        let is_one_server = self.endpoints() == 1;
        let run = move |((stage, endpoint), stream): (&(usize, Arc<str>), &Stream)| {
            let endpoint = if is_one_server { String::new() } else { format!(", {endpoint}") };
            let name = format!("{name}, stage {stage}{endpoint}");
            stream.run(name.clone(), is_closed_loop(*stage)).context(name)
        };
        self.streams.iter().filter(|((stage, _), stream)| *stage > 0 && !stream.requests.is_empty()).map(run)
    }
}

impl Stream {
    fn run(&self, name: String, is_closed_loop: bool) -> anyhow::Result<Run> {
        self.unmodelled.map_or(Ok(()), |what| Err(anyhow!("a model of the engine knows nothing of {what}")))?;
        ensure!(self.among_others <= self.requests.len() / 2, DropReason::ForeignLoad);
        let mut requests = Vec::from_iter(self.requests.iter().map(|(sent, _)| *sent));
        requests.sort_by(|one, other| one.arrival_s.total_cmp(&other.arrival_s));
        let mean = |of: fn(&Sent) -> u32| {
            let known = || requests.iter().map(of).filter(|tokens| *tokens > 0);
            known().map(u64::from).sum::<u64>().checked_div(known().count() as u64).map(|mean| mean as u32)
        };
        let means = mean(|sent| sent.input_tokens).zip(mean(|sent| sent.output_tokens));
        let (input, output) = means.context("the lengths of its requests are not known")?;
        for sent in requests.iter_mut().filter(|sent| sent.input_tokens == 0 || sent.output_tokens == 0) {
            let or = |tokens, mean| if tokens > 0 { tokens } else { mean };
            (sent.input_tokens, sent.output_tokens) = (or(sent.input_tokens, input), or(sent.output_tokens, output));
            sent.latency = None;
        }
        // A request that a proxy cut short may be older than the timeout of ours that is seen.
        let timeout_ms =
            self.timeout_ms.filter(|ms| requests.iter().all(|it| it.latency.is_none_or(|it| it.e2e_ms <= *ms)));
        let [by_gateway, by_server] = self.sampled_tokens;
        // A session's next turn waits for the user, so those are played at their times.
        let concurrency = (is_closed_loop && !self.has_sessions).then(|| self.most_in_flight());
        let opening = requests.get(..concurrency.unwrap_or(0) as usize).unwrap_or_default();
        let run = Run {
            name,
            concurrency,
            opening_gap_ms: median(opening.windows(2).map(|pair| (pair[1].arrival_s - pair[0].arrival_s) * 1000.0)),
            timeout_ms,
            bytes_per_token: (by_gateway > 0.0).then(|| GATEWAY_BYTES_PER_TOKEN * by_gateway / by_server),
            hides_cache_hits: !self.shows_cache_hits,
            is_simulated: self.is_simulated,
            requests,
            ..Run::default()
        };
        Ok(run.before(self.cut_at_s.unwrap_or(f64::INFINITY)))
    }

    /// A closed loop gives each endpoint an even share of its concurrency.
    fn most_in_flight(&self) -> u32 {
        let micros = |millis: f64| (millis * 1000.0).round() as u64;
        let changes =
            self.requests.iter().flat_map(|(it, end)| [(micros(it.arrival_s * 1000.0), 1), (micros(*end), -1)]);
        super::run::highest_sum(changes.collect()).max(1) as u32
    }
}

fn unmodelled(record: &Record) -> Option<&'static str> {
    let kinds = [
        (record.images.is_some(), "images"),
        (record.hung_up_after.is_some(), "callers that hang up"),
        (record.output_tokens == Some(0), "embeddings"),
    ];
    kinds.into_iter().find_map(|(applies, kind)| applies.then_some(kind))
}

fn sent(record: &Record, sample: Option<&Sample>) -> Sent {
    let tokens = |counted: Option<u32>, asked| counted.or(asked).unwrap_or(0).min(MAX_TOKENS);
    let input_tokens = tokens(record.input_tokens, record.asked_input_tokens);
    let guessed = sample.map_or(0.0, |it| it.situation.prefix_cache_score * f64::from(input_tokens)) as u32;
    let cached_tokens = record.cached_tokens.unwrap_or(guessed / BLOCK_TOKENS * BLOCK_TOKENS).min(input_tokens);
    let latency = record.ttft.zip(record.e2e).map(|(ttft, e2e)| Latency { ttft_ms: millis(ttft), e2e_ms: millis(e2e) });
    Sent {
        arrival_s: record.sent.as_micros() as f64 / 1e6,
        input_tokens,
        output_tokens: tokens(record.output_tokens, record.asked_output_tokens),
        cached_tokens,
        // What a later turn finds in the cache is its own session's.
        shared_tokens: if record.turn > Some(1) { 0 } else { cached_tokens },
        group: record.group.unwrap_or(0),
        latency: latency.filter(|it| record.unseen.is_none() && it.ttft_ms > 0.0 && it.ttft_ms <= it.e2e_ms),
    }
}
