use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};

use super::{
    exit::{CommandResult, Exit, print},
    files::{file_in, read_engine, read_samples, replace, spare_inputs},
    unsent::Unsent,
    values::named,
};
use crate::{
    api::{Algorithm, DEFAULT_QUANTILE, Gate, Objective},
    base::gzip,
    engine::{ENGINE_FILE, EngineModel},
    latency::{self, Guide, Recipe, Traffic},
    load::TrafficSpec,
    run::{RunInputs, SAMPLES},
};

const FAILED_THE_GATE: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// Files of samples: JSON lines or CSV, in the gateway's columns. A folder stands for its samples.jsonl
    #[arg(value_name = "SAMPLES", required = true)]
    files: Vec<PathBuf>,
    /// The model file to write; gzipped if its name ends in .gz
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// An engine of the same server, or a folder with engine.json. The model also learns what it says beyond the samples
    #[arg(long, value_name = "ENGINE")]
    engine: Option<PathBuf>,
    /// A file with one BenchmarkRun, whose workload and load the quantile is fitted to. It needs --engine
    #[arg(long, value_name = "FILE")]
    traffic: Option<PathBuf>,
    /// How many pods share that load [default: 1]
    #[arg(long, value_name = "N", requires = "traffic", value_parser = clap::value_parser!(u16).range(1..))]
    pods: Option<u16>,
    /// A file in place of that of the traffic's dataset or trace
    #[arg(long, value_name = "FILE", requires = "traffic")]
    data: Option<PathBuf>,
    /// A tokenizer.json, in place of the traffic's tokenizer
    #[arg(long, value_name = "FILE", requires = "traffic")]
    tokenizer: Option<PathBuf>,
    /// Auto, BoostedTrees, BayesianRidge or Ridge
    #[arg(long, value_name = "A", default_value = "Auto", value_parser = named::<Algorithm>)]
    algorithm: Algorithm,
    /// The quantile to estimate beside the median, from 0.5 to 0.999
    #[arg(long, value_name = "Q", default_value_t = DEFAULT_QUANTILE)]
    quantile: f64,
    /// Quantile or Median: the estimate that the gateway is served
    #[arg(long, default_value = "Quantile", value_parser = named::<Objective>)]
    objective: Objective,
    /// Give each quarter of the prefix score equal weight
    #[arg(long)]
    weight_by_prefix_bucket: bool,
    /// Write no model from fewer samples
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_samples: u64,
    /// Write no model if a quarter of the prefix score has fewer samples
    #[arg(long, value_name = "N")]
    min_samples_per_prefix_bucket: Option<u64>,
    /// Write no model whose held-out MAPE is higher
    #[arg(long, value_name = "PERCENT")]
    max_error_percent: Option<f64>,
    /// A directory for files that llm-d's own prediction server loads
    #[arg(long, value_name = "DIR")]
    llmd_joblib: Option<PathBuf>,
}

pub async fn run(args: &Args) -> CommandResult {
    let Args { algorithm, objective, quantile, weight_by_prefix_bucket, .. } = *args;
    let Args { min_samples, min_samples_per_prefix_bucket, max_error_percent, .. } = *args;
    let (files, output) = (&args.files, &args.output);
    if !(0.5..=0.999).contains(&quantile) {
        return Err(anyhow!("--quantile must be from 0.5 to 0.999, not {quantile}").into());
    }
    if args.traffic.is_some() && args.engine.is_none() {
        return Err(anyhow!(
            "--traffic needs --engine to simulate it on; `inferslo calibrate` and `inferslo fit` write one"
        )
        .into());
    }
    let inputs = files.iter().map(|file| ("samples", file_in(file, SAMPLES)));
    let inputs = inputs.chain(args.engine.iter().map(|path| ("engine", file_in(path, ENGINE_FILE))));
    spare_inputs(output, inputs.chain(args.traffic.clone().map(|file| ("traffic", file))))?;
    let samples = read_samples(files)?;
    let engine = args.engine.as_deref().map(read_engine).transpose()?;
    let traffic = match args.traffic.as_ref().zip(engine.as_ref()) {
        Some((manifest, engine)) => Some(rehearse(manifest, engine, args).await.context("--traffic")?),
        None => None,
    };
    let gate = Gate { min_samples, min_samples_per_prefix_bucket, max_error_percent };
    let pass = |objection: Option<String>| objection.map_or(Ok(()), |cause| Err(Exit(FAILED_THE_GATE, anyhow!(cause))));
    pass(gate.lack(&samples, args.llmd_joblib.is_some()))?;
    let algorithm = algorithm.exportable_if(args.llmd_joblib.is_some());
    let recipe = Recipe { algorithm, objective, quantile, weight_by_prefix_bucket };
    let guide = engine.as_ref().map(|engine| Guide { engine, traffic: traffic.as_ref() });
    let candidate =
        latency::train(samples, recipe, files.iter().map(|file| file.display().to_string()).collect(), guide)?;
    if let Some(cause) = candidate.card.engine.as_ref().and_then(|engine| engine.left_out.as_ref()) {
        let unfitted = if traffic.is_some() { ", so the quantile is not fitted to --traffic" } else { "" };
        tracing::warn!("the engine is left out{unfitted}: {cause}");
    }
    pass(gate.objection(&candidate))?;

    if let Some(directory) = &args.llmd_joblib {
        let files = candidate.model.joblib_files()?;
        if candidate.card.engine.as_ref().is_some_and(|engine| engine.left_out.is_none()) {
            tracing::warn!(
                "llm-d's files hold only the trees, so their predictions stop growing with very long prompts"
            );
        }
        fs::create_dir_all(directory).with_context(|| format!("cannot write {}", directory.display()))?;
        files.iter().try_for_each(|(name, content)| replace(&directory.join(name), content))?;
    }
    let json = candidate.model.to_json()?.into_bytes();
    replace(
        output,
        &if output.extension().is_some_and(|extension| extension == "gz") { gzip::compress(&json) } else { json },
    )?;
    print(candidate.card.to_yaml()?)?;
    Ok(ExitCode::SUCCESS)
}

async fn rehearse(manifest: &Path, engine: &EngineModel, args: &Args) -> anyhow::Result<Traffic> {
    let unsent = Unsent::read(manifest, &args.data, &args.tokenizer)?;
    let spec = &unsent.spec;
    if args.pods.is_none() && spec.target.url.is_none() {
        tracing::warn!("the traffic's whole load is taken to go to one pod; give --pods if several share it");
    }
    let RunInputs { workload_file: file, tokenizer, .. } = unsent.inputs().await?;
    let (name, pods) = (&manifest.display().to_string(), args.pods.unwrap_or(1).into());
    TrafficSpec { name, spec, pods, file, tokenizer }.rehearse(engine)
}
