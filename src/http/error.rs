//! The ways in which an exchange with a server fails.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not connect: {0}")]
    Connect(io::Error),
    #[error("the connection broke: {0}")]
    Broken(io::Error),
    #[error("not valid HTTP: {0}")]
    Protocol(String),
}
