//! The causes that lie between pods, and those that cannot be known. `run/tests/forecasts.rs` stages the others.

use std::time::Duration;

use serde_json::json;

use crate::{
    api::{Cause, Report},
    judge::{Ledger, judge},
    measure::{CounterReadings, FailureClass, ModelSlo, Record, Step},
    testing::{answered, failed, spec, tally},
};

/// Each pod has its requests, and their TTFT and TPOT in ms, or 0 if they fail. An idle step takes 10 ms.
fn report(pods: &[(u64, u64, u64)], others_tokens: u64) -> Report {
    let spec = spec(json!({"slo": {"ttft": "500ms", "tpot": "25ms"}}));
    let (mut ledger, mut tally) = (Ledger::new(&spec, vec!["a".into()], None, None), tally(1));
    for (number, &(requests, ttft_ms, tpot_ms)) in pods.iter().enumerate() {
        ledger.pod_names.insert(format!("http://{number}"), format!("llama-{number}"));
        for position in 0..requests {
            let record = Record { tpot: Some(Duration::from_millis(tpot_ms)), ..answered(ttft_ms) };
            let record = if ttft_ms == 0 { failed(FailureClass::Http5xx) } else { record };
            let (endpoint, sent) = (Some(format!("http://{number}").into()), Duration::from_secs(position));
            tally.add(0, &ModelSlo::all(&spec)[0].judge(Record { endpoint, sent, due: sent, ..record }));
        }
    }
    tally.counters =
        Some(CounterReadings { before: vec![Some(0)], after: vec![Some(tally.replied_tokens() + others_tokens)] });
    ledger.add(&spec.load, Step::Stage(0), &tally);
    ledger.report(0, Some(&ledger.explained(judge(&spec, &ledger))))
}

#[test]
fn a_pod_is_named_only_for_what_sets_it_apart() {
    use Cause::*;
    let well = (30, 50, 11);
    for (case, pods, first) in [
        ("slow steps", vec![well, (30, 90, 30), well], Some((SlowPod, Some(1)))),
        ("slow, and spared by the router", vec![(8, 90, 40), (40, 50, 12)], Some((SlowPod, Some(0)))),
        ("slow to start", vec![well, well, (30, 900, 11)], Some((SlowPod, Some(2)))),
        ("overfed", vec![well, (120, 900, 30), well], Some((UnevenRouting, Some(1)))),
        ("failing", vec![well, (30, 0, 0), well], Some((Errors, Some(1)))),
        ("all busy, and one a little more", vec![(34, 90, 60), (30, 80, 40), (28, 80, 38)], Some((ComputeBound, None))),
        ("too few requests to blame", vec![(2, 900, 11), (10, 50, 11), (10, 50, 11)], Some((Unknown, None))),
        ("slower, but within the SLO", vec![well, (30, 400, 24)], None),
    ] {
        let Report { diagnosis, pods: listed, .. } = report(&pods, 0);
        let expected = first.map(|(cause, pod)| (cause, pod.map(|number| format!("llama-{number}"))));
        assert_eq!(diagnosis.first().map(|it| (it.cause, it.pod.clone())), expected, "{case}: {diagnosis:?}");
        assert_eq!(listed.unwrap().each.len(), pods.len());
    }
}

#[test]
fn without_evidence_it_does_not_know_and_others_load_is_not_taken_for_a_slow_server() {
    let mut one_pod = report(&[(30, 900, 11)], 0);
    assert_eq!((one_pod.diagnosis.remove(0).cause, one_pod.pods), (Cause::SlowWhenIdle, None));
    assert_eq!(report(&[(30, 900, 11)], 900).diagnosis[0].cause, Cause::OtherTraffic);
    let message = report(&[(2, 900, 11), (20, 50, 11)], 0).message.unwrap();
    assert!(message.contains("; the cause is not known: the servers' metrics were not read"), "{message}");
}
