//! Each finished stage's records go to the bucket at once, so that they outlive a worker that is lost later.

use std::time::Duration;

use tokio::time::timeout;

use crate::{
    api::Bucket,
    measure::Step,
    run::{Journal, Output, Upload},
};

/// Well inside the operator's patience with a silent worker.
const DEADLINE: Duration = Duration::from_secs(90);

pub struct Checkpoints {
    bucket: Bucket,
    folder: String,
    worker: usize,
    uploaded_bytes: u64,
    names: Vec<String>,
    /// A bucket that is away would otherwise hold up every stage.
    has_failed: bool,
}

impl Checkpoints {
    pub fn new(bucket: Bucket, folder: String, worker: usize) -> Self {
        Self { bucket, folder, worker, uploaded_bytes: 0, names: Vec::new(), has_failed: false }
    }

    /// A failure is only logged, since the upload at the end may yet succeed.
    pub async fn keep(&mut self, step: Step, output: &Output, journal: &Journal) {
        let Some(index) = step.index().filter(|_| !self.has_failed) else { return };
        let (path, name) = (output.records_so_far(), format!("stage-{}/records-{}.jsonl", index + 1, self.worker));
        let upload = async {
            journal.flushed().await;
            let length = path.metadata()?.len();
            self.bucket.upload(&self.folder, &[Upload { path, name: name.clone(), from: self.uploaded_bytes }]).await?;
            anyhow::Ok(length)
        };
        match timeout(DEADLINE, upload).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(length) => {
                self.uploaded_bytes = length;
                self.names.push(name);
            }
            Err(error) => {
                self.has_failed = true;
                tracing::warn!("the records of {step} are not in the bucket yet: {error:#}");
            }
        }
    }

    /// Once the whole records are there. Keys that may only write leave them, which does no harm.
    pub async fn remove(&self) {
        if let Err(error) = self.bucket.remove(&self.folder, &self.names).await {
            tracing::info!("the records of single stages stay in the bucket: {error:#}");
        }
    }
}
