use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::{
    api::{BenchmarkRun, Interval, Rates, Report, RequestCounts, Stage, Summary},
    measure::{
        FailureClass::{Connect, Http5xx, Skipped, Timeout},
        ModelSlo, Record, StageTally, Step, Unseen, percent, read_records,
    },
    testing::{answered, failed, spec},
};

const MODELS: [&str; 3] = ["a", "b", "c"];

/// Sends each stage's records 100 ms apart, deals them out to workers, and merges what those would publish.
fn run(changes: Value, workers: usize, stages: &[Vec<Record>]) -> (Report, Verdict) {
    let mut spec = spec(changes);
    spec.load.stages.resize(stages.len() / spec.load.repeats.unwrap_or(1) as usize, spec.load.stages[0].clone());
    let slos = ModelSlo::all(&spec);
    let mut ledger = Ledger::new(&spec, MODELS.map(String::from)[..slos.len()].to_vec(), None, None);
    for (step, records) in (0..).map(Step::Stage).zip(stages) {
        let stage = Stage { requests: Some(records.len() as u64), ..step.stage(&spec.load) };
        let mut tallies = vec![StageTally::new(slos.len(), &stage); workers];
        for (index, record) in records.iter().enumerate() {
            let due = Duration::from_millis(100) * index as u32;
            let model = MODELS.iter().position(|name| *name == &*record.model).unwrap();
            let record =
                slos[model].judge(Record { position: index as u64, due, sent: due + record.sent, ..record.clone() });
            tallies[index % workers].add(model, &record);
        }
        let mut merged = StageTally::default();
        tallies.iter().for_each(|tally| merged.merge(&serde_json::from_value(json!(tally)).unwrap()));
        ledger.add(&spec.load, step, &merged);
    }
    let verdict = judge(&spec, &ledger);
    (ledger.report(1, Some(&verdict)), verdict)
}

fn records(groups: &[(usize, Record)]) -> Vec<Record> {
    groups.iter().flat_map(|(count, record)| vec![record.clone(); *count]).collect()
}

fn of_model(model: usize, record: Record) -> Record {
    Record { model: MODELS[model].into(), ..record }
}

#[test]
fn failed_requests_count_against_attainment_and_add_no_latency() {
    let stage = vec![records(&[(4, failed(Http5xx)), (6, answered(60))]); 10].concat();
    let (report, verdict) = run(json!({"slo": {"ttft": "1s"}}), 1, &[stage]);
    let summary = report.summary.unwrap();
    assert_eq!(
        summary.requests,
        RequestCounts { sent: 100, succeeded: 60, failed: 40, good: 60, unproven: 0, short: 0, hung_up: 0 }
    );
    assert_eq!((summary.attainment_percent, summary.limits["ttft"].attainment_percent), (Some(60.0), 60.0));
    assert_eq!(summary.attainment_interval, Some(Interval { low: 50.2, high: 69.06 }));
    assert_eq!(summary.ttft_ms.unwrap().mean, 60.0);
    // The last request is sent at 9.9 s and ends at 10 s.
    let goodput =
        Rates { requests_per_second: 6.0, tokens_per_second: Some(90.0), output_tokens_per_second: Some(30.0) };
    assert_eq!((summary.goodput, report.stages[0].achieved_rate), (Some(goodput), Some(10.0)));
    assert_eq!(verdict.message, "stage 1, model a: 60% good (60 of 100) where 95% is required; 40 failed as http5xx");
}

#[test]
fn percentiles_are_those_of_all_workers_together() {
    // Every slow request lands on the first two of the four workers.
    let stage: Vec<_> = (0..100).map(|index| answered(if index % 20 < 2 { 1000 } else { 100 })).collect();
    let (merged, _) = run(json!({}), 4, std::slice::from_ref(&stage));
    let ttft = merged.summary.as_ref().unwrap().ttft_ms.unwrap();
    assert_eq!([ttft.p50, ttft.p90, ttft.p95, ttft.mean], [100.0, 100.0, 1000.0, 190.0]);
    assert_eq!(merged, run(json!({}), 1, &[stage]).0);
}

