//! Rebuilds a run's steps from the times of its first and last tokens, with no simulation.
//!
//! Between two such times the same requests decode. Each request's count of tokens then says how many steps there were.

use std::{collections::BTreeMap, iter::zip};

use crate::engine::{
    cost::{STEP_TERMS, Work},
    figures::Figures,
    quantiles::{median, quantile},
    run::{Latency, Run, Sent},
    sequence::Prefix,
};

const ROUNDS: usize = 30;
/// First tokens that are closer than this part of a TPOT came from one step.
const SAME_STEP: f64 = 0.25;
/// Tokens that came this part as far apart as the quickest tenth's were held back on their way.
const HELD_BACK: f64 = 0.3;

pub type Terms = [f64; STEP_TERMS];

/// A request's decoding, from one of the run's moments to another.
struct Span {
    sent: Sent,
    first: usize,
    last: usize,
}

/// For each scored request, how long it decoded and the sum of the terms of those steps.
pub fn decodes(run: &Run, budget: u32) -> Vec<(f64, Terms)> {
    let (moments, spans) = spans(run);
    let steps = count_steps(&moments, &spans);
    let totals = running_terms(&steps, &spans, budget);
    let least_tpot = quantile(&Figures::measured(run).tpot, 0.1).unwrap_or(0.0) * HELD_BACK;
    let decode = |Span { sent, first, last }: &Span| {
        let is_paced = |ms: &f64| *ms > least_tpot * f64::from(sent.output_tokens - 1) && steps[*last] > steps[*first];
        let millis = sent.latency.map(|it| it.e2e_ms - it.ttft_ms).filter(is_paced)?;
        Some((millis, std::array::from_fn(|term| totals[*last][term] - totals[*first][term])))
    };
    spans.iter().filter_map(decode).collect()
}

/// The most tokens that the decoding requests had together.
pub fn peak_context(run: &Run) -> f64 {
    let (moments, spans) = spans(run);
    decoding_works(&count_steps(&moments, &spans), &spans).iter().map(|work| work.stored_context).fold(0.0, f64::max)
}

/// The terms of the steps that would prefill it on an idle server.
pub fn lone_prefill(sent: &Sent, budget: u32) -> Terms {
    let mut work = Work::default();
    work.prefill(sent.input_tokens - sent.uncached_tokens(), sent.uncached_tokens());
    prefill_terms(work, budget)
}

fn prefill_terms(work: Work, budget: u32) -> Terms {
    let steps = (work.prefill_tokens / f64::from(budget)).ceil();
    let chunk =
        Work { prefill_tokens: work.prefill_tokens / steps, attended_pairs: work.attended_pairs / steps, ..work };
    chunk.terms().map(|term| term * steps)
}

/// Of every request. One that is not scored is taken to have fared like the one before it.
pub fn likely_latencies(run: &Run) -> Vec<Latency> {
    let (tpot, mut ttft_ms) = (usual_tpot(run), run.scored().next().map_or(0.0, |(_, it)| it.ttft_ms));
    let likely = |sent: &Sent| {
        let e2e_ms = (ttft_ms + tpot * f64::from(sent.output_tokens - 1)).min(run.timeout_ms.unwrap_or(f64::MAX));
        let latency = sent.latency.unwrap_or(Latency { ttft_ms, e2e_ms: e2e_ms.max(ttft_ms) });
        ttft_ms = latency.ttft_ms;
        latency
    };
    run.requests.iter().map(likely).collect()
}

fn usual_tpot(run: &Run) -> f64 {
    median(run.scored().filter_map(|(sent, it)| it.tpot_ms(sent.output_tokens))).unwrap_or(0.0)
}

fn spans(run: &Run) -> (Vec<f64>, Vec<Span>) {
    let times = |(sent, latency): (&Sent, Latency)| {
        let start = (sent.arrival_s - run.requests[0].arrival_s) * 1000.0;
        (*sent, start + latency.ttft_ms, start + latency.e2e_ms)
    };
    let (tpot, mut requests) = (usual_tpot(run), Vec::from_iter(zip(&run.requests, likely_latencies(run)).map(times)));
    requests.sort_by(|one, other| one.1.total_cmp(&other.1));
    let mut step_end = f64::NEG_INFINITY;
    for (_, first, _) in &mut requests {
        step_end = if *first - step_end < tpot * SAME_STEP { step_end } else { *first };
        *first = step_end;
    }
    let mut moments = Vec::from_iter(requests.iter().flat_map(|(_, first, last)| [*first, *last]));
    moments.sort_unstable_by(f64::total_cmp);
    moments.dedup();
    let place = |time: f64| moments.partition_point(|moment| *moment < time);
    let spans =
        requests.iter().map(|&(sent, first, last)| Span { sent, first: place(first), last: place(last) }).collect();
    (moments, spans)
}

