//! Keeps the Deployment and the Service that serve a model as its spec asks.

use anyhow::{Context, ensure};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};

use super::{
    build::{self, SPEC_HASH_ANNOTATION},
    names::predictor_name,
    seen::Serving,
};
use crate::{
    api::LatencyModel,
    operator::{
        build::{Grant, PodSettings},
        launch::create_grant,
        owned_objects::{Child, OwnedObjects},
    },
};

/// A fault here holds up nothing else.
pub async fn converge(model: &LatencyModel, has_model: bool, owned: &OwnedObjects, settings: &PodSettings) -> Serving {
    let attempt = async {
        let name = predictor_name(model);
        let Some(predictor) = &model.spec.predictor else {
            remove::<Service>(&name, owned).await?;
            return remove::<Deployment>(&name, owned).await.map(|()| Serving::NotAsked);
        };
        let (deployment, grant) = build::predictor_deployment(model, predictor.replicas, &owned.owner, settings)?;
        let deployment = apply(deployment, Some(&grant), owned).await?;
        apply(build::predictor_service(model, has_model, &owned.owner), None, owned).await?;
        Ok(match deployment.status.and_then(|status| status.available_replicas) {
            Some(1..) => Serving::Available,
            _ => Serving::Unavailable(format!("Deployment {name} has no ready pod")),
        })
    };
    attempt.await.unwrap_or_else(|error: anyhow::Error| Serving::Unavailable(format!("{error:#}")))
}

/// Writes only if what we ask for has changed, and then creates `grant` first.
async fn apply<K: Child>(wanted: K, grant: Option<&Grant>, owned: &OwnedObjects) -> anyhow::Result<K> {
    let (api, kind, name) = (owned.api::<K>(), K::kind(&()), wanted.name_any());
    if let Some(found) = api.get_opt(&name).await? {
        ensure!(owned.owns(&found), "{kind} {name} is not this model's");
        if found.annotations().get(SPEC_HASH_ANNOTATION) == wanted.annotations().get(SPEC_HASH_ANNOTATION) {
            return Ok(found);
        }
    }
    if let Some(grant) = grant {
        create_grant(grant, owned).await?;
    }
    let applied = api.patch(&name, &PatchParams::apply("inferslo").force(), &Patch::Apply(wanted)).await;
    applied.with_context(|| format!("could not write {kind} {name}"))
}

async fn remove<K: Child>(name: &str, owned: &OwnedObjects) -> anyhow::Result<()> {
    if owned
        .api::<K>()
        .get_opt(name)
        .await?
        .is_some_and(|found| owned.owns(&found) && found.meta().deletion_timestamp.is_none())
    {
        owned.api::<K>().delete(name, &DeleteParams::default()).await?;
    }
    Ok(())
}
