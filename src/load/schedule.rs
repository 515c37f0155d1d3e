//! One schedule for the whole stage, and each worker's part of it.
//!
//! Every worker computes the same schedule and keeps what is its own, so together they send exactly what one would.

use std::{collections::VecDeque, time::Duration};

use rand_distr::{Distribution, Gamma};

use super::stage_load::{Extent, Pace, StageLoad};
use crate::{base::Seed, workload::Deck};

/// More random gaps than this average out by themselves, and summing them would delay the start.
const MAX_GAPS_SCALED: u64 = 200_000;
/// Between the first requests of two slots, and from the first slot to the last.
const OPENING_GAP: Duration = Duration::from_millis(2);
const LONGEST_OPENING: Duration = Duration::from_millis(64);

/// A worker's place among the workers and endpoints of a run.
#[derive(Clone, Copy, Debug)]
pub struct WorkerShard {
    pub worker: usize,
    pub workers: usize,
    pub endpoints: usize,
}

/// One request of the schedule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScheduledRequest {
    /// Its place in the stage, over all workers.
    pub position: u64,
    /// Under a rate. Under a concurrency, it goes when and where a slot is free.
    pub fixed: Option<ScheduledSend>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScheduledSend {
    pub due: Duration,
    pub endpoint: usize,
}

impl WorkerShard {
    pub const ALONE: Self = Self { worker: 0, workers: 1, endpoints: 1 };

    /// Each of several endpoints has one owner, who therefore knows all that it is sent. A lone one is shared.
    pub fn owns_endpoint(self, endpoint: usize) -> bool {
        self.endpoints == 1 || endpoint % self.workers == self.worker
    }

    /// This worker's part of `concurrency`.
    pub fn slots(self, concurrency: u32) -> Vec<u64> {
        let own = |slot: &u64| self.owns(*slot, (slot % self.endpoints as u64) as usize);
        (0..u64::from(concurrency)).filter(own).collect()
    }

    /// When each of those slots sends its first request. Requests that are sent together reach a server in any order,
    /// and which of them share a batch then differs between paired runs for the rest of the stage.
    pub fn openings(self, concurrency: u32) -> VecDeque<Duration> {
        let gap = OPENING_GAP.min(LONGEST_OPENING / concurrency.max(1));
        self.slots(concurrency).into_iter().map(|slot| gap * slot as u32).collect()
    }

    pub fn schedule(
        self,
        StageLoad { pace, extent, seed, .. }: StageLoad,
    ) -> Box<dyn Iterator<Item = ScheduledRequest> + Send> {
        let (end, count) = match extent {
            Extent::For(duration) => (duration, u64::MAX),
            Extent::Requests(count) | Extent::AtExactRate(count) => (Duration::MAX, count),
        };
        let keep = |times: Box<dyn Iterator<Item = Duration> + Send>| {
            let mut endpoints = Deck::new(seed.named("endpoints"), self.endpoints * 4);
            Box::new((0..count).zip(times.take_while(move |due| *due < end)).filter_map(move |(position, due)| {
                let endpoint = endpoints.card(position) % self.endpoints;
                self.owns(position, endpoint)
                    .then_some(ScheduledRequest { position, fixed: Some(ScheduledSend { due, endpoint }) })
            }))
        };
        match pace {
            Pace::Rate { per_second, ramp_to, burstiness } => {
                keep(Box::new(arrivals(Ramp::new(per_second, ramp_to, extent), burstiness, extent, seed)))
            }
            Pace::Recorded(arrival_times) => {
                keep(Box::new((0..).map_while(move |position| arrival_times.due(position))))
            }
            Pace::Concurrency(concurrency) => {
                let slots = self.slots(concurrency);
                let positions = (0..).map_while(move |sent: usize| {
                    let lap = sent.checked_div(slots.len())? as u64;
                    Some(lap * u64::from(concurrency) + slots[sent % slots.len()]).filter(|position| *position < count)
                });
                Box::new(positions.map(|position| ScheduledRequest { position, fixed: None }))
            }
        }
    }

