//! `inferslo run` with no manifest.

use std::{fs::File, io::Write, path::Path};

use anyhow::{Context, anyhow, ensure};
use clap::value_parser;
use serde_json::json;

use super::{
    exit::{Exit, aborted},
    values::{as_in_a_manifest, budget, limit, percent, request_path},
};
use crate::{
    api::{self, BenchmarkRun, BenchmarkRunSpec, MAX_TOKENS, Protocol, Span},
    run::{Climb, listed_no_models},
};

pub const NAME: &str = "first-run";

#[derive(clap::Args)]
#[command(next_help_heading = "With no manifest")]
#[group(conflicts_with_all = ["file"])]
pub struct FirstRun {
    /// The model that requests name [default: the first that the server lists]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// The API to call, as in a manifest [default: OpenAICompletions]
    #[arg(long, value_parser = as_in_a_manifest::<Protocol>)]
    protocol: Option<Protocol>,
    /// The whole path and query of each request, as target.path [default: the API's own]
    #[arg(long, value_parser = request_path)]
    path: Option<String>,
    /// The length of a prompt [default: about 512, or less for a slow server]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_TOKENS.into()))]
    input_tokens: Option<u32>,
    /// The length of a reply [default: about 128, or less for a slow server]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_TOKENS.into()))]
    output_tokens: Option<u32>,
    /// The SLO's longest time to the first token, such as 500ms
    #[arg(long, value_name = "TIME", group = "limits", value_parser = limit)]
    ttft: Option<Span>,
    /// The SLO's longest mean time for each later token
    #[arg(long, value_name = "TIME", group = "limits", value_parser = limit)]
    tpot: Option<Span>,
    /// The SLO's longest time to the end of a reply
    #[arg(long, value_name = "TIME", group = "limits", value_parser = limit)]
    e2e: Option<Span>,
    /// How many requests must meet those limits [default: 95]
    #[arg(long, value_name = "PERCENT", requires = "limits", value_parser = percent)]
    attainment_percent: Option<f64>,
    /// How late this client may fall before the climb ends, as load.maxSendLag [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = limit)]
    max_send_lag: Option<Span>,
    /// About the longest that the run takes, 5s or more [default: 3m]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    budget: Option<Span>,
}

impl FirstRun {
    /// Its workload and its stages stand in for those that the climb chooses. No request should ever time out.
    pub fn manifest(&self, url: &str) -> anyhow::Result<BenchmarkRun> {
        let Self { ttft, tpot, e2e, attainment_percent, .. } = self;
        // A slow server answers few in a level, and the verdict warns of its wide interval.
        let slo =
            json!({"ttft": ttft, "tpot": tpot, "e2e": e2e, "attainmentPercent": attainment_percent, "minRequests": 1});
        let protocol = self.protocol.unwrap_or_default();
        ensure!(protocol.has_reply() || ttft.or(*tpot).is_none(), "an embedding has no --ttft or --tpot; use --e2e");
        ensure!(protocol.has_reply() || self.output_tokens.is_none(), "an embedding has no --output-tokens");
        let spec = json!({
            "target": {"url": url, "protocol": protocol, "path": self.path},
            "models": Vec::from_iter(self.model.iter().map(|name| json!({"name": name}))),
            "workload": {"random": {"inputTokens": {"mean": 1}, "outputTokens": {"mean": 1}}},
            "load": {"stages": [{"concurrency": 1, "requests": 1}], "requestTimeout": "24h"},
            "slo": ttft.or(*tpot).or(*e2e).and(Some(slo)),
        });
        let mut run = BenchmarkRun::new(NAME, serde_json::from_value(spec)?);
        run.spec.load.max_send_lag = self.max_send_lag.unwrap_or(run.spec.load.max_send_lag);
        ensure!(self.model.iter().all(|name| name.len() <= 256), "--model must be at most 256 bytes");
        api::parse(&json!(run)).context("--url must be like http://host:8000, with no credentials or query")
    }

    pub fn climb(&self) -> Climb {
        let budget = self.budget.map_or(std::time::Duration::from_mins(3), |budget| budget.0);
        Climb { input_tokens: self.input_tokens, output_tokens: self.output_tokens, budget }
    }
}

/// There is no manifest, so the error names none of its fields.
pub fn not_ready(url: &str, error: anyhow::Error) -> Exit {
    aborted(match listed_no_models(&error.to_string()) {
        true => anyhow!(
            "the models of {url} could not be listed: {}; check --url and the key, or give --model",
            error.root_cause()
        ),
        false => error.context(url.to_owned()),
    })
}

/// With no field that is at its default.
pub fn to_yaml(spec: &BenchmarkRunSpec) -> anyhow::Result<String> {
    let mut manifest = json!(BenchmarkRun::new(NAME, spec.clone()));
    let mut pending = vec!["/spec".to_owned()];
    while let Some(place) = pending.pop() {
        let (mut shorter, parts) = (manifest.clone(), manifest.pointer(&place).cloned().unwrap_or_default());
        let removed = place
            .rsplit_once('/')
            .and_then(|(parent, name)| shorter.pointer_mut(parent)?.as_object_mut()?.remove(name));
        if removed.is_some()
            && serde_json::from_value(shorter["spec"].clone()).is_ok_and(|it: BenchmarkRunSpec| it == *spec)
        {
            manifest = shorter;
            continue;
        }
        pending.extend(parts.as_object().into_iter().flatten().map(|(name, _)| format!("{place}/{name}")));
        pending.extend((0..parts.as_array().map_or(0, Vec::len)).map(|index| format!("{place}/{index}")));
    }
    Ok(format!("# Run it again with: inferslo run -f FILE\n{}", serde_saphyr::to_string(&manifest)?))
}

/// An earlier one may have been edited, so it takes the first name that is free.
pub fn keep(yaml: &str, directory: &Path) -> anyhow::Result<()> {
    let names = std::iter::once("run.yaml".into()).chain((2..).map(|number| format!("run-{number}.yaml")));
    let path = names.map(|name| directory.join(name)).find(|path| !path.exists()).unwrap_or_default();
    let written = File::create_new(&path).and_then(|mut file| file.write_all(yaml.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    tracing::info!("the manifest is in {}", path.display());
    Ok(())
}
