//! A run, with all that a fit asks of it again and again.

use std::iter::zip;

use super::{
    batches::{decodes, lone_prefill},
    parts::{self, LATENCY, PARTS, Parts},
};
use crate::engine::{
    figures::{Figures, median, quantile},
    limits::Limits,
    run::{Run, Sent},
};

pub struct Subject<'a> {
    pub run: &'a Run,
    pub measured: Figures,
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
            row[LATENCY] = 1.0;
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
        rows.extend(zip(first_tokens, had_the_server_alone(run)).filter_map(|(row, alone)| alone.then_some(row)));
        Self { run, measured, rows, units }
    }
}

/// For each scored request, whether no other was under way from its send to its first token.
fn had_the_server_alone(run: &Run) -> Vec<bool> {
    let sorted = |mut times: Vec<f64>| {
        times.sort_unstable_by(f64::total_cmp);
        times
    };
    let end = |sent: &Sent| sent.arrival_s + sent.latency.map_or(f64::INFINITY, |it| it.e2e_ms / 1000.0);
    let sends = sorted(run.requests.iter().map(|sent| sent.arrival_s).collect());
    let ends = sorted(run.requests.iter().map(end).collect());
    let up_to = |times: &[f64], time: f64| times.partition_point(|other| *other <= time);
    // Times in a file are rounded, so an end may seem to follow the send that it caused.
    let is_alone = |sent: f64, first_token: f64| up_to(&sends, first_token) <= up_to(&ends, sent + 1e-3) + 1;
    run.scored().map(|(sent, it)| is_alone(sent.arrival_s, sent.arrival_s + it.ttft_ms / 1000.0)).collect()
}
