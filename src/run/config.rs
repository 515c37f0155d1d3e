//! What a run is to do, and the one rule for what comes next.

use serde::{Deserialize, Serialize};

use crate::{
    api::BenchmarkRunSpec,
    client::Access,
    judge::{Ledger, Verdict, judge},
    load::WorkerShard,
    measure::{StageTally, Step},
    plan::{judge_search, next_probe, probe_requests, settle_probe},
};

/// All that the workers of a run are told before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunConfig {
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

impl RunConfig {
    pub fn shard(&self, worker: usize) -> WorkerShard {
        WorkerShard { worker, workers: self.workers, endpoints: self.access.endpoints.len() }
    }

    pub fn next(&self, ledger: &Ledger) -> Next {
        let spec = &self.spec;
        let end = |verdict| Next::End(ledger.against_baseline(spec, verdict));
        if !ledger.warmed_up && spec.load.warmup.is_some_and(|warmup| !warmup.0.is_zero()) {
            Next::Run(Step::Warmup)
        } else if let Some(search) = &spec.load.search {
            next_probe(spec, search, ledger).map_or_else(|| end(judge_search(spec, ledger)), Next::Run)
        } else if ledger.stages.len() < self.fixed_stages() {
            Next::Run(Step::Stage(ledger.stages.len()))
        } else {
            end(judge(spec, ledger))
        }
    }

    /// Enters what the workers measured in the step that [`Self::next`] named.
    pub fn fold<'a>(&self, ledger: &mut Ledger, step: Step, tallies: impl IntoIterator<Item = &'a StageTally>) {
        if step == Step::Warmup {
            ledger.warmed_up = true;
            return;
        }
        let merged = StageTally::merged(tallies);
        ledger.add(&step.stage(&self.spec.load), &merged);
        if let Some(search) = &self.spec.load.search {
            settle_probe(&self.spec, search, ledger, &merged);
        }
    }

    /// A trace is one stage.
    pub fn fixed_stages(&self) -> usize {
        self.spec.load.stages.len().max(1)
    }

    /// Of any one stage whose size can be told beforehand.
    pub fn most_requests(&self) -> u64 {
        let load = &self.spec.load;
        let of_stages = (load.stages.iter()).filter_map(|stage| {
            stage.requests.or_else(|| Some((stage.rate? * stage.duration?.0.as_secs_f64()) as u64))
        });
        of_stages
            .chain(load.search.iter().map(|search| probe_requests(&self.spec, search, search.max_rate)))
            .max()
            .unwrap_or(0)
    }
}
