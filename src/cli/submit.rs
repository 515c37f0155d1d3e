use std::{path::PathBuf, pin::pin, time::Duration};

use anyhow::{Context, anyhow, bail};
use futures::StreamExt;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
    runtime::watcher::watch_object,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    cluster::Cluster,
    exit::{ABORTED, CommandResult, Exit, REFUSED, aborted},
    format::Format,
    manifest::read_run,
    validate::check_run,
};
use crate::{
    api::{self, BenchmarkRun, Outcome, RERUN_ANNOTATION, Report, Span},
    base::text::clip,
    process::stop_requested,
    view::Page,
};

/// Long enough for another replica to take over, or an API server to come back.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// A file with one BenchmarkRun, or - for the standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    cluster: Cluster,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    /// How long to wait for the verdict, such as 30m [default: as long as the run takes]
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| serde_json::from_value::<Span>(text.into()))]
    timeout: Option<Span>,
    #[command(flatten)]
    expected: Expected,
}

/// What only the pipeline knows: which pods are the new release's.
#[derive(clap::Args)]
struct Expected {
    /// Send no load until every pod runs this image; it sets target.expectImage
    #[arg(long, value_name = "IMAGE")]
    expect_image: Option<String>,
    /// Send no load until every pod has this label, such as a template's hash; repeat to add more to target.expectLabels
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    expect_label: Vec<(String, String)>,
}

impl Expected {
    fn add_to(&self, manifest: &mut Value) -> anyhow::Result<()> {
        let target = &mut manifest["spec"]["target"];
        if let Some(image) = &self.expect_image {
            target["expectImage"] = image.as_str().into();
        }
        for (key, value) in &self.expect_label {
            target["expectLabels"][key] = value.as_str().into();
        }
        api::parse::<BenchmarkRun>(manifest)
            .map_err(|invalid| anyhow!("with --expect-image or --expect-label, the run is invalid:\n{invalid}"))?;
        Ok(())
    }
}

/// An empty value is more likely a variable that was not set than a label.
fn label(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    parts.map(|(key, value)| (key.into(), value.into())).ok_or("it must be KEY=VALUE, and neither may be empty")
}

pub async fn run(args: Args) -> CommandResult {
    let (run, mut manifest) = read_run(&args.file)?;
    args.expected.add_to(&mut manifest)?;
    api::check_name(&manifest)?;
    check_run(&run)?;
    if let Some((ours, theirs)) =
        args.cluster.namespace.as_ref().zip(run.namespace()).filter(|(ours, theirs)| *ours != theirs)
    {
        return Err(anyhow!("--namespace is {ours}, and the manifest's is {theirs}").into());
    }
    let stop = stop_requested().map_err(aborted)?;
    let client = args.cluster.connect().await.map_err(aborted)?;
    let namespace = run.namespace().unwrap_or_else(|| client.default_namespace().into());
    let mut submission = Submission::new(Api::namespaced(client, &namespace), &run, manifest);

    let applied = submission.apply().await?;
    tracing::info!("submitted BenchmarkRun {namespace}/{}", submission.name);
    let cause = tokio::select! {
        ended = submission.follow(&applied) => match ended.map_err(aborted)? {
            Ok(report) => {
                args.format.print(&Page::of_run(&submission.name, &report), &report)?;
                return Ok(report.outcome.map_or(ABORTED, Outcome::exit_code).into());
            }
            Err(cause) => cause,
        },
        () = sleep(args.timeout.map_or(Duration::MAX, |timeout| timeout.0)) => "--timeout has passed",
        () = stop => "interrupted by a signal",
    };
    // Nobody is left to read its verdict.
    submission.manifest["spec"]["suspend"] = true.into();
    submission.apply().await.map_err(|Exit(_, error)| aborted(error.context(cause)))?;
    Err(aborted(anyhow!("{cause}, so the run is suspended")))
}

struct Submission {
    api: Api<BenchmarkRun>,
    name: String,
    manifest: Value,
    /// Makes the run a new one, so that no earlier verdict can answer for it.
    token: String,
}

impl Submission {
    fn new(api: Api<BenchmarkRun>, run: &BenchmarkRun, written: Value) -> Self {
        let token = format!("{:016x}", rand::random::<u64>());
        let name = run.metadata.name.clone().unwrap_or_else(|| format!("{}{}", run.name_any(), &token[..8]));
        let mut metadata = json!({"name": name, "labels": run.labels(), "annotations": run.annotations()});
        metadata["annotations"][RERUN_ANNOTATION] = token.clone().into();
        let mut manifest = json!({"apiVersion": written["apiVersion"], "kind": written["kind"], "metadata": metadata});
        manifest["spec"] = api::normalized(&written["spec"]);
        Self { api, name, manifest, token }
    }

    async fn apply(&self) -> Result<BenchmarkRun, Exit> {
        let params = PatchParams::apply("inferslo-submit").force().validation_strict();
        self.api.patch(&self.name, &params, &Patch::Apply(&self.manifest)).await.map_err(|error| match error {
            kube::Error::Api(status) if matches!(status.code, 400 | 422) => Exit(REFUSED, anyhow!(status.message)),
            kube::Error::Api(status) if status.code == 404 => {
                aborted(anyhow!("{}; do the namespace and inferslo's CRDs exist?", status.message.trim()))
            }
            error => aborted(anyhow!(crate::base::text::with_causes(&error)).context("cannot apply the run")),
        })
    }

    /// Gives the report, or why it waits no longer. It fails if the run is no longer this one's.
    async fn follow(&self, applied: &BenchmarkRun) -> anyhow::Result<Result<Report, &'static str>> {
        let mut changes = pin!(watch_object(self.api.clone(), &self.name));
        let (mut deadline, mut said) = (Some((Instant::now() + PATIENCE, "no operator took the run up")), None);
        loop {
            let change = match deadline {
                Some((deadline, cause)) => match timeout_at(deadline, changes.next()).await {
                    Ok(change) if Instant::now() < deadline => change,
                    _ => return Ok(Err(cause)),
                },
                None => changes.next().await,
            };
            let run = match change.context("the watch ended")? {
                Ok(run) => run.filter(|run| run.uid() == applied.uid()).context("the run was deleted")?,
                Err(error) => {
                    tracing::warn!("{error}");
                    deadline.get_or_insert((Instant::now() + PATIENCE, "the run could not be watched"));
                    sleep(Duration::from_secs(1)).await;
                    // A new watch starts with the run as it is, which shows that the trouble has passed.
                    changes.set(watch_object(self.api.clone(), &self.name));
                    continue;
                }
            };
            if run.spec.measured() != applied.spec.measured()
                || run.annotations().get(RERUN_ANNOTATION) != Some(&self.token)
            {
                bail!("somebody else has changed the run, so its verdict would not be this manifest's");
            }
            let Some(status) = run.status.filter(|status| status.observed_rerun.as_ref() == Some(&self.token)) else {
                continue;
            };
            if status.report.outcome.is_some() {
                return Ok(Ok(status.report));
            }
            deadline = None;
            if said != status.report.message {
                said = status.report.message;
                tracing::info!("{}", clip(said.as_deref().unwrap_or_default(), 800));
            }
        }
    }
}
