//! Creates a Job, and the objects that give pods their rights.

use k8s_openapi::api::core::v1::ConfigMap;

use super::{
    build::{Grant, JobRequest, PodSettings},
    owned_objects::OwnedObjects,
};

/// Its orders must exist.
pub async fn start_job(request: &JobRequest<'_>, owned: &OwnedObjects, settings: &PodSettings) -> anyhow::Result<()> {
    let orders = owned.api::<ConfigMap>().get(&request.names.orders()).await?;
    create_grant(&request.grant(&orders, &owned.owner), owned).await?;
    owned.create(&request.job(&owned.owner, settings)?).await
}

pub async fn create_grant(grant: &Grant, owned: &OwnedObjects) -> anyhow::Result<()> {
    if let Some(account) = &grant.account {
        owned.create(account).await?;
    }
    owned.create(&grant.role).await?;
    owned.create(&grant.binding).await
}
