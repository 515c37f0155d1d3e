use std::iter::zip;

use proptest::prelude::*;
use serde_json::json;

use super::{ROOMY, assert_near, closed_loop, measured, sent};
use crate::{
    engine::{EngineModel, KnownLimits, Latency, Limits, Run, Sent, figures::Figures, fit, fit_unchecked},
    testing,
};

fn server(limits: Limits) -> EngineModel {
    EngineModel { limits, ..testing::engine(json!({"context": 1e-4, "latency": 8, "frontRequest": 0.5})) }
}

fn calibration(server: &EngineModel, told: KnownLimits) -> Vec<Run> {
    let runs = [closed_loop(1, 12, 800, 10), closed_loop(16, 48, 50, 30), closed_loop(8, 32, 1000, 20)];
    runs.map(|run| measured(server, run, told)).into()
}

#[track_caller]
fn assert_predicts(engine: &EngineModel, server: &EngineModel, run: &Run) {
    let headline = |it: &EngineModel| Figures::simulated(run, &it.predict(run).unwrap(), |_| true).headline();
    zip(headline(engine), headline(server)).for_each(|(ours, truth)| assert_near(ours.unwrap(), truth.unwrap(), 0.15));
}

#[test]
fn a_fit_is_repeatable_and_predicts_other_loads_lengths_and_limits() {
    let server = server(ROOMY);
    let runs = calibration(&server, ROOMY.into());
    let engine = fit(&runs).unwrap();
    let limits = KnownLimits { max_num_seqs: Some(4), ..KnownLimits::default() };
    for run in
        [closed_loop(1, 9, 2000, 5), closed_loop(32, 200, 300, 60), Run { limits, ..closed_loop(16, 99, 200, 40) }]
    {
        assert_predicts(&engine, &server, &run);
    }
    assert!(engine.misfit().is_none() && engine.is_held_out() && engine.runs.len() == 3);
    assert_eq!(fit_unchecked(&runs).unwrap().costs, engine.costs);
    assert_eq!(EngineModel::read(engine.to_json().unwrap().as_bytes()).unwrap(), engine);
}

#[test]
fn a_run_that_is_left_out_has_no_part_in_its_own_error() {
    let [usual, slower] = [5, 10].map(|step| testing::engine(json!({"step": step})));
    let runs = [&usual, &slower].map(|server| measured(server, closed_loop(1, 12, 50, 20), usual.limits.into()));
    let errors =
        Vec::from_iter(fit(&runs).unwrap().runs.iter().map(|run| run.errors.held_out.unwrap().tpot_p50.unwrap()));
    assert_near(errors[0], 98.0, 0.05);
    assert_near(errors[1], 49.5, 0.05);
}

#[test]
fn rows_with_no_latency_load_the_server() {
    let server = server(ROOMY);
    let mut runs = calibration(&server, ROOMY.into());
    runs.iter_mut().flat_map(|run| run.requests.iter_mut().step_by(2)).for_each(|sent| sent.latency = None);
    let engine = fit_unchecked(&runs).unwrap();
    assert_eq!(Vec::from_iter(engine.runs.iter().map(|run| run.requests)), [6, 24, 16]);
    assert_predicts(&engine, &server, &closed_loop(12, 200, 500, 30));
}

#[test]
fn one_odd_row_or_a_client_that_thinks_leaves_the_fit_as_it_was() {
    let server = server(ROOMY);
    let lone = || measured(&server, closed_loop(1, 30, 2000, 10), ROOMY.into());
    let with = |index: usize, change: fn(&mut Sent)| {
        let mut run = lone();
        change(&mut run.requests[index]);
        run
    };
    let load =
        Run { requests: (0..20).map(|at| sent(f64::from(at) * 0.5, 1200 + at * 80, 10)).collect(), ..Run::default() };
    for run in [
        with(0, |sent| sent.latency = None),
        with(9, |sent| (sent.input_tokens, sent.latency) = (9000, Some(Latency { ttft_ms: 1.0, e2e_ms: 50.0 }))),
        with(9, |sent| sent.latency = sent.latency.map(|it| Latency { e2e_ms: it.ttft_ms + 0.01, ..it })),
        Run { think_ms: 0.0, ..measured(&server, Run { think_ms: 1000.0, ..lone() }, ROOMY.into()) },
    ] {
        let engine = fit_unchecked(&[run]).unwrap();
        assert_predicts(&engine, &server, &load);
        assert_near(engine.costs.step.prefill_token, 0.04, 0.25);
    }
}

