//! When to send: the schedule, the send loop, and one record for each request.

mod dispatch;
mod pulse;
mod record;
mod schedule;
mod sender;
mod sessions;
mod shape;

pub use dispatch::run_stage;
pub use pulse::Pulse;
pub use record::{CountedBy, Record, Success, millis};
pub use schedule::Seat;
pub use sender::{Destination, Sender};
pub use sessions::Sessions;
pub use shape::{Shape, Step};
