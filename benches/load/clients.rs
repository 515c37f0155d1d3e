//! Runs one load generator on its own core, and takes what it cost and what it reported.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::ensure;
use serde_json::{Value, json};
use wait4::Wait4;

use crate::server::{Log, Replies, Server, TTFT};

/// The server has the other one.
const CLIENT_CORE: &str = "1";

#[derive(Clone, Copy)]
pub struct Scenario {
    pub rate: u32,
    pub seconds: u32,
    pub replies: Replies,
}

pub enum Client {
    Inferslo,
    Wrk(PathBuf),
    VllmBench(PathBuf),
    AiPerf(PathBuf),
}

pub struct Trial {
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub server: Log,
    pub report: Value,
    /// Those that were written. The report disowns them, since this server's token counters stand still.
    pub samples: usize,
    /// When the last request was due, by our own records.
    pub schedule_seconds: Option<f64>,
}

impl Client {
    /// inferslo, and each peer that is on the PATH or that a variable names.
    pub fn available() -> Vec<Self> {
        let find = |variable, name: &str| {
            let on_path =
                || env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.exists());
            let found = env::var_os(variable).map(PathBuf::from).or_else(on_path);
            found.ok_or_else(|| eprintln!("Left out: {name}, which is not on the PATH or in {variable}")).ok()
        };
        [
            Some(Self::Inferslo),
            find("WRK", "wrk").map(Self::Wrk),
            find("VLLM_BENCH", "vllm-bench").map(Self::VllmBench),
            find("AIPERF", "aiperf").map(Self::AiPerf),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Inferslo => "inferslo",
            Self::Wrk(_) => "wrk",
            Self::VllmBench(_) => "vllm-bench",
            Self::AiPerf(_) => "AIPerf",
        }
    }

    /// The median and 99th percentile of TTFT that the client reported.
    pub fn ttft_ms(&self, Trial { report, .. }: &Trial) -> Option<[f64; 2]> {
        let (p50, p99) = match self {
            Self::Inferslo => (&report["summary"]["ttftMs"]["p50"], &report["summary"]["ttftMs"]["p99"]),
            Self::VllmBench(_) => (&report["median_ttft_ms"], &report["p99_ttft_ms"]),
            Self::AiPerf(_) => (&report["time_to_first_token"]["p50"], &report["time_to_first_token"]["p99"]),
            Self::Wrk(_) => return None,
        };
        Some([p50.as_f64()?, p99.as_f64()?])
    }

    pub fn run(&self, scenario: Scenario) -> anyhow::Result<Trial> {
        let (folder, server) = (tempfile::tempdir()?, Server::start(scenario.replies)?);
        let (program, arguments) = self.command(scenario, &server.url, folder.path())?;
        let mut command = Command::new("taskset");
        command
            .args(["-c", CLIENT_CORE])
            .arg(fs::canonicalize(program)?)
            .args(arguments.split_whitespace())
            .current_dir(&folder);
        let used =
            command.stdout(Stdio::null()).stderr(fs::File::create(folder.path().join("log"))?).spawn()?.wait4()?;
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
        let report: Value = serde_json::from_str(&read("report.json")).unwrap_or_default();
        ensure!(used.status.success(), "{} failed: {} {}", self.name(), report["message"], read("log"));
        let failed = report["summary"]["requests"]["failed"].as_u64().or(report["failed"].as_u64());
        ensure!(failed.unwrap_or(0) == 0, "{} had {failed:?} failed requests", self.name());
        Ok(Trial {
            cpu: used.rusage.utime + used.rusage.stime,
            peak_bytes: used.rusage.maxrss,
            server: server.stop()?,
            schedule_seconds: last_due_seconds(&folder.path().join("records.jsonl")),
            samples: fs::File::open(folder.path().join("samples.jsonl"))
                .map_or(0, |file| BufReader::new(file).lines().count()),
            report,
        })
    }

    fn command(
        &self,
        Scenario { rate, seconds, replies }: Scenario,
        url: &str,
        folder: &Path,
    ) -> anyhow::Result<(PathBuf, String)> {
        let Replies { input_tokens, output_tokens, gap } = replies;
        Ok(match self {
            Self::Inferslo => {
                let spec = json!({
                    "target": {"url": url},
                    "workload": {"random": {"inputTokens": {"mean": input_tokens}, "outputTokens": {"mean": output_tokens}}},
                    "load": {"stages": [{"rate": rate, "requests": rate * seconds}]},
                });
                let run = json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "BenchmarkRun", "metadata": {}, "spec": spec});
                fs::write(folder.join("run.json"), run.to_string())?;
                (env!("CARGO_BIN_EXE_inferslo").into(), "run -f run.json --output .".into())
            }
            // wrk has no rate, so it gets as many connections as the rate keeps busy.
            Self::Wrk(program) => {
                let body = json!({"model": "bench", "prompt": " word".repeat(input_tokens as usize), "stream": true});
                fs::write(folder.join("post.lua"), format!("wrk.method = 'POST'\nwrk.body = [[{body}]]\n"))?;
                let connections = ((TTFT + gap * (output_tokens - 1)) * rate).as_secs();
                (
                    program.clone(),
                    format!("-t 1 -c {connections} -d {seconds} --timeout 60 -s post.lua {url}/v1/completions"),
                )
            }
            Self::VllmBench(program) => {
                write_tokenizer(folder)?;
                let arguments = format!(
                    "--backend vllm --base-url {url} --model bench --tokenizer {} --dataset-name random --ignore-eos \
                     --random-input-len {input_tokens} --random-output-len {output_tokens} --request-rate {rate} \
                     --num-prompts {} --disable-tqdm --save-result --result-filename report.json",
                    folder.display(),
                    rate * seconds,
                );
                (program.clone(), arguments)
            }
            Self::AiPerf(program) => {
                write_tokenizer(folder)?;
                let arguments = format!(
                    "profile --model bench --url {url} --endpoint-type completions --streaming --tokenizer {} \
                     --isl {input_tokens} --osl {output_tokens} --request-rate {rate} --request-count {} \
                     --use-server-token-count --no-gpu-telemetry --no-server-metrics --workers-max 1 \
                     --record-processors 1 --ui none --artifact-dir . --profile-export-prefix report",
                    folder.display(),
                    rate * seconds,
                );
                (program.clone(), arguments)
            }
        })
    }
}

/// A tiny one spares a peer the cost of loading a real one, which ours is not charged with either.
fn write_tokenizer(folder: &Path) -> std::io::Result<()> {
    let vocab: serde_json::Map<_, _> = (0..1000).map(|id| (format!("w{id}"), json!(id))).collect();
    let model = json!({"type": "WordLevel", "vocab": vocab, "unk_token": "w0"});
    let tokenizer = json!({"added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model});
    fs::write(folder.join("tokenizer_config.json"), json!({"tokenizer_class": "PreTrainedTokenizerFast"}).to_string())?;
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string())
}

/// The file is streamed, since a child's peak memory starts from that of this process.
fn last_due_seconds(records: &Path) -> Option<f64> {
    let lines = BufReader::new(fs::File::open(records).ok()?).lines().map_while(Result::ok);
    lines
        .filter_map(|line| Some(serde_json::from_str::<Value>(&line).ok()?["dueMs"].as_f64()? / 1000.0))
        .reduce(f64::max)
}
