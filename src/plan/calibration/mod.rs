//! The load of each round of a calibration: aimed at the states that have the fewest samples so far.

mod round;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use round::{Round, RoundLoad};

use crate::{
    api::{Calibration, Distribution, Length, SharedPrefixWorkload, Span, Stage, Workload},
    latency::{QUEUE_BANDS, bucket},
    measure::Situation,
};

const ROUNDS: u32 = 8;
const SHORTEST_ROUND: Duration = Duration::from_secs(6);
const STAGES: u32 = 4;
const FIRST_CONCURRENCY: f64 = 8.0;
const MAX_CONCURRENCY: f64 = 1024.0;
const SHORT_REPLY: f64 = 16.0;
/// Not a default of the field: that would change a stored calibration's id, and start it again.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 400;
/// On an idle pod, a stage has time for this many of the longest replies. Load makes them several times slower.
const REPLIES_IN_A_STAGE: f64 = 5.0;
/// The part of a prompt that is shared, to land in each quarter of the prefix score.
const SHARED_PARTS: [f64; 4] = [0.1, 0.4, 0.65, 0.9];
/// So many prefixes that hardly any comes twice.
const COLD_GROUPS: u32 = 100_000;
/// Lengths are uniform, from this part of their limit up to it.
const SHORTEST_PART: f64 = 0.25;
const MEAN_PART: f64 = f64::midpoint(SHORTEST_PART, 1.0);

/// The limits of a round's lengths, and how many prefixes it has.
struct Lengths {
    prefix: f64,
    question: f64,
    reply: f64,
    groups: u32,
}

impl Lengths {
    fn mean_uncached_tokens(&self) -> f64 {
        let missed_prefix = if self.groups == COLD_GROUPS { self.prefix } else { 0.0 };
        (missed_prefix + self.question) * MEAN_PART
    }

    fn workload(&self) -> Workload {
        let [prefix_tokens, question_tokens, output_tokens] = [self.prefix, self.question, self.reply].map(|most| {
            let [min, max] = [most * SHORTEST_PART, most].map(|tokens| Some(tokens.max(2.0) as u32));
            Length { distribution: Distribution::Uniform, min, max, mean: None, std_dev: 0.0 }
        });
        let (groups, turns, think_time) = (self.groups, None, None);
        let shared = SharedPrefixWorkload { groups, prefix_tokens, question_tokens, output_tokens, turns, think_time };
        Workload { shared_prefix: Some(shared), ..RoundLoad::NONE.workload }
    }
}

/// What the next round is planned from.
struct Planner<'a> {
    done: &'a [Round],
    /// Without the first round, whose many light requests would make its prompts look well covered.
    seen: Vec<Situation>,
    pods: f64,
    stage_ms: f64,
}

/// `None` when another round would pass the budget, or when rounds give no samples.
pub fn next_round(calibration: &Calibration, endpoints: usize, done: &[Round]) -> Option<RoundLoad> {
    let budget = calibration.budget.0;
    let length = (budget / ROUNDS).max(SHORTEST_ROUND).min(budget);
    let costs = || done.iter().map(|round| round.duration.max(length));
    let is_barren = done.len() >= 2 && done.iter().rev().take(2).all(|round| round.samples.is_empty());
    if is_barren || costs().sum::<Duration>() + costs().next_back().unwrap_or(length) > budget {
        return None;
    }
    let seen = done.iter().skip(1).flat_map(|round| &round.samples).map(|sample| sample.situation).collect();
    let planner = Planner { done, seen, pods: endpoints.max(1) as f64, stage_ms: (length / STAGES).as_millis() as f64 };
    let lengths = planner.lengths(calibration);
    Some(RoundLoad { workload: lengths.workload(), stages: planner.stages(&lengths) })
}

