//! The load of each round of a calibration: a fixed script, cut to the server's speed and limits and to the time left.

mod limits;
mod round;
mod script;
mod speed;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use limits::ServerLimits;
pub use round::{Round, RoundLoad};
use script::{PROBE, SCRIPT, Shape};
use speed::{Speed, mean_lengths};

use crate::api::{
    Calibration, Distribution, Length, Load, RandomWorkload, SharedPrefixWorkload, Span, Stage, StageReport, Workload,
};

/// The rest of the budget is for a last round that takes longer than planned.
const PLANNED_PART: f64 = 0.97;
const SHORTEST_ROUND_MS: f64 = 6000.0;
const LONGEST_PROBE_MS: f64 = 30_000.0;
const WARM_UP_PART: f64 = 0.1;
/// Each stage's part of the round, and its concurrency as a power of the heaviest's.
const STAGES: [(f64, f64); 3] = [(0.2, 0.0), (0.3, 0.6), (0.5, 1.0)];
/// A wave is the time in which each request in flight gets its reply. The heaviest stage has time for two.
const WAVES_IN_A_ROUND: f64 = 4.0;
/// Well inside a request's timeout.
const LONGEST_WAVE_MS: f64 = 20_000.0;
/// A paced stage sends this part of what a closed loop would, so that its queue does not grow.
const PACE: f64 = 0.7;
/// Lengths are uniform, from this part of their limit up to it. Equal ones would fall into waves.
const SHORTEST_PART: f64 = 0.25;
const MEAN_PART: f64 = f64::midpoint(SHORTEST_PART, 1.0);
/// The limits of a prompt and a reply, however slow the server.
const SHORTEST_LIMITS: [f64; 2] = [32.0, 8.0];
/// Not a default of the field: that would change a stored calibration's id, and start it again.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 400;
/// Room in the context for a chat template, and for words that make more than one token.
const TEMPLATE_TOKENS: f64 = 64.0;
const USABLE_CONTEXT: f64 = 0.95;
/// A prefix is cached in whole blocks, of up to 128 tokens.
const MEAN_UNCACHED_TAIL: f64 = 64.0;
/// Deep enough for the gateway's last band of queues.
const QUEUE: f64 = 24.0;
/// No verdict rests on a round, and each sample has its own check for lag.
const MAX_SEND_LAG: Span = Span(Duration::from_secs(60));

/// `None` when the script has ended, or the budget has no room for another round.
pub fn next_round(calibration: &Calibration, pods: usize, limits: ServerLimits, done: &[Round]) -> Option<RoundLoad> {
    let (shape, pods) = (SCRIPT.get(done.len())?, pods.max(1) as f64);
    let speed = Speed::of(done, pods);
    let round_ms = round_ms(calibration.budget.0, speed.as_ref(), done)?;
    let planner = Planner { calibration, limits, done, pods, round_ms };
    Some(speed.map_or_else(|| planner.probe(), |speed| planner.round(shape, &speed)))
}

/// What is left of the budget, shared between as many of the remaining rounds as it has room for.
fn round_ms(budget: Duration, speed: Option<&Speed>, done: &[Round]) -> Option<f64> {
    let ms = |time: Duration| time.as_secs_f64() * 1000.0;
    let left = ms(budget) * PLANNED_PART - done.iter().map(|round| ms(round.duration)).sum::<f64>();
    let overhead = done.last().map_or(0.0, |round| ms(round.overhead()));
    let [prompt, reply] = SHORTEST_LIMITS;
    let shortest = speed.map_or(0.0, |speed| speed.wave_ms(2.0, prompt, reply) * WAVES_IN_A_ROUND);
    let shortest = shortest.max(SHORTEST_ROUND_MS);
    let rounds = (left / (shortest + overhead)).floor().clamp(1.0, (SCRIPT.len() - done.len()) as f64);
    Some(left / rounds - overhead).filter(|length| done.is_empty() || *length >= shortest / 2.0)
}

struct Planner<'a> {
    calibration: &'a Calibration,
    limits: ServerLimits,
    done: &'a [Round],
    pods: f64,
    round_ms: f64,
}

