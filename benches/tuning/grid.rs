//! Every setting of a study's candidates, each measured once with the same requests.

use std::collections::BTreeMap;

use inferslo::internals::{Goal, Run, Setting, Trial};

/// The share of the best goodput that a search is to reach.
const ENOUGH: f64 = 0.95;

pub struct Grid {
    pub goal: Goal,
    pub cells: BTreeMap<Setting, (Trial, Run)>,
}

impl Grid {
    pub fn goodput(&self, setting: Setting) -> f64 {
        self.cells[&setting].0.goodput().unwrap_or_default()
    }

    pub fn top(&self) -> f64 {
        self.cells.keys().map(|setting| self.goodput(*setting)).fold(0.0, f64::max)
    }

    pub fn is_enough(&self, setting: Setting) -> bool {
        self.goodput(setting) >= ENOUGH * self.top()
    }

    /// The settings from which there is something to find.
    pub fn starts(&self) -> Vec<Setting> {
        self.cells.keys().copied().filter(|setting| !self.is_enough(*setting)).collect()
    }

    /// The exact chance that random search has reached enough after `trials`, of which the first is its start.
    pub fn chance_within(&self, trials: usize) -> f64 {
        let (all, poor) = (self.cells.len(), self.starts().len());
        1.0 - (1..trials.min(all))
            .map(|tried| poor.saturating_sub(tried) as f64 / (all - tried) as f64)
            .product::<f64>()
    }
}
