//! A server's counts of the work that it has done.

use std::collections::BTreeMap;

use super::exposition::{Layout, series};

/// One kind of server's name for a count.
struct Counter {
    name: &'static str,
    layout: Layout,
    /// Most servers list a counter only once it has counted. Where this other metric is listed, that means 0.
    comes_with: Option<&'static str>,
}

const fn counter(name: &'static str) -> Counter {
    Counter { name, layout: Layout::Parts, comes_with: None }
}

/// llama.cpp's is not here, since it leaves out the cached tokens.
const PROMPT_TOKENS: [Counter; 3] =
    [counter("vllm:prompt_tokens_total"), counter("sglang:prompt_tokens_total"), counter("trtllm_prompt_tokens_total")];
const CACHED_TOKENS: [Counter; 3] = [
    counter("vllm:prompt_tokens_cached_total"),
    Counter { comes_with: Some("sglang:prompt_tokens_total"), ..counter("sglang:cached_tokens_total") },
    Counter {
        comes_with: Some("trtllm_prompt_cached_tokens_per_request_count"),
        ..counter("trtllm_prompt_cached_tokens_total")
    },
];
/// Only vLLM's moves at each step. The others, and llm-d-inference-sim's under vLLM's name, move when a request ends.
const GENERATED_TOKENS: [Counter; 5] = [
    Counter { comes_with: Some("vllm:cache_config_info"), ..counter("vllm:generation_tokens_total") },
    // SGLang counts a request's tokens once, under its own priority. So these series are parts, unlike its schedulers'.
    counter("sglang:generation_tokens_total"),
    counter("trtllm_generation_tokens_total"),
    counter("llamacpp:tokens_predicted_total"),
    counter("tgi_request_generated_tokens_sum"),
];
const PREEMPTIONS: [Counter; 2] = [
    counter("vllm:num_preemptions_total"),
    Counter {
        name: "sglang:num_retracted_requests_total",
        layout: Layout::Ranks,
        comes_with: Some("sglang:page_size"),
    },
];
/// Histograms of the time to a first token, and of the gaps between later ones, each as its count and its sum.
const FIRST_TOKENS: [[Counter; 2]; 2] = [
    [counter("vllm:time_to_first_token_seconds_count"), counter("vllm:time_to_first_token_seconds_sum")],
    [counter("sglang:time_to_first_token_seconds_count"), counter("sglang:time_to_first_token_seconds_sum")],
];
const GAPS: [[Counter; 2]; 3] = [
    [counter("vllm:inter_token_latency_seconds_count"), counter("vllm:inter_token_latency_seconds_sum")],
    [counter("vllm:time_per_output_token_seconds_count"), counter("vllm:time_per_output_token_seconds_sum")],
    [counter("sglang:inter_token_latency_seconds_count"), counter("sglang:inter_token_latency_seconds_sum")],
];

impl Counter {
    fn total(&self, page: &str) -> Option<f64> {
        let counted = self.layout.parts(series(page, self.name)).into_iter().reduce(|sum, part| sum + part);
        counted.or_else(|| series(page, self.comes_with?).next().map(|_| 0.0))
    }
}

/// Each is a total over the server's engines, or `None` if the page lacks it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters {
    pub steps: Option<f64>,
    pub step_tokens: Option<f64>,
    pub prompt_tokens: Option<f64>,
    pub cached_tokens: Option<f64>,
    pub generated_tokens: Option<f64>,
    pub preemptions: Option<f64>,
    pub first_tokens: Option<f64>,
    pub first_token_seconds: Option<f64>,
    pub gaps: Option<f64>,
    pub gap_seconds: Option<f64>,
    /// The steps of at most so many tokens.
    pub steps_up_to: BTreeMap<u64, f64>,
}

impl Counters {
    pub fn parse(page: &str) -> Self {
        let total = |counters: &[Counter]| counters.iter().find_map(|counter| counter.total(page));
        let histogram =
            |kinds: &[[Counter; 2]]| kinds.iter().find_map(|[count, sum]| count.total(page).zip(sum.total(page)));
        let ((first_tokens, first_token_seconds), (gaps, gap_seconds)) =
            (histogram(&FIRST_TOKENS).unzip(), histogram(&GAPS).unzip());
        let mut steps_up_to = BTreeMap::new();
        for bucket in series(page, "vllm:iteration_tokens_total_bucket") {
            if let Some(most) = bucket.number_label::<f64>("le") {
                *steps_up_to.entry(most as u64).or_default() += bucket.value;
            }
        }
        Self {
            steps: counter("vllm:iteration_tokens_total_count").total(page),
            step_tokens: counter("vllm:iteration_tokens_total_sum").total(page),
            prompt_tokens: total(&PROMPT_TOKENS),
            cached_tokens: total(&CACHED_TOKENS),
            generated_tokens: total(&GENERATED_TOKENS),
            preemptions: total(&PREEMPTIONS),
            first_tokens,
            first_token_seconds,
            gaps,
            gap_seconds,
            steps_up_to,
        }
    }

