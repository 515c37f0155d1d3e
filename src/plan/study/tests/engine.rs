//! Studies that the engine guides, against servers in virtual time.

use rand::Rng;
use serde_json::json;

use super::{super::replica::excerpt, *};
use crate::{
    base::Seed,
    engine::{Costs, EngineModel, Latency, Limits, Run, Sent, StepCosts},
};

const REQUESTS: usize = 60;

/// Eight requests a second, at random.
fn measure(Setting { seqs, tokens }: Setting, requests: usize) -> Run {
    let step = StepCosts { step: 20.0, prefill_token: 0.16, decode_seq: 0.8, ..StepCosts::default() };
    let limits = Limits { max_num_seqs: seqs, max_num_batched_tokens: tokens, ..Limits::VLLM_DEFAULTS };
    let (mut rng, mut arrival_s) = (Seed(1).rng(), 0.0);
    let mut sent = || {
        arrival_s += rng.random_range(0.0..0.25);
        let (input_tokens, output_tokens) = (rng.random_range(100..500), rng.random_range(10..50));
        Sent { arrival_s, input_tokens, output_tokens, ..Sent::default() }
    };
    let mut run = Run { requests: (0..requests).map(|_| sent()).collect(), ..Run::default() };
    let simulated = EngineModel::exact(Costs { step, ..Costs::default() }, limits).simulate(&run, Seed(2)).unwrap();
    run.requests.iter_mut().zip(simulated).for_each(|(sent, it)| sent.latency = it.latency);
    run
}

fn goal(ttft_ms: f64, tpot_ms: f64) -> Goal {
    Goal { ttft_ms, tpot_ms, e2e_ms: f64::INFINITY, timeout_ms: None, closes_s: 7.5, sent: REQUESTS }
}

fn trial(setting: Setting, goodput: f64) -> Trial {
    let measured = Measured { outcome: [(OUTCOME[0].into(), goodput)].into(), telemetry: Values::new() };
    Trial { setting, measured: Some(measured) }
}

/// A study after its first trial, and the engine as it fits that.
fn begun(seqs: u32, tokens: u32, goal: Goal) -> (Study, Replica) {
    let mut study = study(seqs, tokens, 10);
    let run = measure(study.current, REQUESTS);
    study.trials.push(trial(study.current, goal.goodput(&run)));
    let replica = Replica::fit(vec![(study.current, run)]).unwrap();
    (study, replica)
}

fn next(study: &Study, replica: &Replica, goal: Goal) -> Next {
    study.next(Some(&Forecast::of(study, replica, goal).unwrap())).unwrap()
}

#[test]
fn one_poor_trial_leads_to_the_best_setting_and_a_few_more_end_the_study() {
    let goal = goal(1500.0, 40.0);
    let (mut study, mut replica) = begun(4, 2048, goal);
    let goodput = |setting| goal.goodput(&measure(setting, REQUESTS));
    let all: Vec<_> = study.untried().into_iter().map(goodput).collect();
    let enough = 0.95 * all.iter().copied().fold(0.0, f64::max);
    assert!(all.iter().filter(|it| **it >= enough).count() <= 4 && goodput(study.current) < enough, "{all:?}");
    while let Next::Try(setting, _) = next(&study, &replica, goal) {
        study.trials.push(trial(setting, goodput(setting)));
        let sources = Replica::sources(&study).into_iter().map(|index| study.trials[index].setting);
        replica = Replica::fit(sources.map(|it| (it, measure(it, REQUESTS))).collect()).unwrap();
    }
    assert!(study.trials[..3].iter().any(|trial| trial.goodput() >= Some(enough)), "{:?}", study.trials);
    assert_eq!(next(&study, &replica, goal), Next::Stop { confident: true }, "{:?}", study.trials);

    let partial = Forecast::of(&study, &replica, Goal { sent: 2 * REQUESTS, ..goal }).unwrap();
    assert!(partial.account.contains("only 60 of 120") && matches!(study.next(Some(&partial)), Ok(Next::Try(..))));
}

