//! A stage's load, in a form that cannot be contradictory.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    api::{Arrival, Load, Span},
    workload::Seed,
};

const DEFAULT_BURSTINESS: f64 = 0.5;

/// A part of a run that all workers start together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Warmup,
    /// An index into `load.stages`.
    Stage(usize),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warmup => f.write_str("warm-up"),
            Self::Stage(index) => write!(f, "stage {}", index + 1),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub pace: Pace,
    pub extent: Extent,
    pub seed: Seed,
}

#[derive(Clone, Copy, Debug)]
pub enum Pace {
    /// Gaps follow a gamma distribution of shape `burstiness`, or with none are equal.
    Rate {
        per_second: f64,
        burstiness: Option<f64>,
    },
    Concurrency(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    For(Duration),
    Requests(u64),
}

impl Shape {
    /// `None` if `load` has no such step.
    pub fn of(load: &Load, step: Step, run_seed: Seed) -> Option<Self> {
        let (stage, extent, seed) = match step {
            Step::Warmup => (load.stages.first()?, Extent::For(load.warmup?.0), run_seed.named("warm-up")),
            Step::Stage(index) => {
                let stage = load.stages.get(index)?;
                let extent =
                    stage.duration.map(|Span(time)| Extent::For(time)).or(stage.requests.map(Extent::Requests));
                (stage, extent?, run_seed.named("stages").nth(index as u64))
            }
        };
        let burstiness = match load.arrival {
            Arrival::Constant => None,
            Arrival::Poisson => Some(1.0),
            Arrival::Gamma => Some(load.burstiness.unwrap_or(DEFAULT_BURSTINESS)),
        };
        let rate = stage.rate.map(|per_second| Pace::Rate { per_second, burstiness });
        Some(Self { pace: rate.or(stage.concurrency.map(Pace::Concurrency))?, extent, seed })
    }
}
