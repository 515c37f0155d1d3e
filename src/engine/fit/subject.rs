//! A run, with all that a fit asks of it again and again.

use std::iter::zip;

use super::{
    batches::{decodes, likely_latencies, lone_prefill},
    parts::{self, FINISH, LATENCY, PARTS, Parts},
};
use crate::engine::{
    figures::Figures,
    limits::Limits,
    quantiles::{median, quantile, sorted},
    run::{Latency, Run, Sent},
};

/// Times in a file are rounded, so an end may seem to follow the send that it caused.
const ROUNDING_S: f64 = 1e-3;
/// A run of so many requests counts half, since its figures are largely chance.
const HALF_A_RUN: f64 = 5.0;
const NEIGHBOURS: usize = 8;

pub struct Subject<'a> {
    pub run: &'a Run,
    pub measured: Figures,
    /// Up to 1.
    pub weight: f64,
    /// The TTFTs of [`first_wave`].
    pub first_wave: Vec<f64>,
    /// In a closed loop, the client's time from a last token to its next request.
    pub pause_ms: Option<f64>,
    /// Each is a time that was measured, as 1, and how much of each part went into it.
    pub rows: Vec<Parts>,
    /// The value at which each part alone would explain all that it can. `INFINITY` if the run does not show it.
    pub units: Parts,
}

impl<'a> Subject<'a> {
    pub fn new(run: &'a Run, limits: Limits) -> Self {
        let budget = limits.with(run.limits).max_num_batched_tokens;
        let per_milli = |millis: f64, row: Parts| row.map(|amount| amount / millis);
        let first_token = |sent: &Sent, ttft_ms: f64| {
            let mut row = parts::of_terms(lone_prefill(sent, budget));
            row[LATENCY..FINISH].fill(1.0);
            per_milli(ttft_ms, row)
        };
        let decodes = decodes(run, budget).into_iter().map(|(millis, terms)| per_milli(millis, parts::of_terms(terms)));
        let mut rows = Vec::from_iter(decodes);
        let first_tokens = Vec::from_iter(run.scored().map(|(sent, it)| first_token(sent, it.ttft_ms)));
        let typical = |rows: &[Parts], part: usize| median(rows.iter().map(|row| row[part])).unwrap_or(0.0);
        let mut units: Parts = std::array::from_fn(|part| 1.0 / typical(&rows, part).max(typical(&first_tokens, part)));

        let measured = Figures::measured(run);
        let [ttft, tpot] =
            [&measured.ttft, &measured.tpot].map(|sorted| quantile(sorted, 0.5).unwrap_or(f64::INFINITY));
        let request = tpot.min(ttft);
        units[LATENCY..PARTS].copy_from_slice(&[ttft, ttft / f64::from(run.peak_batch()), request, request]);
        rows.extend(without_hidden_hits(alone(run)).into_iter().map(|(sent, ttft_ms)| first_token(sent, ttft_ms)));
        let first_wave = first_wave(run, run.requests.iter().map(|sent| sent.latency));
        let weight = 1.0 / (1.0 + HALF_A_RUN / measured.ttft.len() as f64);
        Self { run, measured, weight, first_wave, pause_ms: pause_ms(run), rows, units }
    }
}

/// The sorted TTFTs of the burst that starts a closed loop. Later requests may fall into waves or not, by chance.
pub fn first_wave(run: &Run, latencies: impl Iterator<Item = Option<Latency>>) -> Vec<f64> {
    let wave = zip(&run.requests, latencies).take(run.concurrency.unwrap_or(0) as usize);
    sorted(wave.filter_map(|(sent, latency)| Some(sent.latency.and(latency)?.ttft_ms)))
}

/// Beyond its think time. Each end sends the next request, so it takes all ends to tell which send is whose.
pub fn pause_ms(run: &Run) -> Option<f64> {
    let ends = sorted(run.scored().map(|(sent, latency)| sent.arrival_s * 1000.0 + latency.e2e_ms));
    let later_sends = run.requests.get(run.concurrency? as usize..).filter(|_| ends.len() == run.requests.len())?;
    median(zip(later_sends, ends).map(|(sent, end)| (sent.arrival_s * 1000.0 - end - run.think_ms).max(0.0)))
}

/// The requests that had the server to themselves from their send to their first token, with their TTFTs.
fn alone(run: &Run) -> Vec<(&Sent, f64)> {
    let sends = sorted(run.requests.iter().map(|sent| sent.arrival_s));
    let ends = sorted(zip(&run.requests, likely_latencies(run)).map(|(sent, it)| sent.arrival_s + it.e2e_ms / 1000.0));
    let up_to = |times: &[f64], time: f64| times.partition_point(|other| *other <= time);
    let is_alone = |(sent, ttft_ms): &(&Sent, f64)| {
        up_to(&sends, sent.arrival_s + ttft_ms / 1000.0) <= up_to(&ends, sent.arrival_s + ROUNDING_S) + 1
    };
    run.scored().map(|(sent, it)| (sent, it.ttft_ms)).filter(is_alone).collect()
}

/// A prompt that took under half as long as shorter ones did was in the cache, whatever its record says. Errors are
/// relative, so one such row could outweigh all others.
fn without_hidden_hits(mut alone: Vec<(&Sent, f64)>) -> Vec<(&Sent, f64)> {
    alone.sort_by_key(|(sent, _)| sent.uncached_tokens());
    let is_honest = |index: &usize| {
        let shorter = alone[index.saturating_sub(NEIGHBOURS)..=*index].iter().map(|(_, ttft_ms)| *ttft_ms);
        median(shorter).is_some_and(|usual| alone[*index].1 >= usual / 2.0)
    };
    (0..alone.len()).filter(is_honest).map(|index| alone[index]).collect()
}
