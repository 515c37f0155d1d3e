//! The objects that one resource owns: their names and labels, and finding, making and removing them.

use std::{collections::BTreeMap, fmt::Debug};

use anyhow::Context;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{batch::v1::Job, core::v1::ConfigMap},
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, ListParams, ObjectMeta, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{base::hash::short_hash, pod::Names};

pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "inferslo");
const OWNER: &str = "inferslo.dev/owner-uid";
/// The Job that an object belongs with. A published model has none, and outlives them all.
const JOB: &str = "inferslo.dev/job";

pub fn selector_of_all() -> String {
    format!("{}={}", MANAGED_BY.0, MANAGED_BY.1)
}

/// The names for one of `owner`'s Jobs. The UID keeps a resource from meeting the children of an earlier namesake.
pub fn names(owner: &impl Resource, suffix: impl std::fmt::Display) -> Names {
    // A Job's name and a pod's index have to fit in a host name, which has 63 characters and no dots.
    let name: String = owner.name_any().replace('.', "-").chars().take(36).collect();
    Names(format!("{}-{}-{suffix}", name.trim_end_matches('-'), short_hash(&owner.uid())))
}

pub trait Child:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Serialize + DeserializeOwned
{
}

impl<K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Serialize + DeserializeOwned> Child
    for K
{
}

pub struct OwnedObjects {
    pub client: Client,
    pub namespace: String,
    owner: OwnerReference,
}

/// A child that belongs with a Job that is no longer wanted.
#[derive(Clone, Debug, PartialEq)]
pub enum Leftover {
    Job(String),
    ConfigMap(String),
}

impl OwnedObjects {
    pub fn of<K: Resource<DynamicType = ()>>(owner: &K, client: &Client) -> anyhow::Result<Self> {
        let reference = owner.owner_ref(&()).context("the resource has no UID")?;
        let owner_reference = OwnerReference { controller: Some(true), ..reference };
        Ok(Self { client: client.clone(), namespace: owner.namespace().unwrap_or_default(), owner: owner_reference })
    }

    pub fn api<K: Child>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub fn owns(&self, object: &impl Resource) -> bool {
        object.owner_references().iter().any(|owner| owner.uid == self.owner.uid)
    }

    pub fn labels(&self, job: Option<&Names>) -> BTreeMap<String, String> {
        let labels = [MANAGED_BY, (OWNER, &self.owner.uid)].into_iter().chain(job.map(|names| (JOB, names.0.as_str())));
        labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub fn metadata(&self, name: String, job: Option<&Names>) -> ObjectMeta {
        let owner_references = Some(vec![self.owner.clone()]);
        ObjectMeta { name: Some(name), labels: Some(self.labels(job)), owner_references, ..ObjectMeta::default() }
    }

    pub fn config_map(&self, name: String, job: Option<&Names>) -> ConfigMap {
        ConfigMap { metadata: self.metadata(name, job), ..ConfigMap::default() }
    }

    /// The objects that belong with the Job `names`, and that `also` selects.
    pub async fn list<K: Child>(&self, names: &Names, also: Option<&str>) -> kube::Result<Vec<K>> {
        let selector = [Some(format!("{JOB}={}", names.0)), also.map(str::to_owned)].into_iter().flatten();
        Ok(self.api().list(&ListParams::default().labels(&selector.collect::<Vec<_>>().join(","))).await?.items)
    }

    /// All of one kind that the resource owns.
    pub async fn all<K: Child>(&self) -> kube::Result<Vec<K>> {
        let params = ListParams::default().labels(&format!("{OWNER}={}", self.owner.uid));
        Ok(self.api::<K>().list(&params).await?.into_iter().filter(|child| self.owns(child)).collect())
    }

    /// The names of the Jobs that have children here, each with those children.
    pub async fn by_job(&self) -> kube::Result<BTreeMap<String, Vec<Leftover>>> {
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        let jobs = self.members::<Job>().await?.into_iter().map(|(job, name)| (job, Leftover::Job(name)));
        let config_maps =
            self.members::<ConfigMap>().await?.into_iter().map(|(job, name)| (job, Leftover::ConfigMap(name)));
        jobs.chain(config_maps).for_each(|(job, child)| by_job.entry(job).or_default().push(child));
        Ok(by_job)
    }

    async fn members<K: Child>(&self) -> kube::Result<Vec<(String, String)>> {
        let params = ListParams::default().labels(&format!("{OWNER}={}", self.owner.uid));
        let children = self.api::<K>().list_metadata(&params).await?.into_iter().filter(|child| self.owns(child));
        Ok(children.filter_map(|child| Some((child.labels().get(JOB)?.clone(), child.name_any()))).collect())
    }

    /// Names are predictable, so a pass that is repeated creates nothing new.
    pub async fn create<K: Child>(&self, child: &K) -> anyhow::Result<()> {
        match self.api().create(&PostParams::default(), child).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
            created => {
                created.map(drop).with_context(|| format!("could not create {} {}", K::kind(&()), child.name_any()))
            }
        }
    }

    /// Fails if the ConfigMap has changed since it was read.
    pub async fn replace(&self, config_map: &ConfigMap) -> anyhow::Result<()> {
        let name = config_map.name_any();
        let replaced = self.api().replace(&name, &PostParams::default(), config_map).await;
        replaced.map(drop).with_context(|| format!("could not write ConfigMap {name}"))
    }

    pub async fn remove(&self, leftover: &Leftover) -> anyhow::Result<()> {
        match leftover {
            // The Job then stays in sight until its pods are gone.
            Leftover::Job(name) => self.delete_with::<Job>(name, &DeleteParams::foreground()).await,
            Leftover::ConfigMap(name) => self.delete::<ConfigMap>(name).await,
        }
    }

    pub async fn delete<K: Child>(&self, name: &str) -> anyhow::Result<()> {
        self.delete_with::<K>(name, &DeleteParams::default()).await
    }

    async fn delete_with<K: Child>(&self, name: &str, params: &DeleteParams) -> anyhow::Result<()> {
        match self.api::<K>().delete(name, params).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
            deleted => deleted.map(drop).with_context(|| format!("could not delete {} {name}", K::kind(&()))),
        }
    }
}
