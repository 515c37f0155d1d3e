//! When to send: the schedule, the send loop, and one record for each request.

mod agenda;
mod builder;
mod dispatch;
mod in_flight;
mod lag_monitor;
mod replay;
mod replied;
mod sample;
mod schedule;
mod sender;
mod sessions;
mod stage_load;
mod traffic;
mod virtual_stage;

pub use agenda::Agenda;
pub use dispatch::run_stage;
pub use lag_monitor::LagMonitor;
pub use schedule::{ScheduledRequest, ScheduledSend, WorkerShard};
pub use sender::{Destination, Measurement, Sender};
pub use sessions::Sessions;
pub use stage_load::{Extent, StageLoad};
pub use traffic::TrafficSpec;
pub use virtual_stage::VirtualTarget;