impl Planner<'_> {
    fn lengths(&self, calibration: &Calibration) -> Lengths {
        let limit = self.longest_prompt(calibration.max_input_tokens);
        let top_of = |octave: usize| limit / f64::from(8 >> octave);
        let octave_of =
            |it: &Situation| (0..3).filter(|&below| f64::from(it.input_token_length) > top_of(below)).count();
        let thinnest_quarter = self.thinnest(4, |it| bucket(it)[2].into());
        let (octave, quarter) = match self.done.len() {
            // Nothing is known yet of the server's speed or context, so this is cheap: short prompts, mostly cached.
            0 => (1, 3),
            // The other extreme. No later round says how slow a prefill can be, and the budget may allow none.
            1 => (3, 0),
            _ if self.wants_full_kv_cache() => (3, thinnest_quarter),
            _ => (self.thinnest(4, octave_of), thinnest_quarter),
        };
        let prefix = top_of(octave) * SHARED_PARTS[quarter];
        let groups = if quarter == 0 { COLD_GROUPS } else { self.warm_groups() };
        let reply =
            self.affordable_reply().min(calibration.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS).into());
        Lengths { prefix, question: top_of(octave) - prefix, reply, groups }
    }

    /// Long prompts fill the cache, but they give few samples, so they get every other round at most for that.
    fn wants_full_kv_cache(&self) -> bool {
        !self.done.len().is_multiple_of(2) && self.thinnest(2, |it| usize::from(it.kv_cache_percentage >= 0.5)) == 1
    }

    /// A server that has refused requests is taken to have a context that ends near the longest prompt that it took.
    fn longest_prompt(&self, limit: u32) -> f64 {
        let mut stages = self.done.iter().flat_map(|round| &round.stages);
        let has_refused = stages.any(|stage| stage.summary.failures.contains_key("http4xx"));
        let taken = self.done.iter().flat_map(|round| &round.samples).map(|it| it.situation.input_token_length);
        let longest_taken = taken.max().filter(|_| has_refused);
        longest_taken.map_or(limit, |taken| taken.min(limit)).into()
    }

    /// Each group's first visit to a pod is a miss, and even the lightest stage has to see hits.
    fn warm_groups(&self) -> u32 {
        let requests = self.done.last().and_then(|round| Some(round.stages.first()?.summary.requests.sent));
        (requests.unwrap_or(0) as f64 / self.pods / 4.0).clamp(2.0, 1000.0) as u32
    }

    /// Short replies would give more samples, but of a pod that does little but prefill. Its TPOT is several times that
    /// of ordinary traffic, its queue moves faster, and no feature tells the two apart.
    fn affordable_reply(&self) -> f64 {
        let idle_tpots = self.done.iter().filter_map(|round| Some(round.stages.first()?.summary.tpot_ms?.p50));
        idle_tpots.reduce(f64::min).map_or(SHORT_REPLY, |ms| (self.stage_ms / REPLIES_IN_A_STAGE / ms).max(SHORT_REPLY))
    }

    fn stages(&self, lengths: &Lengths) -> Vec<Stage> {
        let top = self.top_concurrency(lengths).unwrap_or(FIRST_CONCURRENCY);
        let duration = Some(Span(Duration::from_millis(self.stage_ms as u64)));
        let stage = |step: u32| {
            let for_each_pod = top.powf(f64::from(step) / f64::from(STAGES - 1)).max(f64::from(step + 1)).round();
            let concurrency = Some((for_each_pod * self.pods).min(100_000.0) as u32);
            Stage { concurrency, duration, rate: None, requests: None, enforce: true }
        };
        (0..STAGES).map(stage).collect()
    }

    /// For each pod. `None` if no round has shown what one can take.
    fn top_concurrency(&self, lengths: &Lengths) -> Option<f64> {
        let last = self.done.last()?;
        let heaviest = last.stages.last()?;
        let before = f64::from(heaviest.concurrency?) / self.pods;
        // More would make replies outlast their stage, and the round its time. A pod's prefills wait for each other.
        let extra_ms = last.extra_prefill_ms(lengths.mean_uncached_tokens()).unwrap_or(0.0);
        let [ttft, tpot] = [heaviest.summary.ttft_ms, heaviest.summary.tpot_ms].map(|ms| ms.map(|ms| ms.p50));
        let e2e = ttft.map(|ttft| ttft + tpot.unwrap_or(0.0) * lengths.reply * MEAN_PART);
        let affordable = e2e.map_or(before, |e2e| self.stage_ms / (e2e / before + extra_ms));
        let wanted = last.full_batch().map_or(before * 4.0, |batch| f64::from(batch) + self.thinnest_queue());
        Some(wanted.min(affordable).clamp(STAGES.into(), MAX_CONCURRENCY))
    }

    fn thinnest_queue(&self) -> f64 {
        let band = self.thinnest(QUEUE_BANDS.len() + 1, |it| bucket(it)[0].into());
        QUEUE_BANDS.get(band).map_or(24, |depth| depth + 1).into()
    }

    /// The band with the fewest samples, and of equals the highest.
    fn thinnest(&self, bands: usize, band_of: impl Fn(&Situation) -> usize) -> usize {
        (0..bands).rev().min_by_key(|band| self.seen.iter().filter(|it| band_of(it) == *band).count()).unwrap_or(0)
    }
}
