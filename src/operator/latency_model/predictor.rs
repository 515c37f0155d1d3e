//! Keeps the Deployment and the Service that serve a model as its spec asks.

use anyhow::{Context, ensure};
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Service, ServiceAccount},
    rbac::v1::{Role, RoleBinding},
};
use kube::{
    Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    build::{self, SPEC_HASH_ANNOTATION},
    names::{Holder, PredictorNames, predictor_names, predictor_url},
    repair::our_part,
    seen::Serving,
};
use crate::{
    api::LatencyModel,
    base::hash::short_hash,
    operator::{
        build::{Grant, PodSettings},
        owned_objects::{Child, OwnedObjects},
    },
};

/// A hash of what was stored in place of what we asked for. A webhook may change an image, and the API server a quantity.
const ADMITTED_ANNOTATION: &str = "inferslo.dev/admitted-hash";
const FIELD_MANAGER: &str = "inferslo";

/// How it is served, and at which URL. A fault here holds up nothing else.
pub async fn converge(
    model: &LatencyModel,
    has_model: bool,
    owned: &OwnedObjects,
    settings: &PodSettings,
) -> (Serving, Option<String>) {
    let mut url = model.status.as_ref().and_then(|status| status.predictor_url.clone());
    url.take_if(|_| model.spec.predictor.is_none());
    let attempt = async {
        let (services, deployments) =
            (namesakes::<Service>(model, owned).await?, namesakes::<Deployment>(model, owned).await?);
        let Some(predictor) = &model.spec.predictor else {
            remove(&services, owned).await?;
            return remove(&deployments, owned).await.map(|()| Serving::NotAsked);
        };
        let names = PredictorNames::choose(model, holders(&services, model), holders(&deployments, model));
        let service = named(services, &names.service);
        url = service.as_ref().filter(|it| owned.owns(*it)).map(|_| predictor_url(model, &names.service));
        let (mut wanted, grant) = build::predictor_deployment(model, predictor.replicas, &owned.owner, settings)?;
        wanted.metadata.name = Some(names.deployment.clone());
        let deployment = named(deployments, &names.deployment);
        let grant_fault = restore_grant(&grant, owned).await?;
        let deployment = keep_deployment(wanted, deployment, owned).await?;

        let mut wanted = build::predictor_service(model, has_model, &owned.owner);
        wanted.metadata.name = Some(names.service.clone());
        keep_service(wanted, service, owned).await?;
        url = Some(predictor_url(model, &names.service));
        Ok(match (grant_fault, deployment.status.and_then(|status| status.available_replicas)) {
            (Some(fault), _) => Serving::Unavailable(fault),
            (None, Some(1..)) => Serving::Available,
            (None, _) => Serving::Unavailable(format!("Deployment {} has no ready pod", names.deployment)),
        })
    };
    let serving = attempt.await.unwrap_or_else(|error: anyhow::Error| Serving::Unavailable(format!("{error:#}")));
    (serving, url)
}

/// What has each of the names that a predictor may have.
async fn namesakes<K: Child>(model: &LatencyModel, owned: &OwnedObjects) -> kube::Result<[Option<K>; 2]> {
    let (api, [usual, spare]) = (owned.api::<K>(), predictor_names(model));
    Ok([api.get_opt(&usual).await?, api.get_opt(&spare).await?])
}

fn holders<K: Child>(namesakes: &[Option<K>; 2], model: &LatencyModel) -> [Holder; 2] {
    namesakes.each_ref().map(|object| Holder::of(object.as_ref().map(Resource::meta), model))
}

fn named<K: Child>(namesakes: [Option<K>; 2], name: &str) -> Option<K> {
    namesakes.into_iter().flatten().find(|object| object.name_any() == name)
}

async fn keep_deployment(
    mut wanted: Deployment,
    found: Option<Deployment>,
    owned: &OwnedObjects,
) -> anyhow::Result<Deployment> {
    let current = if_current(found, &wanted, owned)?;
    // Any number of pods but none may be an autoscaler's choice.
    let scaled = current.as_ref().and_then(|it| it.spec.as_ref()?.replicas).filter(|replicas| *replicas > 0);
    if let Some(spec) = &mut wanted.spec {
        spec.replicas = scaled.or(spec.replicas);
    }
    let template = |deployment: &Deployment| json!(deployment.spec.as_ref().map(|spec| &spec.template));
    match current {
        Some(found) if scaled.is_some() && !is_edited(&found, &wanted, template) => Ok(found),
        _ => {
            admit(write(&wanted.name_any(), &Patch::Apply(json!(wanted)), owned).await?, &wanted, template, owned).await
        }
    }
}

