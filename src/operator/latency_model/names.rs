//! The names of what a model owns.

use kube::ResourceExt;

use crate::{api::LatencyModel, operator::owner};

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

pub fn predictor_name(model: &LatencyModel) -> String {
    format!("{}-predictor", model.name_any())
}

pub fn predictor_url(model: &LatencyModel) -> String {
    format!("http://{}.{}.svc:{PREDICTOR_PORT}", predictor_name(model), model.namespace().unwrap_or_default())
}
