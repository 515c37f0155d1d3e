mod engine;

use proptest::prelude::*;

use super::*;
use crate::advisor::{Confidence, Example, OUTCOME, Setting, Values};

const GRID: [u32; 5] = [8, 16, 32, 64, 128];

fn study(seqs: u32, tokens: u32, budget: usize) -> Study {
    Study {
        name: "study".into(),
        current: Setting { seqs, tokens },
        seqs: GRID.into(),
        tokens: GRID.map(|value| value * 8).into(),
        rate_per_gpu: 1.0,
        budget,
        uses_telemetry: true,
        regularization: 1.0,
        confidence: Confidence { z: 1.0, margin: 0.02 },
        history: Vec::new(),
        trials: Vec::new(),
    }
}

/// Runs it to its end, and says whether it was confident.
fn finish(study: &mut Study, goodput: impl Fn(Setting) -> Option<f64>) -> bool {
    loop {
        match study.next(None).unwrap() {
            Next::Stop { confident } => return confident,
            Next::Try(setting, _) => {
                let outcome = |goodput| OUTCOME.iter().map(|name| (name.to_string(), goodput)).collect();
                let measured = goodput(setting).map(|it| Measured { outcome: outcome(it), telemetry: Values::new() });
                study.trials.push(Trial { setting, measured });
            }
        }
    }
}

#[test]
fn a_study_climbs_a_slope_and_stops_early_where_nothing_is_left_to_gain() {
    let mut climb = study(8, 64, 10);
    finish(&mut climb, |it| Some(f64::from(it.seqs.ilog2() + it.tokens.ilog2()) / 20.0));
    assert_eq!(climb.trials[climb.best().unwrap()].setting, Setting { seqs: 128, tokens: 1024 });

    let mut plain = study(8, 64, 10);
    finish(&mut plain, |it| Some(if it.seqs == 128 { 0.5 } else { 0.0 }));
    assert_eq!(plain.trials[plain.best().unwrap()].setting.seqs, 128);

    let mut perfect = study(8, 64, 10);
    assert_eq!((finish(&mut perfect, |_| Some(0.99)), perfect.trials.len()), (true, 1));
}

#[test]
fn imported_history_gives_a_prediction_for_the_second_trial() {
    let rows = include_str!("../../../../tests/fixtures/advisor/history.jsonl").as_bytes();
    let imported =
        serde_json::Deserializer::from_slice(rows).into_iter().map(|row| Example::parse(&row.unwrap()).unwrap());
    for (history, is_predicted) in [(Vec::new(), false), (imported.collect(), true)] {
        let mut study = Study { history, ..study(32, 256, 1) };
        finish(&mut study, |_| Some(0.5));
        study.budget = 2;
        assert!(matches!(study.next(None).unwrap(), Next::Try(_, forecast) if forecast.is_some() == is_predicted));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn whatever_is_measured_a_study_keeps_to_its_candidates_and_its_budget_and_repeats_nothing(
        goodputs in prop::collection::vec(prop::option::weighted(0.8, 0.0..0.9), 26),
        (seqs, budget) in (1..200u32, 1..30usize),
    ) {
        let mut study = study(seqs, 200, budget);
        let place = |value: u32| GRID.iter().position(|it| *it == value);
        let cell = |it: Setting| Some(place(it.seqs)? * 5 + place(it.tokens / 8)?);
        let confident = finish(&mut study, |setting| goodputs[cell(setting).unwrap_or(25)]);
        let tried: std::collections::BTreeSet<_> = study.trials.iter().map(|trial| trial.setting).collect();
        prop_assert!(tried.len() == study.trials.len() && tried.len() <= budget && study.trials[0].setting == study.current);
        prop_assert!(study.trials[1..].iter().all(|it| cell(it.setting).is_some() && it.setting.seqs <= it.setting.tokens));
        // One pair of the 25 has fewer tokens than sequences.
        prop_assert!(confident || tried.len() == budget.min(25));
        for example in study.examples() {
            let goodput = |setting| goodputs[cell(setting).unwrap_or(25)].unwrap();
            prop_assert_eq!(example.effect, goodput(example.change.target) - goodput(example.change.source.setting));
        }
    }
}
