//! The five figures of a run, worked out apart from the product's own code.

use serde::Deserialize;

/// TTFT p50 and p90, TPOT p50 and p90, and output tokens a second.
pub type Figures = [f64; 5];

#[derive(Clone, Copy, Deserialize)]
pub struct Timing {
    pub arrival_s: f64,
    pub ttft_ms: f64,
    pub e2e_ms: f64,
}

/// Each request comes with its output tokens.
pub fn figures(requests: &[(Timing, f64)]) -> Figures {
    let ttfts = || requests.iter().map(|(it, _)| it.ttft_ms);
    let decoded = || requests.iter().filter(|(_, tokens)| *tokens > 1.0);
    let tpots = || decoded().map(|(it, tokens)| (it.e2e_ms - it.ttft_ms) / (tokens - 1.0));
    let start = quantile(requests.iter().map(|(it, _)| it.arrival_s), 0.0);
    let end = quantile(requests.iter().map(|(it, _)| it.arrival_s + it.e2e_ms / 1000.0), 1.0);
    let throughput = requests.iter().map(|(_, tokens)| tokens).sum::<f64>() / (end - start);
    [quantile(ttfts(), 0.5), quantile(ttfts(), 0.9), quantile(tpots(), 0.5), quantile(tpots(), 0.9), throughput]
}

/// In percent.
pub fn errors(predicted: Figures, measured: Figures) -> Figures {
    std::array::from_fn(|index| (predicted[index] / measured[index] - 1.0).abs() * 100.0)
}

pub fn medians(all: &[Figures]) -> Figures {
    std::array::from_fn(|index| quantile(all.iter().map(|figures| figures[index]), 0.5))
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}
