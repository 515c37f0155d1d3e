//! What all passes share.

use kube::Client;

use super::{
    build::PodSettings,
    metrics::{Metrics, Source},
    queue::Queue,
    retries::Retries,
};

pub struct Context {
    pub client: Client,
    pub pods: PodSettings,
    pub runs_studies: bool,
    pub queue: Queue,
    pub retries: Retries,
    pub metrics: Metrics,
}

impl Context {
    /// Forgets the metrics and the failures of all other resources.
    pub fn retain(&self, keep: impl Fn(&Source) -> bool) {
        self.metrics.retain(&keep);
        self.retries.retain(&keep);
    }
}
