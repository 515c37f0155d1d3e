use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::value_parser;

use super::{
    exit::{ABORTED, CommandResult, aborted},
    files::read_engine,
    format::Format,
    limits::LimitFlags,
    unsent::Unsent,
    values::{named, price},
};
use crate::{
    api::{Cost, Outcome, Routing},
    engine::EngineModel,
    plan::replicas::MAX_REPLICAS,
    run::{Forecaster, Output, report_in},
    view::Page,
};

#[derive(clap::Args)]
pub struct Args {
    /// An engine, or a directory with engine.json
    #[arg(long, value_name = "ENGINE")]
    engine: PathBuf,
    /// How many servers share the load
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MAX_REPLICAS.into()))]
    replicas: u32,
    /// The directory to write report.html and report.json to
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The price of one replica, to add what a million good tokens cost
    #[arg(long, value_name = "PRICE", value_parser = price)]
    price_per_hour: Option<f64>,
    #[command(flatten)]
    simulated: Simulated,
}

/// The flags that `forecast` and `plan` share.
#[derive(clap::Args)]
pub struct Simulated {
    /// A file with one BenchmarkRun, or - for the standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    file: PathBuf,
    /// random, as behind a Service; least-loaded; or prefix-aware, as behind the inference gateway
    #[arg(long, default_value = "random", value_parser = named::<Routing>)]
    routing: Routing,
    /// The form of the result
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// A file in place of that of the manifest's dataset or trace
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// A tokenizer.json, in place of the manifest's tokenizer
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Simulated {
    pub fn read(&self) -> anyhow::Result<Unsent> {
        Unsent::read(&self.file, &self.data, &self.tokenizer)
    }

    pub fn engine(&self, path: &Path) -> anyhow::Result<EngineModel> {
        Ok(read_engine(path)?.with_limits(self.limits.into()))
    }

    pub async fn forecaster<'a>(&self, unsent: &Unsent, engine: &'a EngineModel) -> anyhow::Result<Forecaster<'a>> {
        Forecaster::new(&unsent.spec, unsent.inputs().await?, engine, self.routing)
    }
}

pub async fn run(Args { engine, replicas, output, price_per_hour, simulated }: Args) -> CommandResult {
    let (unsent, engine) = (simulated.read()?, simulated.engine(&engine)?);
    let output =
        output.as_deref().map(|directory| Output::create(directory).map(|output| (output, directory))).transpose()?;
    if let Some((output, directory)) = &output
        && !output.is_empty()
        && !report_in(directory).is_ok_and(|report| report.forecast.is_some())
    {
        return Err(anyhow!("{} has measured results, which a forecast must not replace", directory.display()).into());
    }
    let mut report = simulated.forecaster(&unsent, &engine).await?.report(replicas)?;
    let unjudged =
        unsent.run.spec.baseline.as_ref().map(|_| "spec.baseline is not judged, since this is no measurement".into());
    report.warnings.extend(unjudged);
    report.cost = price_per_hour.map(|price| Cost::of(&report, price, None));

    let name = unsent.run.metadata.name.as_deref().unwrap_or("run");
    if let Some((output, directory)) = output {
        let journal = output.begin(&unsent.spec).with_context(|| format!("cannot write to {}", directory.display()));
        let page = |report: &_| Some(Page::of_run(name, report).html());
        journal.and_then(|journal| output.finish(&mut report, page, Some(journal))).map_err(aborted)?;
    }
    simulated.format.print(&Page::of_run(name, &report), &report)?;
    Ok(report.outcome.map_or(ABORTED, Outcome::exit_code).into())
}
