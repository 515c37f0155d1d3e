//! Inputs past a limit are refused in little memory, and ordinary ones are read.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::json;

use crate::{
    common::{finish, inferslo, manifest},
    runner::{Listening, Run, inferslo_under, run, signal},
    server::{Server, sleep_ms},
};

const ENGINE: &str = "tests/fixtures/engine-of-the-simulator.json";
const MODEL: &str = "tests/fixtures/v1/model.json.gz";
const SAMPLES: &str = "tests/fixtures/v1/samples.jsonl";
/// In KiB.
const LITTLE_MEMORY: &str = "ulimit -d 524288";

fn dataset(file: impl AsRef<[u8]>, url: &str) -> Run {
    let workload = json!({"random": null, "dataset": {"file": {"path": "rows"}}});
    Run::new(url, json!({"workload": workload})).with_file("rows", file)
}

#[test]
fn a_dataset_that_cannot_be_read_is_refused_with_its_format_or_its_limit() {
    let columns = String::from_iter((0..100_000).map(|number| format!("c{number},")));
    let nested = |depth| format!("{{\"prompt\": \"a\", \"x\": {}{}}}", "[".repeat(depth), "]".repeat(depth));
    for (file, says) in [
        (b"PK\x03\x04\x14\0\0\0\x08\0".to_vec(), "save it as CSV"),
        (b"BZh91AY&SY\x01\x02".to_vec(), "bz2"),
        (b"\x28\xb5\x2f\xfd\x04\x58".to_vec(), "compress it with gzip"),
        (b"SQLite format 3\0".to_vec(), "save its rows as CSV"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n".to_vec(), "git lfs pull"),
        (format!("prompt,{columns}\na").into(), "over 20000 columns"),
        (format!("{{\"prompt\": \"a\", \"x\": [{}0]}}", "{},".repeat(5_000_000)).into(), "100000 objects"),
        (format!("{{\"prompt\": \"a\", \"x\": [{}0]}}", "0,".repeat(5_000_000)).into(), "2000000 values"),
        (nested(100_000).into(), "recursion limit"),
    ] {
        dataset(file, "http://127.0.0.1:1").finish(inferslo_under(LITTLE_MEMORY)).refused(2, says);
    }
}

#[test]
fn what_python_writes_in_a_field_that_is_not_used_is_read_past() {
    let server = Server::start(|request| request.answer(0));
    let rows = r#"{"prompt": "NaN \\ud83d", "score": NaN, "notes": ["\ud83d", -Infinity, 1e999], "output_tokens": 2}"#;
    dataset(rows, &server.url).finish(inferslo()).with_outcome("Measured", 0);
    assert!(server.prompts()[0].ends_with(r"NaN \ud83d"), "{:?}", server.prompts());
}

#[test]
fn a_model_with_millions_of_trees_is_refused_before_it_is_built() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.json");
    fs::write(&file, format!("{{\"formatVersion\": 1, \"ttft\": {{\"trees\": [{}0]}}}}", "0,".repeat(15_000_000)))
        .unwrap();
    let ended = finish(inferslo_under(LITTLE_MEMORY).args(["predict", "--model"]).arg(file).arg(SAMPLES), "");
    assert!(ended.code == Some(2) && ended.stderr.contains("larger than any model"), "{}", ended.stderr);
}

#[test]
fn an_engine_or_a_forecast_past_its_limit_is_refused_by_it() {
    let (folder, engine) = (tempfile::tempdir().unwrap(), fs::read_to_string(ENGINE).unwrap());
    let file = folder.path().join("engine.json");
    for (padding, stage, says) in [
        (5 << 20, json!({"rate": 1, "requests": 1}), "4 MiB"),
        (0, json!({"rate": 1, "requests": 5_000_001}), "5000000 requests"),
        (0, json!({"rate": 2000, "duration": "1h"}), "5000000 requests"),
    ] {
        fs::write(&file, engine.clone() + &" ".repeat(padding)).unwrap();
        let run = Run::new("http://127.0.0.1:1", json!({"load": {"stages": [stage]}}));
        let ended =
            finish(inferslo().args(["forecast", "--engine"]).arg(&file).arg("-f").arg(run.path("run.json")), "");
        assert!(ended.stderr.contains(says), "{}", ended.stderr);
    }
}

#[test]
fn a_file_may_have_thousands_of_manifests() {
    let other = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n".repeat(2000);
    let run = fs::read_to_string("config/samples/chat-slo.yaml").unwrap();
    finish(inferslo().args(["validate", "-f", "-"]), &(other + &run)).succeeded();
}

