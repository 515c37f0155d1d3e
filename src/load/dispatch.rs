//! The one send loop: it starts each request at its time, and hands on its record when it ends.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    task::{JoinError, JoinSet},
    time::{Instant, sleep_until},
};

use super::{
    schedule::{ScheduledSend, WorkerShard},
    sender::{Measurement, Prepared, Sender, StageClock},
    sessions::{History, Sessions},
    stage_load::{Extent, Pace, StageLoad},
};
use crate::{process::spawn_background, workload::RequestStream};

/// How far ahead of their time requests are built, whichever is less.
const LOOKAHEAD_REQUESTS: usize = 256;
const LOOKAHEAD_BYTES: usize = 4 << 20;

/// A request, its time if that is fixed, and its room in the look-ahead.
type Built = (Option<ScheduledSend>, Prepared, OwnedSemaphorePermit);

/// Sends `shard`'s part of a stage and waits for every reply. Dropping the future stops the load at once.
pub async fn run_stage(
    sender: Arc<Sender>,
    contents: RequestStream,
    sessions: Sessions,
    shard: WorkerShard,
    load: StageLoad,
    mut on_end: impl FnMut(Measurement),
) -> anyhow::Result<()> {
    let mut upcoming = build_ahead(Arc::clone(&sender), contents, shard, load.clone())?;
    let mut next = upcoming.recv().await;
    let most = sender.max_in_flight.map_or(usize::MAX, |total| shard.slots(total).len());
    let mut in_flight = InFlight::new(shard, &load, sessions);

    while let Some((fixed, request, room)) = next.transpose()? {
        let scheduled = match fixed {
            Some(scheduled) => in_flight.until_due(scheduled, &mut on_end).await?,
            None => match in_flight.until_slot_is_free(&mut on_end).await? {
                Some(scheduled) => scheduled,
                None => break,
            },
        };
        if in_flight.requests.len() < most {
            in_flight.launch(&sender, request, scheduled);
        } else {
            on_end(sender.hold_back(&request, in_flight.clock, scheduled.due));
        }
        drop(room);
        next = upcoming.recv().await;
    }
    while let Some(ended) = in_flight.requests.join_next().await {
        on_end(ended?.measurement);
    }
    Ok(())
}

/// Builds requests on a thread of their own, where a long prompt delays nobody's tokens.
fn build_ahead(
    sender: Arc<Sender>,
    mut contents: RequestStream,
    shard: WorkerShard,
    load: StageLoad,
) -> io::Result<mpsc::Receiver<anyhow::Result<Built>>> {
    let (built, upcoming) = mpsc::channel(LOOKAHEAD_REQUESTS);
    let (room, runtime) = (Arc::new(Semaphore::new(LOOKAHEAD_BYTES)), Handle::current());
    spawn_background(move || {
        let mut requests = shard.schedule(load).map(|send| {
            let request = sender.prepare(send.position, contents.at(send.position)?, None);
            // However large they are, a few are ready.
            let bytes = request.bytes().min(LOOKAHEAD_BYTES / 4) as u32;
            Ok((send.fixed, request, runtime.block_on(Arc::clone(&room).acquire_many_owned(bytes))?))
        });
        requests.all(|request| built.blocking_send(request).is_ok())
    })?;
    Ok(upcoming)
}

/// The requests in flight.
struct InFlight {
    clock: StageClock,
    requests: JoinSet<Ended>,
    sessions: Sessions,
    /// Under a concurrency: when each slot that is not used yet opens, and when sending ends.
    openings: VecDeque<Duration>,
    end: Duration,
    /// This worker's endpoints, least recently used first, with their requests in flight.
    endpoints: VecDeque<(usize, u32)>,
}

struct Ended {
    measurement: Measurement,
    history: Option<History>,
    endpoint: usize,
    at: Instant,
}

impl InFlight {
    fn new(shard: WorkerShard, load: &StageLoad, sessions: Sessions) -> Self {
        Self {
            openings: if let Pace::Concurrency(total) = load.pace { shard.openings(total) } else { VecDeque::new() },
            end: if let Extent::For(duration) = load.extent { duration } else { Duration::MAX },
            endpoints: (0..shard.endpoints)
                .filter(|index| shard.owns_endpoint(*index))
                .map(|index| (index, 0))
                .collect(),
            requests: JoinSet::new(),
            sessions,
            clock: StageClock { stage: load.stage, start: Instant::now() },
        }
    }

    fn launch(&mut self, sender: &Arc<Sender>, request: Prepared, ScheduledSend { due, endpoint }: ScheduledSend) {
        // A later turn cannot be built ahead, since it carries a reply that has only just come.
        let request = match self.sessions.resume(&request.content, endpoint, Instant::now()) {
            Some((content, turn)) => sender.prepare(request.position, content, Some(turn)),
            None => request,
        };
        let (sender, clock) = (Arc::clone(sender), self.clock);
        self.requests.spawn(async move {
            let (measurement, history) = sender.send(request, endpoint, clock, due).await;
            // From the reply's own end, so that any time for which the slot then stands idle shows as send lag.
            let at = clock.start + measurement.record.ended();
            Ended { measurement, history, endpoint, at }
        });
    }

    fn finish(&mut self, ended: Ended) -> Measurement {
        if let Some(history) = ended.history {
            self.sessions.keep(history, ended.endpoint, ended.at);
        }
        ended.measurement
    }

    async fn until_due(
        &mut self,
        scheduled: ScheduledSend,
        on_end: &mut impl FnMut(Measurement),
    ) -> Result<ScheduledSend, JoinError> {
        let mut due = std::pin::pin!(sleep_until(self.clock.start + scheduled.due));
        loop {
            tokio::select! {
                // Records first: in a client that is behind its schedule, they would otherwise pile up.
                biased;
                Some(ended) = self.requests.join_next() => on_end(self.finish(ended?)),
                () = &mut due => return Ok(scheduled),
            }
        }
    }

    /// A request is due when the one before it in its slot ends. `None` once the stage's time is up.
    async fn until_slot_is_free(
        &mut self,
        on_end: &mut impl FnMut(Measurement),
    ) -> Result<Option<ScheduledSend>, JoinError> {
        let opening = self.openings.front().copied();
        let due = tokio::select! {
            biased;
            () = sleep_until(self.clock.start + opening.unwrap_or_default()), if opening.is_some() => {
                self.openings.pop_front();
                self.clock.start.elapsed()
            }
            Some(ended) = self.requests.join_next() => {
                let ended = ended?;
                self.endpoints.iter_mut().filter(|(index, _)| *index == ended.endpoint).for_each(|(_, busy)| *busy -= 1);
                let freed = ended.at - self.clock.start;
                on_end(self.finish(ended));
                freed
            }
            else => return Ok(None),
        };
        Ok(self.take_idlest_endpoint().filter(|_| due < self.end).map(|endpoint| ScheduledSend { due, endpoint }))
    }

    fn take_idlest_endpoint(&mut self) -> Option<usize> {
        let idlest = (0..self.endpoints.len()).min_by_key(|index| self.endpoints[*index].1)?;
        let (endpoint, busy) = self.endpoints.remove(idlest)?;
        self.endpoints.push_back((endpoint, busy + 1));
        Some(endpoint)
    }
}