    /// What was counted after `earlier`. A counter that has appeared since then began at 0.
    /// `None` if any fell or vanished, as they do when the server restarts.
    pub fn since(&self, earlier: &Self) -> Option<Self> {
        let growth = self.merged(earlier, |now, then| match (now, then) {
            (None, None) => None,
            (now, then) => Some(now.unwrap_or(-1.0) - then.unwrap_or(0.0)),
        });
        let Self { steps, step_tokens, prompt_tokens, cached_tokens, generated_tokens, preemptions, .. } = growth;
        let all = [
            steps,
            step_tokens,
            prompt_tokens,
            cached_tokens,
            generated_tokens,
            preemptions,
            growth.first_tokens,
            growth.gaps,
        ];
        all.iter().flatten().all(|growth| *growth >= 0.0).then_some(growth)
    }

    /// Of the counters that both have.
    pub fn combine(&self, other: &Self, both: impl Fn(f64, f64) -> f64) -> Self {
        self.merged(other, |ours, theirs| Some(both(ours?, theirs?)))
    }

    fn merged(&self, other: &Self, both: impl Fn(Option<f64>, Option<f64>) -> Option<f64>) -> Self {
        let each = |field: fn(&Self) -> Option<f64>| both(field(self), field(other));
        let bucket =
            |(most, steps): (&u64, &f64)| Some((*most, both(Some(*steps), other.steps_up_to.get(most).copied())?));
        Self {
            steps: each(|it| it.steps),
            step_tokens: each(|it| it.step_tokens),
            prompt_tokens: each(|it| it.prompt_tokens),
            cached_tokens: each(|it| it.cached_tokens),
            generated_tokens: each(|it| it.generated_tokens),
            preemptions: each(|it| it.preemptions),
            first_tokens: each(|it| it.first_tokens),
            first_token_seconds: each(|it| it.first_token_seconds),
            gaps: each(|it| it.gaps),
            gap_seconds: each(|it| it.gap_seconds),
            steps_up_to: self.steps_up_to.iter().filter_map(bucket).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(page: &str) -> Counters {
        Counters::parse(&page.replace('|', "\n").replace('\'', "\""))
    }

    #[test]
    fn each_servers_work_is_counted_once() {
        let sglang = "sglang:prompt_tokens_total{is_streaming='true',priority=''} 60|\
                      sglang:prompt_tokens_total{is_streaming='true',priority='1'} 40|\
                      sglang:cached_tokens_total{cache_source='device'} 20|\
                      sglang:cached_tokens_total{cache_source='host'} 5|\
                      sglang:generation_tokens_total{is_streaming='true',priority=''} 1|\
                      sglang:generation_tokens_total{is_streaming='false',priority=''} 2|\
                      sglang:generation_tokens_total{is_streaming='true',priority='1'} 4|\
                      sglang:num_retracted_requests_total{dp_rank='0',tp_rank='0'} 2|\
                      sglang:num_retracted_requests_total{dp_rank='0',tp_rank='1'} 2|\
                      sglang:num_retracted_requests_total{dp_rank='1',tp_rank='0'} 1";
        let trtllm = "trtllm_prompt_tokens_total 100|trtllm_prompt_cached_tokens_total 25|\
                      trtllm_generation_tokens_total 7";
        let engines = "vllm:generation_tokens_total{engine='0'} 3|vllm:generation_tokens_total{engine='1'} 4";
        let tgi = "tgi_request_generated_tokens_count 2|tgi_request_generated_tokens_sum 7";
        let (vllm, llama) = (
            include_str!("../../tests/fixtures/vllm/metrics.txt"),
            include_str!("../../tests/fixtures/llama.cpp/metrics.txt"),
        );
        // Prompt, cached and generated tokens, and preemptions.
        for (page, expected) in [
            (vllm, [Some(1175), Some(384), Some(76), Some(0)]),
            (engines, [None, None, Some(7), None]),
            (sglang, [Some(100), Some(25), Some(7), Some(3)]),
            (trtllm, [Some(100), Some(25), Some(7), None]),
            (llama, [None, None, Some(6), None]),
            (tgi, [None, None, Some(7), None]),
            // Counters that have not counted yet.
            ("vllm:cache_config_info{block_size='16'} 1", [None, None, Some(0), None]),
            ("sglang:prompt_tokens_total 9|sglang:page_size 1", [Some(9), Some(0), None, Some(0)]),
            ("trtllm_prompt_cached_tokens_per_request_count 1", [None, Some(0), None, None]),
            ("vllm:num_requests_running 1|sglang:num_running_reqs 1|nv_inference_count 4", [None; 4]),
        ] {
            let it = parse(page);
            let found = [it.prompt_tokens, it.cached_tokens, it.generated_tokens, it.preemptions];
            assert_eq!(found, expected.map(|count| count.map(f64::from)), "{page:.200}");
        }
    }

    #[test]
    fn a_counter_that_appears_began_at_zero_and_one_that_falls_or_vanishes_is_a_restart() {
        let [none, five, nine] =
            ["", "sglang:generation_tokens_total 5", "sglang:generation_tokens_total 9"].map(parse);
        let growth = |now: &Counters, then| now.since(then).map(|it| it.generated_tokens);
        assert_eq!([growth(&nine, &five), growth(&nine, &none)], [Some(Some(4.0)), Some(Some(9.0))]);
        assert_eq!([growth(&none, &none), growth(&five, &nine), growth(&none, &five)], [Some(None), None, None]);
    }
}