#[test]
fn a_lone_model_has_the_summary_of_the_run() {
    let stage = records(&[(3, failed(Timeout)), (30, answered(70)), (5, answered(900))]);
    let (report, _) = run(json!({"slo": {"ttft": "100ms"}}), 2, &[stage.clone(), stage]);
    assert_eq!(Some(&report.models[0].summary), report.summary.as_ref());
}

#[test]
fn models_add_up_to_the_run_under_their_own_limits() {
    let models = json!([{"name": "a"}, {"name": "b", "slo": {"ttft": "10ms"}}, {"name": "c", "slo": {"e2e": "1s"}}]);
    let stage = records(&[(30, answered(50)), (20, of_model(1, answered(50))), (10, of_model(2, failed(Timeout)))]);
    let (report, _) = run(json!({"models": models, "slo": {"ttft": "1s"}}), 3, &[stage]);
    let counts =
        |summary: &crate::api::Summary| (summary.requests.sent, summary.requests.succeeded, summary.requests.good);
    assert_eq!(
        report.models.iter().map(|model| counts(&model.summary)).collect::<Vec<_>>(),
        [(30, 30, 30), (20, 20, 0), (10, 0, 0)]
    );
    let summary = report.summary.unwrap();
    assert_eq!((counts(&summary), summary.limits["ttft"].missed, summary.limits["e2e"].missed), ((60, 50, 30), 30, 10));
}

#[test]
fn what_was_not_measured_is_absent() {
    let one_token =
        Record { output_tokens: Some(1), input_tokens: None, tpot: None, token_gaps_us: Vec::new(), ..answered(50) };
    let (report, verdict) = run(json!({"slo": {"tpot": "1ns"}}), 1, &[vec![one_token; 20]]);
    let summary = report.summary.unwrap();
    assert_eq!((summary.tpot_ms, summary.itl_ms, verdict.reason), (None, None, Reason::SloMet));
    let tokens = summary.tokens.unwrap();
    assert_eq!((tokens.input, tokens.cached, summary.goodput.unwrap().tokens_per_second), (None, None, None));
}

