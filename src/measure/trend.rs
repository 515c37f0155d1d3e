//! Whether requests waited longer and longer. Under a rate that a server cannot sustain, they do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A slope of 5% means a rate 5% over what the server gets through.
const LEAST_SLOPE: f64 = 0.05;
/// In seconds over the whole stage. A batch that fills up adds less.
const LEAST_GROWTH: f64 = 0.25;
const STANDARD_ERRORS: f64 = 3.0;

/// The sums that fit a line to waits against times of sending, both in seconds. They merge across workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WaitTrend([f64; 6]);

impl WaitTrend {
    pub fn add(&mut self, sent: Duration, waited: Duration) {
        let (x, y) = (sent.as_secs_f64(), waited.as_secs_f64());
        self.merge(&Self([1.0, x, y, x * x, x * y, y * y]));
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours += theirs);
    }

    /// How much longer requests waited with each second of `sending_time`, if that is clearly more than noise.
    pub fn growth(&self, sending_time: Duration) -> Option<Duration> {
        let [count, x, y, xx, xy, yy] = self.0;
        let (xx, xy, yy) = (xx - x * x / count, xy - x * y / count, yy - y * y / count);
        let slope = xy / xx;
        let standard_error = ((yy - slope * xy).max(0.0) / (count - 2.0) / xx).sqrt();
        let least = LEAST_SLOPE.max(LEAST_GROWTH / sending_time.as_secs_f64());
        Duration::try_from_secs_f64(slope).ok().filter(|_| slope > least && slope > STANDARD_ERRORS * standard_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_steady_and_telling_rise_is_growth() {
        type Wait = fn(u64) -> u64;
        let cases: [(u64, Wait, Option<u128>); 6] = [
            (100, |sent| 500 + sent / 5 + sent % 3, Some(200)),
            (100, |sent| 500 + sent / 50, None),
            (100, |sent| if sent == 9900 { 20_000 } else { 500 }, None),
            (10, |sent| sent / 5, None),
            (2, |sent| sent * 10, None),
            (0, |sent| sent, None),
        ];
        for (requests, wait, expected) in cases {
            let mut trend = WaitTrend::default();
            for sent in (0..requests).map(|index| index * 100) {
                trend.add(Duration::from_millis(sent), Duration::from_millis(wait(sent)));
            }
            let growth = trend.growth(Duration::from_millis(requests * 100));
            assert_eq!(growth.map(|growth| (growth.as_micros() + 500) / 1000), expected);
        }
    }
}
