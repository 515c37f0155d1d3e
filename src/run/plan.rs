//! What a run is to do, and the one rule for what comes next.

use serde::{Deserialize, Serialize};

use crate::{
    api::BenchmarkRunSpec,
    client::Access,
    load::{Seat, Step},
    report::{Ledger, StageTally, Verdict, judge},
};

/// All that the workers of a run are told before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub spec: BenchmarkRunSpec,
    pub seed: u64,
    pub access: Access,
    /// With several endpoints, never more than there are of them.
    pub workers: usize,
}

pub enum Next {
    Run(Step),
    End(Verdict),
}

impl Plan {
    pub fn seat(&self, worker: usize) -> Seat {
        Seat { worker, workers: self.workers, endpoints: self.access.endpoints.len() }
    }

    pub fn next(&self, ledger: &Ledger) -> Next {
        if !ledger.warmed_up && self.spec.load.warmup.is_some_and(|warmup| !warmup.0.is_zero()) {
            Next::Run(Step::Warmup)
        } else if ledger.stages.len() < self.spec.load.stages.len() {
            Next::Run(Step::Stage(ledger.stages.len()))
        } else {
            Next::End(judge(&self.spec, ledger))
        }
    }

    /// Enters what the workers measured in the step that [`Self::next`] named.
    pub fn fold<'a>(&self, ledger: &mut Ledger, step: Step, tallies: impl IntoIterator<Item = &'a StageTally>) {
        let Step::Stage(index) = step else {
            ledger.warmed_up = true;
            return;
        };
        let mut merged = StageTally::default();
        tallies.into_iter().for_each(|tally| merged.merge(tally));
        if let Some(stage) = self.spec.load.stages.get(index) {
            ledger.add(stage, &merged);
        }
    }
}
