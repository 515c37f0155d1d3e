//! A figure with its 95% interval, and the difference between two of them.

use serde::{Deserialize, Serialize};

use crate::{
    api::{Latency, Range},
    measure::{CONFIDENCE_PERCENT, normal, student},
};

/// A comparison looks at several figures at once, and any of them can raise a false alarm. So each is held to this.
const COMPARISON_CONFIDENCE_PERCENT: f64 = 99.8;
/// An interval that reaches down to nothing is taken to end at this share of its figure.
const LEAST_SHARE: f64 = 0.1;
/// Reports of the first release have no intervals. Their requests are taken to be as alike as in a busy queue.
const ASSUMED_CLUSTERING: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Estimate {
    pub value: f64,
    /// How far the truth may lie on either side.
    pub under: f64,
    pub over: f64,
}

impl Estimate {
    pub fn exact(value: f64) -> Self {
        Self { value, under: 0.0, over: 0.0 }
    }

    /// Of the median or the 95th percentile of `requests` times.
    pub fn of_percentile(latency: Latency, percent: u8, range: Option<Range>, requests: u64) -> Self {
        let (share, value) = if percent == 50 { (0.5, latency.p50) } else { (0.95, latency.p95) };
        let Range { low, high } = range.unwrap_or_else(|| {
            let margin =
                normal(CONFIDENCE_PERCENT) * (share * (1.0 - share) * ASSUMED_CLUSTERING / requests as f64).sqrt();
            Range {
                low: interpolated(latency, share - margin).unwrap_or(0.0),
                high: interpolated(latency, share + margin),
            }
        });
        // Past the longest time that was seen, the tail is taken to go on as it was going.
        Self { value, under: value - low, over: high.unwrap_or(latency.max + value - low) - value }
    }

    pub fn of_goodput(value: f64, range: Option<Range>, good: u64) -> Self {
        let as_if_poisson = value * normal(CONFIDENCE_PERCENT) / (good.max(1) as f64).sqrt();
        let over = range.and_then(|range| range.high).map_or(as_if_poisson, |high| high - value);
        Self { value, under: over.min(value), over }
    }

    /// By how many percent `self` is over `before`, with its interval.
    pub fn percent_over(self, before: Self) -> Self {
        let caution = normal(COMPARISON_CONFIDENCE_PERCENT) / normal(CONFIDENCE_PERCENT);
        if self.value <= 0.0 {
            return Self { value: -100.0, under: 0.0, over: self.over / before.value * caution * 100.0 };
        }
        let ([under, over], [under_before, over_before]) = (self.in_logarithms(), before.in_logarithms());
        // A run that happened to meet no burst looks steadier than its server is. The other run shows what one does.
        let [down, up] = [under.hypot(over_before.max(under)), over.hypot(under_before)].map(|it| (it * caution).exp());
        let percent = self.value / before.value * 100.0;
        Self { value: percent - 100.0, under: percent - percent / down, over: percent * up - percent }
    }

    fn in_logarithms(self) -> [f64; 2] {
        [-(1.0 - self.under / self.value).clamp(LEAST_SHARE, 1.0).ln(), (self.over / self.value).max(0.0).ln_1p()]
    }

    /// The same of the usual value, from pairs of blocks. What the two runs share, such as their draw, drops out.
    pub fn percent_over_in_pairs(pairs: impl Iterator<Item = (f64, f64)>) -> Option<Self> {
        // It is near the logarithm of the ratio, and has no trouble with a zero.
        let differences = pairs.map(|(before, after)| (after - before) / f64::midpoint(before, after));
        let differences: Vec<_> = differences.filter(|difference| difference.is_finite()).collect();
        let (mean, variance) = mean_and_variance(&differences).filter(|_| differences.len() > 2)?;
        let margin = student(COMPARISON_CONFIDENCE_PERCENT, differences.len() - 1)
            * (variance / differences.len() as f64).sqrt();
        let [low, value, high] =
            [mean - margin, mean, mean + margin].map(|it| it.clamp(-2.0, 1.99)).map(|it| 200.0 * it / (2.0 - it));
        Some(Self { value, under: value - low, over: high - value })
    }

    /// A fall as a rise.
    pub fn negated(self) -> Self {
        Self { value: -self.value, under: self.over, over: self.under }
    }

    pub fn at_least_as_wide_as(self, margin: f64) -> Self {
        Self { under: self.under.max(margin), over: self.over.max(margin), ..self }
    }
}

/// How many percent two runs may differ by chance, going by their repeats. A run with none varies as the other does.
pub(super) fn margin_between_repeats(runs: [&[f64]; 2]) -> f64 {
    let degrees = |repeats: &[f64]| repeats.len().saturating_sub(1);
    let squares =
        |repeats| mean_and_variance(repeats).map_or(0.0, |(mean, it)| it / mean / mean * degrees(repeats) as f64);
    let degrees_of_freedom = degrees(runs[0]) + degrees(runs[1]);
    let variance = (squares(runs[0]) + squares(runs[1])) / degrees_of_freedom as f64;
    let of_difference: f64 = runs.iter().map(|repeats| variance / repeats.len().max(1) as f64).sum();
    Some(student(CONFIDENCE_PERCENT, degrees_of_freedom) * of_difference.sqrt() * 100.0)
        .filter(|it| it.is_finite())
        .unwrap_or(0.0)
}

fn mean_and_variance(values: &[f64]) -> Option<(f64, f64)> {
    use statrs::statistics::Statistics;
    (values.len() > 1).then(|| (values.mean(), values.variance()))
}

/// The time at `share`, between the percentiles that a report has.
fn interpolated(Latency { p50, p90, p95, p99, max, .. }: Latency, share: f64) -> Option<f64> {
    let points = [(0.0, p50 * p50 / p99), (0.5, p50), (0.9, p90), (0.95, p95), (0.99, p99), (1.0, max)];
    let pair = points.windows(2).find(|pair| (pair[0].0..=pair[1].0).contains(&share))?;
    Some(pair[0].1 + (pair[1].1 - pair[0].1) * (share - pair[0].0) / (pair[1].0 - pair[0].0))
        .filter(|it| it.is_finite())
}
