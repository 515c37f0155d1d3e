use std::{
    cell::Cell,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use serde_json::json;
use tokio::net::TcpListener;

use super::{
    exit::{ABORTED, CommandResult, Exit, aborted, print},
    first_run::{self, FirstRun},
    format::Format,
    manifest::{input_path, read_run},
    progress,
    values::price,
};
use crate::{
    api::{self, BenchmarkRun, BenchmarkRunSpec, Bucket, Cost, MAX_SEED, Outcome, Protocol, Target},
    base::text::clip,
    client::{Access, Credentials, Endpoint, root},
    http::DownloadError,
    process::stop_requested,
    run::{InputKind, Output, RunConfig, RunInputs, Sources, lasting_baseline, run_locally},
    sim,
    view::Page,
};

/// Where `inferslo sim` listens, for a manifest that is kept.
const SIMULATOR_URL: &str = "http://127.0.0.1:8000";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("limits").multiple(true)))]
pub struct Args {
    /// A file with one BenchmarkRun, or - for the standard input. Without it, the load climbs until the server is full
    #[arg(short, long = "filename", value_name = "FILE", required_unless_present_any = ["url", "sim"])]
    file: Option<PathBuf>,
    /// The directory to write report.html, report.json, records.jsonl and samples.jsonl to
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the gaps between each reply's tokens to records.jsonl, as output.tokenGaps does
    #[arg(long, requires = "output")]
    token_gaps: bool,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    /// The server to load, in place of the manifest's target
    #[arg(long)]
    url: Option<String>,
    /// One of the servers behind the URL, whose metrics are read; repeat it for each
    #[arg(long = "pod", value_name = "URL", conflicts_with = "sim")]
    pods: Vec<String>,
    /// The price of one replica, to add what a million good tokens cost
    #[arg(long, value_name = "PRICE", value_parser = price)]
    price_per_hour: Option<f64>,
    /// Load a built-in simulator, in place of the manifest's target
    #[arg(long, conflicts_with = "url")]
    sim: bool,
    /// A file with the server's key, in place of the manifest's apiKey or INFERSLO_API_KEY
    #[arg(long, value_name = "FILE")]
    api_key_file: Option<PathBuf>,
    /// A tokenizer.json, in place of the manifest's tokenizer
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// A file in place of that of the manifest's dataset or trace
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// An earlier report.json, in place of the manifest's baseline.file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The authorities to trust, in place of the manifest's tls.ca
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A client certificate, in place of the manifest's tls.clientCertSecret
    #[arg(long, value_name = "FILE", requires = "client_key")]
    client_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
    #[command(flatten)]
    first_run: FirstRun,
}

pub async fn run(args: Args) -> CommandResult {
    let BenchmarkRun { metadata, mut spec, .. } = match &args.file {
        Some(file) => read_run(file)?.0,
        None => args.first_run.manifest(args.url.as_deref().unwrap_or(SIMULATOR_URL))?,
    };
    if args.token_gaps {
        spec.output.get_or_insert_default().token_gaps = true;
    }
    let url = match (&args.url, &spec.target.url) {
        _ if args.sim => start_simulator(&spec).await?,
        (Some(url), _) | (_, Some(url)) => checked_url(url, &spec)?,
        _ => return Err(anyhow!("spec.target is in a cluster; give --url or --sim to run without one").into()),
    };
    let inputs = RunInputs::load(&spec, &sources(&spec, &args)?).await;
    let inputs = inputs.map_err(|error| if error.is::<DownloadError>() { aborted(error) } else { error.into() })?;
    let bucket = spec.output.clone().and_then(|output| output.bucket);
    let scratch = bucket.as_ref().map(|_| tempfile::tempdir()).transpose().map_err(aborted)?;
    let output =
        args.output.as_deref().or(scratch.as_ref().map(|scratch| scratch.path())).map(Output::create).transpose()?;
    let (fresh_seed, access) = (rand::random_range(0..=MAX_SEED), access(&url, &args.pods, &spec)?);
    let (seed, workers) = (spec.workload.seed.unwrap_or(fresh_seed), spec.load.workers as usize);
    let config = RunConfig { spec, seed, fresh_seed: Some(fresh_seed), folder: None, access, workers };

    let (progress, stop) = (Cell::new(None), stop_requested().map_err(aborted)?);
    let measured = async {
        match args.file {
            Some(_) => Ok((run_locally(&config, inputs, output.as_ref(), &progress, stop).await?, None)),
            None => match args.first_run.climb().run(&config, inputs, output.as_ref(), &progress, stop).await {
                Ok((ended, spec)) => Ok((ended, Some(spec))),
                Err(error) => Err(first_run::not_ready(&url, error)),
            },
        }
    };
    let (ended, climbed) = tokio::select! {
        measured = measured => measured?,
        never = progress::draw(|| progress.get().map(progress::of_stage)) => never,
    };
    let mut report = ended.report;
    report.warnings.extend(args.sim.then(|| "these figures are the simulator's".into()));
    report.cost = args.price_per_hour.map(|price| Cost::of(&report, price, None));
    let name = metadata.name.as_deref().unwrap_or("run");
    // An earlier run's files, which a run that sent nothing leaves in place, must not be uploaded as this one's.
    let owns_files = ended.journal.is_some() || output.iter().all(Output::is_empty);
    let page = |report: &_| args.output.as_ref().map(|_| Page::of_run(name, report).html());
    let written = output.as_ref().map_or(Ok(()), |output| output.finish(&mut report, page, ended.journal));
    let kept = climbed.filter(|spec| !spec.load.stages.is_empty()).map_or(Ok(()), |spec| keep_manifest(&spec, &args));
    let printed = args.format.print(&Page::of_run(name, &report), &report);
    if let (Some(bucket), Some(output), true) = (bucket, output, owns_files) {
        // The exit code stays the verdict's.
        match upload(&bucket, name, &output).await {
            Ok(folder) => tracing::info!("uploaded to {folder}"),
            Err(error) => tracing::error!("spec.output.bucket: {}", clip(&format!("{error:#}"), 800)),
        }
    }
    written.map_err(aborted).and(kept).and(printed)?;
    Ok(report.outcome.map_or(ABORTED, Outcome::exit_code).into())
}

