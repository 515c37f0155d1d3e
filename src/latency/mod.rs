//! Models of TTFT and TPOT: their features, their samples, their training and their file.

mod assessment;
mod bayes;
mod buckets;
mod estimate;
mod estimator;
mod features;
mod forest;
mod joblib;
mod known;
mod leaves;
mod line;
mod model;
mod queues;
mod review;
mod roles;
mod samples;
mod score;
#[cfg(test)]
mod tests;
mod train;
mod tree;

pub use buckets::{Buckets, QUEUE_BANDS, bucket};
pub use features::Feature;
pub use known::Known;
pub use model::{MAX_MODEL_MEBIBYTES, MODEL_FILE, Model, model_file};
pub use review::drift;
pub use roles::splits_requests;
pub use samples::{MAX_LATENCY_MS, read_samples, read_situations, to_json_lines};
pub use train::{Card, Recipe, train};