#[test]
fn on_a_plateau_it_takes_a_setting_with_room_to_spare_unless_that_lies_past_a_failure() {
    let goal = Goal { closes_s: f64::INFINITY, ..goal(3000.0, 200.0) };
    let (mut study, replica) = begun(2, 1024, goal);
    let Next::Try(roomy, Some(effect)) = next(&study, &replica, goal) else { panic!("nothing is to be tried") };
    assert_eq!([8, roomy.seqs].map(|seqs| goal.goodput(&measure(Setting { seqs, ..roomy }, REQUESTS))), [1.0; 2]);
    assert!(roomy.seqs > 8 && roomy.seqs < 128, "{roomy}");
    assert!((effect.mean + study.trials[0].goodput().unwrap() - 1.0).abs() < 0.05, "{effect:?}");

    study.trials.push(Trial { setting: Setting { seqs: 16, tokens: 1024 }, measured: None });
    assert!(matches!(next(&study, &replica, goal), Next::Try(Setting { seqs: 8, .. }, _)));
}

#[test]
fn an_engine_that_makes_more_requests_good_than_the_server_did_does_not_end_the_study() {
    let goal = Goal { closes_s: f64::INFINITY, ..goal(3000.0, 200.0) };
    let (mut study, replica) = begun(32, 1024, goal);
    study.trials = Vec::from([32, 64, 128].map(|seqs| trial(Setting { seqs, tokens: 1024 }, 0.93)));
    assert!(matches!(next(&study, &replica, goal), Next::Try(..)));
}

#[test]
fn a_batch_that_no_trial_has_seen_is_in_doubt() {
    let (study, replica) = begun(2, 1024, goal(600.0, 55.0));
    let doubt = |seqs| {
        let setting = Setting { seqs, ..study.current };
        replica.doubt(setting, &replica.trial(setting, &replica.workload, 1.0).unwrap())
    };
    assert!(doubt(2) < 0.01 && doubt(4) > 0.05 && doubt(64) > doubt(4));
}

#[test]
fn an_engine_that_does_not_give_what_was_measured_makes_no_forecast() {
    let goal = goal(600.0, 55.0);
    let (mut study, replica) = begun(4, 2048, goal);
    study.trials.push(trial(Setting { seqs: 32, tokens: 512 }, 0.0));
    let error = Forecast::of(&study, &replica, goal).unwrap_err().to_string();
    assert!(error.contains("max-num-seqs 32") && error.contains("the server made 0.0%"), "{error}");

    // This server ignores its limit.
    let unlimited = measure(Setting { seqs: 256, tokens: 2048 }, REQUESTS);
    assert!(Replica::fit(vec![(Setting { seqs: 1, tokens: 2048 }, unlimited)]).is_err());
    assert!(Replica::fit(Vec::new()).is_err_and(|error| error.to_string().contains("no trial has kept")));
}

#[test]
fn a_fit_takes_the_start_of_a_few_trials_however_many_and_long_they_are() {
    let mut study = study(8, 64, 10);
    study.trials = Vec::from([0.1, 0.9, 0.2, 0.3, 0.4, 0.5, 0.6].map(|goodput| trial(study.current, goodput)));
    study.trials[5].measured = None;
    assert_eq!(Replica::sources(&study), [1, 3, 4, 6]);
    // With one at a time, it takes longer for enough requests to end.
    for (seqs, lengths) in [(64, 300..=300), (1, 301..=2000)] {
        let start = excerpt(measure(Setting { seqs, tokens: 2048 }, 3000));
        let scored = start.requests.iter().filter(|sent| sent.latency.is_some()).count();
        assert!(lengths.contains(&start.requests.len()) && scored >= 100, "{} {scored}", start.requests.len());
    }
}

#[test]
fn a_request_is_good_by_the_rules_of_a_trial() {
    let spec = json!({"load": {"stages": [{"rate": 1, "duration": "10s"}]}, "slo": {"ttft": "1s", "tpot": "100ms", "e2e": "3s"}});
    let goal = Goal::of(&crate::testing::spec(spec), 1).unwrap();
    for (arrival_s, output_tokens, ttft_ms, e2e_ms, goodput) in [
        (0.0, 11, 1000.0, 2000.0, 1.0),
        (0.0, 1, 500.0, 900.0, 1.0),
        (0.0, 11, 1001.0, 2000.0, 0.0),
        (0.0, 11, 999.0, 2000.0, 0.0),
        (0.0, 99, 500.0, 3001.0, 0.0),
        (8.1, 11, 1000.0, 2000.0, 0.0),
    ] {
        let sent = Sent { arrival_s, output_tokens, latency: Some(Latency { ttft_ms, e2e_ms }), ..Sent::default() };
        assert_eq!(goal.goodput(&Run { requests: vec![sent], ..Run::default() }), goodput, "{sent:?}");
    }
}
