//! How far a figure could be off, by how much its blocks differ.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    function::erf::erf_inv,
};

use super::{
    bins::Bins,
    blocks::{BLOCKS, Blocks},
    histogram::LatencyHistogram,
    pacing::Window,
    record::Limit,
};
use crate::{
    api::{Interval, Range},
    base::digits::{rounded, six_digits},
};

pub const CONFIDENCE_PERCENT: f64 = 95.0;
/// A run may have met none of the rare bursts that fill a tail. So a tail is taken to cluster at least as much as the
/// slowest quarter does, which every run has enough of.
const COMMON_TAIL: f64 = 0.75;

/// How many times the variance of a share is that of independent requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Clustering(pub f64);

impl Clustering {
    /// Of the share of good requests.
    pub fn of_attainment(blocks: &Blocks) -> Self {
        let own = Self::of(blocks.iter().map(|block| (block.good as f64, block.sent as f64)));
        let mixed_blocks = blocks.iter().filter(|block| block.good > 0 && block.good < block.sent).count();
        if mixed_blocks > BLOCKS * 3 / 4 {
            return own;
        }
        // Few misses say little of how misses cluster. The latencies that could cause them say more.
        let at_risk = [Limit::Ttft, Limit::Tpot, Limit::E2e].into_iter().filter(|limit| blocks.came_near(*limit));
        Self(at_risk.map(|latency| Self::of_tail(blocks, latency, COMMON_TAIL).0).fold(own.0, f64::max))
    }

    /// Of the share of times that are within the percentile at `share`.
    fn of_tail(blocks: &Blocks, latency: Limit, share: f64) -> Self {
        let (mut all, each) = (Bins::default(), blocks.iter().map(|block| block.latency(latency)));
        each.clone().for_each(|bins| all.merge(bins));
        let of_cut = |cut| Self::of(each.map(|bins| (bins.count_under(cut), bins.len() as f64)));
        all.cut(share).map(of_cut).unwrap_or_default()
    }

    fn of(parts_and_wholes: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let [parts, wholes] = sums(parts_and_wholes.clone());
        let if_independent = parts / wholes * (1.0 - parts / wholes) / wholes;
        Self(Some(ratio_variance(parts_and_wholes) / if_independent).filter(|it| it.is_finite()).unwrap_or(0.0))
    }

    /// The independent requests that would tell as much as `requests` do, and never more than those.
    /// It allows for the clustering's being estimated from few blocks.
    pub fn independent(self, requests: u64, confidence_percent: f64) -> f64 {
        let blocks = requests.min(BLOCKS as u64) as usize;
        let caution = (student(confidence_percent, blocks.saturating_sub(1)) / normal(confidence_percent)).powi(2);
        requests as f64 / (self.0 * caution).max(1.0)
    }
}

/// The standard errors on either side of an estimate that hold the truth with this confidence.
pub fn normal(confidence_percent: f64) -> f64 {
    SQRT_2 * erf_inv(confidence_percent / 100.0)
}

/// The same, where the standard error is itself estimated.
pub fn student(confidence_percent: f64, degrees_of_freedom: usize) -> f64 {
    let distribution = StudentsT::new(0.0, 1.0, degrees_of_freedom.max(1) as f64).expect("the parameters are positive");
    distribution.inverse_cdf(0.5 + confidence_percent / 200.0)
}

/// Wilson's interval for `share`, as seen in so many independent requests.
pub fn wilson(share: f64, requests: f64, confidence_percent: f64) -> Interval {
    let z = normal(confidence_percent);
    let centre = (share * requests + z * z / 2.0) / (requests + z * z);
    let margin = z * (requests * share * (1.0 - share) + z * z / 4.0).sqrt() / (requests + z * z);
    let percent = |fraction: f64| (fraction.abs() * 100_000.0).round() / 1000.0;
    Interval { low: percent(centre - margin), high: percent(centre + margin) }
}

impl Interval {
    /// Such as "76 to 99".
    pub(crate) fn in_words(self) -> String {
        let decimals = i32::from(self.high - self.low < 5.0) + i32::from(self.high - self.low < 0.5);
        // An end that is short of 100 gets the digits that show it.
        let high = (decimals..=3).map(|it| rounded(self.high, it, f64::ceil)).find(|high| !high.starts_with("100"));
        format!("{} to {}", rounded(self.low, decimals, f64::floor), high.as_deref().unwrap_or("100"))
    }
}

/// Woodruff's interval: the times at the ranks that the true percentile may have among those measured.
pub(super) fn percentile_ranges<const N: usize>(
    times: &LatencyHistogram,
    blocks: &Blocks,
    latency: Limit,
    percents: [u8; N],
) -> Option<[Range; N]> {
    let count = blocks.iter().map(|block| block.latency(latency).len()).sum::<u64>();
    if count == 0 || count != times.len() {
        return None;
    }
    let ranks = percents.map(|percent| {
        let share = f64::from(percent) / 100.0;
        let [own, common] = [share, share.min(COMMON_TAIL)].map(|it| Clustering::of_tail(blocks, latency, it).0);
        let independent = Clustering(own.max(common)).independent(count, CONFIDENCE_PERCENT);
        let margin = normal(CONFIDENCE_PERCENT) * (share * (1.0 - share) / independent).sqrt();
        [((share - margin) * count as f64).round() as u64, ((share + margin) * count as f64).round() as u64 + 1]
    });
    let at = times.at_ranks(ranks.as_flattened());
    Some(std::array::from_fn(|index| Range { low: at[index * 2].unwrap_or(0.0), high: at[index * 2 + 1] }))
}

pub(super) fn goodput_range(goodput: f64, blocks: &Blocks, window: &Window) -> Option<Range> {
    let good_and_seconds = blocks.iter().zip(window.block_seconds).map(|(block, seconds)| (block.good as f64, seconds));
    let used = window.block_seconds.iter().filter(|seconds| **seconds > 0.0).count();
    let margin = student(CONFIDENCE_PERCENT, used.checked_sub(1)?) * ratio_variance(good_and_seconds).sqrt();
    // Not a single request can be told from none.
    let margin = Some(margin).filter(|margin| margin.is_finite())?.max(0.5 / window.length.as_secs_f64());
    let [low, high] = [(goodput - margin).max(0.0), goodput + margin].map(six_digits);
    Some(Range { low: low?, high })
}

/// Of the sum of the parts over the sum of the wholes. It is not finite with fewer than two blocks.
fn ratio_variance(parts_and_wholes: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let [parts, wholes] = sums(parts_and_wholes.clone());
    let blocks = parts_and_wholes.clone().filter(|(_, whole)| *whole > 0.0).count() as f64;
    let squares: f64 = parts_and_wholes.map(|(part, whole)| (part - parts / wholes * whole).powi(2)).sum();
    squares * blocks / (blocks - 1.0) / (wholes * wholes)
}

fn sums(pairs: impl Iterator<Item = (f64, f64)>) -> [f64; 2] {
    pairs.fold([0.0; 2], |sums, pair| [sums[0] + pair.0, sums[1] + pair.1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_rounded_outwards_and_reads_100_only_if_it_reaches_that() {
        for (low, high, words) in [
            (76.4, 98.2, "76 to 99"),
            (89.3, 99.987, "89 to 99.99"),
            (95.97, 100.0, "95.9 to 100"),
            (99.901, 99.999, "99.90 to 99.999"),
            (0.0, 11.3, "0 to 12"),
        ] {
            assert_eq!(Interval { low, high }.in_words(), words);
        }
    }
}
