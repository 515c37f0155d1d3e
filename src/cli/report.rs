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
use serde_json::json;

use super::{
    cluster::Cluster,
    exit::{CommandResult, Exit, aborted, print},
    format::Format,
    stored::Stored,
};
use crate::{
    api::Report,
    inference_perf::{Records, export},
    input,
    run::RECORDS,
    view::Page,
};

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, a file with a report or a resource, or on the cluster NAME, latencymodel/NAME or tuningstudy/NAME
    #[arg(value_name = "NAME-OR-DIR")]
    result: String,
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
    let stored = Stored::find(&args.result, &args.cluster).await?;
    let is_html = args.output.iter().any(|path| path.extension().is_some_and(|ending| ending == "html"));
    let Ok(format) = Format::from_str(args.format.as_deref().unwrap_or(if is_html { "html" } else { "text" }), false)
    else {
        let (Stored::Run(report, folder), Some(output)) = (&stored, &args.output) else {
            return Err(anyhow!("--format inference-perf needs a BenchmarkRun's result, and --output").into());
        };
        return write_theirs(report, folder.as_deref(), output).map(|()| ExitCode::SUCCESS);
    };
    let title = &args.result;
    let (page, result) = match stored {
        Stored::Run(report, _) => (Page::of_run(title, &report), json!(report)),
        Stored::Model(resource, model, samples) => {
            let status = resource.status.unwrap_or_default();
            (Page::of_model(title, &status, model.as_deref(), &samples), json!(status))
        }
        Stored::Study(study) => (Page::of_study(title, &study.status.clone().unwrap_or_default()), json!(study.status)),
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

fn write_theirs(report: &Report, folder: Option<&Path>, output: &Path) -> Result<(), Exit> {
    let file = folder.map(|folder| folder.join(RECORDS)).filter(|file| file.metadata().is_ok_and(|it| it.len() > 0));
    let read = |file: PathBuf| Records::read(input::open(&file)?).with_context(|| file.display().to_string());
    let mut records = file.map(read).transpose()?.unwrap_or_default();
    let sent: u64 = report.stages.iter().map(|stage| stage.summary.requests.sent).sum();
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
