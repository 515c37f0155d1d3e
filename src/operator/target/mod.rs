//! Resolves a run's target to addresses and pods. It only reads the API server, and never dials the target.

mod address;
mod cluster;
mod fingerprint;
mod gateway;
mod obstacle;
mod pods;
mod pool;
mod resolve;
mod rollout;
mod snapshot;
#[cfg(test)]
mod tests;

pub use obstacle::Obstacle;
pub use pool::pool_selectors;
pub use resolve::{Resolved, has_changed, resolve, templates};
pub use snapshot::TargetSnapshot;