#[test]
fn a_limit_that_binds_is_inferred_and_one_that_does_not_is_said_to_be_assumed() {
    let told = KnownLimits { max_num_batched_tokens: Some(2048), async_scheduling: Some(false), ..Default::default() };
    let fitted = |limits| fit_unchecked(&calibration(&server(limits), told)).unwrap();
    let says = |engine: &EngineModel, words| engine.blind_spots.iter().any(|spot| spot.contains(words));

    let engine = fitted(Limits { max_num_seqs: 5, ..ROOMY });
    assert!(engine.limits == Limits { max_num_seqs: 5, ..ROOMY } && says(&engine, "so 5 is inferred"), "{engine}");
    let engine = fitted(Limits { kv_cache_tokens: Some(4000), ..ROOMY });
    assert_near(engine.limits.kv_cache_tokens.expect("a size").into(), 4000.0, 0.1);
    let engine = fitted(ROOMY);
    assert!(engine.limits == ROOMY && says(&engine, "256 is assumed") && says(&engine, "taken as endless"), "{engine}");
}

#[test]
fn what_the_runs_lack_is_named() {
    let cached = |mut run: Run| {
        run.requests.iter_mut().for_each(|sent| sent.cached_tokens = sent.input_tokens - 9);
        run
    };
    let roomy = Limits { kv_cache_tokens: Some(100_000), ..ROOMY };
    let spots = ["no cold prompt:", "no light load", "no full batch", "no full KV cache", "nothing of decoding"];
    for (limits, run, expected) in [
        (
            roomy,
            Run { requests: (0..12).map(|at| sent(f64::from(at.min(5)), 500, 9)).collect(), ..Run::default() },
            [false, false, true, true, false],
        ),
        (roomy, cached(closed_loop(4, 12, 500, 9)), [true, true, true, true, false]),
        (
            Limits { max_num_seqs: 8, kv_cache_tokens: Some(1500), ..ROOMY },
            closed_loop(8, 24, 200, 99),
            [false, true, false, false, false],
        ),
        (
            roomy,
            Run { requests: vec![sent(0.0, 500, 1); 12], ..closed_loop(1, 0, 0, 0) },
            [false, false, true, true, true],
        ),
    ] {
        let engine = fit(&[measured(&server(limits), run, limits.into())]).unwrap();
        assert_eq!(spots.map(|words| engine.to_string().contains(words)), expected, "{engine}");
        assert!(!engine.is_held_out());
    }
}

/// It prefills one batch, decodes it to its last token, and only then takes the next.
#[test]
fn a_server_that_batches_statically_is_a_misfit() {
    let run = |gap_s: f64| {
        let mut requests =
            Vec::from_iter((0..40).map(|index| sent(f64::from(index) * gap_s, 200, 10 + index % 5 * 20)));
        let (mut free_s, mut rest) = (0.0_f64, &mut requests[..]);
        while let Some(first) = rest.first() {
            let start_s = free_s.max(first.arrival_s);
            let (batch, later) = rest.split_at_mut(rest.partition_point(|sent| sent.arrival_s <= start_s));
            for sent in batch {
                let ttft_ms = (start_s - sent.arrival_s) * 1000.0 + 20.0;
                let e2e_ms = ttft_ms + 10.0 * f64::from(sent.output_tokens - 1);
                (sent.latency, free_s) =
                    (Some(Latency { ttft_ms, e2e_ms }), free_s.max(sent.arrival_s + e2e_ms / 1000.0));
            }
            rest = later;
        }
        Run { requests, limits: ROOMY.into(), ..Run::default() }
    };
    let engine = fit_unchecked(&[run(2.0), run(0.3), run(0.05)]).unwrap();
    assert!(engine.misfit().is_some_and(|it| it.contains("schedule otherwise")), "{engine}");
}

#[test]
fn runs_that_show_too_little_or_hold_too_much_are_refused() {
    for (count, e2e_ms, cause) in [
        (9, 20.0, "a fit needs 10 requests with latencies, and there are 9"),
        (20, 10.0, "they were not streamed"),
        (60_000, 20.0, "a fit takes 50000"),
    ] {
        let requests = vec![Sent { latency: Some(Latency { ttft_ms: 10.0, e2e_ms }), ..sent(0.0, 50, 5) }; count];
        let error = format!("{:#}", fit(&[Run { requests, ..Run::default() }]).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn any_possible_latencies_give_an_engine_that_reads_back_or_a_refusal(
        rows in prop::collection::vec(
            (prop_oneof![Just(0.0), 0.0..9.0], 1..3000_u32, 1..20_u32, prop_oneof![1e-6..1.0, 1.0..4e7], prop_oneof![Just(1.0), 1.0..2.0]),
            10..14,
        ),
        concurrency in prop::option::of(1..20_u32),
    ) {
        let request = |(at, input, output, ttft_ms, factor): (_, _, _, f64, f64)| {
            Sent { latency: Some(Latency { ttft_ms, e2e_ms: ttft_ms * factor }), ..sent(at, input, output) }
        };
        match fit(&[Run { concurrency, requests: rows.into_iter().map(request).collect(), ..Run::default() }]) {
            Ok(engine) => prop_assert_eq!(EngineModel::read(engine.to_json().unwrap().as_bytes()).unwrap(), engine),
            Err(error) => {
                let error = format!("{error:#}");
                prop_assert!(error.contains("no usable engine") || error.contains("not streamed"), "{error}");
            }
        }
    }
}
