use anyhow::anyhow;
use serde_json::json;

use super::{
    cluster::Cluster,
    exit::{CommandResult, Exit},
    format::Format,
    stored::Stored,
};
use crate::view::{Compared, Page};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier run: a folder, a file, or a BenchmarkRun's name
    #[arg(value_name = "A")]
    before: String,
    /// The run to judge
    #[arg(value_name = "B")]
    after: String,
    /// How much worse its goodput and its p95 TTFT, TPOT and end-to-end time may be
    #[arg(long, value_name = "PERCENT", default_value_t = 10.0)]
    max_regression: f64,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    cluster: Cluster,
}

pub async fn run(args: Args) -> CommandResult {
    if !(0.0..f64::MAX).contains(&args.max_regression) {
        return Err(anyhow!("--max-regression must be finite, and not negative").into());
    }
    let report = async |name: &str| match Stored::find(name, &args.cluster).await? {
        Stored::Run(status, _) => Ok(status.report),
        _ => Err(Exit::from(anyhow!("{name} is not a BenchmarkRun's result"))),
    };
    let (before, after) = (report(&args.before).await?, report(&args.after).await?);
    let Compared { page, outcome, warnings, servers: [a, b] } =
        Page::of_two([&args.before, &args.after], [&before, &after], args.max_regression);
    args.format
        .print(&page, &json!({"outcome": outcome, "message": page.cause(), "warnings": warnings, "a": before.summary, "b": after.summary, "servers": {"a": a, "b": b}}))?;
    Ok(outcome.exit_code().into())
}
