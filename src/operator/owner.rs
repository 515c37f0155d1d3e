//! A resource as an owner: the names, labels and owner reference of what it makes.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Resource, ResourceExt, api::ObjectMeta};

use crate::{base::hash::short_hash, pod::JobNames};

pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "inferslo");
pub const OWNER_LABEL: &str = "inferslo.dev/owner-uid";
/// The Job that an object belongs with. A published model has none, and outlives them all.
pub const JOB_LABEL: &str = "inferslo.dev/job";

pub fn selector_of_all() -> String {
    format!("{}={}", MANAGED_BY.0, MANAGED_BY.1)
}

/// The names for one of `owner`'s Jobs. The UID keeps a resource from meeting the children of an earlier namesake.
pub fn names(owner: &impl Resource, suffix: impl std::fmt::Display) -> JobNames {
    // A Job's name and a pod's index have to fit in a host name, which has 63 characters and no dots.
    let name: String = owner.name_any().replace('.', "-").chars().take(36).collect();
    JobNames(format!("{}-{}-{suffix}", name.trim_end_matches('-'), short_hash(&owner.uid())))
}

pub struct Owner {
    pub namespace: String,
    reference: OwnerReference,
}

impl Owner {
    pub fn of<K: Resource<DynamicType = ()>>(resource: &K) -> anyhow::Result<Self> {
        let reference = resource.owner_ref(&()).context("the resource has no UID")?;
        let reference = OwnerReference { controller: Some(true), ..reference };
        Ok(Self { namespace: resource.namespace().unwrap_or_default(), reference })
    }

    /// The label selector of all that it owns.
    pub fn selector(&self) -> String {
        format!("{OWNER_LABEL}={}", self.reference.uid)
    }

    pub fn owns(&self, object: &impl Resource) -> bool {
        object.owner_references().iter().any(|owner| owner.uid == self.reference.uid)
    }

    pub fn labels(&self, job: Option<&JobNames>) -> BTreeMap<String, String> {
        let labels = [MANAGED_BY, (OWNER_LABEL, &self.reference.uid)]
            .into_iter()
            .chain(job.map(|names| (JOB_LABEL, names.0.as_str())));
        labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub fn metadata(&self, name: String, job: Option<&JobNames>) -> ObjectMeta {
        let owner_references = Some(vec![self.reference.clone()]);
        ObjectMeta { name: Some(name), labels: Some(self.labels(job)), owner_references, ..ObjectMeta::default() }
    }

    pub fn config_map(&self, name: String, job: Option<&JobNames>) -> ConfigMap {
        ConfigMap { metadata: self.metadata(name, job), ..ConfigMap::default() }
    }
}
