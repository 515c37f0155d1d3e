//! A tally, as the figures that people read.

use std::{collections::BTreeMap, time::Duration};

use super::{
    counts::{Counts, Volume},
    tally::Tally,
};
use crate::api::{Interval, LimitAttainment, Rates, RequestCounts, Summary, TokenCounts};

pub fn summarize(tally: &Tally, window: Duration) -> Summary {
    let slo_counts = &tally.slo_counts;
    let (sent, succeeded, good) = (slo_counts.sent(), slo_counts.succeeded.requests, slo_counts.good.requests);
    let limits = slo_counts.judged.0.iter().filter_map(|(limit, judged)| {
        let met = slo_counts.met.get(*limit);
        let attainment =
            LimitAttainment { met, missed: judged.saturating_sub(met), attainment_percent: percent(met, *judged)? };
        Some((limit.to_string(), attainment))
    });
    Summary {
        requests: RequestCounts { sent, succeeded, failed: sent - succeeded, good },
        failures: named(&slo_counts.failures),
        attainment_percent: percent(good, sent),
        attainment_interval: (sent > 0).then(|| wilson(good as f64, sent as f64)),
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
        throughput: rates(&slo_counts.succeeded, window).filter(|_| sent > 0),
        goodput: rates(&slo_counts.good, window).filter(|_| sent > 0),
    }
}

/// Says where the server's token counts part from the workload's, since the load was then not the one described.
pub fn length_warnings(tokens: &TokenCounts) -> Vec<String> {
    const TOLERANCE: f64 = 0.05;
    let lengths = [
        ("prompts", tokens.input, tokens.asked_input, "a tokenizer makes them exact, but for a chat template"),
        ("replies", tokens.output, tokens.asked_output, "the server may end replies when it will, or give no usage"),
    ];
    let warnings = lengths.into_iter().filter_map(|(kind, counted, asked, hint)| {
        let (counted, asked) = (counted?, asked?);
        (counted.abs_diff(asked) as f64 > asked as f64 * TOLERANCE)
            .then(|| format!("the {kind} had {counted} tokens where {asked} were asked for; {hint}"))
    });
    warnings.collect()
}

/// Rounded down to three decimals, so that a near miss never reads as the target.
pub fn percent(part: u64, whole: u64) -> Option<f64> {
    Some((u128::from(part) * 100_000).checked_div(whole.into())? as f64 / 1000.0)
}

/// To six significant digits.
pub fn per_second(count: u64, time: Duration) -> Option<f64> {
    let rate = count as f64 / time.as_secs_f64();
    format!("{rate:.5e}").parse().ok().filter(|_| rate.is_finite())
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

fn wilson(good: f64, sent: f64) -> Interval {
    const Z: f64 = 1.959_964;
    let centre = (good + Z * Z / 2.0) / (sent + Z * Z);
    let margin = Z * (good * (sent - good) / sent + Z * Z / 4.0).sqrt() / (sent + Z * Z);
    let percent = |fraction: f64| (fraction.abs() * 100_000.0).round() / 1000.0;
    Interval { low: percent(centre - margin), high: percent(centre + margin) }
}
