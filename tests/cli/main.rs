//! The commands, run as a user runs them, against servers on real sockets.

mod advice;
mod api;
mod baselines;
mod bucket;
mod calibration;
#[path = "../common/mod.rs"]
mod common;
mod credentials;
mod downloads;
mod engines;
mod evidence;
mod first_steps;
mod formats;
mod guards;
mod inference_perf;
mod layout;
mod load;
mod manifests;
mod manual;
mod metrics_pages;
mod models;
mod output;
mod protocols;
mod records;
mod reports;
mod runner;
mod search;
mod server;
mod serving;
mod simulator;
mod submit;
mod tokenizers;
mod traces;
mod transport;
mod verdicts;
mod workloads;
