//! `inferslo serve`, called as the endpoint picker calls it.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use crate::{
    common::{finish, inferslo, with},
    runner::Listening,
    server::wait_until,
};

const MODEL: &str = "tests/fixtures/v1/model.json.gz";

fn serve(model: &Path) -> Listening {
    Listening::start(inferslo().args(["serve", "--model"]).arg(model))
}

fn call(server: &Listening, method: &str, path: &str, body: &str) -> (u64, Value) {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(socket, "{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    let body = response.split_once("\r\n\r\n").unwrap().1;
    (response[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_else(|_| body.into()))
}

fn ttft(server: &Listening) -> (u64, Value) {
    let row = json!({
        "kv_cache_percentage": 0, "input_token_length": 2000, "num_request_waiting": 0, "num_request_running": 0,
        "num_tokens_generated": 1, "prefix_cache_score": 0,
    });
    let (status, answer) = call(server, "POST", "/predict/bulk/strict", &json!({"requests": [row]}).to_string());
    (status, answer["predictions"][0]["ttft_ms"].clone())
}

/// Whether `ours` has each of `theirs`' fields with its type. Faults must also be of the same kind and in the same place.
fn has_shape(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, theirs)| match name.as_str() {
            "type" | "loc" => {
                ours[name].to_string().replace(char::is_numeric, "") == theirs.to_string().replace(char::is_numeric, "")
            }
            "available_endpoints" | "evaluation_info" => ours[name].is_object(),
            "predicted_at" => ours[name].as_str().is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok()),
            _ => ours.get(name).is_some_and(|ours| has_shape(ours, theirs)),
        }),
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| has_shape(a, b))
        }
        _ => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
    }
}

#[test]
fn the_recorded_calls_get_the_statuses_and_shapes_that_llm_ds_servers_gave() {
    let (ready, not_ready) = (serve(Path::new(MODEL)), serve(Path::new("no-such-model")));
    let recorded: Value = serde_json::from_str(include_str!("../fixtures/gateway/exchanges.json")).unwrap();
    for exchange in recorded["exchanges"].as_array().unwrap() {
        let (name, mut request, mut expected) =
            (exchange["name"].as_str().unwrap(), exchange["request"].clone(), exchange["response"].clone());
        match name {
            // We make up no answer before there is a model, and llm-d's server mounts our files and does not download them.
            "untrained_placeholder" | "sync_model_info" => continue,
            "error_10001_rows" => request["body"]["requests"] = json!(vec![&request["body"]["requests"][0]; 10_001]),
            "epp_model_ttft_xgb_json" | "epp_model_tpot_xgb_json" => expected["body"] = json!([]),
            _ => {}
        }
        let body = request["body_text"].as_str().map(String::from).or(request.get("body").map(Value::to_string));
        let server = if name.starts_with("not_ready") { &not_ready } else { &ready };
        let (status, answer) = call(
            server,
            request["method"].as_str().unwrap(),
            request["path"].as_str().unwrap(),
            &body.unwrap_or_default(),
        );
        assert!(status == expected["status"] && has_shape(&answer, &expected["body"]), "{name}: {status} {answer}");
    }
}

#[test]
fn rows_that_a_model_does_not_allow_for_are_taken_and_reported() {
    for (more, says) in [
        (json!({"pod_type": "decode", "encoder_input_size": 0, "prefill_tokens_in_flight": 0}), None),
        (json!({"pod_type": "prefill"}), Some("different roles")),
        (json!({"encoder_input_size": 576}), Some("encoder inputs")),
        (json!({"prefill_tokens_in_flight": 2000}), Some("llm-d-router 0.10")),
    ] {
        let server = serve(Path::new(MODEL));
        let row = json!({
            "kv_cache_percentage": 0, "input_token_length": 2000, "num_request_waiting": 0, "num_request_running": 0,
            "num_tokens_generated": 0, "prefix_cache_score": 0, "actual_ttft_ms": 50, "actual_tpot_ms": 0,
        });
        let entries = json!({"entries": vec![with(row, &more); 50]}).to_string();
        assert_eq!(call(&server, "POST", "/add_training_data_bulk", &entries).0, 202);
        let warnings = call(&server, "GET", "/status", "").1["warnings"].take();
        assert!(says.map_or(warnings == json!([]), |says| warnings.to_string().contains(says)), "{warnings}");
    }
}

