//! Our prediction server and llm-d's, each on one core with the same trees, answering calls of 100 rows.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    iter::zip,
    net::{SocketAddr, TcpListener, TcpStream},
    panic::resume_unwind,
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use statrs::statistics::{Data, Median};

use crate::samples::{self, Sample};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(3);
/// With one caller, a server idles while its answer is read. The picker has up to 36 calls in flight.
const CALLERS: [usize; 2] = [1, 4];
/// Calls take turns, so that no server gains from seeing the same rows.
const DIFFERENT_CALLS: usize = 50;

pub fn run(data: &Path) -> anyhow::Result<()> {
    let (rows, folder) = (samples::lodestar(data)?.concat(), tempfile::tempdir()?);
    samples::train(&rows, folder.path(), &["--llmd-joblib", "."])?;
    let calls: Vec<_> = rows.chunks_exact(100).step_by(5).take(DIFFERENT_CALLS).map(request).collect();
    let mut servers = vec![Server::start("inferslo", &calls[0], |command, port| {
        let listen = format!("--listen=127.0.0.1:{port}");
        command.args([env!("CARGO_BIN_EXE_inferslo"), "serve", &listen, "--model"]).arg(folder.path());
    })?];
    match (std::env::var("PYTHON"), std::env::var("LLMD_PREDICTOR")) {
        (Ok(python), Ok(checkout)) => servers.push(Server::start("llm-d", &calls[0], |command, port| {
            as_upstream(command.arg(python).current_dir(checkout), port, folder.path());
        })?),
        _ => eprintln!(
            "Left out: llm-d's server, since PYTHON and LLMD_PREDICTOR do not name its interpreter and its checkout"
        ),
    }

    // Servers take turns, so that a slow spell of the machine falls on both.
    let mut rates = vec![CALLERS.map(|_| Vec::new()); servers.len()];
    for _ in 0..ROUNDS {
        for (server, rates) in zip(&servers, &mut rates) {
            for (callers, rates) in zip(CALLERS, rates) {
                rates.push(server.calls_a_second(&calls, callers)?);
            }
        }
    }
    let rates: Vec<_> = rates.into_iter().map(|rates| rates.map(|rounds| Data::new(rounds).median())).collect();
    println!("| Server | Calls a second, one at a time | Four at a time | Peak MB |\n| --- | ---: | ---: | ---: |");
    for (server, [one, four]) in zip(&servers, &rates) {
        println!("| {} | {one:.0} | {four:.0} | {:.0} |", server.name, server.peak_megabytes()?);
    }
    if let ([ours, theirs], [our_rates, their_rates]) = (&servers[..], &rates[..]) {
        println!("| Ratio | {:.0} | {:.0} | |", our_rates[0] / their_rates[0], our_rates[1] / their_rates[1]);
        let (ours, theirs) = (ours.figures(&calls)?, theirs.figures(&calls)?);
        let close = zip(&ours, &theirs).filter(|(ours, theirs)| (*ours / *theirs - 1.0).abs() < 1e-4).count();
        println!("{close} of llm-d's {} figures are within 0.01% of ours.", theirs.len());
    }
    Ok(())
}

/// As the picker would ask about these samples.
fn request(samples: &[Sample]) -> String {
    const ZEROS: [&str; 5] = [
        "num_tokens_generated",
        "prefill_tokens_in_flight",
        "decode_tokens_in_flight",
        "encoder_input_size",
        "encoder_matched_size",
    ];
    let row = |sample: &Sample| {
        let known = sample.clone().into_iter().filter(|(name, _)| !name.starts_with("actual"));
        Sample::from_iter(known.chain(ZEROS.map(|name| (name.into(), 0.0))))
    };
    // Go writes whole numbers with no point.
    let body = json!({"requests": Vec::from_iter(samples.iter().map(row))}).to_string();
    let body = body.replace(".0,", ",").replace(".0}", "}");
    let head = "POST /predict/bulk/strict HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json";
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

fn as_upstream(python: &mut Command, port: u16, models: &Path) {
    let uvicorn = format!("-m uvicorn prediction.prediction_server:app --no-access-log --host 127.0.0.1 --port {port}");
    python.args(uvicorn.split(' ')).envs([
        ("LATENCY_ENSEMBLE_MODE", "false"),
        ("DOWNLOAD_RETRIES", "0"),
        ("TRAINING_SERVER_URL", "http://127.0.0.1:1"),
    ]);
    for name in ["ttft", "tpot", "ttft_scaler", "tpot_scaler", "ttft_gated", "tpot_gated"] {
        let kind = if name.ends_with("scaler") { "" } else { "_MODEL" };
        python.env(format!("LOCAL_{}{kind}_PATH", name.to_uppercase()), models.join(format!("{name}.joblib")));
    }
}

struct Server {
    name: &'static str,
    address: SocketAddr,
    process: Child,
}

impl Server {
    /// Returns once it has answered `request`.
    fn start(name: &'static str, request: &str, complete: impl FnOnce(&mut Command, u16)) -> anyhow::Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = Command::new("taskset");
        complete(command.args(["-c", "1"]).stdout(Stdio::null()).stderr(Stdio::null()), address.port());
        let server = Self { name, address, process: command.spawn()? };
        let answers = |_| {
            thread::sleep(Duration::from_millis(500));
            server.connect().and_then(|mut connection| call(&mut connection, request)).is_ok()
        };
        ensure!((0..120).any(answers), "{name} did not answer in a minute");
        Ok(server)
    }

    fn connect(&self) -> anyhow::Result<BufReader<TcpStream>> {
        Ok(BufReader::new(TcpStream::connect(self.address)?))
    }

    fn calls_a_second(&self, requests: &[String], callers: usize) -> anyhow::Result<f64> {
        let (start, calls) = (Instant::now(), AtomicUsize::new(0));
        let keep_calling = || {
            let mut connection = self.connect()?;
            while start.elapsed() < ROUND {
                call(&mut connection, &requests[calls.fetch_add(1, Ordering::Relaxed) % requests.len()])?;
            }
            anyhow::Ok(())
        };
        thread::scope(|scope| {
            let callers: Vec<_> = (0..callers).map(|_| scope.spawn(keep_calling)).collect();
            callers.into_iter().try_for_each(|caller| caller.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })?;
        Ok(calls.into_inner() as f64 / start.elapsed().as_secs_f64())
    }

    fn figures(&self, requests: &[String]) -> anyhow::Result<Vec<f64>> {
        let (mut connection, mut figures) = (self.connect()?, Vec::new());
        for request in requests {
            let answer: Value = serde_json::from_slice(&call(&mut connection, request)?)?;
            let predictions = answer["predictions"].as_array().into_iter().flatten();
            figures.extend(predictions.flat_map(|it| [&it["ttft_ms"], &it["tpot_ms"]]).filter_map(Value::as_f64));
        }
        Ok(figures)
    }

    fn peak_megabytes(&self) -> anyhow::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(peak.context("no peak memory")?.parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn call(connection: &mut BufReader<TcpStream>, request: &str) -> anyhow::Result<Vec<u8>> {
    connection.get_mut().write_all(request.as_bytes())?;
    let head: Vec<_> = connection.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    ensure!(head.first().is_some_and(|status| status.contains(" 200 ")), "the server answered {head:?}");
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
    let mut answer = vec![0; length.parse()?];
    connection.read_exact(&mut answer)?;
    Ok(answer)
}
