//! Reading the objects around a target, whose kinds may not be installed.

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};

pub struct Cluster<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
}

impl Cluster<'_> {
    /// For kinds whose CRD may not be installed.
    pub fn dynamic(&self, namespace: &str, group: &str, version: &str, kind: &str) -> Api<DynamicObject> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        Api::namespaced_with(self.client.clone(), namespace, &resource)
    }
}

/// An object that is not there, or whose kind is not, is `None`.
pub fn found<T>(result: kube::Result<T>) -> kube::Result<Option<T>> {
    match result {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
        result => result.map(Some),
    }
}