#[test]
fn a_new_model_is_swapped_in_under_calls_and_a_bad_one_never_is() {
    let folder = tempfile::tempdir().unwrap();
    let (server, file) = (serve(folder.path()), folder.path().join("model.json.gz"));
    assert_eq!(ttft(&server).0, 503);
    fs::copy(MODEL, &file).unwrap();
    wait_until(|| call(&server, "GET", "/readyz", "").0 == 200);
    let predicted = |field: &str| {
        let row = "input_token_length,prefix_cache_score,kv_cache_percentage,num_request_waiting,num_request_running\n2000,0,0,0,0";
        let line = finish(inferslo().args(["predict", "-", "--model"]).arg(&file), row).succeeded();
        serde_json::from_str::<Value>(&line).unwrap()[field].take()
    };
    let first = predicted("ttft_ms");
    let done = AtomicBool::new(false);
    let keep_calling = || {
        std::iter::repeat_with(|| ttft(&server)).take_while(|_| !done.load(Ordering::SeqCst)).take(1_000_000).collect()
    };
    std::thread::scope(|scope| {
        let caller = scope.spawn(keep_calling);
        let refusals = || {
            call(&server, "GET", "/metrics", "")
                .1
                .as_str()
                .unwrap()
                .split_whitespace()
                .last()
                .unwrap()
                .parse::<u32>()
                .unwrap()
        };
        let half = json!({"formatVersion": 2, "quantile": 0.9, "ttft": {"features": [], "median": {"base": 1, "trees": []}, "quantile": {"base": 1, "trees": []}}});
        for bad in ["{\"formatVersion\": 4}", "{\"formatVersion\": 2, \"quan", &half.to_string()] {
            let before = refusals();
            fs::write(&file, bad).unwrap();
            wait_until(|| refusals() > before);
        }
        let train = [
            "train",
            "tests/fixtures/v1/samples.jsonl",
            "--algorithm",
            "bayesian-ridge",
            "--objective",
            "Median",
            "-o",
        ];
        finish(inferslo().args(train).arg(&file), "").succeeded();
        let second = predicted("ttft_median_ms");
        wait_until(|| ttft(&server).1 == second);
        done.store(true, Ordering::SeqCst);
        let answers: Vec<_> = caller.join().unwrap();
        assert!(
            first != second && answers.iter().all(|(status, ttft)| *status == 200 && [&first, &second].contains(&ttft))
        );
    });
}

#[test]
fn rows_outside_what_a_model_knows_are_answered_and_counted() {
    let new = tempfile::NamedTempFile::new().unwrap();
    let samples = "tests/fixtures/v1/samples.jsonl";
    finish(inferslo().args(["train", samples, "--algorithm=Ridge", "-o"]).arg(new.path()), "").succeeded();
    let seen: Value = fs::read_to_string(samples).unwrap().lines().next().unwrap().parse().unwrap();
    let long = with(seen.clone(), &json!({"input_token_length": 64_000, "prefix_cache_score": 0}));
    let queued = with(seen.clone(), &json!({"num_request_waiting": 500}));
    // The old files have no ranges. One has only trees, and the other a tail too.
    for (model, outside) in [(new.path(), 2), (Path::new(MODEL), 1), (Path::new("tests/fixtures/v2"), 2)] {
        let server = serve(model);
        let rows = json!({"requests": [seen, long, queued]}).to_string();
        assert_eq!(call(&server, "POST", "/predict/bulk/strict", &rows).0, 200);
        let page = call(&server, "GET", "/metrics", "").1;
        assert!(page.as_str().unwrap().contains(&format!("_outside_range_total {outside}\n")), "{model:?}: {page}");
    }
}
