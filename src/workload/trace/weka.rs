//! Weka's traces of coding agents: an object for each conversation, with its subagents inside it.

use anyhow::{Context, ensure};
use serde_json::Value;

use super::requests::{Place, Requests, Wait, block_ids};
use crate::{
    api::{MAX_TOKENS, TraceWorkload},
    base::Seed,
    input::Row,
    workload::exchange::tokens,
};

const DEFAULT_BLOCK_TOKENS: u32 = 64;
const MAX_SUBAGENTS: u32 = 10_000;
const MAX_NESTING: usize = 8;
const LONGEST_SECONDS: f64 = 1e9;

pub fn is_conversation(row: &Row) -> bool {
    row.list("requests").is_ok_and(|requests| requests.first().is_some_and(|first| first.get("t").is_some()))
}

pub fn read(row: &Row, spec: &TraceWorkload, requests: &mut Requests) -> anyhow::Result<()> {
    ensure!(row.has("requests"), "it has no requests, as the conversations before it have");
    let size = spec.block_tokens.or(row.count("block_size")?).unwrap_or(DEFAULT_BLOCK_TOKENS);
    ensure!((1..=MAX_TOKENS).contains(&size), "block_size is {size}, outside 1 to {MAX_TOKENS}");
    ensure!(
        [0, size].contains(&requests.block_tokens),
        "block_size is {size}, unlike that of the conversations before it"
    );
    requests.block_tokens = size;
    let number = requests.len() as u32;
    let scope = Seed(if row.text("hash_id_scope")? == Some("global") { u64::MAX } else { number.into() });
    let mut conversation = Conversation { row, requests, number, scope, subagents: 0 };
    conversation.agent(&row.list("requests")?, Agent::default()).map(drop)
}

struct Conversation<'a> {
    row: &'a Row,
    requests: &'a mut Requests,
    number: u32,
    /// An id stands for the same text only within this.
    scope: Seed,
    subagents: u32,
}

/// Times are recorded seconds from the start of the conversation.
#[derive(Clone, Copy, Default)]
struct Agent {
    number: u32,
    depth: usize,
    start: f64,
    /// What its first request follows.
    parent: Option<Ended>,
}

#[derive(Clone, Copy)]
struct Ended {
    row: u32,
    /// If the trace says.
    at: Option<f64>,
}

impl Conversation<'_> {
    /// Gives the agent's last request.
    fn agent(&mut self, entries: &[Value], agent: Agent) -> anyhow::Result<Option<Ended>> {
        ensure!(agent.depth <= MAX_NESTING, "subagents are nested over {MAX_NESTING} deep");
        // Some files count a subagent's times from its own start, and some from the conversation's.
        let is_relative = entries.first().and_then(|first| first["t"].as_f64()).is_some_and(|t| t < agent.start);
        let (zero, mut own, mut running) = (if is_relative { agent.start } else { 0.0 }, Vec::new(), Vec::new());
        for (index, whole) in entries.iter().enumerate() {
            let entry = self.row.child(whole, &["requests"]).with_context(|| format!("requests[{index}]"))?;
            let added = (|| {
                let time = zero + entry.within("t", LONGEST_SECONDS)?.context("t is missing")?;
                if whole["requests"].is_array() || entry.text("type")? == Some("subagent") {
                    let entries = whole["requests"].as_array().map_or(&[][..], Vec::as_slice);
                    let last = self.subagent(entries, time, &own, agent)?;
                    let end = entry.number("duration_ms")?.map(|ms| time + ms / 1000.0);
                    running.extend(last.map(|last| Ended { at: end.or(last.at), ..last }));
                } else {
                    let joined = running.extract_if(.., |it: &mut Ended| it.at.is_some_and(|at| at <= time));
                    let mut follows = Vec::from_iter(joined.map(|it| (it.row, Wait::Pause(0))));
                    let thought = entry.number("think_time")?.filter(|_| !own.is_empty());
                    follows.extend(own.last().copied().or(agent.parent).map(|it| (it.row, it.wait(thought, time))));
                    own.push(self.request(&entry, time, agent.number, follows)?);
                }
                anyhow::Ok(())
            })();
            added.with_context(|| format!("requests[{index}]"))?;
        }
        Ok(own.pop())
    }

    /// It starts after the last of its parent's `own` requests that was over by then.
    fn subagent(
        &mut self,
        entries: &[Value],
        start: f64,
        own: &[Ended],
        parent: Agent,
    ) -> anyhow::Result<Option<Ended>> {
        self.subagents += 1;
        ensure!(self.subagents <= MAX_SUBAGENTS, "a conversation has over {MAX_SUBAGENTS} subagents");
        let after = own.iter().rfind(|it| it.at.is_none_or(|at| at <= start)).copied().or(parent.parent);
        let agent = Agent { number: self.subagents, depth: parent.depth + 1, start, parent: after };
        self.agent(entries, agent)
    }

    fn request(&mut self, entry: &Row, time: f64, subagent: u32, follows: Vec<(u32, Wait)>) -> anyhow::Result<Ended> {
        let (row, requests) = (self.requests.len() as u32, &mut *self.requests);
        let count = |name| anyhow::Ok(tokens(entry, &[name])?.with_context(|| format!("{name} is missing"))?.1);
        requests.push_lengths([count("in")?, count("out")?])?;
        let ids = block_ids(&entry.list("hash_ids")?)?;
        requests.blocks.push(&ids.into_iter().map(|id| self.scope.nth(id as u64).0 as i64).collect())?;
        requests.times.push(follows.iter().map(|(row, _)| requests.times[*row as usize]).fold(nanos(time), i64::max));
        requests.places.push(Place { conversation: self.number, subagent, follows });
        Ok(Ended { row, at: entry.within("api_time", LONGEST_SECONDS)?.map(|took| time + took) })
    }
}

impl Ended {
    /// Of a request that was sent at `time`, after this one.
    fn wait(self, thought: Option<f64>, time: f64) -> Wait {
        thought.or(self.at.map(|at| time - at)).map_or(Wait::Reply, |pause| Wait::Pause(nanos(pause)))
    }
}

fn nanos(seconds: f64) -> i64 {
    (seconds.max(0.0) * 1e9).round() as i64
}