/// With no folder to keep it in, it comes before a result that people read.
fn keep_manifest(spec: &BenchmarkRunSpec, args: &Args) -> Result<(), Exit> {
    let yaml = first_run::to_yaml(spec).map_err(aborted)?;
    match &args.output {
        Some(directory) => first_run::keep(&yaml, directory).map_err(aborted),
        None if args.format == Format::Text => print(format_args!("{yaml}\n")),
        None => {
            tracing::info!("give --output to keep the manifest of such a run");
            Ok(())
        }
    }
}

fn access(url: &str, pods: &[String], spec: &BenchmarkRunSpec) -> anyhow::Result<Access> {
    let spec = BenchmarkRunSpec { target: Target { tls: None, ..spec.target.clone() }, ..spec.clone() };
    let mut servers = Vec::new();
    for pod in pods {
        let url = checked_url(pod, &spec)
            .map_err(|_| anyhow!("--pod must be like http://host:8000, with no credentials or query"))?;
        ensure!(servers.iter().all(|it: &Endpoint| root(&it.url) != root(&url)), "--pod {url} is given twice");
        servers.push(Endpoint::server(&url));
    }
    let endpoint = if pods.is_empty() { Endpoint::server(url) } else { Endpoint::server(url).unwatched() };
    Ok(Access { pods: servers, ..Access::single(endpoint) })
}

/// A URL from a flag is held to the rules for one in a manifest.
fn checked_url(url: &str, spec: &BenchmarkRunSpec) -> anyhow::Result<String> {
    let mut manifest = json!(BenchmarkRun::new("run", spec.clone()));
    manifest["spec"]["target"] = json!({"url": url, "protocol": spec.target.protocol});
    let needs_tls = spec.target.tls.is_some();
    ensure!(!needs_tls || url.starts_with("https:"), "spec.target.tls is set, so --url must start with https");
    api::parse::<BenchmarkRun>(&manifest)
        .context("--url must be like http://host:8000, with no credentials or query")?;
    Access::default().server(&Endpoint::server(url), &Credentials::default()).context("spec.target.url")?;
    Ok(url.to_owned())
}

async fn start_simulator(spec: &BenchmarkRunSpec) -> Result<String, Exit> {
    let protocol = spec.target.protocol;
    if !(protocol.has_roles() || matches!(protocol, Protocol::OpenAICompletions | Protocol::OpenAIEmbeddings)) {
        return Err(anyhow!("spec.target.protocol: the simulator speaks only OpenAI's and Anthropic's").into());
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.map_err(aborted)?;
    let url = format!("http://{}", listener.local_addr().map_err(aborted)?);
    tokio::spawn(sim::serve(listener, sim::Settings::default()));
    Ok(url)
}

fn sources(spec: &BenchmarkRunSpec, args: &Args) -> anyhow::Result<Sources> {
    let flags = [
        (InputKind::Tokenizer, "--tokenizer", &args.tokenizer),
        (InputKind::Workload, "--data", &args.data),
        (InputKind::Ca, "--ca", &args.ca),
        (InputKind::Baseline, "--baseline", &args.baseline),
    ];
    let mut files = Vec::new();
    for (kind, flag, given) in flags {
        let path = input_path(args.file.as_deref().unwrap_or(Path::new("")), spec, kind, flag, given)?;
        let path = match (path, &args.output) {
            (Some(path), Some(output)) if kind == InputKind::Baseline => {
                Some(lasting_baseline(path, output).with_context(|| format!("cannot write to {}", output.display()))?)
            }
            (path, _) => path,
        };
        files.extend(path.map(|path| (kind, path)));
    }
    let client_identity = args.client_cert.clone().zip(args.client_key.clone()).map(Into::into);
    ensure!(
        client_identity.is_some() || spec.target.tls.iter().all(|tls| tls.client_cert_secret.is_none()),
        "spec.target.tls.clientCertSecret is in a cluster; give --client-cert and --client-key to run without one"
    );
    Ok(Sources { files, client_identity, api_key: args.api_key_file.clone() })
}

async fn upload(bucket: &Bucket, name: &str, output: &Output) -> anyhow::Result<String> {
    let (folder, files) =
        (bucket.folder(name, Timestamp::now(), &format!("{:08x}", rand::random::<u32>())), output.files(None));
    tokio::select! {
        uploaded = bucket.upload(&folder, &files) => uploaded.map(|()| folder.clone()),
        () = stop_requested()? => bail!("interrupted by a signal"),
    }
}
