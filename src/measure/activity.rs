//! What the servers did through a stage, by their own metrics. It reads no clock and no socket.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    counters::Counters,
    gauges::Gauges,
    pod_activity::{PodActivity, PodReadings},
    timeline::{Timeline, Track},
};
use crate::api::ServerSide;

#[derive(Clone, Debug, PartialEq)]
pub struct Scrape {
    pub gauges: Gauges,
    pub counters: Counters,
}

impl Scrape {
    pub fn parse(page: &str) -> Option<Self> {
        Some(Self { gauges: Gauges::parse(page)?, counters: Counters::parse(page) })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerActivity {
    /// `None` without a KV gauge, which these figures must have.
    pub server: Option<ServerSide>,
    /// By the advisor's names.
    pub telemetry: BTreeMap<String, f64>,
    pub timeline: Timeline,
    #[serde(default)]
    pub pods: Vec<PodActivity>,
}

impl ServerActivity {
    /// Gives the pods their addresses, in the order of the readings.
    pub fn of_pods(mut self, addresses: impl Iterator<Item = impl ToString>) -> Self {
        self.pods.iter_mut().zip(addresses).for_each(|(pod, address)| pod.figures.name = address.to_string());
        self
    }
}

pub struct Activity {
    /// Of each pod.
    first: Vec<Scrape>,
    last: Vec<Scrape>,
    pods: Vec<PodReadings>,
    waiting: Moments,
    running: Moments,
    batch: Moments,
    decode_batch: Moments,
    kv_usage: Moments,
    timeline: Timeline,
    elapsed: Duration,
}

impl Activity {
    pub fn starting_at(first: Vec<Scrape>) -> Self {
        let [waiting, running, batch, decode_batch, kv_usage] = Default::default();
        let (timeline, elapsed) = Default::default();
        let pods = first.iter().map(|_| PodReadings::default()).collect();
        Self { last: first.clone(), first, pods, waiting, running, batch, decode_batch, kv_usage, timeline, elapsed }
    }

    /// Takes a reading of each pod, `elapsed` after the first. `None` if one has restarted.
    pub fn with(mut self, readings: Vec<Scrape>, elapsed: Duration) -> Option<Self> {
        let all_have_kv = mean_kv_usage(&readings).is_some();
        self.pods.iter_mut().zip(&readings).for_each(|(pod, reading)| pod.add(&reading.gauges));
        for (Scrape { gauges, counters }, last) in readings.iter().zip(&self.last) {
            let (waiting, running) = (f64::from(gauges.waiting()), f64::from(gauges.running()));
            self.waiting.add(waiting, 1.0);
            self.running.add(running, 1.0);
            self.timeline.add(elapsed, Track::Waiting, waiting);
            // The use of only some pods' caches would pass for that of all.
            if let Some(kv_usage) = gauges.kv_usage().filter(|_| all_have_kv) {
                self.kv_usage.add(kv_usage, 1.0);
                self.timeline.add(elapsed, Track::KvPercent, kv_usage * 100.0);
            }
            // An idle engine has no batch.
            self.batch.add(running, f64::from(running > 0.0));
            let growth = counters.since(&last.counters)?;
            ratio(growth.generated_tokens, growth.steps).into_iter().for_each(|size| self.decode_batch.add(size, 1.0));
        }
        Some(Self { last: readings, elapsed, ..self })
    }

    pub fn summarize(self) -> Option<ServerActivity> {
        let pods = self.last.len() as f64;
        let growths = self.last.iter().zip(&self.first).map(|(last, first)| last.counters.since(&first.counters));
        let growths: Vec<_> = growths.collect::<Option<_>>()?;
        let each_pod = self.pods.iter().zip(&growths).map(|(pod, done)| pod.summarize(done)).collect();
        let done = growths.into_iter().reduce(|sum, pod| sum.combine(&pod, |a, b| a + b))?;
        let kv_growth = mean_kv_usage(&self.last).zip(mean_kv_usage(&self.first)).map(|(last, first)| last - first);
        let prefilled = done.prompt_tokens.zip(done.cached_tokens).map(|(all, cached)| all - cached);
        let computed = prefilled.zip(done.generated_tokens).map(|(prefilled, generated)| prefilled + generated);
        let telemetry = [
            ("scheduler_steps_per_s", ratio(done.steps, Some(self.elapsed.as_secs_f64() * pods))),
            ("batch_size_mean", self.batch.mean()),
            ("batch_size_cv", self.batch.variation()),
            ("batch_tokens_mean", ratio(done.step_tokens, done.steps)),
            ("batch_tokens_cv", Moments::of_buckets(&done.steps_up_to).variation()),
            ("decode_batch_size_mean", self.decode_batch.mean()),
            ("decode_batch_size_cv", self.decode_batch.variation()),
            ("prefill_token_fraction", ratio(prefilled, computed)),
            ("queue_waiting_mean", self.waiting.mean()),
            ("queue_running_mean", self.running.mean()),
            ("preemptions_per_step", ratio(done.preemptions, done.steps)),
            ("kv_usage_mean", self.kv_usage.mean()),
            ("kv_usage_max", self.kv_usage.mean().map(|_| self.kv_usage.max)),
            ("kv_usage_end_minus_start", kv_growth),
        ];
        let (waiting_mean, running_mean) = (self.waiting.mean()?, self.running.mean()?);
        let server = self.kv_usage.mean().map(|kv_usage_mean| ServerSide {
            pods: self.last.len() as u32,
            waiting_mean: rounded(waiting_mean),
            waiting_max: self.waiting.max as u32,
            running_mean: rounded(running_mean),
            kv_usage_mean_percent: rounded(kv_usage_mean * 100.0),
            kv_usage_max_percent: rounded(self.kv_usage.max * 100.0),
            preemptions: done.preemptions.map(|count| count as u64),
            cache_hit_percent: ratio(done.cached_tokens, done.prompt_tokens).map(|share| rounded(share * 100.0)),
        });
        Some(ServerActivity { server, telemetry: named(telemetry), timeline: self.timeline, pods: each_pod })
    }
}

fn mean_kv_usage(pods: &[Scrape]) -> Option<f64> {
    ratio(pods.iter().map(|pod| pod.gauges.kv_usage()).sum(), Some(pods.len() as f64))
}

/// Those that were measured, each to six significant digits.
pub fn named<const N: usize>(values: [(&str, Option<f64>); N]) -> BTreeMap<String, f64> {
    values
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), rounded(value.filter(|it| it.is_finite())?))))
        .collect()
}

fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

fn ratio(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    Some(part? / whole?).filter(|ratio| ratio.is_finite())
}

#[derive(Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
    max: f64,
}

impl Moments {
    /// Of whole numbers, each taken to be in the middle of its bucket. The open one is taken to double the last.
    fn of_buckets(up_to: &BTreeMap<u64, f64>) -> Self {
        let (mut moments, mut below, mut counted) = (Self::default(), 0.0, 0.0);
        for (&most, &count) in up_to {
            let most = if most == u64::MAX { below * 2.0 } else { most as f64 };
            moments.add((below + 1.0 + most) / 2.0, count - counted);
            (below, counted) = (most, count);
        }
        moments
    }

    fn add(&mut self, value: f64, times: f64) {
        self.count += times;
        self.sum += value * times;
        self.squares += value * value * times;
        self.max = self.max.max(value);
    }

    fn mean(&self) -> Option<f64> {
        ratio(Some(self.sum), Some(self.count))
    }

    /// The standard deviation over the mean.
    fn variation(&self) -> Option<f64> {
        let mean = self.mean()?;
        ratio(Some((self.squares / self.count - mean * mean).max(0.0).sqrt()), Some(mean))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::measure::EngineGauges;

    const SECOND: Duration = Duration::from_secs(1);
    const RECORDED: &str = include_str!("../../tests/fixtures/vllm/metrics.txt");

    /// Real vLLM's page as it was before any request, with these gauges.
    fn fresh(waiting: u32, running: u32, kv_usage: f64) -> Scrape {
        let zeroed = RECORDED.lines().map(|line| format!("{} 0\n", line.rsplit_once(' ').unwrap_or_default().0));
        let reading = Scrape::parse(&zeroed.collect::<String>()).unwrap();
        let engines = vec![EngineGauges { waiting, running, kv_usage: Some(kv_usage) }];
        Scrape { gauges: Gauges { engines, ..reading.gauges }, ..reading }
    }

    #[test]
    fn the_figures_of_a_recorded_page_are_those_worked_out_by_hand() {
        let activity = Activity::starting_at(vec![fresh(0, 0, 0.125); 2]);
        let activity = activity.with(vec![fresh(8, 2, 0.5), fresh(0, 6, 0.25)], SECOND).unwrap();
        let activity = activity.with(vec![Scrape::parse(RECORDED).unwrap(); 2], SECOND * 4).unwrap();
        let ServerActivity { server, telemetry, .. } = activity.summarize().unwrap();
        // Each pod made 76 tokens in 76 steps, and computed 791 of its 1,175 prompt tokens.
        let expected = json!({
            "scheduler_steps_per_s": 19.0, "batch_size_mean": 4.0, "batch_size_cv": 0.5, "batch_tokens_mean": 11.4079,
            "batch_tokens_cv": 4.48162, "decode_batch_size_mean": 1.0, "decode_batch_size_cv": 0.0,
            "prefill_token_fraction": 0.912341, "queue_waiting_mean": 2.0, "queue_running_mean": 2.0,
            "preemptions_per_step": 0.0, "kv_usage_mean": 0.1875, "kv_usage_max": 0.5, "kv_usage_end_minus_start": -0.125,
        });
        assert_eq!(json!(telemetry), expected);
        let server = server.unwrap();
        assert_eq!((server.pods, server.waiting_max, server.cache_hit_percent), (2, 8, Some(32.6809)));
    }

    #[test]
    fn a_restart_spoils_the_figures_and_a_missing_counter_is_no_zero() {
        assert!(
            Activity::starting_at(vec![Scrape::parse(RECORDED).unwrap()])
                .with(vec![fresh(0, 0, 0.0)], SECOND)
                .is_none()
        );
        let gauges_only = vec![Scrape { counters: Counters::default(), ..fresh(1, 1, 0.5) }];
        let activity = Activity::starting_at(gauges_only.clone()).with(gauges_only, SECOND).unwrap();
        let ServerActivity { server, telemetry, .. } = activity.summarize().unwrap();
        let server = server.unwrap();
        assert_eq!((server.preemptions, server.cache_hit_percent, telemetry.len()), (None, None, 7));
    }

    #[test]
    fn a_pod_with_no_kv_gauge_leaves_the_queues_figures_and_none_of_the_cache() {
        let llama = Scrape::parse(include_str!("../../tests/fixtures/llama.cpp/metrics.txt")).unwrap();
        let pods = vec![llama, fresh(1, 1, 0.5)];
        let activity = Activity::starting_at(pods.clone()).with(pods, SECOND).unwrap().summarize().unwrap();
        let points = activity.timeline.points();
        assert_eq!((activity.server, points[0].waiting, points[0].kv_usage_percent), (None, Some(2.0), None));
        assert_eq!(activity.telemetry["queue_waiting_mean"], 2.0);
        assert!(!activity.telemetry.keys().any(|name| name.starts_with("kv_")), "{:?}", activity.telemetry);
    }

    #[test]
    fn sglangs_first_requests_give_its_cache_hits_and_preemptions() {
        let gauges = "sglang:num_queue_reqs 0\nsglang:num_running_reqs 0\nsglang:token_usage 0\n";
        let counters = "sglang:prompt_tokens_total 200\nsglang:cached_tokens_total 50\n\
                        sglang:num_retracted_requests_total 3\n";
        let [first, last] = [gauges, &[gauges, counters].concat()].map(|page| vec![Scrape::parse(page).unwrap()]);
        let server = Activity::starting_at(first).with(last, SECOND).unwrap().summarize().unwrap().server.unwrap();
        assert_eq!((server.cache_hit_percent, server.preemptions), (Some(25.0), Some(3)));
    }
}
