//! When a run starts, how long it waits, and what is remembered of it.

use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Cause, Diagnosis, Outcome, PodsReport, ServerSide, Span, is_default, longer_than_zero};

/// What the condition `Ready` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Mode {
    #[default]
    Gate,
    Monitor,
}

/// What runs it again, besides a change of the spec or of the annotation `inferslo.dev/rerun`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Triggers {
    /// A cron expression in UTC, such as `0 * * * *`. The last verdict stands until a scheduled run ends.
    #[schemars(length(max = 128))]
    pub schedule: Option<String>,
    /// Withdraws the verdict and runs again when the target gets pods of a new template. Default: false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_rollout: bool,
}

impl Triggers {
    pub(crate) fn tick_after(&self, time: Timestamp) -> anyhow::Result<Option<Timestamp>> {
        let Some(schedule) = &self.schedule else { return Ok(None) };
        let find = || {
            let time = chrono::DateTime::from_timestamp(time.as_second(), 0).context("the time is out of range")?;
            let tick = schedule.parse::<croner::Cron>()?.find_next_occurrence(&time, false)?;
            anyhow::Ok(Timestamp::from_second(tick.timestamp())?)
        };
        find().map(Some).context("spec.triggers.schedule")
    }
}

/// How long a run on a cluster waits.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[non_exhaustive]
pub struct Timeouts {
    /// For the target to be ready, and free of other runs. Default: 1h.
    #[x_kube(validation = longer_than_zero())]
    pub target: Option<Span>,
    /// For every load pod to start and prepare. Default: 10m.
    #[x_kube(validation = longer_than_zero())]
    pub start: Option<Span>,
    /// For the next order, after which a load pod exits. It counts from when the last worker ends its stage. Default: 15m.
    #[x_kube(validation = longer_than_zero())]
    pub orders: Option<Span>,
}

impl Timeouts {
    /// The default is long enough for a large model to be downloaded and loaded.
    pub(crate) fn target(self) -> Span {
        self.target.unwrap_or(Span(Duration::from_mins(60)))
    }

    pub(crate) fn start(self) -> Span {
        self.start.unwrap_or(Span(Duration::from_mins(10)))
    }

    pub(crate) fn orders(self) -> Span {
        self.orders.unwrap_or(Span(Duration::from_mins(15)))
    }
}

/// What started a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Trigger {
    Spec,
    Rerun,
    Resume,
    Rollout,
    Schedule,
}

/// The headline of a run that has ended.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PastRun {
    /// Its number.
    pub run: u32,
    pub trigger: Option<Trigger>,
    /// When it ended.
    pub completed_at: Time,
    pub outcome: Outcome,
    /// That of its conditions.
    pub reason: String,
    pub cause: Option<Cause>,
    /// That of the target's pods.
    pub fingerprint: Option<String>,
    /// Good requests as a percentage of those sent.
    pub attainment_percent: Option<f64>,
    /// Good requests a second.
    pub goodput: Option<f64>,
    /// The 99th percentile of the time to the first token.
    pub ttft_p99_ms: Option<f64>,
    /// The 99th percentile of the time for each later token.
    pub tpot_p99_ms: Option<f64>,
}

/// The details of the latest earlier run that missed its SLO.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LastMiss {
    /// Its number.
    pub run: u32,
    /// When it ended.
    pub completed_at: Time,
    /// That of its verdict.
    pub message: Option<String>,
    /// Its causes, likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnosis: Vec<Diagnosis>,
    pub server: Option<ServerSide>,
    pub pods: Option<PodsReport>,
}
