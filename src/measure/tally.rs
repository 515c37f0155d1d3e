//! Records folded into counts and histograms, which merge exactly across workers, stages and models.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    activity::ServerActivity,
    failure::FailureClass,
    histogram::LatencyHistogram,
    record::{CountedBy, Record, millis},
    sample::DropReason,
    schedule_end::ScheduleEndCounts,
    slo::{Limit, ModelSlo},
    timeline::{Timeline, Track},
    trend::WaitTrend,
};
use crate::base::gzip;

const EXAMPLES_OF_A_CLASS: usize = 3;
/// Gzipped. Only dozens of models with millions of requests pass it.
const MAX_STORED_BYTES: usize = 400 << 10;

/// How often each of a few things happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts<K: Ord>(pub BTreeMap<K, u64>);

impl<K: Ord> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> Counts<K> {
    pub fn add(&mut self, key: K, count: u64) {
        *self.0.entry(key).or_default() += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(key, count)| self.add(*key, *count));
    }

    pub fn get(&self, key: K) -> u64 {
        self.0.get(&key).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn commonest(&self) -> Option<(K, u64)> {
        self.0.iter().map(|(key, count)| (*key, *count)).filter(|(_, count)| *count > 0).max_by_key(|(_, count)| *count)
    }
}

/// Requests and their tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Volume {
    pub requests: u64,
    input_tokens: u64,
    output_tokens: u64,
    uncounted_prompts: u64,
    uncounted_replies: u64,
}

impl Volume {
    fn add(&mut self, input_tokens: Option<u32>, output_tokens: Option<u32>) {
        self.merge(&Self {
            requests: 1,
            input_tokens: input_tokens.unwrap_or(0).into(),
            output_tokens: output_tokens.unwrap_or(0).into(),
            uncounted_prompts: input_tokens.is_none().into(),
            uncounted_replies: output_tokens.is_none().into(),
        });
    }

    fn merge(&mut self, other: &Self) {
        self.requests += other.requests;
        self.output_tokens += other.output_tokens;
        self.input_tokens += other.input_tokens;
        self.uncounted_prompts += other.uncounted_prompts;
        self.uncounted_replies += other.uncounted_replies;
    }

    /// A total that leaves some prompts out would be wrong, so there is none.
    pub fn input_tokens(&self) -> Option<u64> {
        (self.uncounted_prompts == 0).then_some(self.input_tokens)
    }

    pub fn output_tokens(&self) -> Option<u64> {
        (self.uncounted_replies == 0).then_some(self.output_tokens)
    }
}

/// The part of a tally that a verdict needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SloCounts {
    pub succeeded: Volume,
    pub good: Volume,
    /// Requests that missed a limit by less than the client was late in reading them.
    pub excusable: u64,
    pub failures: Counts<FailureClass>,
    /// Those of the `skipped` that `maxInFlight` kept from being sent.
    pub held_back: u64,
    /// The requests that each limit applied to, and those of them that met it.
    pub judged: Counts<Limit>,
    pub met: Counts<Limit>,
}

impl SloCounts {
    pub fn sent(&self) -> u64 {
        self.succeeded.requests + self.failures.total()
    }