/// The steps up to each moment. Each stretch is scaled, again and again, by how far its requests are from their counts.
fn count_steps(moments: &[f64], spans: &[Span]) -> Vec<f64> {
    let decoding = sum_over(spans, moments.len(), |_| 1.0);
    let mut steps = Vec::from_iter(moments.iter().map(|moment| moment - moments[0]));
    for _ in 0..ROUNDS {
        let ratio =
            |span: &Span| f64::from(span.sent.output_tokens - 1) / (steps[span.last] - steps[span.first]).max(1e-3);
        let ratios = sum_over(spans, moments.len(), ratio);
        let (mut before, mut total) = (0.0, 0.0);
        for (steps, (ratios, decoding)) in zip(&mut steps, zip(ratios, &decoding)) {
            total += (*steps - before) * (ratios / decoding.max(1.0)).max(0.0);
            (before, *steps) = (*steps, total);
        }
    }
    steps
}

/// For the stretch that ends at each moment, the work of its middle step.
fn decoding_works(steps: &[f64], spans: &[Span]) -> Vec<Work> {
    let decoding = sum_over(spans, steps.len(), |_| 1.0);
    let context_at_0 = sum_over(spans, steps.len(), |span| f64::from(span.sent.input_tokens) - steps[span.first]);
    let mut sharing = BTreeMap::<Prefix, Vec<&Span>>::new();
    spans.iter().for_each(|span| sharing.entry(span.sent.shared()).or_default().push(span));
    let mut repeated = vec![0.0; steps.len()];
    for (Prefix { tokens, .. }, spans) in
        sharing.into_iter().filter(|(prefix, spans)| prefix.tokens > 0 && spans.len() > 1)
    {
        let sharers = sum_over(spans, steps.len(), |_| 1.0);
        zip(&mut repeated, sharers).for_each(|(sum, sharers)| *sum += f64::from(tokens) * (sharers - 1.0).max(0.0));
    }
    let work = |moment: usize| {
        let middle = f64::midpoint(steps[moment.saturating_sub(1)], steps[moment]);
        let context = (context_at_0[moment] + decoding[moment] * middle).max(0.0);
        Work { decoding: decoding[moment], context, stored_context: context - repeated[moment], ..Work::default() }
    };
    (0..steps.len()).map(work).collect()
}

/// The sum of the terms of all steps up to each moment.
fn running_terms(steps: &[f64], spans: &[Span], budget: u32) -> Vec<Terms> {
    let mut works = decoding_works(steps, spans);
    for Span { sent, first, .. } in spans {
        works[*first].prefill(sent.input_tokens - sent.uncached_tokens(), sent.uncached_tokens());
    }
    let (mut total, mut steps_before) = ([0.0; STEP_TERMS], 0.0);
    let up_to = |(&steps, work): (&f64, Work)| {
        let plain = Work { prefill_tokens: 0.0, attended_pairs: 0.0, ..work }.terms();
        let mixed = if work.prefill_tokens > 0.0 { prefill_terms(work, budget) } else { [0.0; STEP_TERMS] };
        // The first term counts steps.
        let plain_steps = steps - std::mem::replace(&mut steps_before, steps) - mixed[0];
        total = std::array::from_fn(|term| total[term] + mixed[term] + plain[term] * plain_steps);
        total
    };
    zip(steps, works).map(up_to).collect()
}

/// For the stretch that ends at each moment, the sum of `value` over the requests that decode in it.
fn sum_over<'a>(spans: impl IntoIterator<Item = &'a Span>, moments: usize, value: impl Fn(&Span) -> f64) -> Vec<f64> {
    let mut changes = vec![0.0; moments + 1];
    for span in spans.into_iter().filter(|span| span.first < span.last) {
        let value = value(span);
        changes[span.first + 1] += value;
        changes[span.last + 1] -= value;
    }
    (1..moments).for_each(|moment| changes[moment] += changes[moment - 1]);
    changes.truncate(moments);
    changes
}
