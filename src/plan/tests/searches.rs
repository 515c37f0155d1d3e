use serde_json::json;

use super::{Server, run, runs};
use crate::{api::Outcome, testing::spec};

#[test]
fn the_capacity_of_a_search_with_short_steps_holds_for_five_minutes() {
    // Replies take about 8 s near the capacity. In the first case the KV cache fills, and in the second the batch slows down.
    for (input, output, slo) in [(1500, 330, json!({"ttft": "1s"})), (500, 450, json!({"ttft": "1s", "tpot": "20ms"}))]
    {
        let workload = json!({"random": {"inputTokens": {"mean": input, "stdDev": input / 5}, "outputTokens": {"mean": output, "stdDev": output / 5}}});
        let with_load = |load| spec(json!({"workload": workload, "slo": slo, "load": load}));
        let holds = |seed: &u64| {
            // Each search tries other rates, or all could happen to step over those that pass by luck.
            let search = with_load(json!({"search": {"minRate": 2, "maxRate": 40 + seed, "stepDuration": "20s"}}));
            let server = Server { slowness: 1.0, jitter: *seed };
            let found = run(&search, server, *seed);
            let rate = found.capacity.unwrap().rate.unwrap();
            let held =
                run(&with_load(json!({"stages": [{"rate": rate, "requests": (rate * 300.0) as u64}]})), server, !seed);
            let steps = found
                .stages
                .iter()
                .filter(|it| it.hold)
                .map(|it| (it.rate.unwrap(), it.summary.attainment_percent.unwrap()));
            let steps = Vec::from_iter(steps);
            let summary = held.summary.unwrap();
            println!("{steps:?}: {:?}% good, in {} ms", summary.attainment_percent, summary.e2e_ms.unwrap().p50);
            held.outcome == Some(Outcome::SloMet)
        };
        let (held, searches) = ((0..runs(2)).filter(holds).count() as u64, runs(2));
        println!("{held} of {searches} held");
        assert!(held * 10 >= searches * 9);
    }
}
