//! Reads all that a decision about a model rests on, live from the API server.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use serde::{Deserialize, Serialize};

use super::{config_map_name, sources};
use crate::{
    api::{BenchmarkRun, LatencyModel, Scores},
    latency::MODEL_FILE,
    operator::{
        family::{Family, Leftover},
        job::JobState,
    },
    pod::{Letter, Names, SampleSource, TrainingOrder, TrainingResult},
};

pub const PUBLICATION_ANNOTATION: &str = "inferslo.dev/publication";

#[derive(Clone, Debug)]
pub struct Seen {
    pub sources: Result<Vec<SampleSource>, String>,
    /// There is one at a time.
    pub training: Option<Training>,
    /// What remains of other trainings.
    pub leftovers: Vec<Leftover>,
    pub destination: Destination,
}

#[derive(Clone, Debug)]
pub struct Training {
    pub names: Names,
    pub order: TrainingOrder,
    pub job: JobState,
    pub result: Option<TrainingResult>,
    pub children: Vec<Leftover>,
}

/// The ConfigMap that the model is to be in.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Empty,
    Foreign,
    Holds(Publication),
}

/// What the status says of a published model. It is kept with the model, so the two cannot disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub job: String,
    pub generation: i64,
    pub trained_at: Timestamp,
    pub samples: u64,
    pub scores: Scores,
}

pub async fn observe(model: &LatencyModel, family: &Family) -> anyhow::Result<(Seen, Option<ConfigMap>)> {
    // Chosen here and not by the API server, which would refuse a selector that merely matches nothing.
    let mut runs = family.api::<BenchmarkRun>().list(&ListParams::default()).await?;
    runs.items.retain(|run| sources::selects(model, run));

    let (mut training, mut leftovers) = (None, Vec::new());
    for (job, children) in family.by_job().await? {
        match read_training(family, Names(job), &children).await? {
            Some(found) if training.is_none() => training = Some(found),
            _ => leftovers.extend(children),
        }
    }

    let published = family.api::<ConfigMap>().get_opt(&config_map_name(model)).await?;
    let destination = match &published {
        Some(config_map) if !family.owns(config_map) => Destination::Foreign,
        published => published.as_ref().and_then(publication).map_or(Destination::Empty, Destination::Holds),
    };
    Ok((Seen { sources: sources::choose(&runs.items), training, leftovers, destination }, published))
}

/// `None` for one that is damaged or half removed. Training can be repeated, so it is simply cleared away.
async fn read_training(family: &Family, names: Names, children: &[Leftover]) -> anyhow::Result<Option<Training>> {
    // The Job is read first: a trainer writes its result before it exits, so the result is never missed.
    let job = JobState::observe(family, &names).await?;
    let api = family.api::<ConfigMap>();
    let Some(Ok(Some(order))) = api.get_opt(&names.orders()).await?.as_ref().map(TrainingOrder::get) else {
        return Ok(None);
    };
    let result = match api.get_opt(&names.result(0)).await?.as_ref().map(TrainingResult::get) {
        Some(Ok(result)) => result,
        // A launch that was cut short, which is taken up again.
        None if job == JobState::Missing => None,
        _ => return Ok(None),
    };
    Ok(Some(Training { names, order, job, result, children: children.to_vec() }))
}

fn publication(config_map: &ConfigMap) -> Option<Publication> {
    config_map.binary_data.as_ref()?.get(MODEL_FILE)?;
    serde_json::from_str(config_map.metadata.annotations.as_ref()?.get(PUBLICATION_ANNOTATION)?).ok()
}
