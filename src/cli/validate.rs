use std::{path::PathBuf, process::ExitCode};

use anyhow::anyhow;
use jiff::Timestamp;
use serde_json::Value;

use super::exit::{CommandResult, print};
use crate::{
    api::{self, BenchmarkRun, LatencyModel, TuningStudy},
    base::text::clip,
    input::read_manifests,
};

#[derive(clap::Args)]
pub struct Args {
    /// A file of manifests, or - for the standard input. Objects of other API groups are passed over
    #[arg(short, long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(args: &Args) -> CommandResult {
    let mut problems = Vec::new();
    for file in &args.files {
        let manifests: Vec<_> =
            read_manifests(file)?.into_iter().filter(|manifest| is_ours(&manifest.object)).collect();
        if manifests.is_empty() {
            problems.push(format!("{}: it has no BenchmarkRun, LatencyModel or TuningStudy", file.display()));
        }
        for written in manifests {
            let manifest = &written.object;
            let (kind, name) = (manifest["kind"].as_str().unwrap_or_default(), manifest["metadata"]["name"].as_str());
            let title = clip(&format!("{}: {kind} {}", file.display(), name.unwrap_or_default()), 400);
            match check(kind, manifest) {
                Ok(()) => print(format_args!("{title} is valid\n"))?,
                Err(error) => {
                    problems.push(format!("{title} is invalid:\n{}", written.point_at(&format!("{error:#}"))))
                }
            }
        }
    }
    if problems.is_empty() { Ok(ExitCode::SUCCESS) } else { Err(anyhow!(problems.join("\n")).into()) }
}

/// By either field, so that a slip in the other is reported.
fn is_ours(manifest: &Value) -> bool {
    let our_group = manifest["apiVersion"].as_str().is_some_and(|version| version.starts_with("inferslo."));
    our_group || ["BenchmarkRun", "LatencyModel", "TuningStudy"].iter().any(|kind| manifest["kind"] == *kind)
}

fn check(kind: &str, manifest: &Value) -> anyhow::Result<()> {
    api::check_name(manifest)?;
    match kind {
        "BenchmarkRun" => check_run(&api::parse::<BenchmarkRun>(manifest)?),
        "LatencyModel" => api::parse::<LatencyModel>(manifest)?.spec.check(),
        "TuningStudy" => crate::run::check(&api::parse::<TuningStudy>(manifest)?.spec.trial("http://copy", 0)?),
        _ => Err(anyhow!("kind: must be BenchmarkRun, LatencyModel or TuningStudy")),
    }
}

pub(super) fn check_run(BenchmarkRun { spec, .. }: &BenchmarkRun) -> anyhow::Result<()> {
    spec.triggers.iter().try_for_each(|triggers| triggers.tick_after(Timestamp::now()).map(drop))?;
    crate::run::check(spec)
}
