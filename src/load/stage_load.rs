//! A stage's load, in a form that cannot be contradictory.

use std::{sync::Arc, time::Duration};

use crate::{
    api::{Arrival, Load, Span},
    base::Seed,
    measure::Step,
    workload::ArrivalTimes,
};

const DEFAULT_BURSTINESS: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct StageLoad {
    /// From 1. The warm-up is 0.
    pub stage: usize,
    pub pace: Pace,
    pub extent: Extent,
    pub seed: Seed,
}

#[derive(Clone, Debug)]
pub enum Pace {
    /// Gaps follow a gamma distribution of shape `burstiness`, or with none are equal.
    Rate {
        per_second: f64,
        ramp_to: Option<f64>,
        burstiness: Option<f64>,
    },
    Concurrency(u32),
    Recorded(Arc<ArrivalTimes>),
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    For(Duration),
    Requests(u64),
    /// So many requests, with their gaps scaled to give just the rate. By chance, 100 would be some 10% off.
    AtExactRate(u64),
}

impl StageLoad {
    /// `None` if `load` has no such step.
    pub fn of(load: &Load, step: Step, run_seed: Seed, arrival_times: Option<&Arc<ArrivalTimes>>) -> Option<Self> {
        let stage = step.stage(load);
        let extent = match (step, stage.duration) {
            (Step::Probe { requests, .. }, _) => Extent::AtExactRate(requests),
            (_, Some(Span(time))) => Extent::For(time),
            _ => Extent::Requests(stage.requests.unwrap_or(u64::MAX)),
        };
        let burstiness = match load.arrival {
            Arrival::Constant => None,
            Arrival::Poisson => Some(1.0),
            Arrival::Gamma => Some(load.burstiness.unwrap_or(DEFAULT_BURSTINESS)),
        };
        let rate = stage.rate.map(|per_second| Pace::Rate { per_second, ramp_to: stage.ramp_to, burstiness });
        let pace = rate.or(stage.concurrency.map(Pace::Concurrency)).or(arrival_times.cloned().map(Pace::Recorded))?;
        let seed = step.index().map_or(run_seed.named("warm-up"), |index| run_seed.named("stages").nth(index as u64));
        Some(Self { stage: step.index().map_or(0, |index| index + 1), pace, extent, seed })
    }

    /// About how many it sends, if that can be told beforehand.
    pub fn requests(&self) -> Option<u64> {
        match (self.extent, &self.pace) {
            (_, Pace::Recorded(_)) => None,
            (Extent::Requests(count) | Extent::AtExactRate(count), _) => Some(count),
            (Extent::For(time), Pace::Rate { per_second, ramp_to, .. }) => {
                Some((time.as_secs_f64() * per_second.midpoint(ramp_to.unwrap_or(*per_second))) as u64)
            }
            (Extent::For(_), Pace::Concurrency(_)) => None,
        }
    }

    /// About how long it sends for, if that can be told beforehand.
    pub fn span(&self) -> Option<Duration> {
        match (self.extent, &self.pace) {
            (Extent::For(time), _) => Some(time),
            (Extent::Requests(count) | Extent::AtExactRate(count), Pace::Rate { per_second, ramp_to, .. }) => {
                Duration::try_from_secs_f64(count as f64 / per_second.midpoint(ramp_to.unwrap_or(*per_second))).ok()
            }
            _ => None,
        }
    }
}
