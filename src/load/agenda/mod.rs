//! When each request of recorded conversations is due, which depends on when the ones before it ended.
//!
//! A conversation keeps to one worker and one endpoint, as a client with a prefix cache in mind would.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
    sync::Arc,
    time::Duration,
};

use super::{
    schedule::{ScheduledSend, WorkerShard},
    sessions::SessionTurn,
    stage_load::{Extent, Pace, StageLoad},
};
use crate::workload::{ArrivalTimes, Conversations, Deck};

/// A successor with a shorter pause is built while the request before it is in flight.
pub const LEAD: Duration = Duration::from_millis(250);

pub struct Agenda {
    times: Arc<ArrivalTimes>,
    /// How many times as fast as in the spec the trace is played.
    haste: f64,
    end: Duration,
    /// This worker's conversations that are yet to open, each with its endpoint.
    unopened: Box<dyn Iterator<Item = (usize, usize)> + Send>,
    open: HashMap<usize, Open>,
    /// By position: how many replies it still waits for, and the soonest that the others allow.
    waiting: HashMap<u64, (u32, Duration)>,
    ready: BinaryHeap<Reverse<(Duration, u64)>>,
}

struct Open {
    start: Duration,
    endpoint: usize,
    requests_left: u32,
}

impl Agenda {
    /// `None` unless the load is a trace of conversations.
    pub fn of(load: &StageLoad, shard: WorkerShard, haste: f64) -> Option<Self> {
        let Pace::Recorded(times) = &load.pace else { return None };
        let Conversations { each, concurrency, .. } = times.conversations()?;
        let (concurrency, mut deck) = (*concurrency, Deck::new(load.seed.named("endpoints"), shard.endpoints));
        let unopened = (0..each.len()).filter_map(move |index| {
            let slot = concurrency.map(|slots| index % slots as usize);
            let endpoint = slot.map_or_else(|| deck.card(index as u64), |slot| slot % shard.endpoints);
            shard.owns(slot.unwrap_or(index) as u64, endpoint).then_some((index, endpoint))
        });
        let (open, waiting, ready) = Default::default();
        let end = if let Extent::For(time) = load.extent { time } else { Duration::MAX };
        let mut agenda =
            Self { times: Arc::clone(times), haste, end, unopened: Box::new(unopened), open, waiting, ready };
        match concurrency {
            Some(slots) => shard.openings(slots).into_iter().for_each(|at| agenda.open_next(Some(at))),
            None => agenda.open_next(None),
        }
        Some(agenda)
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.ready.peek().map(|Reverse((due, _))| *due).filter(|due| *due < self.end)
    }

    /// The next request, if it is due by then.
    pub fn take(&mut self, by: Duration) -> Option<(u64, ScheduledSend)> {
        self.next_due().filter(|due| *due <= by)?;
        let Reverse((due, position)) = self.ready.pop()?;
        let endpoint = self.open.get(&self.conversations().turns[position as usize].conversation)?.endpoint;
        if self.conversations().concurrency.is_none() && self.turn(position).session == position {
            self.open_next(None);
        }
        Some((position, ScheduledSend { due, endpoint }))
    }

    pub fn turn(&self, position: u64) -> SessionTurn {
        let Conversations { turns, each, .. } = self.conversations();
        let turn = &turns[position as usize];
        SessionTurn { session: each[turn.conversation].openers[0], turn: turn.number, subagent: turn.subagent }
    }

    /// Those that may be due within [`LEAD`] of its end.
    pub fn close_behind(&self, position: u64) -> impl Iterator<Item = u64> {
        let turns = &self.conversations().turns;
        let is_close = |(next, pause): &&(u64, Duration)| *pause < LEAD && !turns[*next as usize].keeps_its_time;
        turns[position as usize].next.iter().filter(is_close).map(|(next, _)| *next)
    }

    /// However it ended, since no later prompt is made of its reply. It says whether its conversation is over.
    pub fn end(&mut self, position: u64, at: Duration) -> bool {
        let times = Arc::clone(&self.times);
        let Some(Conversations { turns, concurrency, .. }) = times.conversations() else { return false };
        let turn = &turns[position as usize];
        for &(next, pause) in &turn.next {
            let (left, due) = self.waiting.remove(&next).unwrap_or((turns[next as usize].awaited, Duration::ZERO));
            let due = due.max(at.saturating_add(pause.div_f64(self.haste)));
            match left {
                1 => self.schedule(next, due),
                _ => _ = self.waiting.insert(next, (left - 1, due)),
            }
        }
        let Some(open) = self.open.get_mut(&turn.conversation) else { return false };
        open.requests_left -= 1;
        let is_over = open.requests_left == 0;
        if let Some(Open { endpoint, .. }) = is_over.then(|| self.open.remove(&turn.conversation)).flatten()
            && concurrency.is_some()
        {
            // The slot keeps its endpoint, so that each has its share of the concurrency.
            self.unopened.next().into_iter().for_each(|(index, _)| self.open(index, endpoint, Some(at)));
        }
        is_over
    }

    fn open_next(&mut self, start: Option<Duration>) {
        self.unopened.next().into_iter().for_each(|(index, endpoint)| self.open(index, endpoint, start));
    }

    /// With no `start`, at its recorded time.
    fn open(&mut self, index: usize, endpoint: usize, start: Option<Duration>) {
        let conversation = &self.conversations().each[index];
        let (openers, requests_left) = (conversation.openers.clone(), conversation.requests);
        let start = start.unwrap_or_else(|| self.recorded(openers[0]));
        self.open.insert(index, Open { start, endpoint, requests_left });
        openers.into_iter().for_each(|position| self.schedule(position, start));
    }

    fn schedule(&mut self, position: u64, soonest: Duration) {
        let turn = &self.conversations().turns[position as usize];
        let since_start = self.recorded(position).saturating_sub(self.recorded(self.turn(position).session));
        let as_recorded =
            self.open.get(&turn.conversation).filter(|_| turn.keeps_its_time).map(|it| it.start + since_start);
        self.ready.push(Reverse((soonest.max(as_recorded.unwrap_or_default()), position)));
    }

    fn recorded(&self, position: u64) -> Duration {
        self.times.due(position).unwrap_or_default().div_f64(self.haste)
    }

    fn conversations(&self) -> &Conversations {
        self.times.conversations().expect("an agenda is made only for conversations")
    }
}

#[cfg(test)]
mod tests;
