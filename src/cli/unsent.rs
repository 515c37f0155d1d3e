//! A manifest that is simulated and never sent.

use std::path::{Path, PathBuf};

use super::manifest::{input_path, read_run};
use crate::{
    api::{BenchmarkRun, BenchmarkRunSpec, Target},
    run::{InputKind, RunInputs, Sources},
};

pub struct Unsent {
    pub run: BenchmarkRun,
    /// With no keys and no baseline, since no server is called.
    pub spec: BenchmarkRunSpec,
    sources: Sources,
}

impl Unsent {
    pub fn read(manifest: &Path, data: &Option<PathBuf>, tokenizer: &Option<PathBuf>) -> anyhow::Result<Self> {
        let run = read_run(manifest)?.0;
        let target = Target { api_key: None, tls: None, ..run.spec.target.clone() };
        let (spec, mut sources) = (BenchmarkRunSpec { target, baseline: None, ..run.spec.clone() }, Sources::default());
        for (kind, flag, given) in
            [(InputKind::Tokenizer, "--tokenizer", tokenizer), (InputKind::Workload, "--data", data)]
        {
            sources.files.extend(input_path(manifest, &spec, kind, flag, given)?.map(|path| (kind, path)));
        }
        Ok(Self { run, spec, sources })
    }

    pub async fn inputs(&self) -> anyhow::Result<RunInputs> {
        RunInputs::load(&self.spec, &self.sources).await
    }
}
