//! All that a decision about a run rests on.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    judge::Ledger,
    operator::{
        job::JobState,
        owned_objects::Leftover,
        target::{Drift, Obstacle, Resolved, TargetSnapshot},
    },
    pod::{Command, Phase},
    run::RunConfig,
};

/// Targets are not watched, since that would mean caching every pod of the cluster.
pub const POLL_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// The children of earlier runs. Looked for only before the start.
    pub leftovers: Vec<Leftover>,
    /// Looked up only while there are no orders.
    pub target: Option<Result<Resolved, Obstacle>>,
    /// The name of a run that has the target's pods, or has waited longer for them.
    pub ahead: Option<String>,
    pub drift: Option<Drift>,
    /// Since the verdict that stands, under `onRollout`.
    pub rolled_out: bool,
    pub orders: Option<Orders>,
    /// Begun once every worker is ready.
    pub ledger: Option<Ledger>,
    pub workers: Vec<SeenWorker>,
    pub job: JobState,
    /// A ConfigMap that is gone or cannot be read.
    pub config_map_fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Orders {
    pub config: RunConfig,
    pub snapshot: TargetSnapshot,
    pub command: Command,
}

#[derive(Clone, Debug, Default)]
pub struct SeenWorker {
    /// `None` until a pod has claimed the place.
    pub phase: Option<Phase>,
    /// The later of its last write and the last order.
    pub last_contact: Option<Timestamp>,
}
