//! The objects that one resource owns: finding, making and removing them.

use std::{collections::BTreeMap, fmt::Debug};

use anyhow::Context;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{batch::v1::Job, core::v1::ConfigMap},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, ListParams, PostParams},
    core::PartialObjectMeta,
};
use serde::{Serialize, de::DeserializeOwned};

use super::owner::{JOB_LABEL, Owner};
use crate::pod::JobNames;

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
    pub owner: Owner,
}

/// A child that belongs with a Job that is no longer wanted.
#[derive(Clone, Debug, PartialEq)]
pub enum Leftover {
    Job(String),
    ConfigMap(String),
}

impl OwnedObjects {
    pub fn of<K: Resource<DynamicType = ()>>(owner: &K, client: &Client) -> anyhow::Result<Self> {
        Ok(Self { client: client.clone(), owner: Owner::of(owner)? })
    }

    pub fn api<K: Child>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.owner.namespace)
    }

    pub fn owns(&self, object: &impl Resource) -> bool {
        self.owner.owns(object)
    }

    /// The objects that belong with the Job `names`, and that `also` selects.
    pub async fn list<K: Child>(&self, names: &JobNames, also: Option<&str>) -> kube::Result<Vec<K>> {
        let selector = [Some(format!("{JOB_LABEL}={}", names.0)), also.map(str::to_owned)].into_iter().flatten();
        Ok(self.api().list(&ListParams::default().labels(&selector.collect::<Vec<_>>().join(","))).await?.items)
    }

    /// All of one kind that the resource owns.
    pub async fn all<K: Child>(&self) -> kube::Result<Vec<K>> {
        let params = ListParams::default().labels(&self.owner.selector());
        Ok(self.api::<K>().list(&params).await?.into_iter().filter(|child| self.owns(child)).collect())
    }

    /// Their names, without reading them.
    pub async fn names<K: Child>(&self) -> kube::Result<Vec<String>> {
        Ok(self.metadata::<K>().await?.iter().map(ResourceExt::name_any).collect())
    }

    /// The names of the Jobs that have children here, each with those children.
    pub async fn by_job(&self) -> kube::Result<BTreeMap<String, Vec<Leftover>>> {
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        let (jobs, config_maps) = tokio::try_join!(self.members::<Job>(), self.members::<ConfigMap>())?;
        let jobs = jobs.into_iter().map(|(job, name)| (job, Leftover::Job(name)));
        let config_maps = config_maps.into_iter().map(|(job, name)| (job, Leftover::ConfigMap(name)));
        jobs.chain(config_maps).for_each(|(job, child)| by_job.entry(job).or_default().push(child));
        Ok(by_job)
    }

    async fn members<K: Child>(&self) -> kube::Result<Vec<(String, String)>> {
        let children = self.metadata::<K>().await?.into_iter();
        Ok(children.filter_map(|child| Some((child.labels().get(JOB_LABEL)?.clone(), child.name_any()))).collect())
    }

    async fn metadata<K: Child>(&self) -> kube::Result<Vec<PartialObjectMeta<K>>> {
        let params = ListParams::default().labels(&self.owner.selector());
        Ok(self.api::<K>().list_metadata(&params).await?.into_iter().filter(|child| self.owns(child)).collect())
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
