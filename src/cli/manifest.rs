use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use serde_json::Value;

use crate::{
    api::{self, BenchmarkRun, BenchmarkRunSpec},
    input::read_manifests,
    run::InputKind,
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

/// A flag comes first. Then a path is taken from beside the manifest, and what is in a cluster is refused.
pub fn input_path(
    manifest: &Path,
    spec: &BenchmarkRunSpec,
    kind: InputKind,
    flag: &str,
    given: &Option<PathBuf>,
) -> anyhow::Result<Option<PathBuf>> {
    Ok(match (given, InputKind::all(spec).find(|(named, ..)| *named == kind)) {
        (Some(_), None) if kind == InputKind::Workload => {
            bail!("--data needs spec.workload.dataset or spec.workload.trace")
        }
        (Some(_), None) if kind == InputKind::Baseline => {
            bail!("--baseline needs spec.baseline, which has the limits")
        }
        (None, Some((_, field, file))) if file.url.is_none() => {
            let path = file
                .path
                .as_ref()
                .with_context(|| format!("{field} is in a cluster; give {flag} to run without one"))?;
            Some(manifest.parent().unwrap_or(Path::new("")).join(path))
        }
        (given, _) => given.clone(),
    })
}
