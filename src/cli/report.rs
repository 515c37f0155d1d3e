use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};
use clap::{
    ValueEnum,
    builder::{PossibleValue, PossibleValuesParser},
};
use serde_json::{Value, json};

use super::{
    cluster::Cluster,
    exit::{CommandResult, Exit, aborted, print},
    format::Format,
    stored::Stored,
    values::price,
};
use crate::{
    api::{Cost, Report},
    inference_perf::{Records, export},
    input,
    run::RECORDS,
    view::Page,
};

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, a file with a report or a resource, or on the cluster NAME, latencymodel/NAME or tuningstudy/NAME.
    /// Up to eight runs are drawn over each other
    #[arg(value_name = "NAME-OR-DIR", required = true, num_args = 1..=8)]
    results: Vec<String>,
    /// The price of one replica, to add what a million good tokens cost
    #[arg(long, value_name = "PRICE", value_parser = price)]
    price_per_hour: Option<f64>,
    /// How many replicas are paid for [default: as many as the run saw, or 1]
    #[arg(long, value_name = "N", requires = "price_per_hour", value_parser = clap::value_parser!(u32).range(1..))]
    replicas: Option<u32>,
    /// The form of the result [default: html for an --output that ends so, else text]
    #[arg(long, value_parser = formats())]
    format: Option<String>,
    /// The file to write, or for inference-perf the folder [default: the standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cluster: Cluster,
}

fn formats() -> PossibleValuesParser {
    let theirs = PossibleValue::new("inference-perf").help("That tool's summary and stage files");
    PossibleValuesParser::new(Format::value_variants().iter().filter_map(Format::to_possible_value).chain([theirs]))
}

pub async fn run(args: Args) -> CommandResult {
    let mut found = Vec::new();
    for name in &args.results {
        let mut stored = Stored::find(name, &args.cluster).await?;
        match (&mut stored, args.price_per_hour) {
            (Stored::Run(status, _), Some(price)) => {
                status.report.cost = Some(Cost::of(&status.report, price, args.replicas))
            }
            (_, Some(_)) => return Err(anyhow!("--price-per-hour is for runs, and {name} is none").into()),
            _ => {}
        }
        found.push((name.as_str(), stored));
    }
    let is_html = args.output.iter().any(|path| path.extension().is_some_and(|ending| ending == "html"));
    let Ok(format) = Format::from_str(args.format.as_deref().unwrap_or(if is_html { "html" } else { "text" }), false)
    else {
        let ([(_, Stored::Run(status, folder))], Some(output)) = (&found[..], &args.output) else {
            return Err(anyhow!("--format inference-perf needs one BenchmarkRun's result, and --output").into());
        };
        return write_theirs(&status.report, folder.as_deref(), output).map(|()| ExitCode::SUCCESS);
    };
    let (page, result) = match <[_; 1]>::try_from(found) {
        Ok([(title, stored)]) => page_of(title, stored),
        Err(several) => overlay(several)?,
    };
    match &args.output {
        Some(file) => {
            console::set_colors_enabled(false);
            write(file, &format.render(&page, &result)?)?;
        }
        None => format.print(&page, &result)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn page_of(title: &str, stored: Stored) -> (Page, Value) {
    match stored {
        Stored::Run(status, _) => {
            let mut page = Page::of_run(title, &status.report);
            page.add_history(&status);
            (page, json!(status.report))
        }
        Stored::Model(resource, model, samples) => {
            let status = resource.status.unwrap_or_default();
            (Page::of_model(title, &status, model.as_deref(), &samples), json!(status))
        }
        Stored::Study(study) => (Page::of_study(title, &study.status.clone().unwrap_or_default()), json!(study.status)),
    }
}

fn overlay(several: Vec<(&str, Stored)>) -> anyhow::Result<(Page, Value)> {
    let run = |(name, stored)| match stored {
        Stored::Run(status, _) => Ok((name, status.report)),
        _ => Err(anyhow!("only runs can be drawn over each other, and {name} is none")),
    };
    let runs = several.into_iter().map(run).collect::<anyhow::Result<Vec<_>>>()?;
    Ok((Page::of_several(&runs), runs.iter().map(|(_, report)| json!(report)).collect()))
}

fn write_theirs(report: &Report, folder: Option<&Path>, output: &Path) -> Result<(), Exit> {
    if report.forecast.is_some() {
        return Err(anyhow!("it is a forecast, and inference-perf's files could not say so").into());
    }
    let file = folder.map(|folder| folder.join(RECORDS)).filter(|file| file.metadata().is_ok_and(|it| it.len() > 0));
    let read = |file: PathBuf| Records::read(input::open(&file)?).with_context(|| file.display().to_string());
    let mut records = file.map(read).transpose()?.unwrap_or_default();
    let sent: u64 = report.stages.iter().map(|stage| stage.summary.requests.offered()).sum();
    if ![0, sent].contains(&records.count) {
        tracing::warn!("{RECORDS} has {} requests and the report {sent}, so only the report is used", records.count);
        records = Records::default();
    }
    let files = export(report, &records);
    if files.is_empty() {
        return Err(anyhow!("the run has no finished stage").into());
    }
    fs::create_dir_all(output).with_context(|| format!("cannot write to {}", output.display())).map_err(aborted)?;
    for (name, content) in files {
        write(&output.join(&name), &serde_json::to_string_pretty(&content)?)?;
        print(format_args!("{}\n", output.join(name).display()))?;
    }
    Ok(())
}

pub(super) fn write(file: &Path, content: &str) -> Result<(), Exit> {
    fs::write(file, content).with_context(|| format!("cannot write {}", file.display())).map_err(aborted)
}
