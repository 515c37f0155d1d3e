use serde_json::json;

use super::{Server, run, runs, starter};
use crate::judge::{BaselineFigures, Policy, compare};

#[test]
fn equal_servers_are_seldom_called_regressed_and_a_slower_one_nearly_always_is() {
    for stages in [
        json!([{"rate": 5, "requests": 30}, {"rate": 15, "requests": 90}]),
        json!([{"concurrency": 8, "requests": 120}]),
    ] {
        let (spec, pairs) = (starter(json!({"stages": stages})), runs(60));
        let figures =
            |slowness, jitter, seed| BaselineFigures::of(&run(&spec, Server { slowness, jitter }, seed)).unwrap();
        let baselines: Vec<_> = (0..pairs).map(|seed| figures(1.0, seed, seed)).collect();
        // The shares that pass and that are `Regressed`.
        let percents = |slowness, is_paired: bool| {
            let mut counts = [0.0; 2];
            for (seed, before) in (0..).zip(&baselines) {
                let after = figures(slowness, seed + pairs, if is_paired { seed } else { seed + pairs });
                let findings = compare(before, &after, Policy::of_any_figure(10.0)).unwrap();
                counts[0] += f64::from(findings.regressions.is_empty() && findings.within_noise.is_none());
                counts[1] += f64::from(!findings.regressions.is_empty());
            }
            counts.map(|count| count * 100.0 / pairs as f64)
        };
        let all @ [unpaired, paired, slower, paired_and_slower] =
            [percents(1.0, false), percents(1.0, true), percents(1.5, false), percents(1.5, true)];
        println!("{stages}: {all:.1?}");
        assert!(unpaired[1] <= 5.0 && paired[0] >= 90.0 && paired[1] <= 2.0, "{all:?}");
        assert!(slower[1] >= 95.0 && paired_and_slower[1] >= 95.0, "{all:?}");
    }
}
