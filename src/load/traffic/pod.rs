//! One pod's part in a run, played on the engine.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::conversations::Conversations;
use crate::{
    api::BenchmarkRunSpec,
    base::Seed,
    client::Composer,
    engine::{BLOCK_TOKENS, EngineModel, Run, Sent},
    latency::{Played, PromptMatch, Rehearsal},
    load::{
        schedule::WorkerShard,
        sessions::Sessions,
        stage_load::{Extent, Pace, StageLoad},
    },
    measure::{Sample, Step},
    telemetry::PrefixIndex,
    workload::{ContextLimit, RequestContent, Workload},
};

/// A lap is as many requests as are in flight. Fewer laps would show only how the load starts and ends.
const FEWEST_LAPS: usize = 4;
/// No step goes past either, however few its laps.
const MAX_REQUESTS: usize = 20_000;
const MAX_TOKENS: usize = 40_000_000;
/// The weight past which a step's start and end would count for too much.
const MOSTLY_UNPLAYED: f64 = 2.0;

pub struct Pod<'a> {
    pub spec: &'a BenchmarkRunSpec,
    pub engine: &'a EngineModel,
    pub composer: Composer,
    pub shard: WorkerShard,
    pub context: ContextLimit,
    /// A step is cut short at either.
    pub most_requests: usize,
    pub most_tokens: usize,
}

#[derive(Default)]
pub struct PlayedStep {
    pub requests: Vec<Played>,
    pub tokens: usize,
    /// How many times as long the whole step is. A warm-up counts for nothing.
    pub weight: f64,
}

impl PlayedStep {
    /// Each with the number of the whole step's requests that it stands for.
    pub fn samples(&self) -> impl Iterator<Item = (Sample, f64)> {
        let kept = if self.weight > MOSTLY_UNPLAYED { steady(&self.requests) } else { &self.requests };
        let weight = self.weight * self.requests.len() as f64 / kept.len() as f64;
        kept.iter().map(move |it| (it.sample, weight)).filter(|(_, weight)| *weight > 0.0)
    }

    pub fn has_too_few_laps(&self) -> bool {
        self.weight > 1.0 && self.requests.len() < FEWEST_LAPS * most_in_flight(&self.requests)
    }
}

/// Without those that were under way at the last send, and so ended on an emptying server, and as many at the start.
fn steady(requests: &[Played]) -> &[Played] {
    let last_send = requests.last().map_or(0.0, |last| last.sent_s);
    let end = requests.iter().position(|it| it.ended_s > last_send).unwrap_or(0);
    requests.get(requests.len() - end..end).filter(|middle| !middle.is_empty()).unwrap_or(requests)
}

fn most_in_flight(requests: &[Played]) -> usize {
    requests.iter().map(|it| it.sample.situation.num_request_running as usize).max().unwrap_or(0)
}

/// What the gateway takes the pod to have cached, and what it has.
struct Caches {
    guessed: PrefixIndex,
    actual: PrefixIndex,
}