impl Planner<'_> {
    /// It begins with a warm-up, since a server's first requests are its slowest.
    fn probe(&self) -> RoundLoad {
        let [prompt, reply] = self.longest(&PROBE, f64::INFINITY);
        let round_ms = self.round_ms.min(LONGEST_PROBE_MS);
        // A quarter is left for the warm-up and the last replies.
        let stages = STAGES.map(|(part, power)| self.closed(PROBE.most.powf(power).round(), round_ms * part * 0.75));
        let load = Load { warmup: Some(span(round_ms * WARM_UP_PART)), ..load(stages) };
        RoundLoad { purpose: PROBE.purpose, workload: workload(prompt, reply, 0.0, 0), load }
    }

    fn round(&self, shape: &Shape, speed: &Speed) -> RoundLoad {
        let wave_ms = (self.round_ms / WAVES_IN_A_ROUND).min(LONGEST_WAVE_MS);
        let [prompt, reply] = self.longest(shape, wave_ms / 3.0 / speed.token_ms(1.0) / MEAN_PART);
        let left_ms = wave_ms - reply * MEAN_PART * speed.token_ms(shape.least);
        let prompt = prompt.min((left_ms / shape.least / speed.prefill_ms / MEAN_PART).max(SHORTEST_LIMITS[0]));
        let shared = if self.sees_cache_hits() { shape.shared } else { 0.0 };
        let cached = (prompt * MEAN_PART * shared - MEAN_UNCACHED_TAIL).max(0.0);
        let cached = if self.limits.caches_prefixes == Some(false) { 0.0 } else { cached };
        let wave_at = |concurrency| speed.wave_ms(concurrency, prompt * MEAN_PART - cached, reply * MEAN_PART);

        let most = shape.most.min(self.most_useful((prompt + reply) * MEAN_PART, shared));
        let affordable = (1..=most as u32).map(f64::from).take_while(|it| wave_at(*it) <= wave_ms).last();
        let top = affordable.unwrap_or(0.0).max(2.0);
        let stage = |(part, power): (f64, f64)| {
            let (concurrency, stage_ms) = (top.powf(power).round(), self.round_ms * part);
            // Sending ends early enough for the last replies.
            let closed = self.closed(concurrency, (stage_ms - wave_at(concurrency)).max(stage_ms / 10.0));
            let rate = (PACE * self.pods * concurrency / wave_at(concurrency) * 1e6).round().clamp(1.0, 1e8) / 1e3;
            if shape.is_paced { Stage { rate: Some(rate), concurrency: None, ..closed } } else { closed }
        };
        // Each prefix misses once on each pod, and the lightest stage should be through with that.
        let groups = self.round_ms * STAGES[0].0 / speed.wave_ms(1.0, prompt * MEAN_PART, reply * MEAN_PART) / 2.0;
        let workload = workload(prompt, reply, shared, groups.clamp(2.0, 32.0) as u32);
        RoundLoad { purpose: shape.purpose, workload, load: load(STAGES.map(stage)) }
    }

    fn stages(&self) -> impl Iterator<Item = &StageReport> {
        self.done.iter().flat_map(|round| &round.stages)
    }

    /// The limits of a prompt and a reply that the user and the server allow.
    fn longest(&self, shape: &Shape, affordable_reply: f64) -> [f64; 2] {
        let (context, calibration) = (self.context(), self.calibration);
        let allowed_reply = f64::from(calibration.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS));
        let reply = shape.reply.min(allowed_reply).min(context / 4.0).min(affordable_reply.max(SHORTEST_LIMITS[1]));
        [shape.prompt.min(calibration.max_input_tokens.into()).min(context - reply), reply]
    }

    /// A server that has refused requests is taken to have a context that ends near the longest that it took.
    fn context(&self) -> f64 {
        let told = self.limits.context_tokens.into_iter().chain(self.limits.engine.kv_cache_tokens).min();
        let told = told.map(f64::from).map(|tokens| (tokens * USABLE_CONTEXT - TEMPLATE_TOKENS).max(tokens / 2.0));
        let has_refused = self.stages().any(|stage| stage.summary.failures.contains_key("http4xx"));
        let taken = self.stages().filter_map(mean_lengths).map(|[prompt, reply]| prompt + reply).reduce(f64::max);
        told.into_iter().chain(taken.filter(|_| has_refused)).fold(f64::INFINITY, f64::min)
    }

    /// By the server's count, or by our own prefix score, which takes gauges. A hit that we did not know of would
    /// pass for a fast prefill.
    fn sees_cache_hits(&self) -> bool {
        self.stages().any(|stage| stage.server.is_some() || stage.summary.tokens.iter().any(|it| it.cached.is_some()))
    }

    /// The concurrency for each pod past which more would only lengthen its queue.
    fn most_useful(&self, mean_context: f64, shared: f64) -> f64 {
        let engine = self.limits.engine;
        let by_batch = engine.max_num_seqs.map(|seqs| f64::from(seqs) + QUEUE).or_else(|| {
            let heaviest = self.stages().max_by_key(|stage| stage.concurrency)?.server?;
            let batch = self.stages().filter_map(|stage| Some(stage.server?.running_mean)).fold(0.0, f64::max);
            (heaviest.waiting_mean > heaviest.running_mean / 4.0).then_some(2.0 * batch + QUEUE)
        });
        // Cold prompts may overfill the cache. Shared ones would push their own prefixes out.
        let fill = if shared == 0.0 { 1.5 } else { 0.7 };
        let by_cache = engine.kv_cache_tokens.map(|tokens| f64::from(tokens) * fill / mean_context);
        by_batch.into_iter().chain(by_cache).fold(f64::INFINITY, f64::min)
    }

    fn closed(&self, for_each_pod: f64, ms: f64) -> Stage {
        let concurrency = Some((for_each_pod * self.pods).min(100_000.0) as u32);
        Stage { concurrency, duration: Some(span(ms)), ..Stage::BLANK }
    }
}

fn span(ms: f64) -> Span {
    Span(Duration::from_millis(ms.max(1.0) as u64))
}

fn load(stages: [Stage; STAGES.len()]) -> Load {
    Load { stages: stages.into(), max_send_lag: MAX_SEND_LAG, ..Load::default() }
}

fn workload(prompt: f64, reply: f64, shared: f64, groups: u32) -> Workload {
    let [prefix_tokens, question_tokens, output_tokens] =
        [prompt * shared, prompt * (1.0 - shared), reply].map(|most| {
            let [min, max] = [most * SHORTEST_PART, most].map(|tokens| Some(tokens.max(2.0) as u32));
            Length { distribution: Distribution::Uniform, min, max, mean: None, std_dev: 0.0 }
        });
    let none = RoundLoad::none().workload;
    if shared == 0.0 {
        return Workload { random: Some(RandomWorkload { input_tokens: question_tokens, output_tokens }), ..none };
    }
    let (turns, think_time) = (None, None);
    let shared = SharedPrefixWorkload { groups, prefix_tokens, question_tokens, output_tokens, turns, think_time };
    Workload { shared_prefix: Some(shared), ..none }
}
