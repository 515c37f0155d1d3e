//! The objects that the controllers have in common, as plain values. Nothing here has a client or a clock.

mod environment;
mod job;
mod pod;
mod rights;
mod settings;
#[cfg(test)]
mod tests;

pub use job::JobRequest;
pub use pod::{COMPONENT_LABEL, InvalidPodOptions, PodRequest, scratch_volume};
pub use rights::{ConfigMapRights, Grant};
pub use settings::PodSettings;
