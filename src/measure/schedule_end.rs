//! How a stage stood when its schedule ended. An overloaded server cannot catch up afterwards and look well.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    activity::named,
    failure::FailureClass,
    record::{Limit, Record},
    slo::ModelSlo,
    tally::Tally,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ScheduleEndCounts {
    at: Duration,
    /// The largest of the models' limits.
    ttft_limit: Option<Duration>,
    tpot_limit: Option<Duration>,
    context_tokens: Option<u32>,
    offered: u64,
    admitted: u64,
    completed: u64,
    good: u64,
    outstanding: u64,
    /// The admitted prompts whose length is known, and their tokens.
    prompts: u64,
    prompt_tokens: u64,
}

impl ScheduleEndCounts {
    pub fn new(at: Duration, slos: &[ModelSlo], context_tokens: Option<u32>) -> Self {
        let largest = |limit| slos.iter().filter_map(|it| it.limits.get(&limit).copied()).max();
        Self {
            at,
            ttft_limit: largest(Limit::Ttft),
            tpot_limit: largest(Limit::Tpot),
            context_tokens,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, record: &Record) {
        use FailureClass::{Connect, Http4xx, Http5xx, Http429, Skipped};

        self.offered += 1;
        if matches!(record.failure, Some(Connect | Http429 | Http4xx | Http5xx | Skipped)) {
            return;
        }
        let is_outstanding = record.ended() > self.at;
        let is_completed = record.failure.is_none() && !is_outstanding;
        self.admitted += 1;
        self.outstanding += u64::from(is_outstanding);
        self.completed += u64::from(is_completed);
        self.good += u64::from(is_completed && record.good);
        if let Some(tokens) = record.input_tokens.or(record.asked_input_tokens) {
            self.prompts += 1;
            self.prompt_tokens += u64::from(tokens);
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.offered += other.offered;
        self.admitted += other.admitted;
        self.completed += other.completed;
        self.good += other.good;
        self.outstanding += other.outstanding;
        self.prompts += other.prompts;
        self.prompt_tokens += other.prompt_tokens;
        self
    }

    /// By the advisor's names. The latencies are those of every success, since the slowest end after the close.
    pub fn outcome_values(&self, tally: &Tally) -> BTreeMap<String, f64> {
        let share = |part: u64, whole: u64| Some(part as f64 / whole as f64);
        let over = |ms: Option<f64>, limit: Option<Duration>| Some(ms? / 1000.0 / limit?.as_secs_f64());
        let (ttft, tpot) = (tally.ttft.latency(), tally.tpot.latency());
        let context = self.context_tokens.filter(|_| self.prompts == self.admitted).map_or(0, u64::from);
        named([
            ("normalized_slo_goodput", share(self.good, self.offered)),
            ("admitted_fraction", share(self.admitted, self.offered)),
            ("completed_over_admitted", share(self.completed, self.admitted)),
            ("completed_pass_rate", share(self.good, self.completed)),
            ("completed_fail_fraction_of_total", share(self.completed - self.good, self.offered)),
            ("outstanding_over_admitted", share(self.outstanding, self.admitted)),
            ("ttft_max_over_slo_max", over(ttft.map(|ms| ms.max), self.ttft_limit)),
            ("ttft_mean_over_slo_max", over(ttft.map(|ms| ms.mean), self.ttft_limit)),
            ("tpot_max_over_slo", over(tpot.map(|ms| ms.max), self.tpot_limit)),
            ("tpot_mean_over_slo", over(tpot.map(|ms| ms.mean), self.tpot_limit)),
            ("admitted_input_tokens_mean_over_limit", share(self.prompt_tokens, self.prompts * context)),
        ])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        measure::StageTally,
        testing,
        testing::{answered, failed, spec},
    };

    #[test]
    fn each_request_counts_by_where_it_stood_at_the_close_however_workers_share_them() {
        let slos = ModelSlo::all(&spec(json!({"slo": {"ttft": "200ms", "tpot": "20ms"}})));
        let failed_after = |class, ms| Record { failed_after: Some(Duration::from_millis(ms)), ..failed(class) };
        let records = [
            answered(100),
            answered(100),
            answered(500),
            Record { sent: Duration::from_millis(900), ..answered(100) },
            failed_after(FailureClass::Timeout, 2000),
            failed_after(FailureClass::Truncated, 500),
            failed_after(FailureClass::Http429, 10),
            failed_after(FailureClass::Skipped, 2000),
        ];
        let of_worker = |record| {
            let mut tally = testing::tally(1);
            tally.schedule_end = Some(ScheduleEndCounts::new(Duration::from_secs(1), &slos, Some(100)));
            tally.add(0, &slos[0].judge(record));
            tally
        };
        let tally = StageTally::merged(&records.map(of_worker));
        let expected = json!({
            "normalized_slo_goodput": 0.25, "admitted_fraction": 0.75, "completed_over_admitted": 0.5,
            "completed_pass_rate": 0.666667, "completed_fail_fraction_of_total": 0.125, "outstanding_over_admitted": 0.333333,
            "ttft_max_over_slo_max": 2.5, "ttft_mean_over_slo_max": 1.0, "tpot_max_over_slo": 0.5, "tpot_mean_over_slo": 0.5,
            "admitted_input_tokens_mean_over_limit": 0.1,
        });
        assert_eq!(json!(tally.schedule_end.as_ref().unwrap().outcome_values(&tally.all_models())), expected);
        assert_eq!(ScheduleEndCounts::default().outcome_values(&Tally::default()), BTreeMap::new());
    }
}
