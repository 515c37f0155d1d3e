//! Models of TTFT and TPOT: their features, their samples, their training and their file.

mod assessment;
mod bayes;
mod buckets;
mod estimate;
mod estimator;
mod features;
mod forest;
mod growth;
mod joblib;
mod known;
mod leaves;
mod lesson;
mod line;
mod model;
mod probe;
mod queues;
mod rehearsal;
mod review;
mod roles;
mod samples;
mod score;
mod survey;
#[cfg(test)]
mod tests;
mod train;
mod tree;
mod witnesses;

pub use buckets::Buckets;
pub use known::Known;
pub use lesson::Guide;
pub use model::{MAX_MODEL_MEBIBYTES, MODEL_FILE, Model, model_file};
pub use rehearsal::{Played, PromptMatch, Rehearsal, Traffic};
pub use review::drift;
pub use roles::splits_requests;
pub use samples::{
    MAX_LATENCY_MS, MAX_SAMPLES, halve, read_first_samples, read_samples, read_situations, to_json_lines,
};
pub use train::{Candidate, Card, Recipe, train};
