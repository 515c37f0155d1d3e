//! How load pods, trainers and predictors are told and heard: through ConfigMaps, so that all state is in the API server.

mod letter;
mod mailbox;
mod messages;
mod mounts;
mod predictor;
mod store;
mod trainer;
mod worker;

pub use letter::{Letter, file, last_written, put_file};
pub use mailbox::Mailbox;
pub use messages::*;
pub use mounts::{CLIENT_IDENTITY_MOUNT, Mount};
pub use predictor::predict;
pub use store::{newest_sample, samples_in};
pub use trainer::train;
pub use worker::work;