#[test]
fn manifests_past_a_limit_are_refused_by_it() {
    let nested = String::from_iter((0..70).map(|depth| format!("{}a:\n", " ".repeat(depth))));
    for (text, says) in [
        ("#".repeat(7 << 20), "over the limit of 6 MiB"),
        ("a: 1\n---\n".repeat(20_010), "over 20000 documents"),
        ("- 1\n".repeat(500_010), "over 500000 keys and values"),
        (nested, "nested over 64 deep"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let ended = finish(inferslo_under(LITTLE_MEMORY).args(["validate", "-f"]).arg(file.path()), "");
        assert!(ended.code == Some(2) && ended.stderr.contains(says), "{}", ended.stderr);
    }
}

#[test]
fn any_duration_that_is_valid_can_be_run() {
    let server = Server::start(|request| request.answer(0));
    let spec = json!({
        "target": {"url": server.url}, "workload": {"random": {"inputTokens": {"mean": 8}, "outputTokens": {"mean": 2}}},
        "load": {"requestTimeout": "61.3333333s", "stages": [{"concurrency": 1, "requests": 1}]},
    });
    finish(inferslo().args(["run", "-f", "-"]), &manifest("BenchmarkRun", "a", spec).to_string()).succeeded();
}

#[test]
fn a_report_is_read_again_whatever_its_text_holds_and_no_text_turns_a_line_around() {
    let odd = "a\u{ffff}\u{9b}\u{202e}\u{2066}\u{2028}b";
    let server = Server::start(move |request| match request.number {
        1 => request.status(500, &json!({"error": odd}).to_string()),
        _ => request.answer(0),
    });
    let ended =
        run(&server.url, json!({"models": [{"name": odd}], "load": {"stages": [{"concurrency": 1, "requests": 9}]}}));
    for format in ["text", "markdown", "csv", "html"] {
        let shown = finish(inferslo().args(["report", "--format", format]).arg(ended.run.path("out/report.json")), "");
        assert!(!shown.succeeded().contains(['\u{9b}', '\u{202e}', '\u{2066}']), "{format}");
    }
}

#[test]
fn a_timeout_says_when_the_server_never_took_the_request() {
    let server = Server::start(|_| sleep_ms(5000));
    let load = json!({"requestTimeout": "1s", "stages": [{"concurrency": 1, "requests": 1}]});
    let ended = run(&server.url, json!({"load": load}));
    assert!(ended.report.to_string().contains("may not be accepting connections"), "{}", ended.report);
}

#[test]
fn a_full_disk_is_no_fault_of_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let ended = finish(
        inferslo_under("trap '' XFSZ; ulimit -f 1")
            .args(["train", SAMPLES, "--output"])
            .arg(folder.path().join("model")),
        "",
    );
    assert_eq!(ended.code, Some(3), "{}", ended.stderr);
}

fn unfinished_call(server: &Listening, bytes: usize) -> TcpStream {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    _ = write!(socket, "POST /predict HTTP/1.1\r\ncontent-length: {}\r\n\r\n{}", bytes + 1, " ".repeat(bytes));
    socket
}

fn is_ready(server: &Listening) -> bool {
    let (mut socket, mut answer) =
        (TcpStream::connect(server.url.trim_start_matches("http://")).unwrap(), String::new());
    write!(socket, "GET /readyz HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut answer).unwrap();
    answer.contains(" 200 ")
}

#[test]
fn a_call_is_refused_from_one_byte_past_the_limit_that_it_is_told_of() {
    let server = Listening::start(inferslo().args(["serve", "--model", MODEL]));
    for (bytes, is_refused) in [(8 << 20, false), ((8 << 20) + 1, true)] {
        let (mut socket, mut answer) = (unfinished_call(&server, bytes - 1), [0; 1024]);
        socket.write_all(b" ").unwrap();
        let length = socket.read(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer[..length]);
        assert_eq!(answer.starts_with("HTTP/1.1 413") && answer.contains("over 8 MiB"), is_refused, "{answer}");
    }
}

#[test]
fn unfinished_calls_neither_fill_the_predictors_memory_nor_stay_open() {
    let server = Listening::start(inferslo_under("ulimit -d 262144").args(["serve", "--model", MODEL]));
    let _large = Vec::from_iter((0..50).map(|_| unfinished_call(&server, 7_900_000)));
    let (mut small, mut answer) = (unfinished_call(&server, 10), String::new());
    assert!(is_ready(&server));
    small.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
}

#[test]
fn a_stalled_caller_does_not_keep_the_predictor_from_stopping() {
    let mut server = Listening::start(inferslo().args(["serve", "--model", MODEL]));
    let mut stalled = unfinished_call(&server, 10);
    assert!(is_ready(&server));
    signal(&server.process, "TERM");
    // Its own deadline would have brought an answer.
    assert_eq!(stalled.read(&mut [0]).unwrap_or(0), 0);
    assert!(server.process.wait().unwrap().success());
}
