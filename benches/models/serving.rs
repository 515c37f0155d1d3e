//! Our prediction server and llm-d's, each on one core with the same trees, answering calls of 100 rows.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::samples;

const SECONDS: f64 = 10.0;
/// Calls take turns, so that no server gains from seeing the same rows.
const DIFFERENT_CALLS: usize = 50;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn run(data: &Path) -> anyhow::Result<()> {
    let (mut rows, folder) = (samples::lodestar(data)?.concat(), tempfile::tempdir()?);
    samples::train(&rows, folder.path(), &["--llmd-joblib", "."])?;
    for row in &mut rows {
        row.retain(|name, _| !name.starts_with("actual"));
        let more = [
            "num_tokens_generated",
            "prefill_tokens_in_flight",
            "decode_tokens_in_flight",
            "encoder_input_size",
            "encoder_matched_size",
        ];
        row.extend(more.map(|name| (name.into(), 0.0)));
    }
    // Go writes whole numbers with no point.
    let body = |rows| json!({"requests": rows}).to_string().replace(".0,", ",").replace(".0}", "}");
    let bodies: Vec<_> = rows.chunks_exact(100).step_by(5).take(DIFFERENT_CALLS).map(body).collect();

    let (ours, megabytes, our_answers) = measure(&bodies, |command, port| {
        let listen = format!("--listen=127.0.0.1:{port}");
        command.args([env!("CARGO_BIN_EXE_inferslo"), "serve", &listen, "--model"]).arg(folder.path());
    })?;
    println!("Serving: {ours:.0} calls a second in {megabytes:.0} MB.");
    let (Ok(python), Ok(checkout)) = (std::env::var("PYTHON"), std::env::var("LLMD_PREDICTOR")) else {
        eprintln!(
            "Left out: llm-d's server, since PYTHON and LLMD_PREDICTOR do not name its interpreter and its checkout"
        );
        return Ok(());
    };
    let (theirs, megabytes, their_answers) = measure(&bodies, |command, port| {
        let uvicorn =
            format!("-m uvicorn prediction.prediction_server:app --no-access-log --host 127.0.0.1 --port {port}");
        command.arg(python).args(uvicorn.split(' ')).current_dir(checkout);
        command.envs([
            ("LATENCY_ENSEMBLE_MODE", "false"),
            ("DOWNLOAD_RETRIES", "0"),
            ("TRAINING_SERVER_URL", "http://127.0.0.1:1"),
        ]);
        for name in ["ttft", "tpot", "ttft_scaler", "tpot_scaler", "ttft_gated", "tpot_gated"] {
            let variable =
                format!("LOCAL_{}{}_PATH", name.to_uppercase(), if name.ends_with("scaler") { "" } else { "_MODEL" });
            command.env(variable, folder.path().join(format!("{name}.joblib")));
        }
    })?;
    let close =
        our_answers.iter().zip(&their_answers).filter(|(ours, theirs)| (*ours / *theirs - 1.0).abs() < 1e-4).count();
    println!(
        "llm-d's server: {theirs:.0} calls a second in {megabytes:.0} MB, so inferslo answers {:.0} times as many. {close} of its {} figures are within 0.01% of ours.",
        ours / theirs,
        their_answers.len()
    );
    Ok(())
}

/// Calls a second, peak memory, and the figures of each different call.
fn measure(bodies: &[String], complete: impl FnOnce(&mut Command, u16)) -> anyhow::Result<(f64, f64, Vec<f64>)> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let mut command = Command::new("taskset");
    complete(command.args(["-c", "1"]).stdout(Stdio::null()).stderr(Stdio::null()), address.port());
    let server = Server(command.spawn()?);
    let connect = |_| {
        sleep(Duration::from_millis(500));
        let mut connection = BufReader::new(TcpStream::connect(address).ok()?);
        call(&mut connection, &bodies[0]).ok().map(|_| connection)
    };
    let mut connection = (0..120).find_map(connect).context("the server did not answer in a minute")?;
    let mut figures = Vec::new();
    for body in bodies {
        let answer: Value = serde_json::from_slice(&call(&mut connection, body)?)?;
        let predictions = answer["predictions"].as_array().into_iter().flatten();
        figures.extend(predictions.flat_map(|it| [&it["ttft_ms"], &it["tpot_ms"]]).filter_map(Value::as_f64));
    }
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed().as_secs_f64() < SECONDS {
        call(&mut connection, &bodies[calls % bodies.len()])?;
        calls += 1;
    }
    let status = fs::read_to_string(format!("/proc/{}/status", server.0.id()))?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    Ok((calls as f64 / start.elapsed().as_secs_f64(), peak.context("no peak memory")? * 1024.0 / 1e6, figures))
}

fn call(connection: &mut BufReader<TcpStream>, body: &str) -> anyhow::Result<Vec<u8>> {
    let head = "POST /predict/bulk/strict HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json";
    connection.get_mut().write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    let head: Vec<_> = connection.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    ensure!(head.first().is_some_and(|status| status.contains(" 200 ")), "the server answered {head:?}");
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
    let mut answer = vec![0; length.parse()?];
    connection.read_exact(&mut answer)?;
    Ok(answer)
}
