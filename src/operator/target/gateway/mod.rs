//! Follows a pool's HTTPRoute to its Gateway's address.

mod listener;
mod objects;
mod path;
mod precedence;
#[cfg(test)]
mod tests;
mod way;

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, ResourceExt, api::ListParams};

use listener::Listener;
use objects::{HttpRoute, Labels, Parent, ParentKey, is_accepted};
use way::Finder;
pub use way::Way;

use super::{
    cluster::{Cluster, allowed, found},
    obstacle::{Obstacle, missing},
    pool::Pool,
};
use crate::api::BenchmarkRunSpec;

const GROUP: &str = "gateway.networking.k8s.io";
/// Each kind with its group and version.
const PARENTS: [(&str, &str, &str); 3] = [
    ("Gateway", GROUP, "v1"),
    ("ListenerSet", GROUP, "v1"),
    ("XListenerSet", "gateway.networking.x-k8s.io", "v1alpha1"),
];

impl Cluster<'_> {
    /// At least one, the best first. `address` stands for the Gateway's own.
    pub(super) async fn ways(
        &self,
        pool: &Pool,
        route: Option<&str>,
        address: Option<&str>,
        spec: &BenchmarkRunSpec,
    ) -> anyhow::Result<Vec<Way>> {
        let finder = Finder { routes: &self.routes().await?, pool, spec };
        let route = finder.route(route)?;
        let mut parents = route.spec.parent_refs.clone();
        parents.retain(|parent| PARENTS.iter().any(|(kind, ..)| *kind == parent.key(route).kind));
        parents.sort_by_key(|parent| !is_accepted(route, parent));
        if parents.is_empty() && address.is_some() {
            parents.push(Default::default());
        }
        let labels = self.labels_of(&route.namespace().unwrap_or_default()).await?;
        let (mut ways, mut obstacles) = (Vec::new(), Vec::new());
        for parent in &parents {
            let listeners = match address {
                Some(address) => Ok(vec![Listener::at(address, route, parent)]),
                None => Obstacle::within(self.listeners(&parent.key(route)).await)?,
            };
            match listeners.and_then(|listeners| finder.ways(route, parent, &listeners, labels.as_ref())) {
                Ok(more) => ways.extend(more),
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        // While one parent may yet serve the route, it is worth waiting for.
        let obstacle = obstacles.into_iter().min_by_key(|obstacle| matches!(obstacle, Obstacle::Unusable(_)));
        let no_parent = || Obstacle::Wait(format!("{} names no Gateway", finder.title(route)));
        if ways.is_empty() { Err(obstacle.unwrap_or_else(no_parent).into()) } else { Ok(ways) }
    }

    pub(super) async fn has_a_route_to(&self, pool: &Pool, spec: &BenchmarkRunSpec) -> kube::Result<bool> {
        Ok(!Finder { routes: &self.routes().await?, pool, spec }.leading().is_empty())
    }

    /// Any of them may outrank the pool's. An operator that is kept to some namespaces reads ours and its Gateways'.
    async fn routes(&self) -> kube::Result<Vec<HttpRoute>> {
        let list = async |namespace: Option<&str>| {
            let api = self.api::<HttpRoute>(namespace, GROUP, "v1", "HTTPRoute");
            Ok(found(api.list(&ListParams::default()).await)?.map(|routes| routes.items).unwrap_or_default())
        };
        if let Some(everywhere) = allowed(list(None).await)? {
            return Ok(everywhere);
        }
        let mut routes = list(Some(self.namespace)).await?;
        let parents = routes.iter().flat_map(|route| route.spec.parent_refs.iter().map(|it| it.key(route).namespace));
        for namespace in BTreeSet::from_iter(parents.filter(|namespace| namespace != self.namespace)) {
            routes.extend(allowed(list(Some(&namespace)).await)?.into_iter().flatten());
        }
        Ok(routes)
    }

    /// A ListenerSet's come with those of its Gateway, since they share its ports.
    async fn listeners(&self, key: &ParentKey) -> anyhow::Result<Vec<Listener>> {
        let parent = self.parent(key).await?;
        let Some(gateway_key) = parent.spec.parent_ref.as_ref().map(|it| it.key(&parent)) else {
            return Ok(Listener::all_of(key, &parent, &parent));
        };
        let gateway = self.parent(&gateway_key).await?;
        let of_gateway = Listener::all_of(&gateway_key, &gateway, &gateway);
        Ok(Listener::all_of(key, &parent, &gateway).into_iter().chain(of_gateway).collect())
    }

    async fn parent(&self, ParentKey { kind, namespace, name }: &ParentKey) -> anyhow::Result<Parent> {
        let missing = || missing(&format!("{kind} {name}"));
        let (_, group, version) = PARENTS.iter().find(|(known, ..)| known == kind).ok_or_else(missing)?;
        Ok(found(self.api(Some(namespace), group, version, kind).get(name).await)?.ok_or_else(missing)?)
    }

    async fn labels_of(&self, namespace: &str) -> kube::Result<Option<Labels>> {
        let metadata = Api::<Namespace>::all(self.client.clone()).get_metadata_opt(namespace).await;
        Ok(allowed(metadata)?.flatten().map(|namespace| namespace.labels().clone()))
    }
}
