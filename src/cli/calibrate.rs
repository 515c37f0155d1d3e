use std::{
    cell::Cell,
    path::{Path, PathBuf},
    pin::pin,
    process::ExitCode,
};

use anyhow::{Context, anyhow, ensure};
use clap::value_parser;
use serde_json::json;

use super::{
    exit::{CommandResult, aborted, print},
    first_run::not_ready,
    limits::LimitFlags,
    progress::{self, Frame},
    values::{as_in_a_manifest, budget},
};
use crate::{
    api::{self, LatencyModel, LatencyModelSpec, MAX_SEED, MAX_TOKENS, Outcome, Protocol, Report, Span},
    base::gzip,
    client::{Access, Endpoint},
    engine::{self, ENGINE_FILE, KnownLimits, Run},
    latency::{self, Guide, MODEL_FILE, Recipe},
    measure::Sample,
    plan::calibration::{ServerLimits, next_round},
    process::stop_requested,
    run::{Calibrated, Calibrator, InputKind, Output, RoundProgress, RunConfig, RunInputs, Sources},
    view::Page,
};

const INTERRUPTED: &str = "interrupted by a signal";

#[derive(clap::Args)]
pub struct Args {
    /// One model server, which nobody else calls meanwhile
    #[arg(long)]
    url: String,
    /// How long to send for, 5s or more
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = budget)]
    budget: Span,
    /// The directory to write engine.json, model.json.gz, samples.jsonl, records.jsonl and the report to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The model that requests name [default: the first that the server lists]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// The API to call, as in a manifest
    #[arg(long, default_value = "OpenAICompletions", value_parser = as_in_a_manifest::<Protocol>)]
    protocol: Protocol,
    /// The longest prompt to send, if the context and the budget allow it
    #[arg(long, value_name = "N", default_value_t = 32_768, value_parser = value_parser!(u32).range(64..=MAX_TOKENS.into()))]
    max_input_tokens: u32,
    /// The longest reply to ask for [default: 400]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..=MAX_TOKENS.into()))]
    max_output_tokens: Option<u32>,
    /// A file with the server's key, in place of INFERSLO_API_KEY
    #[arg(long, value_name = "FILE")]
    api_key_file: Option<PathBuf>,
    /// A tokenizer.json, for a server that does not count tokens
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The authorities to trust
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "FILE", requires = "client_key")]
    client_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitFlags,
    /// The most tokens of a prompt and its reply together
    #[arg(long, alias = "context-tokens", value_name = "N", value_parser = value_parser!(u32).range(16..=100_000_000))]
    max_model_len: Option<u32>,
}

pub async fn run(args: Args) -> CommandResult {
    let model = args.as_model()?;
    let given = ServerLimits::given_in(&model);
    let (calibration, target) = model.sources.calibration.as_ref().zip(model.target.as_ref()).context("no target")?;
    let first = next_round(calibration, 1, given, &[]).context("--budget has room for no round")?;
    let spec = first.into_spec(target, &model);
    let inputs = RunInputs::load(&spec, &args.sources()).await?;
    let output = Output::create(&args.output)?;
    let (seed, access) = (rand::random_range(0..=MAX_SEED), Access::single(Endpoint::server(&args.url)));
    let config = RunConfig { spec, seed, fresh_seed: None, folder: None, access, workers: 1 };
    let (progress, mut stop) = (Cell::new(None), pin!(stop_requested().map_err(aborted)?));
    let calibrator = tokio::select! {
        prepared = Calibrator::prepare(config, inputs, given) => prepared.map_err(|error| not_ready(&args.url, error))?,
        () = &mut stop => return Err(aborted(anyhow!(INTERRUPTED))),
    };
    tell_limits(given, calibrator.limits());

    let Calibrated { ended, samples, runs } = tokio::select! {
        calibrated = calibrator.calibrate(calibration, &output, &progress, stop) => calibrated.map_err(aborted)?,
        never = progress::draw(|| Some(frame(progress.get()?, args.budget))) => never,
    };
    let mut report = ended.report;
    let page = |report: &_| Some(Page::of_run("calibration", report).html());
    let written = output.finish(&mut report, page, ended.journal);
    // An earlier calibration's must not pass for this one's.
    output.set_aside(&[ENGINE_FILE, MODEL_FILE]).map_err(aborted)?;
    tell_troubles(&report);

    let is_whole = report.outcome == Some(Outcome::Measured);
    let learnt = if is_whole || !runs.is_empty() {
        let (stop, directory) = (stop_requested().map_err(aborted)?, args.output.clone());
        tokio::select! {
            learnt = tokio::task::spawn_blocking(move || learn(&runs, samples, &output, &directory)) => learnt?,
            () = stop => Err(anyhow!(INTERRUPTED)),
        }
    } else {
        Ok(())
    };
    let measured = if is_whole { Ok(()) } else { Err(anyhow!(report.message.unwrap_or_default())) };
    let kept = || format!("what was measured is in {}", args.output.display());
    if let (Err(_), Err(error)) = (&measured, &learnt) {
        tracing::warn!("{error:#}");
    }
    written.and(measured.and(learnt).map_err(|error| anyhow!("{error:#}; {}", kept()))).map_err(aborted)?;
    Ok(ExitCode::SUCCESS)
}