#[test]
fn the_first_rule_that_applies_gives_the_verdict() {
    use Reason::*;
    let mix = |fast, slow| records(&[(fast, answered(100)), (slow, answered(101))]);
    let late = Record { sent: Duration::from_millis(150), ..answered(500) };
    let read_late = |lag_ms, count| {
        records(&[
            (200 - count, answered(100)),
            (count, Record { read_lag: Duration::from_millis(lag_ms), ..answered(130) }),
        ])
    };
    let slo = |mut rest: Value| {
        rest["slo"]["ttft"] = json!("100ms");
        rest
    };
    let stages = |enforce: [bool; 2]| json!({"load": {"stages": enforce.map(|enforce| json!({"rate": 1, "requests": 1, "enforce": enforce}))}});
    let second_model = |model: Value| slo(json!({"models": [{"name": "a"}, model]}));
    let slow_second_model = || vec![records(&[(20, answered(1)), (20, of_model(1, answered(500)))])];
    let mut with_baseline = stages([true, false]);
    with_baseline["baseline"] = json!({"file": {"path": "report.json"}, "maxRegressionPercent": {"goodput": 5}});
    for (case, changes, records, reason) in [
        ("exactly at limit and target", slo(json!({})), vec![mix(19, 1)], SloMet),
        ("just under the target", slo(json!({})), vec![mix(94, 6)], SloMissed),
        ("a fractional target", slo(json!({"slo": {"attainmentPercent": 99.9}})), vec![mix(999, 1)], SloMet),
        ("a bad stage among good ones", slo(json!({})), vec![mix(1000, 0), mix(18, 2)], SloMissed),
        ("a bad stage not enforced", slo(stages([true, false])), vec![mix(20, 0), mix(0, 20)], SloMet),
        ("no stage enforced", slo(stages([false, false])), vec![mix(20, 0), mix(0, 20)], Measured),
        ("small stages that add up", slo(json!({})), vec![mix(10, 0), mix(9, 1)], SloMet),
        ("small stages that miss together", slo(json!({})), vec![mix(10, 0), mix(8, 2)], SloMissed),
        ("too few in all", slo(json!({})), vec![mix(0, 9), mix(0, 10)], TooFewRequests),
        ("a slow model", second_model(json!({"name": "b"})), slow_second_model(), SloMissed),
        ("its own limit", second_model(json!({"name": "b", "slo": {"ttft": "1s"}})), slow_second_model(), SloMet),
        ("not enforced", second_model(json!({"name": "b", "enforce": false})), slow_second_model(), SloMet),
        ("a model that got nothing", second_model(json!({"name": "b"})), vec![mix(20, 0)], TooFewRequests),
        ("a model that was to get nothing", second_model(json!({"name": "b", "share": 0})), vec![mix(20, 0)], SloMet),
        ("late sends", slo(json!({})), vec![vec![late.clone(); 20]], SendLag),
        ("late sends not enforced", slo(stages([true, false])), vec![mix(20, 0), vec![late.clone(); 20]], SloMet),
        ("the same, which a baseline is held against", slo(with_baseline), vec![mix(20, 0), vec![late; 20]], SendLag),
        ("late reads", slo(json!({})), vec![read_late(101, 3)], ReadLag),
        ("late reads that are too few to matter", slo(json!({})), vec![read_late(101, 2)], SloMet),
        ("a miss that throttling explains", slo(json!({})), vec![read_late(30, 50)], ReadLag),
        ("a miss that it does not", slo(json!({})), vec![read_late(29, 50)], SloMissed),
        ("a sure miss beside a doubtful one", slo(json!({})), vec![read_late(30, 50), mix(0, 20)], SloMissed),
        (
            "late sends to a target that is down",
            slo(json!({})),
            vec![vec![Record { sent: Duration::from_secs(1), ..failed(Connect) }; 20]],
            SloMissed,
        ),
        ("no sockets after late reads", slo(json!({})), vec![read_late(101, 3), vec![failed(Skipped)]], OutOfSockets),
        ("no sockets and nothing enforced", stages([false, false]), vec![vec![failed(Skipped)]; 2], OutOfSockets),
        ("no sockets", slo(json!({})), vec![vec![failed(Skipped); 20]], OutOfSockets),
        ("no SLO", json!({}), vec![vec![answered(9000), failed(Http5xx)]], Measured),
        ("no SLO and no success", json!({}), vec![vec![failed(Http5xx)]], NothingSucceeded),
    ] {
        let (_, verdict) = run(changes, 1, &records);
        assert_eq!(verdict.reason, reason, "{case}: {}", verdict.message);
    }
}

#[test]
fn a_near_miss_never_reads_as_the_target() {
    assert_eq!(percent(9_499_999, 10_000_000), Some(94.999));
}

#[test]
fn lengths_that_part_from_those_asked_for_draw_a_warning() {
    let warnings = |asked_input_tokens, asked_output_tokens| {
        run(
            json!({}),
            2,
            &[vec![
                Record {
                    asked_input_tokens: Some(asked_input_tokens),
                    asked_output_tokens: Some(asked_output_tokens),
                    ..answered(1)
                };
                4
            ]],
        )
        .0
        .warnings
        .concat()
    };
    assert_eq!(warnings(10, 5), "");
    assert!(warnings(9, 5).starts_with("the prompts had 40 tokens where 36 were asked for"));
    assert!(warnings(10, 50).starts_with("the replies had 20 tokens where 200 were asked for"));
}

#[test]
fn a_few_different_messages_of_each_class_are_kept() {
    let stage =
        ["a", "a", "b", "b", "c", "d", "e"].map(|message| Record { error: Some(message.into()), ..failed(Http5xx) });
    assert_eq!(run(json!({}), 1, &[stage.to_vec(), stage.to_vec()]).0.failure_examples["http5xx"], ["a", "b", "c"]);
}

