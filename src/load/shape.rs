//! A stage's load, in a form that cannot be contradictory.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    api::{Arrival, Load, Span, Stage},
    workload::{Seed, Timeline},
};

const DEFAULT_BURSTINESS: f64 = 0.5;

/// A part of a run that all workers start together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Warmup,
    /// An index into `load.stages`. A trace is the one stage of its run.
    Stage(usize),
    /// A stage that a search has chosen.
    Probe {
        index: usize,
        rate: f64,
        requests: u64,
    },
}

impl Step {
    /// Its place among the stages of the report.
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Warmup => None,
            Self::Stage(index) | Self::Probe { index, .. } => Some(index),
        }
    }

    /// Of a trace, it has neither a pace nor an extent.
    pub fn stage(self, load: &Load) -> Stage {
        let blank = Stage { rate: None, concurrency: None, duration: None, requests: None, enforce: true };
        match self {
            Self::Warmup => {
                let first = Self::Stage(0).stage(load);
                let rate = first.rate.or(load.search.as_ref().map(|search| search.min_rate));
                Stage { rate, duration: load.warmup, requests: None, ..first }
            }
            Self::Stage(index) => load.stages.get(index).cloned().unwrap_or(blank),
            Self::Probe { rate, requests, .. } => Stage { rate: Some(rate), requests: Some(requests), ..blank },
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warmup => f.write_str("warm-up"),
            Self::Stage(index) => write!(f, "stage {}", index + 1),
            Self::Probe { index, rate, .. } => write!(f, "stage {} at {rate}/s", index + 1),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub pace: Pace,
    pub extent: Extent,
    pub seed: Seed,
}

#[derive(Clone, Debug)]
pub enum Pace {
    /// Gaps follow a gamma distribution of shape `burstiness`, or with none are equal.
    Rate {
        per_second: f64,
        burstiness: Option<f64>,
    },
    Concurrency(u32),
    Recorded(Arc<Timeline>),
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    For(Duration),
    Requests(u64),
    /// So many requests, with their gaps scaled to give just the rate. By chance, 100 would be some 10% off.
    AtExactRate(u64),
}

impl Shape {
    /// `None` if `load` has no such step.
    pub fn of(load: &Load, step: Step, run_seed: Seed, timeline: Option<&Arc<Timeline>>) -> Option<Self> {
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
        let rate = stage.rate.map(|per_second| Pace::Rate { per_second, burstiness });
        let pace = rate.or(stage.concurrency.map(Pace::Concurrency)).or(timeline.cloned().map(Pace::Recorded))?;
        let seed = step.index().map_or(run_seed.named("warm-up"), |index| run_seed.named("stages").nth(index as u64));
        Some(Self { pace, extent, seed })
    }
}
