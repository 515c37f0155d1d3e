//! A distribution of times that merges without loss.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use hdrhistogram::{
    Histogram,
    serialization::{Deserializer, Serializer, V2Serializer},
};
use serde::{Deserialize, Serialize};

use crate::api::Latency;

const COARSE_BITS: u32 = 6;

/// Times in microseconds: percentiles to three digits, the mean and the extremes exactly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct LatencyHistogram {
    histogram: Histogram<u64>,
    sum: u64,
    min: u64,
    max: u64,
}

impl Default for LatencyHistogram {
    fn default() -> Self {
        Self { histogram: Histogram::new(3).expect("three digits are supported"), sum: 0, min: u64::MAX, max: 0 }
    }
}

impl LatencyHistogram {
    pub fn add(&mut self, time: Duration) {
        self.add_micros(u64::try_from(time.as_micros()).unwrap_or(u64::MAX));
    }

    pub fn add_micros(&mut self, micros: u64) {
        self.record(micros, 1);
        self.sum = self.sum.saturating_add(micros);
        self.min = self.min.min(micros);
        self.max = self.max.max(micros);
    }

    pub fn merge(&mut self, other: &Self) {
        other.histogram.iter_recorded().for_each(|bin| self.record(bin.value_iterated_to(), bin.count_at_value()));
        self.sum = self.sum.saturating_add(other.sum);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// Leaves a sixteenth of the bins, which moves no percentile by 1%.
    pub fn coarsen(&mut self) {
        let fine = std::mem::replace(&mut self.histogram, Self::default().histogram);
        for bin in fine.iter_recorded() {
            let width = 1 << bin.value_iterated_to().max(1).ilog2().saturating_sub(COARSE_BITS);
            let middle = bin.value_iterated_to() / width * width + width / 2;
            self.record(middle.max(self.min).min(self.max), bin.count_at_value());
        }
    }

    fn record(&mut self, micros: u64, count: u64) {
        // `record_n` grows the histogram, and fails only for a time of centuries.
        if self.histogram.record_n(micros, count).is_err() {
            self.histogram.saturating_record_n(micros, count);
        }
    }

    pub fn latency(&self) -> Option<Latency> {
        let mean = self.sum.saturating_add(self.histogram.len() / 2).checked_div(self.histogram.len())?;
        let [p50, p90, p95, p99] = self.percentiles([50, 90, 95, 99]).map(millis);
        Some(Latency { mean: millis(mean), p50, p90, p95, p99, max: millis(self.max) })
    }

    /// The least time, every second percentile, and the longest. Empty if nothing was measured.
    pub fn spread(&self) -> Vec<f64> {
        let percentiles = self.percentiles::<49>(std::array::from_fn(|index| index as u64 * 2 + 2));
        let all = [self.min].into_iter().chain(percentiles).chain([self.max]);
        all.filter(|_| !self.histogram.is_empty()).map(millis).collect()
    }

    pub fn len(&self) -> u64 {
        self.histogram.len()
    }

    /// In milliseconds, where 1 is the shortest time. `None` for a rank that no time has.
    pub fn at_ranks(&self, ranks: &[u64]) -> Vec<Option<f64>> {
        let mut rising = ranks.to_vec();
        rising.sort_unstable();
        let times: Vec<_> = self.at_rising_ranks(rising.iter().copied()).collect();
        let at = |rank: &u64| {
            Some(millis(times[rising.binary_search(rank).ok()?])).filter(|_| (1..=self.len()).contains(rank))
        };
        ranks.iter().map(at).collect()
    }

    /// In rising order. By nearest rank, in integers: the library's floating-point rank can land one too high.
    fn percentiles<const N: usize>(&self, percents: [u64; N]) -> [u64; N] {
        let mut times =
            self.at_rising_ranks(percents.into_iter().map(|it| self.len().saturating_mul(it).div_ceil(100)));
        percents.map(|_| times.next().unwrap_or(self.max))
    }

    fn at_rising_ranks(&self, ranks: impl Iterator<Item = u64>) -> impl Iterator<Item = u64> {
        let (mut bins, mut seen, mut top) = (self.histogram.iter_recorded(), 0, self.max);
        ranks.map(move |rank| {
            while seen < rank
                && let Some(bin) = bins.next()
            {
                (seen, top) = (seen + bin.count_at_value(), bin.value_iterated_to());
            }
            roundest(self.histogram.lowest_equivalent(top).max(self.min), top.min(self.max))
        })
    }
}

fn millis(micros: u64) -> f64 {
    micros as f64 / 1000.0
}

/// The number in `low..=high` with the most trailing zeros, since a bin's other digits mean nothing.
fn roundest(low: u64, high: u64) -> u64 {
    (1..19).rev().map(|zeros| high - high % 10u64.pow(zeros)).find(|round| *round >= low).unwrap_or(low.midpoint(high))
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// HdrHistogram's V2 encoding, in base64.
    histogram: String,
    sum: u64,
    min: u64,
    max: u64,
}

impl From<LatencyHistogram> for Stored {
    fn from(LatencyHistogram { histogram, sum, min, max }: LatencyHistogram) -> Self {
        let mut bytes = Vec::new();
        V2Serializer::new().serialize(&histogram, &mut bytes).expect("counts fit in 63 bits");
        Self { histogram: BASE64_STANDARD.encode(bytes), sum, min, max }
    }
}

impl TryFrom<Stored> for LatencyHistogram {
    type Error = anyhow::Error;

    fn try_from(Stored { histogram, sum, min, max }: Stored) -> anyhow::Result<Self> {
        let mut histogram: Histogram<u64> =
            Deserializer::new().deserialize(&mut &BASE64_STANDARD.decode(histogram)?[..])?;
        histogram.auto(true);
        Ok(Self { histogram, sum, min, max })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(micros: &[u64]) -> LatencyHistogram {
        let mut histogram = LatencyHistogram::default();
        micros.iter().for_each(|micros| histogram.add_micros(*micros));
        histogram
    }

    #[test]
    fn nothing_measured_is_absent() {
        assert_eq!(of(&[]).latency(), None);
    }

    proptest! {
        #[test]
        fn percentiles_are_within_a_thousandth_of_the_sorted_values(mut micros in prop::collection::vec(0..100_000_000u64, 1..300)) {
            let latency = of(&micros).latency().unwrap();
            micros.sort_unstable();
            for (percent, reported) in [(50, latency.p50), (90, latency.p90), (95, latency.p95), (99, latency.p99)] {
                let exact = micros[(micros.len() * percent).div_ceil(100) - 1] as f64 / 1000.0;
                prop_assert!((reported - exact).abs() <= exact / 1000.0, "p{percent}: {reported} for {exact}");
            }
        }

        #[test]
        fn parts_that_were_stored_merge_into_the_whole(parts in prop::collection::vec(prop::collection::vec(0..5_000_000u64, 0..40), 1..4)) {
            let mut merged = LatencyHistogram::default();
            for part in &parts {
                let mut stored: LatencyHistogram = serde_json::from_value(serde_json::json!(of(part))).unwrap();
                stored.merge(&merged);
                merged = stored;
            }
            prop_assert_eq!(merged.latency(), of(&parts.concat()).latency());
        }
    }
}
