//! A BenchmarkRun's workload and load, sent to a model of the engine in place of a pod.
//!
//! The prompts and the schedule are drawn by the code that draws those of a real run.

mod conversations;
mod pod;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use self::pod::{PlayedStep, Pod};
use super::schedule::WorkerShard;
use crate::{
    api::BenchmarkRunSpec,
    base::Seed,
    client::Composer,
    engine::EngineModel,
    latency::Traffic,
    workload::{Constraints, ContextLimit, Tokenizer, Unmodelled, Words, Workload, WorkloadFile},
};

/// The run is drawn afresh until there are so many requests. Long prompts take time to write, so they end it sooner.
const REQUESTS: usize = 10_000;
const TOKENS: usize = 20_000_000;
const FEWEST_REQUESTS: usize = 1000;
/// It ends in any case at so many times the first two, since a warm-up gives no samples.
const MOST_EFFORT: usize = 5;
/// Each draw has prefixes of other lengths, so a long run is cut short to leave room for several.
const FEWEST_DRAWS: usize = 4;
/// Where sends depend on replies, their times have about settled after so many passes.
const PASSES: usize = 3;

pub struct TrafficSpec<'a> {
    pub name: &'a str,
    pub spec: &'a BenchmarkRunSpec,
    /// That share the load.
    pub pods: usize,
    pub file: Option<WorkloadFile>,
    pub tokenizer: Option<Arc<Tokenizer>>,
}

impl TrafficSpec<'_> {
    pub fn rehearse(mut self, engine: &EngineModel) -> anyhow::Result<Traffic> {
        let (spec, pod) = (self.spec, self.pod(engine)?);
        ensure!(spec.load.search.is_none(), "load.search has no load that is known beforehand; give load.stages");
        let has_sessions = spec.workload.has_sessions();
        let has_timed_loop = spec.load.stages.iter().any(|stage| stage.concurrency.and(stage.duration).is_some());
        let (mut workload, mut played) = (self.workload(&pod, 0)?, Vec::<PlayedStep>::new());
        let has_conversations = workload.arrival_times().is_some_and(|times| times.conversations().is_some());
        let kinds =
            [(has_conversations, Unmodelled::Conversations), (spec.load.hang_up.is_some(), Unmodelled::HangUps)];
        if let Some(kind) = workload.unmodelled().or(kinds.into_iter().find_map(|(has, kind)| has.then_some(kind))) {
            let advice = match kind {
                Unmodelled::Embeddings | Unmodelled::Images => "no model covers those",
                _ => "measure that traffic, and train on the run",
            };
            bail!("samples cannot be simulated for {kind}; {advice}");
        }
        let (mut samples, mut requests, mut tokens) = (Vec::new(), 0, 0);
        for draw in 0..REQUESTS {
            if workload.rows().is_none() {
                workload = self.workload(&pod, draw)?;
            }
            for _ in 0..PASSES {
                played = pod.play(&workload, draw, &played)?;
                let is_unsettled = has_timed_loop || played.iter().any(PlayedStep::has_too_few_laps);
                if !(has_sessions || (is_unsettled && draw == 0)) {
                    break;
                }
            }
            samples.extend(played.iter().flat_map(PlayedStep::samples));
            tokens += played.iter().map(|step| step.tokens).sum::<usize>();
            requests += played.iter().map(|step| step.requests.len()).sum::<usize>();
            let is_enough = samples.len() >= REQUESTS || (tokens >= TOKENS && samples.len() >= FEWEST_REQUESTS);
            if is_enough || tokens >= MOST_EFFORT * TOKENS || requests >= MOST_EFFORT * REQUESTS {
                break;
            }
        }
        ensure!(samples.len() >= FEWEST_REQUESTS / 10, "its stages give a pod too few requests; make them longer");
        let mut name = self.name.to_owned();
        if let Some(step) = played.last().filter(|step| spec.workload.trace.is_some() && step.weight > 1.0) {
            name += &format!(", as far as a pod's first {} requests", step.requests.len());
        }
        let most_in_flight = samples.iter().map(|(it, _)| it.situation.num_request_running as usize).max().unwrap_or(0);
        let is_closed = spec.workload.trace.is_none() && spec.load.stages.iter().all(|stage| stage.rate.is_none());
        ensure!(
            is_closed || spec.load.max_in_flight.is_none_or(|limit| most_in_flight * self.pods < limit as usize),
            "load.maxInFlight would be reached, and skipped requests are not simulated; raise it, or give a concurrency"
        );
        let answered = samples.iter().filter(|(it, _)| it.actual_ttft_ms > 0.0).count();
        ensure!(answered >= FEWEST_REQUESTS / 10, "hardly any request would end within load.requestTimeout");
        Ok(Traffic { name, samples })
    }

    fn pod<'a>(&self, engine: &'a EngineModel) -> anyhow::Result<Pod<'a>>
    where
        Self: 'a,
    {
        let (spec, pods) = (self.spec, self.pods.max(1));
        let parts = (spec.load.stages.len() * FEWEST_DRAWS).max(1);
        Ok(Pod {
            spec,
            engine,
            composer: Composer::new(&spec.target)?,
            shard: WorkerShard { worker: 0, workers: pods, endpoints: pods },
            context: ContextLimit { total: spec.target.context_tokens.or(engine.limits.kv_cache_tokens), input: None },
            most_requests: REQUESTS / parts,
            most_tokens: TOKENS / parts,
        })
    }

    fn workload(&mut self, pod: &Pod, draw: usize) -> anyhow::Result<Arc<Workload>> {
        let (spec, protocol) = (self.spec, self.spec.target.protocol);
        let constraints = Constraints {
            seed: Seed(spec.workload.seed.unwrap_or(draw as u64)),
            words: self
                .tokenizer
                .as_ref()
                .map_or_else(|| Ok(Words::common()), |it| Words::exact(it, protocol.has_roles()))?,
            tokenizer: self.tokenizer.clone(),
            shares: spec.shares(),
            protocol,
            context: pod.context,
            most_requests: REQUESTS as u64,
        };
        Workload::new(&spec.workload, self.file.take(), constraints).context("workload").map(Arc::new)
    }
}
