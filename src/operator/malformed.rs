//! A resource that this build cannot read, as one that was stored under another version's CRD.

use jiff::Timestamp;
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, ListParams, PostParams},
};
use serde_json::{from_value, json};

use super::{
    conditions::{Conditions, INVALID_SPEC, READY, RECONCILING, STALLED},
    metrics::Source,
    queue::HOLDS_PODS_LABEL,
};
use crate::base::text::clip;

/// Says so in its conditions, and leaves the rest of its status for when it has been mended.
pub async fn stall<K: Resource<DynamicType = ()>>(source: &Source, cause: &str, client: &Client) -> anyhow::Result<()> {
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), &source.namespace, &ApiResource::erase::<K>(&()));
    let mut object = api.get(&source.name).await?;
    // Nobody would stop its workers, or free its servers for other runs.
    let held = ListParams::default().labels(HOLDS_PODS_LABEL);
    let config_maps = Api::<ConfigMap>::namespaced(client.clone(), &source.namespace);
    for orders in config_maps.list_metadata(&held).await? {
        if orders.owner_references().iter().any(|owner| Some(&owner.uid) == object.metadata.uid.as_ref()) {
            config_maps.delete(&orders.name_any(), &DeleteParams::default()).await?;
        }
    }
    let generation = object.metadata.generation.unwrap_or_default();
    let before: Vec<Condition> = from_value(object.data["status"]["conditions"].clone()).unwrap_or_default();
    let mut conditions =
        Conditions::replacing(before.clone(), generation, Timestamp::from_second(Timestamp::now().as_second())?);
    conditions.list.extend(before.iter().filter(|it| ![READY, RECONCILING, STALLED].contains(&&*it.type_)).cloned());
    let message = clip(&format!("the operator cannot read it: {cause}"), 800);
    conditions.set_health(Some(false), INVALID_SPEC, &message);
    if conditions.list != before {
        object.data["status"]["conditions"] = json!(conditions.list);
        object.data["status"]["observedGeneration"] = generation.into();
        api.replace_status(&source.name, &PostParams::default(), &object).await?;
    }
    Ok(())
}
