//! What `records.jsonl` says of each request.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    common::inferslo,
    runner::{Run, run},
    server::{Server, sleep_ms},
};

#[test]
fn a_record_says_where_and_when_it_was_sent_and_how_it_failed() {
    let server = Server::start(|request| match request.number {
        0 => request.answer(0),
        1 => request.status(500, ""),
        _ => {
            sleep_ms(50);
            request.status(504, "");
        }
    });
    let before = Timestamp::now();
    let records = run(&server.url, json!({"load": {"stages": [{"concurrency": 1, "requests": 3}]}})).records;
    for record in &records {
        let sent_at: Timestamp = record["sentAt"].as_str().unwrap().parse().unwrap();
        assert!(record["endpoint"] == server.url && (before..Timestamp::now()).contains(&sent_at), "{record}");
    }
    let ending =
        |record: &Value| json!([record["e2eMs"].is_number(), record["failedAfterMs"].is_number(), record["abandoned"]]);
    let endings = Value::from_iter(records.iter().map(ending));
    assert_eq!(endings, json!([[true, false, null], [false, true, null], [false, true, true]]));
    assert!(records[2]["failedAfterMs"].as_f64() >= Some(50.0), "{}", records[2]);
}

#[test]
fn only_a_request_that_opened_a_connection_has_a_connect_time() {
    for (keep_alive, expected) in [(true, [false; 3]), (false, [true; 3])] {
        let server = Server::start(move |request| {
            request.keep_alive = keep_alive;
            let connection = if keep_alive { "keep-alive" } else { "close" };
            request.write(&format!("HTTP/1.1 500 X\r\nconnection: {connection}\r\ncontent-length: 0\r\n\r\n"));
        });
        let records = run(&server.url, json!({"load": {"stages": [{"concurrency": 1, "requests": 4}]}})).records;
        let connects = records.iter().filter(|record| record["position"] != 0).map(|it| it["connectMs"].is_number());
        assert_eq!(Vec::from_iter(connects), expected);
    }
}

#[test]
fn token_gaps_are_written_only_on_request_and_are_counted_either_way() {
    let server = Server::start(|request| {
        request.open_stream();
        request.text(" one");
        sleep_ms(200);
        request.text(" two");
        request.done();
    });
    for (changes, flags, has_gaps) in
        [(json!({}), "", false), (json!({}), "--token-gaps", true), (json!({"output": {"tokenGaps": true}}), "", true)]
    {
        let ended = Run::new(&server.url, changes).with_flags(flags).finish(inferslo()).with_outcome("Measured", 0);
        let micros = (ended.figure("/summary/itlMs/max") * 1000.0).round() as u64;
        assert_eq!(ended.records[0]["tokenGapsUs"], json!(has_gaps.then_some([micros])));
    }
}
