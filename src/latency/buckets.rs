//! A bounded set of samples in which rare states outlive common ones.

use std::collections::{BTreeMap, VecDeque};

use super::features::prefix_bucket;
use crate::measure::{Sample, Situation};

/// The longest queue of each band but the last.
pub const QUEUE_BANDS: [u32; 4] = [0, 2, 5, 10];

/// Samples by queue depth, KV use and prefix score. When full, the fullest bucket loses its oldest.
#[derive(Clone)]
pub struct Buckets {
    capacity: usize,
    len: usize,
    buckets: BTreeMap<[u8; 3], VecDeque<Sample>>,
}

impl Buckets {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, len: 0, buckets: BTreeMap::new() }
    }

    /// Of samples that have times, in any order. One that comes by two ways counts once.
    pub fn of(mut samples: Vec<Sample>, capacity: usize) -> Self {
        samples.sort_by_key(|it| (it.timestamp, it.actual_ttft_ms.to_bits(), it.actual_tpot_ms.to_bits()));
        samples.dedup();
        let mut buckets = Self::new(capacity);
        samples.into_iter().for_each(|sample| buckets.add(sample));
        buckets
    }

    pub fn add(&mut self, sample: Sample) {
        self.buckets.entry(bucket(&sample.situation)).or_default().push_back(sample);
        self.len += 1;
        self.shrink_to(self.capacity);
    }

    pub fn shrink_to(&mut self, len: usize) {
        while self.len > len {
            self.buckets.values_mut().max_by_key(|bucket| bucket.len()).and_then(VecDeque::pop_front);
            self.len -= 1;
        }
    }

    /// In order of time.
    pub fn samples(&self) -> Vec<Sample> {
        let mut samples: Vec<_> = self.buckets.values().flatten().copied().collect();
        samples.sort_by_key(|sample| sample.timestamp);
        samples
    }
}

/// The gateway's own grid: the band of the queue, the twentieth of the KV cache and the quarter of the prefix score.
pub fn bucket(situation: &Situation) -> [u8; 3] {
    let queue = QUEUE_BANDS.partition_point(|deepest| *deepest < situation.num_request_waiting);
    [queue as u8, (situation.kv_cache_percentage * 20.0).min(19.0) as u8, prefix_bucket(situation) as u8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_one_state_keeps_its_newest_and_spares_the_others() {
        let mut buckets = Buckets::new(5);
        let rare = [
            Situation { num_request_waiting: 11, ..Situation::default() },
            Situation { kv_cache_percentage: 1.0, ..Situation::default() },
            Situation { prefix_cache_score: 0.9, ..Situation::default() },
        ];
        for (second, situation) in (0..100).zip(rare.into_iter().chain(std::iter::repeat(Situation::default()))) {
            let timestamp = jiff::Timestamp::from_second(second).ok();
            buckets.add(Sample { situation, actual_ttft_ms: second as f64, actual_tpot_ms: 0.0, timestamp });
        }
        assert_eq!(
            buckets.samples().iter().map(|sample| sample.actual_ttft_ms).collect::<Vec<_>>(),
            [0.0, 1.0, 2.0, 98.0, 99.0]
        );
    }
}
