//! vLLM's counts of the work that it has done.

use std::collections::BTreeMap;

use super::gauges::{number_label, series};

/// Each is a total over the server's engines, or `None` if the page lacks it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters {
    pub steps: Option<f64>,
    pub step_tokens: Option<f64>,
    pub prompt_tokens: Option<f64>,
    pub cached_tokens: Option<f64>,
    pub generated_tokens: Option<f64>,
    pub preemptions: Option<f64>,
    /// The steps of at most so many tokens.
    pub steps_up_to: BTreeMap<u64, f64>,
}

impl Counters {
    pub fn parse(page: &str) -> Self {
        let total = |name| series(page, name).map(|(_, value)| value).reduce(|sum, value| sum + value);
        let mut steps_up_to = BTreeMap::new();
        for (labels, steps) in series(page, "vllm:iteration_tokens_total_bucket") {
            number_label(labels, "le")
                .into_iter()
                .for_each(|most: f64| *steps_up_to.entry(most as u64).or_default() += steps);
        }
        Self {
            steps: total("vllm:iteration_tokens_total_count"),
            step_tokens: total("vllm:iteration_tokens_total_sum"),
            prompt_tokens: total("vllm:prompt_tokens_total"),
            cached_tokens: total("vllm:prompt_tokens_cached_total"),
            generated_tokens: total("vllm:generation_tokens_total"),
            preemptions: total("vllm:num_preemptions_total"),
            steps_up_to,
        }
    }

    /// What was counted after `earlier`. `None` if anything fell, as it does when the server restarts.
    pub fn since(&self, earlier: &Self) -> Option<Self> {
        let growth = self.combine(earlier, |now, then| now - then);
        let Self { steps, step_tokens, prompt_tokens, cached_tokens, generated_tokens, preemptions, .. } = growth;
        let all = [steps, step_tokens, prompt_tokens, cached_tokens, generated_tokens, preemptions];
        all.iter().flatten().all(|growth| *growth >= 0.0).then_some(growth)
    }

    pub fn combine(&self, other: &Self, both: impl Fn(f64, f64) -> f64) -> Self {
        let each = |field: fn(&Self) -> Option<f64>| Some(both(field(self)?, field(other)?));
        let bucket = |(most, steps): (&u64, &f64)| Some((*most, both(*steps, *other.steps_up_to.get(most)?)));
        Self {
            steps: each(|it| it.steps),
            step_tokens: each(|it| it.step_tokens),
            prompt_tokens: each(|it| it.prompt_tokens),
            cached_tokens: each(|it| it.cached_tokens),
            generated_tokens: each(|it| it.generated_tokens),
            preemptions: each(|it| it.preemptions),
            steps_up_to: self.steps_up_to.iter().filter_map(bucket).collect(),
        }
    }
}
