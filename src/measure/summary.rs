//! A tally, as the figures that people read.

use std::{collections::BTreeMap, time::Duration};

use super::{
    blocks::Block,
    counts::{Counts, Volume},
    pacing::Window,
    record::Limit,
    tally::Tally,
    uncertainty::{CONFIDENCE_PERCENT, Clustering, goodput_range, percentile_ranges, wilson},
};
use crate::{
    api::{BlockFigures, LimitAttainment, Range, Rates, RequestCounts, Summary, TokenCounts},
    base::digits::six_digits,
};

pub fn summarize(tally: &Tally, window: &Window) -> Summary {
    let slo_counts = &tally.slo_counts;
    let (sent, succeeded, good) = (slo_counts.sent(), slo_counts.succeeded.requests, slo_counts.good.requests);
    let limits = slo_counts.judged.0.iter().filter_map(|(limit, judged)| {
        let met = slo_counts.met.get(*limit);
        let attainment =
            LimitAttainment { met, missed: judged.saturating_sub(met), attainment_percent: percent(met, *judged)? };
        Some((limit.to_string(), attainment))
    });
    let goodput = rates(&slo_counts.good, window.length).filter(|_| sent > 0);
    let independent = Clustering::of_attainment(&tally.blocks).independent(sent, CONFIDENCE_PERCENT);
    let (unproven, short, hung_up) = (slo_counts.unproven.total(), slo_counts.short, slo_counts.hung_up);
    Summary {
        requests: RequestCounts { sent, succeeded, failed: sent - succeeded, good, unproven, short, hung_up },
        unseen: named(&slo_counts.unseen),
        intervals: intervals(tally, goodput, window),
        failures: named(&slo_counts.failures),
        attainment_percent: percent(good, sent),
        attainment_interval: (sent > 0).then(|| wilson(good as f64 / sent as f64, independent, CONFIDENCE_PERCENT)),
        limits: limits.collect(),
        ttft_ms: tally.ttft.latency(),
        tpot_ms: tally.tpot.latency(),
        ntpot_ms: tally.ntpot.latency(),
        itl_ms: tally.itl.latency(),
        e2e_ms: tally.e2e.latency(),
        send_lag_ms: tally.send_lag.latency(),
        read_lag_ms: tally.read_lag.latency(),
        tokens: (succeeded > 0).then(|| TokenCounts {
            input: slo_counts.succeeded.input_tokens(),
            output: slo_counts.succeeded.output_tokens(),
            cached: tally.cached_tokens,
            cached_percent: tally
                .cached_tokens
                .zip(slo_counts.succeeded.input_tokens())
                .and_then(|(cached, input)| percent(cached, input)),
            asked_input: tally.asked.input_tokens().filter(|_| tally.asked.requests == succeeded),
            asked_output: tally.asked.output_tokens().filter(|_| tally.asked.requests == succeeded),
            counted_by: named(&tally.counted_by),
        }),
        throughput: rates(&slo_counts.succeeded, window.length).filter(|_| sent > 0),
        goodput,
    }
}

/// Rounded down to three decimals, so that a near miss never reads as the target.
pub fn percent(part: u64, whole: u64) -> Option<f64> {
    Some((u128::from(part) * 100_000).checked_div(whole.into())? as f64 / 1000.0)
}

/// To six significant digits.
pub fn per_second(count: u64, time: Duration) -> Option<f64> {
    six_digits(count as f64 / time.as_secs_f64())
}

fn rates(volume: &Volume, window: Duration) -> Option<Rates> {
    Some(Rates {
        requests_per_second: per_second(volume.requests, window)?,
        tokens_per_second: volume
            .input_tokens()
            .zip(volume.output_tokens())
            .and_then(|(input, output)| per_second(input + output, window)),
        output_tokens_per_second: volume.output_tokens().and_then(|output| per_second(output, window)),
    })
}

fn named<K: Ord + ToString>(counts: &Counts<K>) -> BTreeMap<String, u64> {
    counts.0.iter().map(|(key, count)| (key.to_string(), *count)).collect()
}

fn intervals(tally: &Tally, goodput: Option<Rates>, window: &Window) -> BTreeMap<String, Range> {
    const PERCENTS: [u8; 4] = [50, 90, 95, 99];
    let latencies = [(Limit::Ttft, &tally.ttft), (Limit::Tpot, &tally.tpot), (Limit::E2e, &tally.e2e)];
    let of_latencies = latencies.into_iter().flat_map(|(latency, times)| {
        let ranges = percentile_ranges(times, &tally.blocks, latency, PERCENTS).into_iter().flatten();
        PERCENTS.into_iter().zip(ranges).map(move |(percent, range)| (format!("{latency}P{percent}"), range))
    });
    let of_goodput = goodput.and_then(|rates| goodput_range(rates.requests_per_second, &tally.blocks, window));
    of_latencies.chain(of_goodput.map(|range| ("goodput".into(), range))).collect()
}

pub fn block_figures(tally: &Tally, window: &Window) -> Vec<BlockFigures> {
    let figures = |(block, seconds): (&Block, f64)| {
        let [ttft_ms, tpot_ms, e2e_ms] =
            [Limit::Ttft, Limit::Tpot, Limit::E2e].map(|it| block.latency(it).geometric_mean_ms().and_then(six_digits));
        BlockFigures { ttft_ms, tpot_ms, e2e_ms, goodput: six_digits(block.good as f64 / seconds) }
    };
    tally.blocks.iter().zip(window.block_seconds).map(figures).collect()
}
