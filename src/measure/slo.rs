//! What is asked of each model, with the run's SLO and the defaults filled in.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::record::{Record, Success, millis};
use crate::api::{BenchmarkRunSpec, ModelObjective, Slo};

const DEFAULT_ATTAINMENT_PERCENT: f64 = 95.0;
const DEFAULT_MIN_REQUESTS: u64 = 20;
/// Timers run this late in a process that is perfectly well.
const TIMER_NOISE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Limit {
    Ttft,
    Tpot,
    E2e,
}

impl Limit {
    /// The latency, had the reply been read `sooner`.
    fn measure(self, success: &Success, sooner: Duration) -> Option<Duration> {
        match self {
            Self::Ttft => Some(success.ttft()?.saturating_sub(sooner)),
            Self::Tpot => Some(success.tpot()?.saturating_sub(sooner / (success.output_tokens()? - 1))),
            Self::E2e => Some(success.e2e().saturating_sub(sooner)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModelSlo {
    pub limits: BTreeMap<Limit, Duration>,
    pub attainment_percent: f64,
    pub min_requests: u64,
    /// Whether the verdict depends on it.
    pub enforced: bool,
}

impl ModelSlo {
    /// One for each of the run's models, in order.
    pub fn all(spec: &BenchmarkRunSpec) -> Vec<Self> {
        let has_slo = spec.slo.is_some() || spec.models.iter().any(|model| model.slo.is_some());
        if spec.models.is_empty() {
            return vec![Self::new([spec.slo.as_ref(), None], has_slo)];
        }
        let slo = |model: &crate::api::ModelShare| {
            Self::new([model.slo.as_ref(), spec.slo.as_ref()], has_slo && model.enforce && model.share != Some(0.0))
        };
        spec.models.iter().map(slo).collect()
    }

    /// Each field comes from the first of `slos` that has it.
    fn new(slos: [Option<&Slo>; 2], enforced: bool) -> Self {
        let slos = || slos.into_iter().flatten();
        let limits = [
            (Limit::Ttft, slos().find_map(|slo| slo.ttft)),
            (Limit::Tpot, slos().find_map(|slo| slo.tpot)),
            (Limit::E2e, slos().find_map(|slo| slo.e2e)),
        ];
        Self {
            limits: limits.into_iter().filter_map(|(limit, span)| Some((limit, span?.0))).collect(),
            attainment_percent: slos().find_map(|slo| slo.attainment_percent).unwrap_or(DEFAULT_ATTAINMENT_PERCENT),
            min_requests: slos().find_map(|slo| slo.min_requests).unwrap_or(DEFAULT_MIN_REQUESTS),
            enforced,
        }
    }

    pub fn stated(&self, model: &str) -> ModelObjective {
        let [ttft_ms, tpot_ms, e2e_ms] =
            [Limit::Ttft, Limit::Tpot, Limit::E2e].map(|it| self.limits.get(&it).copied().map(millis));
        let attainment_percent = self.enforced.then_some(self.attainment_percent);
        ModelObjective { model: model.into(), ttft_ms, tpot_ms, e2e_ms, attainment_percent }
    }

    /// Whether `record` met each limit. A failed request meets none; a one-token reply has no TPOT to miss.
    pub fn judge<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = (Limit, bool)> + 'a {
        self.judge_if_read(Duration::ZERO, record)
    }

    pub fn is_good(&self, record: &Record) -> bool {
        record.result.is_ok() && self.judge(record).all(|(_, met)| met)
    }

    /// Whether a request that is not good might have been, had the client kept up.
    pub fn is_excusable(&self, record: &Record) -> bool {
        record.result.is_ok()
            && record.read_lag > TIMER_NOISE
            && self.judge_if_read(record.read_lag, record).all(|(_, met)| met)
    }

    fn judge_if_read<'a>(&'a self, sooner: Duration, record: &'a Record) -> impl Iterator<Item = (Limit, bool)> + 'a {
        self.limits.iter().map(move |(limit, allowed)| {
            let within = |success| limit.measure(success, sooner).is_none_or(|time| time <= *allowed);
            (*limit, record.result.as_ref().is_ok_and(within))
        })
    }
}