    pub(super) fn owns(self, position: u64, endpoint: usize) -> bool {
        match self.endpoints {
            1 => position % self.workers as u64 == self.worker as u64,
            _ => self.owns_endpoint(endpoint),
        }
    }
}

/// A rate that changes evenly with time. A steady one takes no time to.
#[derive(Clone, Copy)]
struct Ramp {
    start: f64,
    end: f64,
    /// Those that are due meanwhile, on average.
    requests: f64,
}

impl Ramp {
    fn new(start: f64, end: Option<f64>, extent: Extent) -> Self {
        let requests = end.map(|end| match extent {
            Extent::For(time) => start.midpoint(end) * time.as_secs_f64(),
            Extent::Requests(count) | Extent::AtExactRate(count) => count as f64,
        });
        Self { start, end: end.unwrap_or(start), requests: requests.unwrap_or(0.0) }
    }

    /// By when so many requests are due, on average.
    fn seconds_to(self, requests: f64) -> f64 {
        let within = requests.min(self.requests);
        // As with speed and distance, the square of the rate grows evenly with the count.
        let done = if within > 0.0 { within / self.requests } else { 0.0 };
        let rate = (self.start.powi(2) + (self.end.powi(2) - self.start.powi(2)) * done).sqrt();
        within / self.start.midpoint(rate) + (requests - within) / self.end
    }
}

