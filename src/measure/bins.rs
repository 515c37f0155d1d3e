//! A distribution of times to about 1%, small enough to keep for each block of a stage.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

const BINS_AN_OCTAVE: f64 = 64.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bins(BTreeMap<u16, u64>);

impl Bins {
    pub fn add(&mut self, time: Duration) {
        *self.0.entry(((time.as_micros().max(1) as f64).log2() * BINS_AN_OCTAVE).round() as u16).or_default() += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(bin, count)| *self.0.entry(*bin).or_default() += count);
    }

    pub fn len(&self) -> u64 {
        self.0.values().sum()
    }

    /// Each bin's middle in milliseconds, and its count, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = (f64, u64)> {
        self.0.iter().map(|(bin, count)| ((f64::from(*bin) / BINS_AN_OCTAVE).exp2() / 1000.0, *count))
    }

    pub fn geometric_mean_ms(&self) -> Option<f64> {
        let logs: f64 = self.iter().map(|(ms, count)| ms.ln() * count as f64).sum();
        (!self.0.is_empty()).then(|| (logs / self.len() as f64).exp())
    }

    /// Where the lowest `share` of the times end: a bin, and how much of that bin is still among them.
    pub fn cut(&self, share: f64) -> Option<Cut> {
        let mut left = share * self.len() as f64;
        self.0.iter().find_map(|(&bin, &count)| {
            left -= count as f64;
            (left <= 0.0).then(|| Cut { bin, part: 1.0 + left / count as f64 })
        })
    }

    pub fn count_under(&self, Cut { bin, part }: Cut) -> f64 {
        self.0.range(..=bin).map(|(at, count)| *count as f64 * if *at == bin { part } else { 1.0 }).sum()
    }
}

#[derive(Clone, Copy)]
pub struct Cut {
    bin: u16,
    part: f64,
}
