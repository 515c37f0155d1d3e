//! When a run sends.

use std::time::Duration;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Span, exactly_one_of, longer_than_zero, rule, yes};

/// The load to apply.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "!has(self.burstiness) || self.arrival == 'Gamma'",
    "burstiness applies only to arrival: Gamma",
))]
#[x_kube(validation = rule(
    "!has(self.maxInFlight) || (self.maxInFlight >= self.workers && \
     (!has(self.stages) || self.stages.all(s, !has(s.concurrency) || s.concurrency <= self.maxInFlight)))",
    "maxInFlight must not be under workers, or under a stage's concurrency",
))]
#[x_kube(validation = rule(
    "!has(self.repeats) || (!has(self.search) && (!has(self.stages) || size(self.stages) * self.repeats <= 64))",
    "repeats does not apply to a search, and must make at most 64 stages in all",
))]
#[non_exhaustive]
pub struct Load {
    /// How many load pods share the stages. With `route: Pods`, at most one for each endpoint is started.
    #[serde(default = "one_worker")]
    #[schemars(range(min = 1, max = 64))]
    pub workers: u32,
    /// How the sends of a `rate` stage are spaced.
    #[serde(default)]
    pub arrival: Arrival,
    /// The shape of `Gamma` arrivals: under 1 is burstier than Poisson, over 1 smoother. Default: 0.5.
    #[schemars(range(min = 0.01, max = 1000))]
    pub burstiness: Option<f64>,
    /// How long to apply the first stage's load before measuring. Default: no warm-up.
    pub warmup: Option<Span>,
    /// How long a request may take, from its send to the end of its reply.
    #[serde(default = "two_minutes")]
    #[x_kube(validation = longer_than_zero())]
    pub request_timeout: Span,
    /// The run is `Inconclusive` if the p99 of how late requests were sent, or replies read, passes this in an enforced stage.
    #[serde(default = "a_tenth_of_a_second")]
    #[x_kube(validation = longer_than_zero())]
    pub max_send_lag: Span,
    /// The most requests in flight, divided among the workers. A send past it fails as `skipped`. Default: no limit.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_in_flight: Option<u32>,
    pub abort_on: Option<AbortOn>,
    pub hang_up: Option<HangUp>,
    /// The stages, in order. Each starts when the one before has had all its replies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 64))]
    pub stages: Vec<Stage>,
    /// How many times to run the stages or the trace, each time with a fresh draw. Default: 1.
    #[schemars(range(min = 1, max = 64))]
    pub repeats: Option<u32>,
    /// Finds the highest rate that meets the SLO, in place of `stages`.
    pub search: Option<Search>,
}

impl Default for Load {
    fn default() -> Self {
        Self {
            workers: one_worker(),
            arrival: Arrival::default(),
            burstiness: None,
            warmup: None,
            request_timeout: two_minutes(),
            max_send_lag: a_tenth_of_a_second(),
            max_in_flight: None,
            abort_on: None,
            hang_up: None,
            stages: Vec::new(),
            repeats: None,
            search: None,
        }
    }
}

/// Signs that the server is in trouble. Either stops all load, and the run is `Aborted`.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AbortOn {
    /// The percentage of a worker's last 50 requests that failed. It is judged from the 20th of each stage on.
    #[schemars(range(min = 1, max = 100))]
    pub error_percent: Option<f64>,
    /// The requests in any one pod's queue, whoever sent them. Each pod's `/metrics` is read twice a second.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub waiting_requests: Option<u32>,
}

/// Callers that close their connection early. They load the server, but are neither failures nor passes.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[non_exhaustive]
pub struct HangUp {
    /// Their percentage of all requests.
    #[schemars(range(min = 0, max = 99))]
    pub percent: f64,
    /// How long after its send each hangs up. Default: at its first token.
    #[x_kube(validation = longer_than_zero())]
    pub after: Option<Span>,
}

/// A search for the highest rate that meets the SLO.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule("double(self.minRate) <= double(self.maxRate)", "minRate must not be over maxRate"))]
#[x_kube(validation = rule(
    "!has(self.requiredRate) || double(self.requiredRate) <= double(self.maxRate)",
    "requiredRate must not be over maxRate",
))]
#[non_exhaustive]
pub struct Search {
    /// The first rate to try, in requests a second. Without `requiredRate`, the run passes if this one does.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub min_rate: f64,
    /// The highest rate to try.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub max_rate: f64,
    /// The rate that you need. A lower capacity is a miss. Default: `minRate`.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub required_rate: Option<f64>,
    /// How long to try each rate. A step lasts longer where it needs to for `slo.minRequests`.
    #[serde(default = "a_minute")]
    #[x_kube(validation = longer_than_zero())]
    pub step_duration: Span,
    /// The search ends when a rate that misses is within this much of one that passes.
    #[serde(default = "five_percent")]
    #[schemars(range(min = 0.5, max = 100))]
    pub precision_percent: f64,
}

/// A spell of load. Its figures are totals over all workers.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = exactly_one_of(&["rate", "concurrency"]))]
#[x_kube(validation = exactly_one_of(&["duration", "requests"]))]
#[x_kube(validation = rule("!has(self.rampTo) || has(self.rate)", "rampTo needs rate, which is where the ramp starts"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stage {
    /// Requests a second, sent whether or not earlier ones have been answered.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub rate: Option<f64>,
    /// The rate at the end of the stage, which `rate` changes to evenly.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub ramp_to: Option<f64>,
    /// Requests kept in flight.
    #[schemars(range(min = 1, max = 100_000))]
    pub concurrency: Option<u32>,
    /// How long to send for.
    #[x_kube(validation = longer_than_zero())]
    pub duration: Option<Span>,
    /// How many requests to send.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub requests: Option<u64>,
    /// Whether the stage counts towards the verdict. It is reported either way.
    #[serde(default = "yes")]
    pub enforce: bool,
}

impl Stage {
    /// With neither a pace nor an extent.
    pub(crate) const BLANK: Self =
        Self { rate: None, ramp_to: None, concurrency: None, duration: None, requests: None, enforce: true };

    pub(crate) fn mean_rate(&self) -> Option<f64> {
        self.rate.map(|rate| rate.midpoint(self.ramp_to.unwrap_or(rate)))
    }

    pub(crate) fn steady_rate(&self) -> Option<f64> {
        self.rate.filter(|_| self.ramp_to.is_none())
    }
}

/// The distribution of the gaps between sends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Arrival {
    #[default]
    Poisson,
    Constant,
    Gamma,
}

fn one_worker() -> u32 {
    1
}

fn two_minutes() -> Span {
    Span(Duration::from_secs(120))
}

fn a_tenth_of_a_second() -> Span {
    Span(Duration::from_millis(100))
}

fn a_minute() -> Span {
    Span(Duration::from_secs(60))
}

fn five_percent() -> f64 {
    5.0
}
