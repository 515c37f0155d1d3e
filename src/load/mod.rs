//! When to send: the schedule, the send loop, and one record for each request.

mod dispatch;
mod pulse;
mod schedule;
mod sender;
mod sessions;
mod shape;

pub use dispatch::run_stage;
pub use pulse::Pulse;
pub use schedule::Seat;
pub use sender::{Destination, Sender};
pub use sessions::{Place, Sessions};
pub use shape::Shape;
