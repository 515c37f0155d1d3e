//! The models that a run's requests name, and how much context they have.

use std::time::Duration;

use anyhow::Context as _;
use tokio::time::timeout;

use super::config::RunConfig;
use crate::{
    client::{Access, Catalog, Composer, Credentials, MODEL_HEADER, RequestModel},
    http::Server,
    measure::{Limit, ModelSlo},
    workload::ContextLimit,
};

/// A network policy may keep us from the pods, and then the gateway's word has to do.
const POD_TIMEOUT: Duration = Duration::from_secs(3);

const UNLISTED: &str = "spec.models is not set, and the server's models could not be listed";

/// Whether that is why a run with this message did not start.
pub fn listed_no_models(message: &str) -> bool {
    message.contains(UNLISTED)
}

/// The server is asked only for what the spec and the rows of a log leave open.
pub async fn models_and_context(
    RunConfig { spec, access, .. }: &RunConfig,
    of_rows: &[String],
    server: &Server,
    composer: &Composer,
    needs_context: bool,
) -> anyhow::Result<(Vec<RequestModel>, ContextLimit)> {
    let must_ask =
        (spec.models.is_empty() && of_rows.is_empty()) || (needs_context && spec.target.context_tokens.is_none());
    let catalog = if must_ask { Catalog::fetch(server, composer).await } else { Ok(Catalog::default()) };
    let mut models: Vec<_> = (spec.models.iter())
        .map(|model| RequestModel {
            name: model.name.clone(),
            is_adapter: model.adapter,
            objective: model.objective.clone(),
            ..RequestModel::default()
        })
        .chain(of_rows.iter().map(|name| RequestModel { name: name.clone(), ..RequestModel::default() }))
        .collect();
    if models.is_empty() {
        let listed = catalog.as_ref().map_err(|error| anyhow::anyhow!("{error:#}")).and_then(Catalog::first);
        let listed = pods_model(access, catalog.as_ref().ok(), composer).await.map_or(listed.map(String::from), Ok);
        let name =
            listed.or_else(|error| composer.protocol.capabilities().default_model.map(String::from).ok_or(error));
        let name = name.context(UNLISTED)?;
        models.push(RequestModel { name, ..RequestModel::default() });
    }
    let slos = ModelSlo::of_each(spec, models.len());
    for (model, slo) in models.iter_mut().zip(slos) {
        [model.ttft, model.tpot] = [Limit::Ttft, Limit::Tpot].map(|limit| slo.limits.get(&limit).copied());
    }
    let names: Vec<_> = models.iter().map(|model| model.name.as_str()).collect();
    let listed = catalog.unwrap_or_default().context(&names);
    let context = spec.target.context_tokens.map_or(listed, |total| ContextLimit { total: Some(total), input: None });
    Ok((models, context))
}

/// A gateway may list the models of all its pools, or none, so its first need not be these pods'.
async fn pods_model(access: &Access, of_gateway: Option<&Catalog>, composer: &Composer) -> Option<String> {
    if let Some((_, routed)) = access.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(MODEL_HEADER)) {
        return Some(routed.clone());
    }
    let pod = access.pods.first().filter(|_| of_gateway.is_none_or(|catalog| catalog.names().count() != 1))?;
    let pod = Access::default().server(pod, &Credentials::default()).ok()?;
    let own = timeout(POD_TIMEOUT, Catalog::fetch(&pod, composer)).await.ok()?.ok()?;
    let is_offered = |name: &&str| of_gateway.is_none_or(|catalog| catalog.names().any(|listed| listed == *name));
    own.first().ok().filter(is_offered).map(String::from)
}