impl Pod<'_> {
    /// One pass over the whole run. Sends that depend on replies take their times from the pass `before`.
    pub fn play(
        &self,
        workload: &Arc<Workload>,
        draw: usize,
        before: &[PlayedStep],
    ) -> anyhow::Result<Vec<PlayedStep>> {
        let (load, blocks) = (&self.spec.load, self.engine.limits.kv_cache_tokens.map(|tokens| tokens / BLOCK_TOKENS));
        let mut caches = Caches {
            guessed: PrefixIndex::new(None, blocks),
            actual: PrefixIndex::with_blocks_of(BLOCK_TOKENS, blocks),
        };
        let play = |(index, step): (usize, Step)| {
            let load =
                StageLoad::of(load, step, Seed(draw as u64), workload.arrival_times()).context("it has no load")?;
            let before = before.get(index).map_or(&[][..], |step| &step.requests);
            self.play_step(workload, &load, draw, &mut caches, before).with_context(|| step.to_string())
        };
        let warm_up = load.warmup.filter(|time| !time.0.is_zero()).map(|_| Step::Warmup);
        warm_up.into_iter().chain((0..load.stages.len().max(1)).map(Step::Stage)).enumerate().map(play).collect()
    }

    fn play_step(
        &self,
        workload: &Arc<Workload>,
        load: &StageLoad,
        draw: usize,
        caches: &mut Caches,
        before: &[Played],
    ) -> anyhow::Result<PlayedStep> {
        let concurrency = if let Pace::Concurrency(all) = load.pace { Some(self.shard.slots(all).len()) } else { None };
        // One lap more than before, since a load that was still building up has more in flight this time.
        let fewest = concurrency.map_or((FEWEST_LAPS + 1) * most_in_flight(before), |slots| FEWEST_LAPS * slots);
        let end_s = if let Extent::For(time) = load.extent { time.as_secs_f64() } else { f64::INFINITY };
        // How many requests a closed loop gets through in its time shows only once it has been played.
        let planned = match before.last() {
            _ if concurrency.is_none() || end_s.is_infinite() => usize::MAX,
            Some(last) if last.sent_s > 0.0 => (1.1 * before.len() as f64 * end_s / last.sent_s) as usize,
            _ => 0,
        };
        let timeout_ms = Some(self.spec.load.request_timeout.0.as_secs_f64() * 1e3);
        let run = Run { concurrency: concurrency.map(|slots| slots as u32), timeout_ms, ..Run::default() };
        let (mut rehearsal, mut tokens) = (Rehearsal { run, prompts: Vec::new() }, 0);
        let mut stream = workload.stream(load.seed, draw);
        let mut conversations = Conversations::new(Sessions::of(&self.spec.workload, self.context));
        let mut schedule = self.shard.schedule(load.clone()).take(planned.max(fewest)).enumerate().peekable();
        let has_room = |index, tokens| match index < fewest {
            true => index < MAX_REQUESTS && tokens < MAX_TOKENS,
            false => index < self.most_requests && tokens < self.most_tokens,
        };
        while let Some((index, scheduled)) = schedule.next_if(|(index, _)| has_room(*index, tokens)) {
            let (content, turn) =
                conversations.go_on(stream.at(scheduled.position)?, scheduled.position, before.get(index));
            let (sent, prompt) = self.admit(&content, caches)?;
            let arrival_s = scheduled.fixed.map_or(0.0, |fixed| fixed.due.as_secs_f64());
            // No other session has a later turn's prefix.
            let shared_tokens = if turn > 1 { 0 } else { sent.shared_tokens };
            rehearsal.run.requests.push(Sent { arrival_s, shared_tokens, ..sent });
            rehearsal.prompts.push(prompt);
            tokens += sent.input_tokens as usize;
        }
        if let Some(slots) = concurrency.filter(|_| schedule.peek().is_some()) {
            ensure!(
                rehearsal.prompts.len() >= 2 * slots,
                "a concurrency of {slots} for one pod is too high to simulate"
            );
        }
        let mut requests = rehearsal.play(self.engine, load.seed)?;
        requests.retain(|it| it.sent_s < end_s);
        let weight = match (load.extent, requests.last()) {
            _ if load.stage == 0 => 0.0,
            _ if schedule.peek().is_none() => 1.0,
            (Extent::Requests(all), Some(_)) => {
                let all = workload.arrival_times().and(workload.rows()).map_or(all, |trace| trace.used);
                all as f64 / (self.shard.endpoints * requests.len()) as f64
            }
            (_, last) => last.filter(|last| last.sent_s > 0.0).map_or(1.0, |last| end_s / last.sent_s),
        };
        Ok(PlayedStep { requests, tokens, weight })
    }

    /// The request as the engine sees it, and as the gateway does.
    fn admit(&self, content: &RequestContent, caches: &mut Caches) -> anyhow::Result<(Sent, PromptMatch)> {
        let (model, text) = (content.model.to_string(), self.composer.routing_text(content));
        let [guessed, actual] = [&mut caches.guessed, &mut caches.actual].map(|it| it.admit(&model, text.as_bytes()));
        let input_tokens = content.input_tokens.unwrap_or(guessed.tokens).max(1);
        let output_tokens = (content.output.exact())
            .context("a row of the dataset has no reply to take the length of; set workload.dataset.outputTokens")?;
        ensure!(
            output_tokens <= self.context.room(input_tokens),
            "{input_tokens} input and {output_tokens} output tokens do not fit in the server"
        );
        // Requests with one prefix must get one length for it, so that is not scaled by each request's own text.
        let hit = self.engine.hit(actual.score);
        let matched = (hit * f64::from(actual.tokens.next_multiple_of(BLOCK_TOKENS))).round();
        let [cached_tokens, shared_tokens] = [hit * f64::from(input_tokens), matched / self.engine.gateway_unit()]
            .map(|tokens| (tokens as u32).min(input_tokens - 1));
        let group = content.group.unwrap_or(0);
        Ok((Sent { input_tokens, output_tokens, cached_tokens, shared_tokens, group, ..Sent::default() }, guessed))
    }
}
