//! Runs inferslo as a user would, many times at once.

use std::{
    fs,
    io::{BufRead, BufReader, Seek, Write},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Processes that start together would make each other late.
const STAGGER: Duration = Duration::from_millis(470);

/// A finished run.
pub struct Run {
    folder: TempDir,
    pub report: Value,
}

pub struct Simulator {
    pub url: String,
    process: Child,
}

fn inferslo() -> Command {
    Command::new(env!("CARGO_BIN_EXE_inferslo"))
}

pub fn starter() -> anyhow::Result<Value> {
    Ok(serde_saphyr::from_slice(&inferslo().arg("init").output()?.stdout)?)
}

/// What a command prints, given `input`.
pub fn printed(arguments: &[&str], input: &str) -> anyhow::Result<String> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes()).and_then(|()| file.rewind())?;
    let ended = inferslo().args(arguments).stdin(file).output()?;
    ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&[ended.stdout.clone(), ended.stderr].concat()));
    Ok(String::from_utf8(ended.stdout)?)
}

/// From half of `mean` to one and a half.
pub fn lengths(mean: u32) -> Value {
    json!({"mean": mean, "stdDev": mean / 4, "min": mean / 2, "max": mean * 3 / 2})
}

impl Simulator {
    /// Every part of its steps takes `slowness` times as long as by default.
    pub fn start(slowness: f64) -> anyhow::Result<Self> {
        let costs = [("step", 5000.0), ("prefill", 40.0), ("decode", 100.0)];
        let flags = costs.map(|(name, micros)| format!("--{name}-us={:.0}", micros * slowness));
        Self::with_flags(&flags.join(" "))
    }

    pub fn with_flags(flags: &str) -> anyhow::Result<Self> {
        let mut process = inferslo()
            .args(["sim", "--listen=127.0.0.1:0"])
            .args(flags.split_whitespace())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let url = process.stdout.take().and_then(|output| BufReader::new(output).lines().next());
        Ok(Self { url: url.context("the simulator did not start")??, process })
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Run {
    pub fn of(manifest: &Value, url: &str) -> anyhow::Result<Self> {
        Self::with_flags(manifest, url, [])
    }

    pub fn with_flags(manifest: &Value, url: &str, flags: impl IntoIterator<Item = String>) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("run.json");
        fs::write(&file, manifest.to_string())?;
        let ended = inferslo()
            .args(["run", "--format=json", "--url", url, "-f"])
            .arg(file)
            .arg("-o")
            .arg(folder.path())
            .args(flags)
            .output()?;
        let report = serde_json::from_slice(&ended.stdout)
            .with_context(|| String::from_utf8_lossy(&ended.stderr).into_owned())?;
        Ok(Self { folder, report })
    }

    pub fn report_path(&self) -> String {
        self.folder.path().join("report.json").display().to_string()
    }

    pub fn outcome(&self) -> String {
        self.report["outcome"].as_str().unwrap_or_default().into()
    }

    /// The outcome of `inferslo compare`.
    pub fn compared_with(&self, later: &Self) -> anyhow::Result<String> {
        let ended =
            inferslo().args(["compare", "--format=json", &self.report_path(), &later.report_path()]).output()?;
        Ok(serde_json::from_slice::<Value>(&ended.stdout)?["outcome"].as_str().context("no outcome")?.into())
    }
}

/// Does `work` for each number under `count`, `at_once` at a time, and gives the results in order.
pub fn side_by_side<T: Send>(
    count: usize,
    at_once: u32,
    work: impl Fn(usize) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let lane = |lane: u32| {
        thread::sleep(STAGGER * lane);
        let numbers =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|number| *number < count);
        numbers.map(|number| Ok((number, work(number)?))).collect::<anyhow::Result<Vec<_>>>()
    };
    let lanes = thread::scope(|scope| {
        let lanes: Vec<_> = (0..at_once).map(|index| scope.spawn(move || lane(index))).collect();
        lanes
            .into_iter()
            .map(|lane| lane.join().map_err(|_| anyhow!("a run panicked"))?)
            .collect::<anyhow::Result<Vec<_>>>()
    })?;
    let mut results: Vec<_> = lanes.into_iter().flatten().collect();
    results.sort_by_key(|(number, _)| *number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
