//! The send loop: it starts each request at its time, and hands on its record when it ends.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    task::JoinError,
    time::{Instant, sleep_until},
};

use super::{
    agenda::Agenda,
    builder::Builder,
    in_flight::{Ended, InFlight},
    replay::replay,
    schedule::{ScheduledSend, WorkerShard},
    sender::{Measurement, Prepared, Sender},
    sessions::Sessions,
    stage_load::{Extent, Pace, StageLoad},
};
use crate::{
    process::{Alarm, spawn_background},
    workload::RequestStream,
};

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
    let builder = Builder::new(Arc::clone(&sender), contents, &load);
    if let Some(agenda) = Agenda::of(&load, shard, 1.0) {
        return replay(agenda, builder, InFlight::new(sender, shard, load.stage), on_end).await;
    }
    let mut upcoming = build_ahead(builder, shard, load.clone())?;
    let mut next = upcoming.recv().await;
    let mut stage = Dispatch::new(sender, shard, &load, sessions);

    while let Some((fixed, request, room)) = next.transpose()? {
        let scheduled = match fixed {
            Some(scheduled) => stage.until_due(scheduled, &mut on_end).await?,
            None => match stage.until_slot_is_free(&mut on_end).await? {
                Some(scheduled) => scheduled,
                None => break,
            },
        };
        stage.launch(request, scheduled)?.into_iter().for_each(&mut on_end);
        drop(room);
        next = upcoming.recv().await;
    }
    while let Some(ended) = stage.in_flight.next_end().await {
        on_end(ended?.measurement);
    }
    Ok(())
}

/// Builds requests on a thread of their own, where a long prompt delays nobody's tokens.
fn build_ahead(
    mut builder: Builder,
    shard: WorkerShard,
    load: StageLoad,
) -> io::Result<mpsc::Receiver<anyhow::Result<Built>>> {
    let (built, upcoming) = mpsc::channel(LOOKAHEAD_REQUESTS);
    let (room, runtime) = (Arc::new(Semaphore::new(LOOKAHEAD_BYTES)), Handle::current());
    spawn_background(move || {
        let mut requests = shard.schedule(load).map(|send| {
            // It wakes once for many requests, and not for each.
            if built.capacity() == 0 {
                drop(runtime.block_on(built.reserve_many(LOOKAHEAD_REQUESTS / 8)));
            }
            let request = builder.build(send.position, None)?;
            // However large they are, a few are ready.
            let bytes = request.bytes().min(LOOKAHEAD_BYTES / 4) as u32;
            Ok((send.fixed, request, runtime.block_on(Arc::clone(&room).acquire_many_owned(bytes))?))
        });
        requests.all(|request| built.blocking_send(request).is_ok())
    })?;
    Ok(upcoming)
}

struct Dispatch {
    sender: Arc<Sender>,
    in_flight: InFlight,
    sessions: Sessions,
    alarm: Alarm,
    /// Under a concurrency: when each slot that is not used yet opens, and when sending ends.
    openings: VecDeque<Duration>,
    end: Duration,
    /// This worker's endpoints, least recently used first, with their requests in flight.
    endpoints: VecDeque<(usize, u32)>,
}

impl Dispatch {
    fn new(sender: Arc<Sender>, shard: WorkerShard, load: &StageLoad, sessions: Sessions) -> Self {
        Self {
            alarm: Alarm::new(),
            openings: if let Pace::Concurrency(total) = load.pace { shard.openings(total) } else { VecDeque::new() },
            end: if let Extent::For(duration) = load.extent { duration } else { Duration::MAX },
            endpoints: (0..shard.endpoints)
                .filter(|index| shard.owns_endpoint(*index))
                .map(|index| (index, 0))
                .collect(),
            in_flight: InFlight::new(Arc::clone(&sender), shard, load.stage),
            sender,
            sessions,
        }
    }

    fn launch(&mut self, request: Prepared, send: ScheduledSend) -> anyhow::Result<Option<Measurement>> {
        // A later turn cannot be built ahead, since it carries a reply that has only just come.
        let request =
            match self.sessions.in_place_of(request.position, &request.content, send.endpoint, Instant::now())? {
                Some((content, turn)) => self.sender.prepare(request.position, content, turn, request.hangs_up),
                None => request,
            };
        Ok(self.in_flight.launch(request, send))
    }

    fn finish(&mut self, Ended { measurement, history, endpoint }: Ended) -> Measurement {
        if let Some(history) = history {
            self.sessions.keep(history, endpoint, self.in_flight.clock.start + measurement.record.ended());
        }
        measurement
    }

    async fn until_due(
        &mut self,
        scheduled: ScheduledSend,
        on_end: &mut impl FnMut(Measurement),
    ) -> Result<ScheduledSend, JoinError> {
        let due = self.in_flight.clock.start + scheduled.due;
        loop {
            tokio::select! {
                // Records first: in a client that is behind its schedule, they would otherwise pile up.
                biased;
                Some(ended) = self.in_flight.next_end() => on_end(self.finish(ended?)),
                () = self.alarm.until(due) => return Ok(scheduled),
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
            () = sleep_until(self.in_flight.clock.start + opening.unwrap_or_default()), if opening.is_some() => {
                self.openings.pop_front();
                self.in_flight.clock.start.elapsed()
            }
            Some(ended) = self.in_flight.next_end() => {
                let ended = ended?;
                self.endpoints.iter_mut().filter(|(index, _)| *index == ended.endpoint).for_each(|(_, busy)| *busy -= 1);
                // From the reply's own end, so that any time for which the slot then stands idle shows as send lag.
                let freed = ended.measurement.record.ended();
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