    pub fn merge(&mut self, other: &Self) {
        self.succeeded.merge(&other.succeeded);
        self.good.merge(&other.good);
        self.excusable += other.excusable;
        self.held_back += other.held_back;
        self.failures.merge(&other.failures);
        self.judged.merge(&other.judged);
        self.met.merge(&other.met);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tally {
    #[serde(rename = "standing")]
    pub slo_counts: SloCounts,
    /// Of the requests that succeeded.
    pub asked: Volume,
    pub cached_tokens: Option<u64>,
    pub counted_by: Counts<CountedBy>,
    pub ttft: LatencyHistogram,
    pub tpot: LatencyHistogram,
    pub ntpot: LatencyHistogram,
    pub itl: LatencyHistogram,
    pub e2e: LatencyHistogram,
    pub send_lag: LatencyHistogram,
    pub read_lag: LatencyHistogram,
}

impl Tally {
    fn add(&mut self, record: &Record, slo: &ModelSlo) {
        self.send_lag.add(record.send_lag());
        self.read_lag.add(record.read_lag);
        for (limit, met) in slo.judge(record) {
            self.slo_counts.judged.add(limit, 1);
            self.slo_counts.met.add(limit, met.into());
        }
        let success = match &record.result {
            Ok(success) => success,
            Err(failure) => {
                self.slo_counts.held_back += u64::from(failure.held_back);
                return self.slo_counts.failures.add(failure.class, 1);
            }
        };
        self.slo_counts.succeeded.add(success.input_tokens, success.output_tokens());
        if slo.is_good(record) {
            self.slo_counts.good.add(success.input_tokens, success.output_tokens());
        } else {
            self.slo_counts.excusable += u64::from(slo.is_excusable(record));
        }
        self.asked.add(record.asked_input_tokens, record.asked_output_tokens);
        self.add_cached(success.reply.usage.cached.map(u64::from));
        success.output.into_iter().for_each(|(_, counted_by)| self.counted_by.add(counted_by, 1));
        success.ttft().into_iter().for_each(|ttft| self.ttft.add(ttft));
        success.tpot().into_iter().for_each(|tpot| self.tpot.add(tpot));
        success.ntpot().into_iter().for_each(|ntpot| self.ntpot.add(ntpot));
        success.reply.tokens.iter().flat_map(|times| &times.gaps).for_each(|gap| self.itl.add_micros((*gap).into()));
        self.e2e.add(success.e2e());
    }

    fn add_cached(&mut self, tokens: Option<u64>) {
        self.cached_tokens = combine(self.cached_tokens, tokens, |ours, theirs| ours + theirs);
    }

    pub fn merge(&mut self, other: &Self) {
        self.slo_counts.merge(&other.slo_counts);
        self.asked.merge(&other.asked);
        self.add_cached(other.cached_tokens);
        self.counted_by.merge(&other.counted_by);
        self.ttft.merge(&other.ttft);
        self.tpot.merge(&other.tpot);
        self.ntpot.merge(&other.ntpot);
        self.itl.merge(&other.itl);
        self.e2e.merge(&other.e2e);
        self.send_lag.merge(&other.send_lag);
        self.read_lag.merge(&other.read_lag);
    }
}

/// The tallies of one stage, by model. Its times count from the start of the stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StageTally {
    pub models: Vec<Tally>,
    pub failure_examples: BTreeMap<FailureClass, Vec<String>>,
    pub dropped_samples: Counts<DropReason>,
    /// Whether the server was still busy when the wait for it to drain ran out.
    pub left_busy: bool,
    pub is_coarse: bool,
    /// Only of a rate that is held for a duration.
    #[serde(rename = "closing")]
    pub schedule_end: Option<ScheduleEndCounts>,
    /// Only the first worker has this.
    pub observed: Option<ServerActivity>,
    /// By the time of the send.
    pub timeline: Timeline,
    abandoned: u64,
    waits: WaitTrend,
    first_send: Option<Duration>,
    last_send: Duration,
    last_success: Duration,
}

impl StageTally {
    pub fn new(models: usize) -> Self {
        Self { models: vec![Tally::default(); models], ..Self::default() }
    }

    pub fn merged<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut merged = Self::default();
        tallies.into_iter().for_each(|tally| merged.merge(tally));
        merged
    }

