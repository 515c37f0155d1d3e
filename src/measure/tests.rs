use std::time::Duration;

use proptest::{option, prelude::*, sample::select};
use serde_json::{Value, json};

use super::*;
use crate::testing::{self, answered, failed, spec};

fn read(file: &str) -> anyhow::Result<Vec<Record>> {
    let mut records = Vec::new();
    read_records(file.as_bytes(), |record| records.push(record))?;
    Ok(records)
}

fn tally(records: &[Record]) -> StageTally {
    let mut tally = testing::tally(1);
    tally.schedule_end = Some(ScheduleEndCounts::new(Duration::from_secs(1), &[], None));
    records.iter().for_each(|record| tally.add(0, record));
    tally
}

/// From microseconds to years, evenly over the octaves.
fn any_time() -> impl Strategy<Value = Duration> {
    (0..1u64 << 46, 0..46).prop_map(|(micros, shift)| Duration::from_micros(micros >> shift))
}

fn any_record() -> impl Strategy<Value = Record> {
    use FailureClass::*;
    let classes = select(vec![Connect, Timeout, Http429, Http4xx, Http5xx, StreamError, Malformed, Truncated, Skipped]);
    let failure =
        prop_oneof![Just(Failure::held_back()), (classes, "\\PC*").prop_map(|(class, text)| class.because(text))];
    let failure = (failure, any_time()).prop_map(|(failure, after)| failed(Connect).failed(failure, after));
    let counts = [(); 3].map(|()| option::of(any::<u32>()));
    let success = (option::of([any_time(), any_time()]), any_time(), counts, any::<Vec<u32>>()).prop_map(
        |(streamed, e2e, [input_tokens, output_tokens, cached_tokens], token_gaps_us)| {
            let (ttft, tpot, e2e) = (streamed.map(|times| times[0]), streamed.map(|times| times[1]), Some(e2e));
            Record { ttft, tpot, e2e, input_tokens, output_tokens, cached_tokens, token_gaps_us, ..answered(0) }
        },
    );
    let slo = ModelSlo::all(&spec(json!({"slo": {"ttft": "1s", "tpot": "20500ns", "e2e": "1m"}}))).remove(0);
    (prop_oneof![failure, success], [any_time(), any_time(), any_time()], option::of(any_time())).prop_map(
        move |(record, [due, sent, read_lag], connect)| slo.judge(Record { due, sent, read_lag, connect, ..record }),
    )
}

proptest! {
    #[test]
    fn records_read_back_as_they_were_and_give_the_same_tally(records in prop::collection::vec(any_record(), 1..20)) {
        let file: String = records.iter().map(|record| format!("{}\n", json!(record))).collect();
        let read = read(&file).unwrap();
        prop_assert_eq!(tally(&read), tally(&records));
        prop_assert_eq!(read, records);
    }
}

#[test]
fn the_first_files_read_and_lose_no_field() {
    let file = include_str!("../../tests/fixtures/v1/records.jsonl");
    let records = read(file).unwrap();
    assert_eq!(records.len(), file.lines().count());
    for (record, line) in records.iter().zip(file.lines()) {
        let mut stored: Value = serde_json::from_str(line).unwrap();
        stored["readLagMs"] = json!(0.0);
        assert_eq!(json!(record), stored);
    }
}

#[test]
fn a_line_that_is_no_record_is_refused_by_its_number_and_field() {
    for (changes, cause) in [
        (json!({"schemaVersion": null}), "it has no schemaVersion"),
        (json!({"schemaVersion": 2, "stage": "of another shape"}), "it has schemaVersion 2"),
        (json!({"ttftMs": -1}), "ttftMs: -1 is not a time"),
        (json!({"sentMs": "soon"}), "sentMs: invalid type"),
        (json!({"limits": {"ttft": {"ms": 1}}}), "missing field `met`"),
        (json!({"e2eMs": null}), "either e2eMs or failure"),
        (json!({"failure": "timeout"}), "either e2eMs or failure"),
    ] {
        let mut line = json!(answered(1));
        line.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let error = format!("{:#}", read(&format!("{}\n{line}\n", json!(answered(1)))).unwrap_err());
        assert!(error.contains("line 2") && error.contains(cause), "{error}");
    }
}

#[test]
fn absurd_figures_in_a_file_are_counted_without_a_panic() {
    let mut line = json!(answered(1));
    for field in ["sentMs", "readLagMs", "ttftMs", "tpotMs", "e2eMs"] {
        line[field] = json!(1e300);
    }
    (line["outputTokens"], line["limits"]) = (json!(0), json!({"tpot": {"ms": 0, "met": false}}));
    let tally = tally(&read(&format!("{line}\n{line}\n")).unwrap());
    assert_eq!(summarize(&tally.all_models(), &tally.window()).requests.succeeded, 2);
}
