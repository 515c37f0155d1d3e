//! What all passes share.

use kube::{Client, runtime::events::Recorder};
use tokio::sync::Mutex;

use super::{build::PodSettings, metrics::Metrics, queue::Queue};

pub struct Context {
    pub client: Client,
    pub recorder: Recorder,
    pub pods: PodSettings,
    pub runs_studies: bool,
    pub queue: Mutex<Queue>,
    pub metrics: Metrics,
}
