//! How load pods and trainers are told and heard: through ConfigMaps, so that all state is in the API server.

mod letter;
mod mailbox;
mod messages;
mod mounts;
mod trainer;
mod worker;

pub use letter::{Letter, last_written, put_file};
pub use mailbox::Mailbox;
pub use messages::*;
pub use mounts::{CLIENT_IDENTITY_MOUNT, Mount};
pub use trainer::train;
pub use worker::work;