async fn keep_service(wanted: Service, found: Option<Service>, owned: &OwnedObjects) -> anyhow::Result<()> {
    let spec = |service: &Service| {
        let mut spec = service.spec.clone().unwrap_or_default();
        spec.publish_not_ready_addresses.get_or_insert(false);
        json!(spec)
    };
    let patch = match if_current(found, &wanted, owned)? {
        None => Patch::Apply(json!(wanted)),
        Some(found) if !is_edited(&found, &wanted, spec) => return Ok(()),
        // An apply would put our port beside one whose number was changed, and be refused.
        Some(found) => {
            let mut repaired = spec(&wanted);
            for label in found.spec.iter().flat_map(|spec| spec.selector.iter().flatten()).map(|(label, _)| label) {
                repaired["selector"][label] = repaired["selector"][label].take();
            }
            Patch::Merge(json!({"spec": repaired}))
        }
    };
    admit(write(&wanted.name_any(), &patch, owned).await?, &wanted, spec, owned).await.map(drop)
}

/// `found`, if it was made from what we would ask for now.
fn if_current<K: Child>(found: Option<K>, wanted: &K, owned: &OwnedObjects) -> anyhow::Result<Option<K>> {
    let is_free = found.iter().all(|found| owned.owns(found));
    ensure!(is_free, "{} {} is not this model's", K::kind(&()), wanted.name_any());
    Ok(found.filter(|it| it.annotations().get(SPEC_HASH_ANNOTATION) == wanted.annotations().get(SPEC_HASH_ANNOTATION)))
}

fn is_edited<K: Child>(found: &K, wanted: &K, part: impl Fn(&K) -> Value) -> bool {
    difference(found, wanted, part).is_some_and(|hash| found.annotations().get(ADMITTED_ANNOTATION) != Some(&hash))
}

/// A hash of how the `part` of `found` differs from that of `wanted`, if it does.
fn difference<K>(found: &K, wanted: &K, part: impl Fn(&K) -> Value) -> Option<String> {
    let (ours, wanted) = (our_part(&part(found), &part(wanted)), part(wanted));
    (ours != wanted).then(|| short_hash(&(ours, wanted)))
}

/// Notes what our own write has become, so that it is never taken for an edit and written again.
async fn admit<K: Child>(
    written: K,
    wanted: &K,
    part: impl Fn(&K) -> Value,
    owned: &OwnedObjects,
) -> anyhow::Result<K> {
    let hash = difference(&written, wanted, part);
    if hash.as_ref() == written.annotations().get(ADMITTED_ANNOTATION) {
        return Ok(written);
    }
    write(&wanted.name_any(), &Patch::Merge(json!({"metadata": {"annotations": {ADMITTED_ANNOTATION: hash}}})), owned)
        .await
}

async fn write<K: Child>(name: &str, patch: &Patch<Value>, owned: &OwnedObjects) -> anyhow::Result<K> {
    let params = PatchParams { force: matches!(patch, Patch::Apply(_)), ..PatchParams::apply(FIELD_MANAGER) };
    let written = owned.api::<K>().patch(name, &params, patch).await;
    written.with_context(|| format!("could not write {} {name}", K::kind(&())))
}

/// Makes what is missing. The operator may not change a Role, so it only says which has lost what the pods need.
async fn restore_grant(grant: &Grant, owned: &OwnedObjects) -> anyhow::Result<Option<String>> {
    fn lacks<T: PartialEq>(found: Option<Vec<T>>, wanted: &Option<Vec<T>>) -> bool {
        let found = found.unwrap_or_default();
        wanted.iter().flatten().any(|item| !found.contains(item))
    }
    if let Some(account) = &grant.account {
        find_or_create::<ServiceAccount>(account, owned).await?;
    }
    let role = find_or_create::<Role>(&grant.role, owned).await?;
    let binding = find_or_create::<RoleBinding>(&grant.binding, owned).await?;
    let edited = match (role, binding) {
        (Some(role), _) if lacks(role.rules.clone(), &grant.role.rules) => "Role",
        (_, Some(binding)) if lacks(binding.subjects.clone(), &grant.binding.subjects) => "RoleBinding",
        _ => return Ok(None),
    };
    Ok(Some(format!("{edited} {} has been changed; delete it, and it is made again", grant.role.name_any())))
}

async fn find_or_create<K: Child>(wanted: &K, owned: &OwnedObjects) -> anyhow::Result<Option<K>> {
    match owned.api::<K>().get_opt(&wanted.name_any()).await {
        Ok(Some(found)) => Ok(Some(found)),
        // An operator that still has the rights of an older chart may create it, but not read it.
        Err(kube::Error::Api(refusal)) if refusal.code == 403 => owned.create(wanted).await.map(|()| None),
        Ok(None) => owned.create(wanted).await.map(|()| None),
        Err(error) => Err(error.into()),
    }
}

async fn remove<K: Child>(namesakes: &[Option<K>; 2], owned: &OwnedObjects) -> anyhow::Result<()> {
    for found in namesakes.iter().flatten().filter(|it| owned.owns(*it) && it.meta().deletion_timestamp.is_none()) {
        owned.delete::<K>(&found.name_any()).await?;
    }
    Ok(())
}
