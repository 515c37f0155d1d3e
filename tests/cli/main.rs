//! The commands, run as a user runs them, against servers on real sockets.

#[path = "../common/mod.rs"]
mod common;
mod formats;
mod load;
mod manifests;
mod models;
mod runner;
mod server;
mod simulator;
mod transport;
mod verdicts;
