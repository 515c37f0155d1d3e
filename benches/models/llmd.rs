//! llm-d's latency predictor, run from a checkout of it.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use serde_json::json;

use crate::samples::Sample;

const FILES: [&str; 6] = ["ttft", "tpot", "ttft_scaler", "tpot_scaler", "ttft_gated", "tpot_gated"];

pub struct Llmd {
    python: String,
    checkout: PathBuf,
}

impl Llmd {
    pub fn find() -> Option<Self> {
        Some(Self { python: env::var("PYTHON").ok()?, checkout: env::var_os("LLMD_PREDICTOR")?.into() })
    }

    /// Leaves its own model files in `models`.
    pub fn train(&self, samples: &[Sample], models: &Path) -> anyhow::Result<()> {
        let rows = models.join("rows.jsonl");
        fs::write(&rows, samples.iter().map(|sample| format!("{}\n", json!(sample))).collect::<String>())?;
        let mut command = Command::new(&self.python);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/models/upstream_models.py"));
        command.env("PYTHONPATH", &self.checkout).envs(paths("LATENCY", models));
        let output = command.stdin(File::open(rows)?).output()?;
        ensure!(output.status.success(), "llm-d did not train: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    /// Completes `launcher` to run its prediction server. With the gated files among `models`, it uses those.
    pub fn serve(&self, launcher: &mut Command, port: u16, models: &Path) {
        let uvicorn =
            format!("-m uvicorn prediction.prediction_server:app --no-access-log --host 127.0.0.1 --port {port}");
        launcher.arg(&self.python).args(uvicorn.split(' ')).current_dir(&self.checkout);
        launcher.envs(paths("LOCAL", models)).envs([
            ("LATENCY_ENSEMBLE_MODE", if models.join("ttft_gated.joblib").exists() { "true" } else { "false" }),
            ("DOWNLOAD_RETRIES", "0"),
            ("TRAINING_SERVER_URL", "http://127.0.0.1:1"),
        ]);
    }
}

/// The variables that say where each file is.
fn paths(prefix: &str, models: &Path) -> [(String, PathBuf); 6] {
    FILES.map(|name| {
        let kind = if name.ends_with("scaler") { "" } else { "_MODEL" };
        (format!("{prefix}_{}{kind}_PATH", name.to_uppercase()), models.join(format!("{name}.joblib")))
    })
}
