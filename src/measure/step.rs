//! The steps of a run: its warm-up and its stages.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::blocks::Repeat;
use crate::api::{Load, Stage};

/// A part of a run that all workers start together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Warmup,
    /// An index into `load.stages`, laid end to end for each repeat. A trace is the one stage of its run.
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

    pub fn repeat(self, load: &Load) -> Repeat {
        match self {
            Self::Stage(index) => {
                Repeat { index: index / load.stages.len().max(1), of: load.repeats.unwrap_or(1).max(1) as usize }
            }
            _ => Repeat::ONLY,
        }
    }

    /// Of a trace, it has neither a pace nor an extent.
    pub fn stage(self, load: &Load) -> Stage {
        match self {
            Self::Warmup => {
                let first = Self::Stage(0).stage(load);
                let rate = first.rate.or(load.search.as_ref().map(|search| search.min_rate));
                Stage { rate, ramp_to: None, duration: load.warmup, requests: None, ..first }
            }
            Self::Stage(index) => load.stages.get(index % load.stages.len().max(1)).cloned().unwrap_or(Stage::BLANK),
            Self::Probe { rate, requests, .. } => Stage { rate: Some(rate), requests: Some(requests), ..Stage::BLANK },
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
