//! What all passes share.

use kube::Client;

use super::{
    background::Background,
    build::PodSettings,
    metrics::{Metrics, Source},
    queue::Queue,
    retries::Retries,
};
use crate::plan::study::Forecast;

pub struct Context {
    pub client: Client,
    pub pods: PodSettings,
    pub runs_studies: bool,
    pub forecasts: Background<Forecast>,
    pub queue: Queue,
    pub retries: Retries,
    pub metrics: Metrics,
}

impl Context {
    /// Forgets the metrics, the failures and the forecasts of all other resources.
    pub fn retain(&self, keep: impl Fn(&Source) -> bool) {
        self.metrics.retain(&keep);
        self.retries.retain(&keep);
        self.forecasts.retain(&keep);
    }
}
