//! Which row of a trace follows which: by Mooncake's `session_id`, or by Bailian's `parent_chat_id`.

use std::collections::HashMap;

use anyhow::{Context, bail, ensure};

use super::requests::{Place, Requests, Wait};
use crate::{api::TimeUnit, input::Row};

pub const SESSION_COLUMNS: [&str; 4] = ["session_id", "delay", "chat_id", "parent_chat_id"];
const NO_PARENT: &str = "-1";
/// A year, in any unit.
const LONGEST_DELAY: f64 = 3.2e13;
const MAY_BE_PARTS: &str = "a turn with no hash_ids is shorter than the one before it; its input_length was taken as its \
                            whole prompt, where AIPerf would add it to the earlier turns";

pub struct Sessions {
    /// Otherwise a row that has a time keeps it, and its `delay` may mean anything.
    must_wait: bool,
    delay_unit: TimeUnit,
    /// Each with its rows.
    sessions: HashMap<String, Vec<Turn>>,
    chats: HashMap<String, u32>,
    /// Each with its parent's `chat_id`.
    children: Vec<(Turn, String)>,
}

struct Turn {
    row: u32,
    place: String,
    delay: Option<i64>,
    has_hashes: bool,
}

impl Sessions {
    pub fn new(must_wait: bool, unit: Option<TimeUnit>) -> Self {
        let (sessions, chats, children) = Default::default();
        Self { must_wait, delay_unit: unit.unwrap_or(TimeUnit::Ms), sessions, chats, children }
    }

    /// Whether the row is of a session, and so may lack a time.
    pub fn push(&mut self, row: &Row, index: u32) -> anyhow::Result<bool> {
        let label = |name| row.get(name).map(|field| field.label());
        let turn = || {
            let delay = row.within("delay", LONGEST_DELAY)?.map(|delay| (delay * self.delay_unit.nanos()) as i64);
            let has_hashes = row.list("hash_ids").is_ok_and(|ids| !ids.is_empty());
            anyhow::Ok(Turn { row: index, place: row.place(), delay, has_hashes })
        };
        if let Some(session) = label("session_id") {
            self.sessions.entry(session).or_default().push(turn()?);
            return Ok(true);
        }
        match label("parent_chat_id").filter(|parent| parent != NO_PARENT) {
            Some(parent) => self.children.push((turn()?, parent)),
            None => ensure!(
                !self.must_wait || row.number("delay").ok().flatten().is_none_or(|delay| delay == 0.0),
                "it has a delay, but no session_id to say which turn it follows"
            ),
        }
        self.chats.extend(label("chat_id").map(|chat| (chat, index)));
        Ok(false)
    }

    /// `requests` has the times of all rows but the `untimed`.
    pub fn link(self, untimed: &[u32], requests: &mut Requests) -> anyhow::Result<()> {
        if self.sessions.is_empty() && self.children.is_empty() {
            return Ok(());
        }
        let (mut known, start) = (requests.times.iter().copied(), requests.times.iter().copied().min());
        let is_timed = |row: u32| untimed.binary_search(&row).is_err();
        let rows = 0..requests.len() as u32;
        let times = rows.clone().map(|row| is_timed(row).then(|| known.next()).flatten().or(start).unwrap_or(0));
        requests.times = times.collect();
        requests.places = rows.map(|conversation| Place { conversation, ..Place::default() }).collect();

        let mut sessions = Vec::from_iter(self.sessions.into_values());
        sessions.sort_by_key(|turns| turns[0].row);
        for mut turns in sessions {
            if turns.iter().all(|turn| is_timed(turn.row)) {
                turns.sort_by_key(|turn| requests.times[turn.row as usize]);
            }
            let Turn { row, place, delay, .. } = &turns[0];
            ensure!(
                is_timed(*row) || (start.is_none() && delay.is_none_or(|delay| delay == 0)),
                "{place}: it has no timestamp, and its session has no turn before it to follow"
            );
            for [parent, turn] in turns.array_windows() {
                let waits = self.must_wait || !is_timed(turn.row);
                follow(
                    requests,
                    turn,
                    parent.row,
                    if waits { turn.delay.map_or(Wait::Reply, Wait::Pause) } else { Wait::None },
                );
            }
        }
        link_chats(&self.chats, &self.children, requests)
    }
}

/// Parents first, wherever they stand in the file.
fn link_chats(
    chats: &HashMap<String, u32>,
    children: &[(Turn, String)],
    requests: &mut Requests,
) -> anyhow::Result<()> {
    let mut unlinked = HashMap::new();
    for (turn, parent) in children {
        let missing = || format!("{}: its parent_chat_id is {parent}, and no row has that chat_id", turn.place);
        unlinked.insert(turn.row, (turn, *chats.get(parent).with_context(missing)?));
    }
    for (last, _) in children {
        let (mut line, mut row) = (Vec::new(), last.row);
        while let Some((turn, parent)) = unlinked.remove(&row) {
            line.push((turn, parent));
            row = parent;
        }
        if let Some((turn, _)) = line.iter().find(|(turn, _)| turn.row == row) {
            bail!("{}: its parent_chat_id leads back to itself", turn.place);
        }
        line.into_iter()
            .rev()
            .for_each(|(turn, parent)| follow(requests, turn, parent, turn.delay.map_or(Wait::Reply, Wait::Pause)));
    }
    Ok(())
}

fn follow(requests: &mut Requests, turn: &Turn, parent: u32, wait: Wait) {
    let (row, before) = (turn.row as usize, parent as usize);
    let pause = if let Wait::Pause(nanos) = wait { nanos } else { 0 };
    let earliest = requests.times[before].saturating_add(pause.max((before > row).into()));
    requests.times[row] = requests.times[row].max(earliest);
    let conversation = requests.places[before].conversation;
    requests.places[row] = Place { conversation, subagent: 0, follows: vec![(parent, wait)] };
    let is_shorter = (1..requests.lengths[before][0]).contains(&requests.lengths[row][0]);
    if is_shorter && !turn.has_hashes && wait != Wait::None {
        requests.rows.doubt(MAY_BE_PARTS);
    }
}