    pub fn add(&mut self, record: &Record, slos: &[ModelSlo]) {
        self.models[record.model].add(record, &slos[record.model]);
        self.first_send = combine(self.first_send, Some(record.sent), Duration::min);
        self.last_send = self.last_send.max(record.sent);
        self.timeline.add(record.sent, Track::GoodPercent, f64::from(slos[record.model].is_good(record)) * 100.0);
        match &record.result {
            Ok(success) => {
                self.last_success = self.last_success.max(record.sent + success.e2e());
                success.ttft().into_iter().for_each(|ttft| self.timeline.add(record.sent, Track::TtftMs, millis(ttft)));
                self.waits.add(record.sent, success.ttft().unwrap_or(success.e2e()));
                success.sample.err().into_iter().for_each(|reason| self.dropped_samples.add(reason, 1));
            }
            Err(failure) => {
                self.abandoned += u64::from(failure.abandoned);
                self.add_example(failure.class, &failure.message);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.models.resize_with(self.models.len().max(other.models.len()), Tally::default);
        self.models.iter_mut().zip(&other.models).for_each(|(ours, theirs)| ours.merge(theirs));
        for (class, messages) in &other.failure_examples {
            messages.iter().for_each(|message| self.add_example(*class, message));
        }
        self.dropped_samples.merge(&other.dropped_samples);
        self.left_busy |= other.left_busy;
        self.is_coarse |= other.is_coarse;
        self.schedule_end = combine(self.schedule_end.take(), other.schedule_end.clone(), ScheduleEndCounts::merged);
        self.observed = self.observed.take().or_else(|| other.observed.clone());
        self.abandoned += other.abandoned;
        self.timeline.merge(&other.timeline, Duration::ZERO);
        self.waits.merge(&other.waits);
        self.first_send = combine(self.first_send, other.first_send, Duration::min);
        self.last_send = self.last_send.max(other.last_send);
        self.last_success = self.last_success.max(other.last_success);
    }

    /// Gives up precision if it would not otherwise fit in a ConfigMap.
    pub fn fit(&mut self) {
        if serde_json::to_vec(self).is_ok_and(|json| gzip::compress(&json).len() > MAX_STORED_BYTES) {
            self.is_coarse = true;
            for Tally { ttft, tpot, ntpot, itl, e2e, send_lag, read_lag, .. } in &mut self.models {
                [ttft, tpot, ntpot, itl, e2e, send_lag, read_lag].into_iter().for_each(LatencyHistogram::coarsen);
            }
        }
    }

    fn add_example(&mut self, class: FailureClass, message: &str) {
        let examples = self.failure_examples.entry(class).or_default();
        if examples.len() < EXAMPLES_OF_A_CLASS && !examples.iter().any(|example| example == message) {
            examples.push(message.to_owned());
        }
    }

    pub fn all_models(&self) -> Tally {
        let mut total = Tally::default();
        self.models.iter().for_each(|model| total.merge(model));
        total
    }

    pub fn ended_and_failed(&self) -> (u64, u64) {
        let slo_counts = || self.models.iter().map(|model| &model.slo_counts);
        (slo_counts().map(SloCounts::sent).sum(), slo_counts().map(|slo_counts| slo_counts.failures.total()).sum())
    }

    /// How long the server may need for abandoned requests, at the pace at which it finished the others.
    pub fn backlog(&self, if_none_finished: Duration) -> Option<Duration> {
        let (ended, failed) = self.ended_and_failed();
        let seconds = self.abandoned as f64 * self.last_success.as_secs_f64() / (ended - failed) as f64;
        (self.abandoned > 0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(if_none_finished))
    }

    /// By how much each second added to the wait for a first token, if it clearly did.
    pub fn queue_growth(&self) -> Option<Duration> {
        self.waits.growth(self.sending_time())
    }

    /// From the first send to the last.
    pub fn sending_time(&self) -> Duration {
        self.last_send.saturating_sub(self.first_send.unwrap_or_default())
    }

    /// From the first send to the last send or success. A request that times out does not stretch it.
    pub fn window(&self) -> Duration {
        self.last_send.max(self.last_success).saturating_sub(self.first_send.unwrap_or_default())
    }
}

fn combine<T>(ours: Option<T>, theirs: Option<T>, both: impl FnMut(T, T) -> T) -> Option<T> {
    ours.into_iter().chain(theirs).reduce(both)
}
