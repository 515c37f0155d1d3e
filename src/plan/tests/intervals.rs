use std::{collections::BTreeMap, time::Duration};

use serde_json::json;

use super::{Server, run_stage, runs, starter};
use crate::{
    api::{Span, Summary},
    measure::{Repeat, StageTally, Step, Window, summarize},
};

/// Each figure by its name among the intervals.
fn figures(summary: &Summary) -> BTreeMap<String, f64> {
    let latencies = [("ttft", summary.ttft_ms), ("tpot", summary.tpot_ms), ("e2e", summary.e2e_ms)];
    let percentiles = latencies.into_iter().flat_map(|(name, ms)| {
        let ms = ms.unwrap();
        [(50, ms.p50), (90, ms.p90), (95, ms.p95), (99, ms.p99)].map(|(percent, ms)| (format!("{name}P{percent}"), ms))
    });
    let others = [
        ("goodput", summary.goodput.unwrap().requests_per_second),
        ("attainment", summary.attainment_percent.unwrap()),
    ];
    percentiles.chain(others.map(|(name, figure)| (name.into(), figure))).collect()
}

#[test]
fn a_95_percent_interval_covers_the_truth_about_as_often_though_requests_share_a_queue() {
    // Each limit is missed by about one request in ten.
    for (stage, tpot_us) in [
        (json!({"rate": 5, "requests": 100}), 7200),
        (json!({"rate": 15, "requests": 90}), 11_000),
        (json!({"rate": 25, "requests": 600}), 21_000),
        (json!({"concurrency": 8, "requests": 200}), 10_000),
    ] {
        let mut spec = starter(json!({"stages": [stage]}));
        spec.slo.as_mut().unwrap().tpot = Some(Span(Duration::from_micros(tpot_us)));
        let (mut all, mut window, mut summaries) = (StageTally::default(), Window::default(), Vec::new());
        for seed in 0..runs(100) {
            let tally = run_stage(&spec, Step::Stage(0), Server { slowness: 1.0, jitter: seed }, seed);
            all.add_to_totals(&tally, Repeat::ONLY);
            window.add(&tally.window(), Repeat::ONLY);
            summaries.push(summarize(&tally.models[0], &tally.window()));
        }
        // The truth is what all the runs give together.
        let coverage = |(name, truth): (String, f64)| {
            let covers = |summary: &&Summary| match summary.intervals.get(&name) {
                Some(range) => range.low <= truth && range.high.is_none_or(|high| truth <= high),
                None => summary.attainment_interval.is_some_and(|it| (it.low..=it.high).contains(&truth)),
            };
            (name.clone(), (summaries.iter().filter(covers).count() * 100) as f64 / summaries.len() as f64)
        };
        let truths = figures(&summarize(&all.models[0], &window));
        let attained = truths["attainment"];
        let percents: BTreeMap<_, _> = truths.into_iter().map(coverage).collect();
        let mean = percents.values().sum::<f64>() / percents.len() as f64;
        println!("{stage}, {attained}% good: {mean:.1}% on average, {percents:.1?}");
        assert!((92.0..99.0).contains(&mean) && percents.values().all(|percent| *percent >= 86.0), "{percents:?}");
    }
}
