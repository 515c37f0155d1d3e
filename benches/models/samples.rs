//! The public GPU measurements as samples, and the commands that learn from them.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;

pub const MODEL: &str = "model.json.gz";

pub type Sample = BTreeMap<String, f64>;

/// One list for each sharing ratio.
pub fn lodestar(data: &Path) -> anyhow::Result<Vec<Vec<Sample>>> {
    const COLUMNS: [(&str, &str); 7] = [
        ("input_tokens", "input_token_length"),
        ("prefix_cache_score", "prefix_cache_score"),
        ("kv_cache_usage", "kv_cache_percentage"),
        ("num_waiting", "num_request_waiting"),
        ("gateway_inflight", "num_request_running"),
        ("ttft_ms", "actual_ttft_ms"),
        ("tpot_ms", "actual_tpot_ms"),
    ];
    let text = fs::read_to_string(data.join("lodestar-l20-llama8b.csv"))?;
    let mut lines = text.lines().map(|line| line.split(','));
    let header = lines.next().context("the file is empty")?;
    let mut by_ratio = BTreeMap::<_, Vec<_>>::new();
    for cells in lines {
        let row: BTreeMap<_, _> = header.clone().zip(cells).collect();
        let sample = COLUMNS.iter().map(|(theirs, ours)| Ok((ours.to_string(), row[theirs].parse()?)));
        by_ratio.entry(row["run"].split('-').next()).or_default().push(sample.collect::<anyhow::Result<_>>()?);
    }
    Ok(by_ratio.into_values().collect())
}

pub fn json_lines<T: DeserializeOwned>(text: &str) -> anyhow::Result<Vec<T>> {
    Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

/// Leaves [`MODEL`] in `folder`.
pub fn train(samples: &[Sample], folder: &Path, flags: &[&str]) -> anyhow::Result<()> {
    inferslo(&[&["train", "--output", MODEL], flags].concat(), samples, folder).map(drop)
}

pub fn predict(rows: &[Sample], folder: &Path) -> anyhow::Result<Vec<Sample>> {
    json_lines(&inferslo(&["predict", "--model", MODEL], rows, folder)?)
}

fn inferslo(arguments: &[&str], rows: &[Sample], folder: &Path) -> anyhow::Result<String> {
    let lines: String = rows.iter().map(|row| serde_json::json!(row).to_string() + "\n").collect();
    fs::write(folder.join("rows.jsonl"), lines)?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_inferslo"));
    let output = command.args(arguments).arg("rows.jsonl").current_dir(folder).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "inferslo {} failed", arguments[0]);
    Ok(String::from_utf8(output.stdout)?)
}
