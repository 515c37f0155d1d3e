//! Our prediction server and llm-d's, each on one core, answering calls of 100 rows.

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

use crate::{
    llmd::Llmd,
    samples::{self, Sample},
};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(3);
/// With one caller, a server idles while its answer is read. The picker has up to 36 calls in flight.
const CALLERS: [usize; 2] = [1, 4];
/// Calls take turns, so that no server gains from seeing the same rows.
const DIFFERENT_CALLS: usize = 50;

pub fn run(data: &Path) -> anyhow::Result<()> {
    let rows: Vec<_> = samples::lodestar(data)?.concat();
    let (our_models, their_models) = (tempfile::tempdir()?, tempfile::tempdir()?);
    samples::train(&rows, our_models.path(), &["--llmd-joblib", "."])?;
    let rows: Vec<_> = rows.into_iter().map(with_every_field).collect();
    let calls: Vec<_> = rows.chunks_exact(100).step_by(5).take(DIFFERENT_CALLS).map(request).collect();
    let mut servers = vec![Server::ours(our_models.path(), &calls[0])?];
    if let Some(llmd) = Llmd::find() {
        llmd.train(&rows, their_models.path())?;
        for (name, models) in [("llm-d", &their_models), ("llm-d with our trees", &our_models)] {
            servers.push(Server::start(name, &calls[0], |command, port| llmd.serve(command, port, models.path()))?);
        }
    } else {
        eprintln!("Left out: llm-d's server, since PYTHON and LLMD_PREDICTOR do not name its interpreter and checkout");
    }

    let rates = median_rates(&servers, &calls)?;
    println!("| Server | Calls a second, one at a time | inferslo / it | Four at a time | inferslo / it | Peak MB |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (server, its) in zip(&servers, &rates) {
        let cells: Vec<_> = zip(its, rates[0]).map(|(its, ours)| format!("{its:.0} | {:.0}", ours / its)).collect();
        println!("| {} | {} | {:.0} |", server.name, cells.join(" | "), server.peak_megabytes()?);
    }
    if let [ours, _, with_our_trees] = &servers[..] {
        let (ours, theirs) = (ours.figures(&calls)?, with_our_trees.figures(&calls)?);
        let close = zip(&ours, &theirs).filter(|(ours, theirs)| (*ours / *theirs - 1.0).abs() < 1e-4).count();
        println!("With our trees, {close} of llm-d's {} figures are within 0.01% of ours.", theirs.len());
    }
    Ok(())
}

/// For each server and number of [`CALLERS`]. Servers take turns, so that a slow spell of the machine falls on all.
fn median_rates(servers: &[Server], calls: &[String]) -> anyhow::Result<Vec<[f64; 2]>> {
    let mut rates = vec![CALLERS.map(|_| Vec::new()); servers.len()];
    for _ in 0..ROUNDS {
        for (server, rates) in zip(servers, &mut rates) {
            for (callers, rates) in zip(CALLERS, rates) {
                rates.push(server.calls_a_second(calls, callers)?);
            }
        }
    }
    Ok(rates.into_iter().map(|rates| rates.map(|rounds| Data::new(rounds).median())).collect())
}

/// The picker also sends fields that the data lacks.
pub fn with_every_field(mut sample: Sample) -> Sample {
    const ZEROS: [&str; 5] = [
        "num_tokens_generated",
        "prefill_tokens_in_flight",
        "decode_tokens_in_flight",
        "encoder_input_size",
        "encoder_matched_size",
    ];
    sample.extend(ZEROS.map(|name| (name.into(), 0.0)));
    sample
}

/// As the picker would ask about these samples.
pub fn request(samples: &[Sample]) -> String {
    let row =
        |sample: &Sample| Sample::from_iter(sample.clone().into_iter().filter(|(name, _)| !name.starts_with("actual")));
    post("/predict/bulk/strict", &json!({"requests": Vec::from_iter(samples.iter().map(row))}))
}

pub fn post(path: &str, body: &Value) -> String {
    // Go writes whole numbers with no point.
    let body = body.to_string().replace(".0,", ",").replace(".0}", "}");
    let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json");
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub struct Server {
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

    pub fn ours(models: &Path, request: &str) -> anyhow::Result<Self> {
        Self::start("inferslo", request, |command, port| {
            let listen = format!("--listen=127.0.0.1:{port}");
            command.args([env!("CARGO_BIN_EXE_inferslo"), "serve", &listen, "--model"]).arg(models);
        })
    }

    pub fn connect(&self) -> anyhow::Result<BufReader<TcpStream>> {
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

    pub fn peak_megabytes(&self) -> anyhow::Result<f64> {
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

pub fn call(connection: &mut BufReader<TcpStream>, request: &str) -> anyhow::Result<Vec<u8>> {
    connection.get_mut().write_all(request.as_bytes())?;
    let head: Vec<_> = connection.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    ensure!(head.first().is_some_and(|status| status.starts_with("HTTP/1.1 20")), "the server answered {head:?}");
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
    let mut answer = vec![0; length.parse()?];
    connection.read_exact(&mut answer)?;
    Ok(answer)
}