#[test]
fn a_pass_needs_evidence_and_nothing_hides_behind_earlier_successes() {
    use Reason::*;
    let unseen = |at_most_ms| Record {
        tpot: None,
        tpot_at_most: Some(Duration::from_millis(at_most_ms)),
        unseen: Some(Unseen::HiddenTokens),
        ..answered(50)
    };
    let (short, slow) = (Record { short: true, ..answered(50) }, answered(500));
    let among_good = |count, record: &Record| records(&[(100 - count, answered(50)), (count, record.clone())]);
    for (case, stages, reason) in [
        ("unseen but bounded", vec![among_good(100, &unseen(20))], SloMet),
        ("unseen, and too few to matter", vec![among_good(5, &unseen(21))], SloMet),
        ("unseen, and the pass depends on it", vec![among_good(6, &unseen(21))], Unproven),
        ("unseen beside a sure miss", vec![among_good(6, &unseen(21)), among_good(6, &slow)], SloMissed),
        ("unseen, and slow anyway", vec![among_good(6, &Record { ttft: slow.ttft, ..unseen(21) })], SloMissed),
        (
            "no token event, and a late end",
            vec![among_good(6, &Record { ttft: None, e2e: slow.e2e, ..unseen(1) })],
            Unproven,
        ),
        ("short, and too few to matter", vec![among_good(5, &short)], SloMet),
        ("short, and the pass depends on it", vec![among_good(6, &short)], ShortReplies),
        ("short, and slow anyway", vec![among_good(6, &Record { short: true, ..slow.clone() })], SloMissed),
        ("a small stage that failed", vec![vec![answered(50); 400], vec![failed(Http5xx); 16]], SloMissed),
        ("one of a single request", vec![vec![answered(50); 400], vec![failed(Http5xx)]], SloMissed),
        ("a small stage that was slow", vec![vec![answered(50); 400], vec![slow.clone(); 16]], SloMissed),
        ("a cold start", vec![vec![slow.clone()], vec![answered(50); 400]], SloMet),
    ] {
        let (_, verdict) = run(json!({"slo": {"ttft": "100ms", "tpot": "20ms"}}), 2, &stages);
        assert_eq!(verdict.reason, reason, "{case}: {}", verdict.message);
    }
    let (report, _) = run(json!({}), 1, &[vec![answered(50); 400], vec![failed(Http5xx); 16]]);
    assert_eq!(report.warnings, ["in stage 2, all 16 requests failed"]);
}

#[test]
fn a_hang_is_no_pass_however_it_ends_but_one_straggler_is_no_hang() {
    let timed_out = Record { failed_after: Some(Duration::from_secs(120)), ..failed(Timeout) };
    let (for_a_minute, by_count) =
        (json!({"concurrency": 4, "duration": "1m"}), json!({"concurrency": 4, "requests": 1}));
    // The requests go 100 ms apart.
    for (stage, before, (count, record), reason) in [
        (&for_a_minute, 120, (4, &timed_out), Reason::RequestsHung),
        (&for_a_minute, 500, (4, &timed_out), Reason::RequestsHung),
        (&for_a_minute, 120, (4, &answered(40_000)), Reason::RequestsHung),
        (&for_a_minute, 120, (2, &timed_out), Reason::RequestsHung),
        (&by_count, 120, (4, &timed_out), Reason::RequestsHung),
        (&for_a_minute, 590, (4, &timed_out), Reason::SloMet),
        (&for_a_minute, 120, (1, &timed_out), Reason::SloMet),
        (&for_a_minute, 120, (4, &answered(200)), Reason::SloMet),
    ] {
        let changes = json!({"load": {"stages": [stage]}, "slo": {"ttft": "100ms"}});
        let (report, verdict) = run(changes, 2, &[records(&[(before, answered(50)), (count, record.clone())])]);
        assert_eq!(verdict.reason, reason, "{stage} {before} {count}: {}", verdict.message);
        assert!(stage == &by_count || report.stages[0].window_seconds >= Some(60.0));
    }
}

