//! Resolves a run's target to addresses and pods. It only reads the API server, and never dials the target.

mod address;
mod cluster;
mod drift;
mod fingerprint;
mod gateway;
mod obstacle;
mod pod_set;
mod pod_state;
mod pods;
mod pool;
mod resolve;
mod resolved;
mod rollout;
mod service;
mod snapshot;
#[cfg(test)]
mod tests;

pub use drift::{Drift, drift};
pub use obstacle::Obstacle;
pub use pods::mesh_doubt;
pub use pool::pool_selectors;
pub use resolve::{resolve, templates};
pub use resolved::Resolved;
pub use snapshot::{TargetSnapshot, reached_no_server};
