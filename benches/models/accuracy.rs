//! Our default settings and llm-d's recipe, each scored on blocks that it was not trained on.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::ensure;
use serde_json::json;

use crate::samples::{self, Sample};

/// What happened, and the point estimate and 0.9 quantile for it.
type Outcome = (f64, [f64; 2]);

pub fn run(data: &Path) -> anyhow::Result<()> {
    let python = std::env::var("PYTHON").ok();
    if python.is_none() {
        eprintln!("Left out: llm-d's recipe, since PYTHON does not name an interpreter that has xgboost");
    }
    let mut sets = vec![("Lodestar".to_owned(), samples::lodestar(data)?)];
    for trace in ["sharegpt", "chatbot-synthetic", "bimodal"] {
        let rows: Vec<Sample> =
            samples::json_lines(&fs::read_to_string(data.join(format!("llmd-h200-{trace}.jsonl")))?)?;
        sets.push((format!("llm-d {trace}"), rows.chunks(rows.len().div_ceil(5)).map(<[_]>::to_vec).collect()));
    }
    println!(
        "| Data | Latency | MAPE % | MAE ms | Pinball ms | Coverage % (llm-d's) |\n| --- | --- | ---: | ---: | ---: | ---: |"
    );
    for (title, blocks) in sets {
        let (mut ours, mut theirs) = <([Vec<Outcome>; 2], [Vec<Outcome>; 2])>::default();
        for (index, test) in blocks.iter().enumerate() {
            let (train, folder) = ([&blocks[..index], &blocks[index + 1..]].concat().concat(), tempfile::tempdir()?);
            samples::train(&train, folder.path(), &[])?;
            let predictions = samples::predict(test, folder.path())?;
            for (metric, name) in ["ttft", "tpot"].into_iter().enumerate() {
                let [actual, median, quantile] =
                    [format!("actual_{name}_ms"), format!("{name}_median_ms"), format!("{name}_ms")];
                let outcomes =
                    test.iter().zip(&predictions).map(|(row, it)| (row[&actual], [it[&median], it[&quantile]]));
                ours[metric].extend(outcomes.filter(|(actual, _)| *actual > 0.0));
                if let Some(python) = &python {
                    theirs[metric].extend(upstream(python, &actual, [&train, test], folder.path())?);
                }
            }
        }
        for (name, (ours, theirs)) in ["TTFT", "TPOT"].into_iter().zip(ours.iter().zip(&theirs)) {
            let (ours, theirs) = (scores(ours), scores(theirs));
            let cell = |index: usize| match index {
                _ if python.is_none() => format!("{:.1}", ours[index]),
                3 => format!("{:.1} ({:.1})", ours[index], theirs[index]),
                _ => format!("{:.1} ({:.3}×)", ours[index], ours[index] / theirs[index]),
            };
            println!("| {title} | {name} | {} |", [0, 1, 2, 3].map(cell).join(" | "));
        }
    }
    Ok(())
}

fn scores(outcomes: &[Outcome]) -> [f64; 4] {
    let losses = |(actual, [point, quantile]): &Outcome| {
        let (error, excess) = ((point - actual).abs(), actual - quantile);
        [100.0 * error / actual, error, f64::max(0.9 * excess, -0.1 * excess), if excess <= 0.0 { 100.0 } else { 0.0 }]
    };
    std::array::from_fn(|index| {
        outcomes.iter().map(|outcome| losses(outcome)[index]).sum::<f64>() / outcomes.len() as f64
    })
}

fn upstream(python: &str, label: &str, sets: [&[Sample]; 2], folder: &Path) -> anyhow::Result<Vec<Outcome>> {
    let columns = |row: &&Sample| {
        let field = |name| row.get(name).copied().unwrap_or(0.0);
        let (tokens, waiting, score) =
            (field("input_token_length"), field("num_request_waiting"), field("prefix_cache_score"));
        let load = [field("num_request_running"), field("prefill_tokens_in_flight"), field("decode_tokens_in_flight")];
        let own = match label {
            "actual_ttft_ms" => vec![0.0, 0.0, score, (1.0 - score) * tokens, (4.0 * score).floor().min(3.0)],
            _ => vec![field("num_tokens_generated")],
        };
        // The last is the pod's type. Constant columns matter, since each tree draws its share of them too.
        [&[waiting.min(1.0), field("kv_cache_percentage"), tokens, waiting][..], &load, &own, &[0.0]].concat()
    };
    let [train, test] = sets.map(|rows| rows.iter().filter(|row| row[label] > 0.0).collect::<Vec<_>>());
    let [features, unseen] = [&train, &test].map(|rows| rows.iter().map(columns).collect::<Vec<_>>());
    let labels: Vec<_> = train.iter().map(|row| row[label]).collect();
    fs::write(folder.join("task.json"), json!({"train": features, "labels": labels, "test": unseen}).to_string())?;
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/models/upstream_recipe.py")).stderr(Stdio::inherit());
    let output = command.stdin(fs::File::open(folder.join("task.json"))?).output()?;
    ensure!(output.status.success(), "upstream_recipe.py failed");
    let estimates: Vec<[f64; 2]> = serde_json::from_slice(&output.stdout)?;
    Ok(test.iter().zip(estimates).map(|(row, both)| (row[label], both.map(|millis| millis.max(0.0)))).collect())
}