#[test]
fn a_verdict_whose_interval_straddles_its_target_warns_or_with_a_confidence_is_inconclusive() {
    use Reason::*;
    // So many requests, of which every so many are slow.
    for (count, every, confidence, reason, warns) in [
        (20, 20, None, SloMet, true),
        (20, 10, None, SloMissed, true),
        (20, 2, None, SloMissed, false),
        (1000, 100, None, SloMet, false),
        (20, 20, Some(95), Uncertain, false),
        (20, 10, Some(95), Uncertain, false),
        (20, 2, Some(95), SloMissed, false),
        (1000, 100, Some(95), SloMet, false),
        (200, 50, Some(95), Uncertain, false),
        (200, 50, Some(80), SloMet, true),
    ] {
        let stage: Vec<_> = (1..=count).map(|index| answered(if index % every == 0 { 500 } else { 50 })).collect();
        let (report, verdict) = run(json!({"slo": {"ttft": "100ms", "confidencePercent": confidence}}), 3, &[stage]);
        let has_warning = report.warnings.iter().any(|warning| warning.contains("includes that target"));
        assert_eq!((verdict.reason, has_warning), (reason, warns), "{count} {every}: {}", verdict.message);
    }
}

#[test]
fn misses_that_come_together_widen_the_interval() {
    let interval = |stage: Vec<Record>| run(json!({}), 1, &[stage]).0.summary.unwrap().attainment_interval.unwrap();
    let apart = interval(vec![records(&[(1, failed(Http5xx)), (9, answered(60))]); 100].concat());
    let together = interval(records(&[(100, failed(Http5xx)), (900, answered(60))]));
    assert!(apart.low > 87.0 && together.low < 70.0, "{apart:?} {together:?}");

    // With no miss at all, latencies that drift do so only if they are near their limit.
    let [far, near] = ["1s", "200ms"].map(|limit| {
        let (report, _) = run(json!({"slo": {"ttft": limit}}), 1, &[(0..200).map(answered).collect()]);
        report.summary.unwrap().attainment_interval.unwrap().low
    });
    assert!(far > 98.0 && near < 90.0, "{far} {near}");
}

#[test]
fn the_records_of_the_first_release_give_the_report_that_it_wrote_beside_them() {
    let stored: Report = serde_json::from_str(include_str!("../../tests/fixtures/v1/run/report.json")).unwrap();
    let run: BenchmarkRun = serde_json::from_str(include_str!("../../tests/fixtures/v1/run/run.json")).unwrap();
    let mut tallies = Vec::from_iter(run.spec.load.stages.iter().map(|stage| StageTally::new(1, stage)));
    let file = include_bytes!("../../tests/fixtures/v1/run/records.jsonl");
    read_records(&file[..], |record| tallies[record.stage - 1].add(0, &record)).unwrap();
    let mut ledger = Ledger::new(&run.spec, vec![stored.models[0].name.clone()], None, None);
    (0..).zip(&tallies).for_each(|(index, tally)| ledger.add(&run.spec.load, Step::Stage(index), tally));
    let rebuilt = ledger.report(1, Some(&judge(&run.spec, &ledger)));

    assert_eq!(rebuilt.outcome, stored.outcome);
    let summaries = |report: Report| {
        let all = report.stages.into_iter().map(|stage| stage.summary).chain(report.summary);
        // Those files had no token gaps, and no intervals that allow for a shared queue.
        Vec::from_iter(all.map(|summary| Summary {
            itl_ms: None,
            attainment_interval: None,
            intervals: [].into(),
            ..summary
        }))
    };
    assert_alike(&json!(summaries(rebuilt)), &json!(summaries(stored)));
}

/// The first release took differences of times before it rounded them, so a figure may be a microsecond off.
fn assert_alike(ours: &Value, theirs: &Value) {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_alike(ours, theirs));
        }
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            ours.values().zip(theirs.values()).for_each(|(ours, theirs)| assert_alike(ours, theirs));
        }
        _ => {
            let [ours, theirs] =
                [ours, theirs].map(|it| it.as_f64().unwrap_or_else(|| panic!("{ours} is not {theirs}")));
            assert!((ours - theirs).abs() <= 0.0011 + theirs * 1e-5, "{ours} is not {theirs}");
        }
    }
}
