//! The commands, run as a user runs them, against servers on real sockets.

mod advice;
mod bucket;
#[path = "../common/mod.rs"]
mod common;
mod credentials;
mod formats;
mod guards;
mod load;
mod manifests;
mod models;
mod protocols;
mod runner;
mod search;
mod server;
mod serving;
mod simulator;
mod tokenizers;
mod traces;
mod transport;
mod verdicts;
mod workloads;
