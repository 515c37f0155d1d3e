//! The names of what a model owns.

use kube::{Resource, ResourceExt, api::ObjectMeta};

use crate::{api::LatencyModel, base::hash::short_hash, operator::owner};

pub const PREDICTOR_PORT: u16 = 8001;

pub fn config_map_name(model: &LatencyModel) -> String {
    model.spec.publish.config_map.clone().unwrap_or_else(|| format!("{}-latency", model.name_any()))
}

pub fn version_name(model: &LatencyModel, version: u32) -> String {
    owner::names(model, format!("v{version}")).0
}

pub fn pool_name(model: &LatencyModel) -> String {
    owner::names(model, "pool").0
}

pub fn picker_samples_name(model: &LatencyModel) -> String {
    owner::names(model, "picker").0
}

/// The usual name, and one for when that cannot be had. Neither holds the UID, since pickers are set up with it.
pub fn predictor_names(model: &LatencyModel) -> [String; 2] {
    let name = model.name_any();
    let start: String = name.replace('.', "-").chars().take(36).collect();
    [format!("{name}-predictor"), format!("predictor-{}-{}", start.trim_end_matches('-'), short_hash(&name))]
}

pub fn predictor_url(model: &LatencyModel, service: &str) -> String {
    format!("http://{service}.{}.svc:{PREDICTOR_PORT}", model.namespace().unwrap_or_default())
}

/// Who has an object of some name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    /// Or nobody soon: it is going, as do the children of a model that was deleted and made again.
    Nobody,
    Model,
    Other,
}

impl Holder {
    pub fn of(object: Option<&ObjectMeta>, model: &LatencyModel) -> Self {
        let Some(object) = object else { return Self::Nobody };
        let mut owners = object.owner_references.iter().flatten();
        match owners.find(|owner| owner.kind == LatencyModel::kind(&()) && owner.name == model.name_any()) {
            Some(owner) if Some(&owner.uid) == model.metadata.uid.as_ref() => Self::Model,
            None if object.deletion_timestamp.is_none() => Self::Other,
            _ => Self::Nobody,
        }
    }
}

pub struct PredictorNames {
    pub service: String,
    pub deployment: String,
}

impl PredictorNames {
    /// From who holds each of [`predictor_names`]. What the model has already keeps its name.
    pub fn choose(model: &LatencyModel, services: [Holder; 2], deployments: [Holder; 2]) -> Self {
        let [usual, spare] = predictor_names(model);
        let is_valid =
            usual.len() <= 63 && !usual.contains('.') && usual.starts_with(|it: char| it.is_ascii_lowercase());
        let is_taken = [services[0], deployments[0]].contains(&Holder::Other);
        let url = model.status.as_ref().and_then(|status| status.predictor_url.as_ref());
        let had_spare =
            [services[1], deployments[1]].contains(&Holder::Model) || url == Some(&predictor_url(model, &spare));
        let service =
            if services[0] == Holder::Model || (is_valid && !is_taken && !had_spare) { &usual } else { &spare };
        let deployment = match deployments {
            [Holder::Model, _] => &usual,
            [Holder::Other, _] | [_, Holder::Model] => &spare,
            _ => service,
        };
        Self { service: service.clone(), deployment: deployment.clone() }
    }
}
