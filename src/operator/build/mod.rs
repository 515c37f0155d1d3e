//! The objects that the controllers have in common, as plain values. Nothing here has a client or a clock.

mod job;
mod pod;
mod rights;
#[cfg(test)]
mod tests;

pub use job::JobRequest;
pub use pod::{COMPONENT_LABEL, InvalidPodOptions, PodRequest, PodSettings, scratch_volume};
pub use rights::{ConfigMapRights, Grant};
