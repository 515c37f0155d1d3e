//! Which of the requests that are sent waits for which. Everything here is by position.

use std::{collections::HashMap, time::Duration};

use super::requests::{Place, Wait};
use crate::api::TraceWorkload;

#[derive(Debug)]
pub struct Conversations {
    pub turns: Vec<Turn>,
    /// In the order of their starts.
    pub each: Vec<Conversation>,
    /// How many run at a time, if not as they were recorded.
    pub concurrency: Option<u32>,
}

#[derive(Debug)]
pub struct Conversation {
    /// The requests that wait for no other, starting with its first.
    pub openers: Vec<u64>,
    pub requests: u32,
}

#[derive(Debug, Default)]
pub struct Turn {
    /// An index into [`Conversations::each`].
    pub conversation: usize,
    /// From 1, within its agent.
    pub number: u32,
    pub subagent: Option<u32>,
    /// How many replies it waits for.
    pub awaited: u32,
    /// Whether it is due no sooner in its conversation than it was recorded.
    pub keeps_its_time: bool,
    /// The requests that wait for its reply, each with its pause.
    pub next: Vec<(u64, Duration)>,
    /// The turn whose whole prompt it starts with, where no hashes say otherwise.
    extends: Option<u64>,
}

impl Conversations {
    /// `order` has the rows that are sent, and the other lists are by row.
    pub(super) fn new(
        order: &[u32],
        times: &[i64],
        mut places: Vec<Place>,
        lengths: &[[u32; 2]],
        spec: &TraceWorkload,
    ) -> Self {
        let (speed, concurrency) = (spec.speed.unwrap_or(1.0), spec.concurrency);
        let longest = spec.max_pause.map_or(f64::INFINITY, |pause| pause.0.as_nanos() as f64);
        let mut positions = vec![None; places.len()];
        (0..).zip(order).for_each(|(position, row)| positions[*row as usize] = Some(position));
        bypass_unsent(&mut places, times, &positions);

        let (mut all, mut known) = (Self { turns: Vec::new(), each: Vec::new(), concurrency }, HashMap::new());
        for (position, row) in (0..).zip(order.iter().map(|row| *row as usize)) {
            let Place { conversation, subagent, follows } = &places[row];
            let conversation = *known.entry(*conversation).or_insert(all.each.len());
            let subagent = Some(*subagent).filter(|number| *number > 0);
            let mut turn = Turn { conversation, number: 1, subagent, keeps_its_time: true, ..Turn::default() };
            for &(before, wait) in follows {
                let Some(earlier) = positions[before as usize].filter(|earlier| *earlier < position) else { continue };
                let parent = &mut all.turns[earlier as usize];
                if parent.subagent == subagent {
                    turn.number = turn.number.max(parent.number + 1);
                    let is_longer = (1..=lengths[row][0]).contains(&lengths[before as usize][0]);
                    turn.extends = turn.extends.or((is_longer && wait != Wait::None).then_some(earlier));
                }
                let pause = match wait {
                    Wait::Pause(nanos) => Duration::from_nanos(((nanos as f64).min(longest) / speed) as u64),
                    Wait::Reply => Duration::ZERO,
                    Wait::None => continue,
                };
                parent.next.push((position, pause));
                turn.awaited += 1;
                turn.keeps_its_time &= wait == Wait::Reply;
            }
            all.each.resize_with(all.each.len().max(conversation + 1), || Conversation {
                openers: Vec::new(),
                requests: 0,
            });
            all.each[conversation].openers.extend((turn.awaited == 0).then_some(position));
            all.each[conversation].requests += 1;
            all.turns.push(turn);
        }
        all
    }

    /// The turns whose prompts that of `position` starts with, the shortest first.
    pub(super) fn extended_by(&self, position: u64) -> Vec<u64> {
        let extended = |position: &u64| self.turns[*position as usize].extends;
        let mut turns = Vec::from_iter(std::iter::successors(extended(&position), extended));
        turns.reverse();
        turns
    }
}

/// What followed a row that is not sent follows what that one did, after both pauses.
fn bypass_unsent(places: &mut [Place], times: &[i64], positions: &[Option<u64>]) {
    let mut rows = Vec::from_iter(0..places.len());
    rows.sort_by_key(|row| times[*row]);
    for row in rows {
        let through = |(before, wait): (u32, Wait)| match positions[before as usize] {
            Some(_) => vec![(before, wait)],
            None => {
                places[before as usize].follows.iter().map(|(first, earlier)| (*first, earlier.then(wait))).collect()
            }
        };
        let mut follows = Vec::from_iter(places[row].follows.iter().copied().flat_map(through));
        follows.sort_by_key(|(before, _)| *before);
        follows.dedup_by_key(|(before, _)| *before);
        places[row].follows = follows;
    }
}

impl Wait {
    fn then(self, later: Self) -> Self {
        match (self, later) {
            (Self::Pause(one), Self::Pause(other)) => Self::Pause(one.saturating_add(other)),
            (Self::None, _) | (_, Self::None) => Self::None,
            _ => Self::Reply,
        }
    }
}