/// Send times, the first at zero.
fn arrivals(ramp: Ramp, burstiness: Option<f64>, extent: Extent, seed: Seed) -> impl Iterator<Item = Duration> {
    let gaps = burstiness.and_then(|burstiness| Gamma::new(burstiness, 1.0 / burstiness).ok());
    // Counting in mean gaps keeps constant arrivals free of rounding drift.
    let mean_gaps = || {
        let mut rng = seed.named("arrivals").rng();
        std::iter::successors(Some(0.0), move |so_far| Some(so_far + gaps.map_or(1.0, |gaps| gaps.sample(&mut rng))))
    };
    let stretch = match extent {
        Extent::AtExactRate(count @ 2..=MAX_GAPS_SCALED) => {
            mean_gaps().nth(count as usize - 1).filter(|span| *span > 0.0).map_or(1.0, |span| (count - 1) as f64 / span)
        }
        _ => 1.0,
    };
    mean_gaps().map_while(move |so_far| Duration::try_from_secs_f64(ramp.seconds_to(so_far * stretch)).ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shards(workers: usize, endpoints: usize) -> impl Iterator<Item = WorkerShard> {
        (0..workers).map(move |worker| WorkerShard { worker, workers, endpoints })
    }

    fn whole_schedule(workers: usize, endpoints: usize, load: StageLoad) -> Vec<ScheduledRequest> {
        let mut schedule: Vec<_> = shards(workers, endpoints).flat_map(|shard| shard.schedule(load.clone())).collect();
        schedule.sort_by_key(|slot| slot.position);
        schedule
    }

    fn rate(burstiness: Option<f64>, extent: Extent) -> StageLoad {
        StageLoad { stage: 1, pace: Pace::Rate { per_second: 10.0, ramp_to: None, burstiness }, extent, seed: Seed(5) }
    }

    #[test]
    fn constant_arrivals_stay_evenly_spaced_across_workers() {
        let schedule = whole_schedule(4, 1, rate(None, Extent::For(Duration::from_secs(60))));
        let due: Vec<_> = schedule.iter().map(|slot| slot.fixed.unwrap().due).collect();
        assert_eq!(due, (0..600).map(|tenths| Duration::from_millis(tenths * 100)).collect::<Vec<_>>());
    }

    #[test]
    fn random_arrivals_have_their_rate_and_burstiness_across_workers() {
        for burstiness in [0.25, 1.0, 4.0] {
            let schedule = whole_schedule(3, 1, rate(Some(burstiness), Extent::Requests(40_000)));
            let due: Vec<_> = schedule.iter().map(|slot| slot.fixed.unwrap().due.as_secs_f64()).collect();
            let mean = due[39_999] / 39_999.0;
            let variance = due.windows(2).map(|pair| (pair[1] - pair[0] - mean).powi(2)).sum::<f64>() / 39_999.0;
            assert!((mean / 0.1 - 1.0).abs() < 0.03, "{mean}");
            assert!((mean * mean / variance / burstiness - 1.0).abs() < 0.06, "{variance}");
        }
    }

    #[test]
    fn a_ramp_has_the_rate_of_its_moment_up_or_down_by_time_or_by_count() {
        for (start, end) in [(10.0, 990.0), (990.0, 10.0), (500.0, 500.0)] {
            for (burstiness, extent) in
                [(None, Extent::For(Duration::from_secs(100))), (Some(1.0), Extent::Requests(50_000))]
            {
                let pace = Pace::Rate { per_second: start, ramp_to: Some(end), burstiness };
                let schedule = whole_schedule(3, 1, StageLoad { pace, ..rate(None, extent) });
                for quarter in 0..4 {
                    let sent = schedule.iter().filter(|it| it.fixed.unwrap().due.as_secs() / 25 == quarter).count();
                    let expected = 25.0 * (start + (end - start) * (quarter as f64 + 0.5) / 4.0);
                    assert!((sent as f64 / expected - 1.0).abs() < 0.06, "{start} to {end}: {sent} for {expected}");
                }
            }
        }
    }

    #[test]
    fn a_short_probe_has_just_its_rate_and_is_still_random() {
        let schedule = whole_schedule(2, 1, rate(Some(1.0), Extent::AtExactRate(21)));
        let due: Vec<_> = schedule.iter().map(|slot| slot.fixed.unwrap().due.as_secs_f64()).collect();
        assert!((due[20] - 2.0).abs() < 1e-6 && due.windows(2).any(|pair| pair[1] - pair[0] > 0.15), "{due:?}");
    }

    #[test]
    fn concurrency_is_divided_without_rounding_up() {
        let slots = |concurrency| shards(4, 1).map(|shard| shard.slots(concurrency).len()).collect::<Vec<_>>();
        assert_eq!((slots(45), slots(3)), (vec![12, 11, 11, 11], vec![1, 1, 1, 0]));
    }

    proptest! {
        #[test]
        fn slots_open_soon_and_one_after_another_however_workers_share_them(
            workers in 1..6usize,
            concurrency in prop::sample::select(&[1, 2, 8, 33, 5000][..]),
        ) {
            let mut openings: Vec<_> = shards(workers, 1).flat_map(|shard| shard.openings(concurrency)).collect();
            openings.sort();
            prop_assert_eq!((openings.len(), openings[0]), (concurrency as usize, Duration::ZERO));
            prop_assert!(openings.windows(2).all(|pair| pair[0] < pair[1] && pair[1] < LONGEST_OPENING));
        }

        #[test]
        fn the_workers_together_send_what_one_would(
            workers in 1..6usize,
            endpoints in prop::sample::select(&[1, 5, 8][..]),
            concurrency in prop::option::of(1..20u32),
            requests in 1..200u64,
        ) {
            let mut load = rate(Some(1.0), Extent::Requests(requests));
            load.pace = concurrency.map_or(load.pace, Pace::Concurrency);
            let together = whole_schedule(workers, endpoints, load.clone());
            prop_assert_eq!(together.len() as u64, requests);
            prop_assert_eq!(together, whole_schedule(1, endpoints, load.clone()));
            for shard in shards(workers, endpoints) {
                prop_assert!(shard.schedule(load.clone()).filter_map(|slot| slot.fixed).all(|fixed| shard.owns_endpoint(fixed.endpoint)));
            }
        }
    }
}
