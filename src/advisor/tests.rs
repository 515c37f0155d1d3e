use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn history() -> Vec<Example> {
    let rows = include_str!("../../tests/fixtures/advisor/history.jsonl").lines();
    rows.map(|row| Example::parse(&serde_json::from_str(row).unwrap()).unwrap()).collect()
}

#[test]
fn an_example_is_read_as_it_was_written() {
    for example in history() {
        assert_eq!(Example::parse(&example.row()).unwrap(), example);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn a_jumble_in_any_field_is_refused_or_gives_bounded_effects(
        field in prop::sample::select(vec!["/source/mns", "/source/outcome", "/source/outcome/admitted_fraction",
            "/source/telemetry/kv_usage_max", "/action/id", "/decision_id", "/target_delta_normalized_goodput"]),
        jumble in prop::sample::select(vec![json!(null), json!(-1), json!(1e308), json!(1e150), json!("x"), json!([])]),
    ) {
        let mut rows: Vec<Value> = history()[..18].iter().map(Example::row).collect();
        *rows[1].pointer_mut(field).unwrap() = jumble;
        let choice = rows.iter().map(Example::parse).collect::<anyhow::Result<Vec<_>>>().and_then(|history| {
            let candidates: Vec<_> = history[..3].iter().map(|example| example.change.clone()).collect();
            let features = Features::shared_by(history.iter().map(|example| &example.change));
            choose(&Ensemble::fit(&history, &features, 1.0)?, &candidates, &features, Confidence { z: 1.0, margin: 0.02 })
        });
        prop_assert!(choice.iter().flat_map(|it| &it.candidates).all(|it| it.prediction.mean.abs() <= 1.0));
    }
}
