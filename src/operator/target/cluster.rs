//! Reading the objects around a target, whose kinds may not be installed.

use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject, GroupVersionKind},
    core::DynamicResourceScope,
};

pub struct Cluster<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
}

impl Cluster<'_> {
    /// Of this namespace.
    pub fn dynamic(&self, group: &str, version: &str, kind: &str) -> Api<DynamicObject> {
        self.api(Some(self.namespace), group, version, kind)
    }

    /// Of one namespace, or of all.
    pub fn api<K>(&self, namespace: Option<&str>, group: &str, version: &str, kind: &str) -> Api<K>
    where
        K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
    {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }
}

/// An object that is not there, or whose kind is not, is `None`.
pub fn found<T>(result: kube::Result<T>) -> kube::Result<Option<T>> {
    unless(404, result)
}

/// What the operator has no right to read is `None`.
pub fn allowed<T>(result: kube::Result<T>) -> kube::Result<Option<T>> {
    unless(403, result)
}

fn unless<T>(code: u16, result: kube::Result<T>) -> kube::Result<Option<T>> {
    match result {
        Err(kube::Error::Api(status)) if status.code == code => Ok(None),
        result => result.map(Some),
    }
}
