use std::path::Path;

use anyhow::{anyhow, bail};
use serde_json::Value;

use crate::{
    api::{self, BenchmarkRun},
    input::read_manifests,
};

/// The one BenchmarkRun in a file, and its manifest as it was written.
pub fn read_run(file: &Path) -> anyhow::Result<(BenchmarkRun, Value)> {
    let runs: Vec<_> =
        read_manifests(file)?.into_iter().filter(|manifest| manifest.object["kind"] == "BenchmarkRun").collect();
    let [manifest] = &runs[..] else {
        bail!("{} must have one object of kind BenchmarkRun, and has {}", file.display(), runs.len())
    };
    let run = api::parse(&manifest.object)
        .map_err(|invalid| anyhow!("{} is invalid:\n{}", file.display(), manifest.point_at(&invalid.to_string())))?;
    Ok((run, manifest.object.clone()))
}
