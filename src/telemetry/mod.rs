//! Scrapes servers' metrics: for a pod's state as the gateway would see it, and for their activity through a stage.

mod limits;
mod locate;
mod meter;
mod observer;
mod own_load;
mod pod;
mod prefix;
mod scrape;
mod watch;

pub use limits::read_limits;
pub use locate::{check_named, locate, locate_all};
pub use meter::TokenMeter;
pub use observer::Observer;
#[cfg(test)]
pub use pod::PodState;
pub use prefix::PrefixIndex;
pub use scrape::queue_length;
pub use watch::PodWatch;
