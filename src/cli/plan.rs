use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow};
use serde_json::json;

use super::{
    exit::{CommandResult, Exit, print},
    forecast::Simulated,
    values::price,
};
use crate::{
    plan::replicas::as_planned,
    view::{Autoscaler, Page, Priced, Scaled},
};

const NONE_IS_ENOUGH: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// An engine, or a directory with engine.json; repeat it to choose between several
    #[arg(long = "engine", value_name = "ENGINE", required = true)]
    engines: Vec<PathBuf>,
    /// The price of one replica; give one for each engine, in their order
    #[arg(long = "price-per-hour", value_name = "PRICE", value_parser = price)]
    prices: Vec<f64>,
    /// Print a manifest that scales at the plan's threshold, in place of the plan
    #[arg(long, conflicts_with = "format")]
    autoscaler: Option<Autoscaler>,
    /// The Deployment that it scales [default: the name of the target]
    #[arg(long, value_name = "NAME", requires = "autoscaler")]
    deployment: Option<String>,
    /// Its namespace [default: the manifest's, or else "default"]
    #[arg(short, long, requires = "autoscaler")]
    namespace: Option<String>,
    /// The Prometheus that KEDA asks
    #[arg(
        long,
        value_name = "URL",
        requires = "autoscaler",
        default_value = "http://prometheus-operated.monitoring:9090"
    )]
    prometheus: String,
    #[command(flatten)]
    simulated: Simulated,
}

pub async fn run(
    Args { engines, prices, autoscaler, deployment, namespace, prometheus, simulated }: Args,
) -> CommandResult {
    if prices.len() != engines.len() && (engines.len() > 1 || !prices.is_empty()) {
        let (engines, prices) = (engines.len(), prices.len());
        return Err(
            anyhow!("each --engine needs its own --price-per-hour, and there are {engines} and {prices}").into()
        );
    }
    let unsent = simulated.read()?;
    let scaled = autoscaler.map(|_| Scaled::of(&unsent.run, [deployment, namespace], prometheus)).transpose()?;
    let (mut options, mut rows) = (Vec::new(), BTreeSet::new());
    for (index, path) in engines.iter().enumerate() {
        let (engine, name, price_per_hour) =
            (simulated.engine(path)?, path.display().to_string(), prices.get(index).copied());
        let forecaster = simulated.forecaster(&unsent, &engine).await.with_context(|| format!("with {name}"))?;
        rows.insert(forecaster.rows_used());
        if rows.len() > 1 {
            return Err(anyhow!(
                "{name} has room for other rows than the first engine; set target.contextTokens to what all can take"
            )
            .into());
        }
        let plan = forecaster.plan(price_per_hour);
        options.push(Priced { plan: plan.with_context(|| format!("with {name}"))?, engine: name, price_per_hour });
    }
    let cost = |it: &Priced| it.plan.replicas.map_or(f64::INFINITY, |_| it.plan.cost_per_hour.unwrap_or(0.0));
    options.sort_by(|one, other| cost(one).total_cmp(&cost(other)));

    let cheapest = options.first().context("there is no --engine")?;
    if let Some((autoscaler, scaled)) = autoscaler.zip(scaled) {
        cheapest.plan.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        print(scaled.manifest(autoscaler, &cheapest.plan).map_err(|error| Exit(NONE_IS_ENOUGH, error))?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut result = json!(cheapest);
    (result["forecast"], result["replicas"]) = (true.into(), json!(cheapest.plan.replicas));
    if options.len() > 1 {
        result["options"] = json!(options);
    }
    let name = unsent.run.metadata.name.as_deref().unwrap_or("run");
    simulated.format.print(&Page::of_plan(name, &as_planned(&unsent.spec)?, cheapest, &options), &result)?;
    Ok(if cheapest.plan.replicas.is_some() { ExitCode::SUCCESS } else { NONE_IS_ENOUGH.into() })
}
