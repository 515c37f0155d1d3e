//! What is asked of each model, with the run's SLO and the defaults filled in.

use std::{collections::BTreeMap, time::Duration};

use super::{
    record::{Limit, LimitResult, Record},
    time::{millis, whole_micros},
};
use crate::api::{BenchmarkRunSpec, ModelObjective, Slo};

const DEFAULT_ATTAINMENT_PERCENT: f64 = 95.0;
const DEFAULT_MIN_REQUESTS: u64 = 20;
/// Timers run this late in a process that is perfectly well.
const TIMER_NOISE: Duration = Duration::from_millis(5);

#[derive(Clone, Debug)]
pub struct ModelSlo {
    pub limits: BTreeMap<Limit, Duration>,
    pub attainment_percent: f64,
    pub min_requests: u64,
    pub confidence_percent: Option<f64>,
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

    /// As [`Self::all`], for a run that has come to `models` of them. Those that a log names share the run's SLO.
    pub fn of_each(spec: &BenchmarkRunSpec, models: usize) -> Vec<Self> {
        Self::all(spec).into_iter().cycle().take(models).collect()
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
            confidence_percent: slos().find_map(|slo| slo.confidence_percent),
            enforced,
        }
    }

    pub fn stated(&self, model: &str) -> ModelObjective {
        let [ttft_ms, tpot_ms, e2e_ms] =
            [Limit::Ttft, Limit::Tpot, Limit::E2e].map(|it| self.limits.get(&it).copied().map(millis));
        let attainment_percent = self.enforced.then_some(self.attainment_percent);
        ModelObjective { model: model.into(), ttft_ms, tpot_ms, e2e_ms, attainment_percent }
    }

    /// Fills in the record's `limits` and `good`.
    pub fn judge(&self, mut record: Record) -> Record {
        let result = |(&limit, &allowed)| {
            let allowed = whole_micros(allowed);
            let (met, [figure, _]) = (meets(&record, limit, allowed, Duration::ZERO), figure_and_bound(&record, limit));
            let unproven = !met && record.failure.is_none() && figure.is_none_or(|figure| figure <= allowed);
            (limit, LimitResult { allowed, met, unproven })
        };
        record.limits = self.limits.iter().map(result).collect();
        record.good = record.failure.is_none() && record.limits.values().all(|result| result.met);
        record
    }
}

/// Whether a request that is not good might have been, had the client kept up.
pub(super) fn is_excusable(record: &Record) -> bool {
    let would_meet = |(&limit, result): (&Limit, &LimitResult)| meets(record, limit, result.allowed, record.read_lag);
    !record.good
        && !is_unproven(record)
        && record.failure.is_none()
        && record.read_lag > TIMER_NOISE
        && record.limits.iter().all(would_meet)
}

/// Whether a request that is not good missed no limit for all that can be seen.
pub(super) fn is_unproven(record: &Record) -> bool {
    !record.good && record.failure.is_none() && record.limits.values().all(|result| result.met || result.unproven)
}

/// Had the reply been read `sooner`. A failed request meets no limit, and a one-token reply has no TPOT to miss.
fn meets(record: &Record, limit: Limit, allowed: Duration, sooner: Duration) -> bool {
    let later_tokens = record.output_tokens.unwrap_or(0).saturating_sub(1).max(1);
    let sooner = if limit == Limit::Tpot { sooner / later_tokens } else { sooner };
    let [figure, bound] = figure_and_bound(record, limit);
    record.failure.is_none() && bound.or(figure).is_none_or(|latency| latency.saturating_sub(sooner) <= allowed)
}

/// A latency as it was measured, and the most that it can be if that is in doubt.
fn figure_and_bound(record: &Record, limit: Limit) -> [Option<Duration>; 2] {
    match limit {
        Limit::Ttft => [record.ttft, record.e2e.filter(|_| record.ttft.is_none() && record.unseen.is_some())],
        Limit::Tpot => [record.tpot, record.tpot_at_most],
        Limit::E2e => [record.e2e, None],
    }
}
