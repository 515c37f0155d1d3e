//! The requests that have been sent and have not ended.

use std::sync::Arc;

use tokio::{
    task::{JoinError, JoinSet},
    time::Instant,
};

use super::{
    schedule::{ScheduledSend, WorkerShard},
    sender::{Measurement, Prepared, Sender, StageClock},
    sessions::History,
};

pub(super) struct InFlight {
    pub clock: StageClock,
    sender: Arc<Sender>,
    requests: JoinSet<Ended>,
    most: usize,
}

pub(super) struct Ended {
    pub measurement: Measurement,
    pub history: Option<History>,
    pub endpoint: usize,
}

impl InFlight {
    pub fn new(sender: Arc<Sender>, shard: WorkerShard, stage: usize) -> Self {
        let most = sender.max_in_flight.map_or(usize::MAX, |total| shard.slots(total).len());
        Self { clock: StageClock { stage, start: Instant::now() }, sender, requests: JoinSet::new(), most }
    }

    /// Gives its measurement at once if there is no room for it.
    pub fn launch(&mut self, request: Prepared, ScheduledSend { due, endpoint }: ScheduledSend) -> Option<Measurement> {
        if self.requests.len() >= self.most {
            return Some(self.sender.hold_back(&request, self.clock, due));
        }
        // Unboxed, it would take its room three times over in the task.
        let (sender, clock, request) = (Arc::clone(&self.sender), self.clock, Box::new(request));
        self.requests.spawn(async move {
            let (measurement, history) = sender.send(request, endpoint, clock, due).await;
            Ended { measurement, history, endpoint }
        });
        None
    }

    /// `None` if there are none.
    pub async fn next_end(&mut self) -> Option<Result<Ended, JoinError>> {
        self.requests.join_next().await
    }
}
