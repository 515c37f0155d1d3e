use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use serde_json::json;
use tokio::net::TcpListener;

use super::{ABORTED, Ending, Exit, REFUSED, aborted, print};
use crate::{
    api::{self, BenchmarkRun, BenchmarkRunSpec, FileSource, MAX_SEED, Outcome},
    client::{Access, Endpoint},
    input::read_manifests,
    process::stop_requested,
    report::Terminal,
    run::{Output, Plan, Vocabulary, run_locally},
    sim,
    workload::{Origin, TokenizerError},
};

#[derive(clap::Args)]
pub struct Args {
    /// A file with one BenchmarkRun, or - for the standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    file: PathBuf,
    /// The directory to write report.json, records.jsonl and samples.jsonl to
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The server to load, in place of the manifest's target
    #[arg(long)]
    url: Option<String>,
    /// Load a built-in simulator, in place of the manifest's target
    #[arg(long, conflicts_with = "url")]
    sim: bool,
    /// A tokenizer.json, in place of the manifest's tokenizer
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
}

pub async fn run(args: Args) -> Ending {
    let spec = read_spec(&args.file)?;
    let url = match (&args.url, &spec.target.url) {
        _ if args.sim => start_simulator().await.map_err(aborted)?,
        (Some(url), _) | (_, Some(url)) => checked_url(url, &spec)?,
        _ => return Err(anyhow!("spec.target is in a cluster; give --url or --sim to run without one").into()),
    };
    let seed = spec.workload.seed.unwrap_or_else(|| rand::random_range(0..=MAX_SEED));
    let plan = Plan { workers: spec.load.workers as usize, spec, seed, access: Access::single(Endpoint::server(&url)) };
    let vocabulary = vocabulary(&plan, &args).await?;
    let output = args.output.as_deref().map(Output::create).transpose()?;

    let ended = run_locally(&plan, vocabulary, output.as_ref(), stop_requested().map_err(aborted)?).await;
    let written = output.map(|output| output.finish(&ended.report, ended.journal));
    if args.sim {
        print("These figures are the simulator's.\n\n")?;
    }
    print(Terminal(&ended.report))?;
    written.transpose().map_err(aborted)?;
    Ok(ended.report.outcome.map_or(ABORTED, Outcome::exit_code).into())
}

fn read_spec(file: &Path) -> anyhow::Result<BenchmarkRunSpec> {
    let runs: Vec<_> =
        read_manifests(file)?.into_iter().filter(|manifest| manifest["kind"] == "BenchmarkRun").collect();
    let [manifest] = &runs[..] else {
        bail!("{} must have one object of kind BenchmarkRun, and has {}", file.display(), runs.len())
    };
    let run: BenchmarkRun =
        api::parse(manifest).map_err(|invalid| anyhow!("{} is invalid:\n{invalid}", file.display()))?;
    Ok(run.spec)
}

/// A URL from a flag is held to the rules for one in a manifest.
fn checked_url(url: &str, spec: &BenchmarkRunSpec) -> anyhow::Result<String> {
    let mut manifest = json!(BenchmarkRun::new("run", spec.clone()));
    manifest["spec"]["target"] = json!({"url": url});
    api::parse::<BenchmarkRun>(&manifest)
        .context("--url must be like http://host:8000, with no credentials or query")?;
    Access::default().server(&Endpoint::server(url)).context("spec.target.url")?;
    Ok(url.to_owned())
}

async fn start_simulator() -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(sim::serve(listener, sim::Settings::default()));
    Ok(url)
}

async fn vocabulary(plan: &Plan, args: &Args) -> Result<Vocabulary, Exit> {
    let beside_manifest = |file: &FileSource| Some(args.file.parent()?.join(file.path.as_ref()?));
    let origin = match (&args.tokenizer, &plan.spec.tokenizer) {
        (Some(file), _) => Some(Origin::File(file.clone())),
        (_, Some(source)) => Some(
            Origin::of(source, beside_manifest)
                .context("spec.tokenizer.file is in a cluster; give --tokenizer to run without one")?,
        ),
        _ => None,
    };
    Vocabulary::load(plan, origin.as_ref()).await.map_err(|error| {
        let code = if matches!(error, TokenizerError::Download { .. }) { ABORTED } else { REFUSED };
        Exit(code, anyhow!("spec.tokenizer: {error}"))
    })
}
