//! Models of TTFT and TPOT: their features, their samples, their training and their file.

mod buckets;
mod features;
mod forest;
mod model;
mod queues;
mod samples;
#[cfg(test)]
mod tests;
mod train;

pub use buckets::Buckets;
pub use model::{MODEL_FILE, Model};
pub use samples::{read_samples, read_situations, to_json_lines};
pub use train::{Card, train};
