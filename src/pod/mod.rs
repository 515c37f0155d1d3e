//! How load pods, trainers and predictors are told and heard: through ConfigMaps, so that all state is in the API server.

mod checkpoints;
mod config_map_client;
mod config_map_value;
mod engine;
mod messages;
mod mounts;
mod predictor;
mod runs;
mod store;
mod trainer;
mod worker;

pub use config_map_client::ConfigMapClient;
pub use config_map_value::{ConfigMapValue, file, last_written, put_file};
pub use engine::simulated_target;
pub use messages::{
    Command, Drift, FittedEngine, JobNames, LOG_FORMAT_VARIABLE, Phase, SAMPLES_KEY, SampleSource, TrainingOrder,
    TrainingResult, UploadRequest, WITHHELD_ANNOTATION, WorkerState,
};
pub use mounts::{CLIENT_IDENTITY_MOUNT, Mount};
pub use predictor::predict;
pub use runs::{Runs, runs_in};
pub use store::{mismatches_in, newest_sample, samples_in};
pub use trainer::train;
pub use worker::work;
