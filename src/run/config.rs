//! What a run is to do.

use serde::{Deserialize, Serialize};

use crate::{api::BenchmarkRunSpec, client::Access, load::WorkerShard};

/// All that the workers of a run are told before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunConfig {
    pub spec: BenchmarkRunSpec,
    pub seed: u64,
    /// One that no other run has, even if the spec pins `seed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fresh_seed: Option<u64>,
    /// In `output.bucket`, for load pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub access: Access,
    /// With several endpoints, never more than there are of them.
    pub workers: usize,
}

impl RunConfig {
    pub fn shard(&self, worker: usize) -> WorkerShard {
        WorkerShard { worker, workers: self.workers, endpoints: self.access.endpoints.len() }
    }

    pub(super) fn shards(&self) -> Vec<WorkerShard> {
        (0..self.workers).map(|worker| self.shard(worker)).collect()
    }
}
