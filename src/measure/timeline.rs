//! Means over time, in a bounded number of bins that widen as time goes on. They merge without loss.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::TimelinePoint;

const MOST_BINS: usize = 120;
const NARROWEST: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub enum Track {
    GoodPercent,
    TtftMs,
    Waiting,
    KvPercent,
}

/// For each track, a sum in thousandths and a count. Whole numbers add up the same in any order.
type Bin = [(u64, u64); 4];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    doublings: u8,
    bins: Vec<Bin>,
}

impl Timeline {
    pub fn add(&mut self, at: Duration, track: Track, value: f64) {
        let mut bin = Bin::default();
        bin[track as usize] = ((value * 1000.0).round() as u64, 1);
        self.add_bin(at, &bin);
    }

    /// Adds `other`, which starts `at`.
    pub fn merge(&mut self, other: &Self, at: Duration) {
        while self.doublings < other.doublings {
            self.widen();
        }
        for (index, bin) in (0..).zip(&other.bins) {
            self.add_bin(at.saturating_add(other.width().saturating_mul(index)), bin);
        }
    }

    pub fn end(&self) -> Duration {
        self.width().saturating_mul(self.bins.len() as u32)
    }

    /// The track's mean in each third of the time up to `end`.
    pub fn thirds(&self, track: Track, end: Duration) -> Option<[f64; 3]> {
        let per_third = (end.div_duration_f64(self.width()) / 3.0) as usize;
        let mean = |third: usize| {
            let bins = self.bins.get(third * per_third..(third + 1) * per_third)?;
            let (total, count) = bins.iter().fold(Bin::default(), sum)[track as usize];
            Some(total.checked_div(count)? as f64 / 1000.0)
        };
        Some([mean(0)?, mean(1)?, mean(2)?])
    }

    pub fn points(&self) -> Vec<TimelinePoint> {
        let point = |(index, bin): (u32, &Bin)| {
            let [good_percent, ttft_mean_ms, waiting, kv_usage_percent] =
                bin.map(|(sum, count)| Some(sum.checked_div(count)? as f64 / 1000.0));
            let seconds = self.width().as_secs_f64() * f64::from(index);
            TimelinePoint { seconds, good_percent, ttft_mean_ms, waiting, kv_usage_percent }
        };
        (0..).zip(&self.bins).filter(|(_, bin)| **bin != Bin::default()).map(point).collect()
    }

    fn width(&self) -> Duration {
        NARROWEST.saturating_mul(2u32.saturating_pow(self.doublings.into()))
    }

    fn add_bin(&mut self, at: Duration, bin: &Bin) {
        let place = |timeline: &Self| (at.as_millis() / timeline.width().as_millis()) as usize;
        while place(self) >= MOST_BINS && self.doublings < 32 {
            self.widen();
        }
        let index = place(self).min(MOST_BINS - 1);
        self.bins.resize(self.bins.len().max(index + 1), Bin::default());
        self.bins[index] = sum(self.bins[index], bin);
    }

    fn widen(&mut self) {
        self.bins = self.bins.chunks(2).map(|pair| pair.iter().fold(Bin::default(), sum)).collect();
        self.doublings += 1;
    }
}

fn sum(ours: Bin, theirs: &Bin) -> Bin {
    std::array::from_fn(|track| {
        (ours[track].0.saturating_add(theirs[track].0), ours[track].1.saturating_add(theirs[track].1))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn parts_merge_to_the_whole_in_few_bins_that_have_the_right_means(
            readings in prop::collection::vec((0..10_000_000u64, 0..100u8, 0..3usize), 1..200),
        ) {
            let (mut whole, mut parts, mut merged) = <(Timeline, [Timeline; 3], Timeline)>::default();
            for (ms, value, part) in &readings {
                for timeline in [&mut whole, &mut parts[*part]] {
                    timeline.add(Duration::from_millis(*ms), Track::Waiting, (*value).into());
                }
            }
            parts.iter().for_each(|part| merged.merge(part, Duration::ZERO));
            prop_assert!(merged == whole && whole.bins.len() <= MOST_BINS);
            for point in whole.points() {
                let span = point.seconds..point.seconds + whole.width().as_secs_f64();
                let inside: Vec<_> = readings.iter().filter(|it| span.contains(&(it.0 as f64 / 1000.0))).collect();
                let mean = inside.iter().map(|it| f64::from(it.1)).sum::<f64>() / inside.len() as f64;
                prop_assert!((point.waiting.unwrap() - mean).abs() <= 0.001 && point.good_percent.is_none());
            }
        }
    }
}
