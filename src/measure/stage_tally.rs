//! All that is kept of a stage's records. This is what pods exchange, and its size does not follow the requests.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    activity::ServerActivity,
    blocks::Repeat,
    counts::{Counts, SloCounts},
    failure::FailureClass,
    histogram::LatencyHistogram,
    pacing::{Hang, Pacing, Window},
    pod_tokens::CounterReadings,
    record::Record,
    sample::DropReason,
    schedule_end::ScheduleEndCounts,
    subsets::Subsets,
    tally::{Tally, combine},
    time::millis,
    timeline::{Timeline, Track},
    trend::WaitTrend,
    turns::Turns,
};
use crate::{api::Stage, base::gzip};

const EXAMPLES_OF_A_CLASS: usize = 3;
/// Gzipped. Only dozens of models with millions of requests pass it.
const MAX_STORED_BYTES: usize = 400 << 10;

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
    /// Whether any reply was the simulator's.
    pub is_simulated: bool,
    /// As those of a forecast are, so that none can be slower than the others.
    #[serde(skip)]
    pub has_alike_pods: bool,
    pub subsets: Subsets,
    #[serde(skip_serializing_if = "Turns::is_empty")]
    pub turns: Turns,
    /// Only of a rate that is held for a duration.
    #[serde(rename = "closing")]
    pub schedule_end: Option<ScheduleEndCounts>,
    /// Only the first worker has this.
    pub observed: Option<ServerActivity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<CounterReadings>,
    /// By the time of the send.
    pub timeline: Timeline,
    abandoned: u64,
    pacing: Pacing,
    waits: WaitTrend,
    first_send: Option<Duration>,
    last_send: Duration,
    last_success: Duration,
}

impl StageTally {
    pub fn new(models: usize, stage: &Stage) -> Self {
        Self { models: vec![Tally::default(); models], pacing: Pacing::of(stage), ..Self::default() }
    }

    pub fn merged<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut merged = Self::default();
        tallies.into_iter().for_each(|tally| merged.merge(tally));
        merged
    }

    /// `model` is the place of the record's model among the run's.
    pub fn add(&mut self, model: usize, record: &Record) {
        let block = self.pacing.add(record);
        self.first_send = combine(self.first_send, Some(record.sent), Duration::min);
        self.last_send = self.last_send.max(record.sent);
        self.turns.add(record);
        if record.hung_up_after.is_some() {
            let counts = &mut self.models[model].slo_counts;
            counts.hung_up += 1;
            counts.ended_first += u64::from(record.ended_first);
            return;
        }
        self.models[model].add(block, record);
        self.subsets.add(record);
        self.is_simulated |= record.simulated;
        self.schedule_end.iter_mut().for_each(|counts| counts.add(record));
        self.timeline.add(record.sent, Track::GoodPercent, f64::from(record.good) * 100.0);
        if let Some(e2e) = record.e2e {
            self.last_success = self.last_success.max(record.ended());
            record.ttft.into_iter().for_each(|ttft| self.timeline.add(record.sent, Track::TtftMs, millis(ttft)));
            self.waits.add(record.sent, record.ttft.unwrap_or(e2e));
            record.dropped_sample.into_iter().for_each(|reason| self.dropped_samples.add(reason, 1));
        }
        if let Some((class, error)) = record.failure.zip(record.error.as_ref()) {
            self.abandoned += u64::from(record.abandoned);
            self.add_example(class, error);
        }
    }

    /// Adds another worker's part of the same stage.
    pub fn merge(&mut self, other: &Self) {
        self.add_to_totals(other, Repeat::ONLY);
        self.schedule_end = combine(self.schedule_end.take(), other.schedule_end.clone(), ScheduleEndCounts::merged);
        self.observed = self.observed.take().or_else(|| other.observed.clone());
        self.counters = combine(self.counters.take(), other.counters.clone(), CounterReadings::merged);
        self.timeline.merge(&other.timeline, Duration::ZERO);
        self.has_alike_pods |= other.has_alike_pods;
        self.subsets.merge(&other.subsets);
        self.pacing.merge(&other.pacing);
        self.waits.merge(&other.waits);
        self.first_send = combine(self.first_send, other.first_send, Duration::min);
        self.last_send = self.last_send.max(other.last_send);
        self.last_success = self.last_success.max(other.last_success);
    }

    /// Adds all of another stage that does not count from that stage's start.
    pub fn add_to_totals(&mut self, other: &Self, repeat: Repeat) {
        self.models.resize_with(self.models.len().max(other.models.len()), Tally::default);
        self.models.iter_mut().zip(&other.models).for_each(|(ours, theirs)| ours.merge(theirs, repeat));
        for (class, messages) in &other.failure_examples {
            messages.iter().for_each(|message| self.add_example(*class, message));
        }
        self.turns.merge(&other.turns);
        self.dropped_samples.merge(&other.dropped_samples);
        self.left_busy |= other.left_busy;
        self.is_coarse |= other.is_coarse;
        self.is_simulated |= other.is_simulated;
        self.abandoned += other.abandoned;
    }

    /// Its schedule never came to an end.
    pub fn cut_short(&mut self) {
        self.schedule_end = None;
        self.pacing.cut_short();
    }

    /// Gives up precision if it would not otherwise fit in a ConfigMap.
    pub fn fit(&mut self) {
        if serde_json::to_vec(self).is_ok_and(|json| gzip::compress(&json).len() > MAX_STORED_BYTES) {
            self.is_coarse = true;
            self.turns.coarsen();
            for Tally { ttft, tpot, ntpot, itl, e2e, send_lag, read_lag, blocks, .. } in &mut self.models {
                blocks.forget_latencies();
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
        self.models.iter().for_each(|model| total.merge(model, Repeat::ONLY));
        total
    }

    pub fn ended_and_failed(&self) -> (u64, u64) {
        let slo_counts = || self.models.iter().map(|model| &model.slo_counts);
        (slo_counts().map(SloCounts::sent).sum(), slo_counts().map(|slo_counts| slo_counts.failures.total()).sum())
    }

    pub fn replied_tokens(&self) -> u64 {
        self.models.iter().map(|model| model.slo_counts.succeeded.known_output_tokens()).sum()
    }

    /// What was observed, unless it was of other servers than those that answered.
    pub fn own_activity(&self) -> Option<&ServerActivity> {
        let is_of_others = self.counters.iter().any(|it| it.growth().falls_short_of(self.replied_tokens()));
        self.observed.as_ref().filter(|_| !is_of_others)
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

    /// From the first send to the last send or success, and at least the stage's duration.
    /// A request that times out does not stretch it.
    pub fn window(&self) -> Window {
        let active = self.last_send.max(self.last_success).saturating_sub(self.first_send.unwrap_or_default());
        self.pacing.window(active, self.last_send)
    }

    /// `all_models` is this tally's.
    pub fn hang(&self, all_models: &Tally) -> Option<Hang> {
        self.pacing.hang(all_models.e2e.latency()?)
    }
}