/// Writes and prints the engine and the model. One that fails does not cost the other.
fn learn(runs: &[Run], samples: Vec<Sample>, output: &Output, directory: &Path) -> anyhow::Result<()> {
    let save = |name: &str, content: &[u8], text: String| {
        output.put(name, content)?;
        print(format_args!("# {}\n{}\n\n", directory.join(name).display(), text.trim_end())).map_err(|exit| exit.1)
    };
    tracing::info!("fitting the engine to {} requests", runs.iter().map(|run| run.requests.len()).sum::<usize>());
    let engine = engine::fit(runs).context("no engine was fitted");
    if let Ok(engine) = &engine {
        save(ENGINE_FILE, engine.to_json()?.as_bytes(), engine.to_string())?;
        engine.misfit().iter().for_each(|misfit| tracing::warn!("do not rely on {ENGINE_FILE}: {misfit}"));
    }
    if samples.is_empty() {
        tracing::warn!("there are no samples, so no {MODEL_FILE} is written");
        return engine.map(drop);
    }
    tracing::info!("training the model on {} samples", samples.len());
    let guide = engine.as_ref().ok().map(|engine| Guide { engine, traffic: None });
    let trained = latency::train(samples, Recipe::default(), vec!["a calibration".into()], guide);
    let saved = trained.context("no model was trained").and_then(|trained| {
        save(MODEL_FILE, &gzip::compress(trained.model.to_json()?.as_bytes()), trained.card.to_yaml()?)
    });
    engine.and(saved)
}

impl Args {
    /// The LatencyModel that would calibrate alike.
    fn as_model(&self) -> anyhow::Result<LatencyModelSpec> {
        let is_secure = self.url.starts_with("https:");
        ensure!(is_secure || (self.ca.is_none() && self.client_cert.is_none()), "--ca and --client-cert need https");
        ensure!(
            self.protocol.gives_samples(),
            "that --protocol gives no samples, so calibrate with OpenAIChat or OpenAICompletions"
        );
        let target = json!({"url": self.url, "protocol": self.protocol, "contextTokens": self.max_model_len});
        let spec = json!({"target": target, "sources": {"calibration": {"budget": self.budget}}});
        let manifest = json!(LatencyModel::new("calibration", serde_json::from_value(spec)?));
        let checked = api::parse::<LatencyModel>(&manifest);
        let mut spec = checked.context("--url must be like http://host:8000, with no credentials or query")?.spec;
        for calibration in spec.sources.calibration.iter_mut() {
            calibration.model.clone_from(&self.model);
            (calibration.max_input_tokens, calibration.max_output_tokens) =
                (self.max_input_tokens, self.max_output_tokens);
        }
        spec.limits = Some(KnownLimits::from(self.limits).into());
        Ok(spec)
    }

    fn sources(&self) -> Sources {
        let files = [(InputKind::Tokenizer, &self.tokenizer), (InputKind::Ca, &self.ca)];
        Sources {
            files: files.into_iter().filter_map(|(kind, path)| Some((kind, path.clone()?))).collect(),
            api_key: self.api_key_file.clone(),
            client_identity: self.client_cert.clone().zip(self.client_key.clone()).map(Into::into),
        }
    }
}

/// Before the load, so that whoever knows better can start again at once.
fn tell_limits(given: ServerLimits, known: ServerLimits) {
    let by_flag = |ServerLimits { engine, context_tokens, .. }| {
        [
            ("--max-num-seqs", json!(engine.max_num_seqs)),
            ("--max-num-batched-tokens", json!(engine.max_num_batched_tokens)),
            ("--kv-cache-tokens", json!(engine.kv_cache_tokens)),
            ("--async-scheduling", json!(engine.async_scheduling)),
            ("--max-model-len", json!(context_tokens)),
        ]
    };
    let open = by_flag(known).into_iter().zip(by_flag(given)).filter(|(_, (_, given))| given.is_null());
    let (unknown, told): (Vec<_>, Vec<_>) = open.map(|(known, _)| known).partition(|(_, value)| value.is_null());
    if !told.is_empty() {
        let told = Vec::from_iter(told.iter().map(|(flag, value)| format!("{flag} {value}")));
        tracing::info!("the server says that it has {}", told.join(", "));
    }
    if !unknown.is_empty() {
        let flags = Vec::from_iter(unknown.iter().map(|(flag, _)| *flag)).join(", ");
        tracing::warn!(
            "neither the server nor a flag gives {flags}; each is inferred if the requests show it, and the fit says what it assumed for the rest"
        );
    }
}

fn tell_troubles(report: &Report) {
    let requests = report.summary.as_ref().map(|summary| summary.requests).unwrap_or_default();
    let failed = report.failure_examples.values().flatten().next().filter(|_| requests.succeeded > 0);
    let failed =
        failed.map(|cause| format!("{} of {} requests failed, such as: {cause}", requests.failed, requests.sent));
    let dropped = report.samples.as_ref().and_then(|counts| {
        Some(format!(
            "{} of {} replies gave no sample: {}",
            counts.dropped,
            requests.succeeded,
            counts.reason.as_ref()?
        ))
    });
    report.warnings.iter().chain(&failed).chain(&dropped).for_each(|warning| tracing::warn!("{warning}"));
}

fn frame(RoundProgress { since, round, purpose, ended }: RoundProgress, budget: Span) -> Frame {
    let done = since.elapsed().div_duration_f64(budget.0);
    Frame { label: format!("round {round}"), done, figures: format!("{ended} ended; {purpose}") }
}
