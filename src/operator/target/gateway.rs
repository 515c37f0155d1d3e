//! Follows a pool's HTTPRoute to its Gateway's address.

use std::collections::BTreeMap;

use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde_json::Value;

use super::{
    address::url,
    cluster::{Cluster, found},
    obstacle::{Obstacle, missing},
};
use crate::{
    api::PoolTarget,
    client::{Access, Endpoint},
};

const GROUP: &str = "gateway.networking.k8s.io";

pub(super) async fn access(
    cluster: &Cluster<'_>,
    pool: &PoolTarget,
    pool_group: &str,
    api_path: &str,
    needs_tls: bool,
) -> anyhow::Result<Access> {
    if let (Some(address), None) = (&pool.address, &pool.http_route) {
        return Ok(Access::single(Endpoint { url: address.clone(), metrics_url: None }));
    }
    let routes = cluster.dynamic(cluster.namespace, GROUP, "v1", "HTTPRoute").list(&ListParams::default()).await;
    let routes = found(routes)?.map(|routes| routes.items).unwrap_or_default();
    let matched = MatchedRoute::choose(&routes, pool, pool_group, api_path)?;
    if let Some(address) = &pool.address {
        return Ok(matched.through(address.trim_end_matches('/'), None));
    }
    let mut obstacle = Obstacle::Wait(format!("HTTPRoute {} names no Gateway", matched.route.name_any()));
    for parent in items(&matched.route.data["spec"]["parentRefs"]).filter(|parent| is(&parent["kind"], "Gateway")) {
        let name = parent["name"].as_str().unwrap_or_default();
        let gateways =
            cluster.dynamic(parent["namespace"].as_str().unwrap_or(cluster.namespace), GROUP, "v1", "Gateway");
        let gateway = found(gateways.get(name).await)?.ok_or_else(|| missing(&format!("Gateway {name}")));
        match gateway.and_then(|gateway| matched.through_gateway(&gateway, parent, needs_tls)) {
            Ok(access) => return Ok(access),
            Err(next) => obstacle = next,
        }
    }
    Err(obstacle.into())
}

/// A route to the pool, and what a request needs in order to match it.
pub(super) struct MatchedRoute<'a> {
    route: &'a DynamicObject,
    path_prefix: &'a str,
    headers: BTreeMap<String, String>,
}

impl<'a> MatchedRoute<'a> {
    pub fn choose(
        routes: &'a [DynamicObject],
        pool: &PoolTarget,
        pool_group: &str,
        api_path: &str,
    ) -> Result<Self, Obstacle> {
        let is_pool = |backend: &Value, route: &DynamicObject| {
            backend["group"] == pool_group
                && backend["kind"] == "InferencePool"
                && backend["name"] == *pool.name
                && is(&backend["namespace"], &route.namespace().unwrap_or_default())
        };
        let rules = |route: &'a DynamicObject| {
            items(&route.data["spec"]["rules"])
                .filter(move |rule| backends(rule).any(|backend| is_pool(backend, route)))
        };
        let chosen = |route: &&DynamicObject| pool.http_route.as_ref().is_none_or(|name| *name == route.name_any());
        let leading: Vec<_> = routes.iter().filter(chosen).filter(|route| rules(route).next().is_some()).collect();
        let route = match leading[..] {
            [route] => route,
            [] => {
                let named = pool.http_route.as_ref().map(|name| format!(" named {name}")).unwrap_or_default();
                let advice = "to call its pods directly, set route: Pods";
                return Err(Obstacle::Wait(format!(
                    "no HTTPRoute{named} leads to InferencePool {}; {advice}",
                    pool.name
                )));
            }
            _ => {
                let names = leading.iter().map(|route| route.name_any()).collect::<Vec<_>>().join(", ");
                let advice = "set spec.target.inferencePool.httpRoute to one";
                return Err(Obstacle::Unusable(format!("several HTTPRoutes lead to the pool ({names}); {advice}")));
            }
        };
        let shares = |rule: &&Value| backends(rule).any(|backend| !is_pool(backend, route));
        if rules(route).all(|rule| shares(&rule)) {
            let advice =
                "so the verdict would not be the pool's; set route: Pods, or measure the whole route by its url";
            return Err(Obstacle::Unusable(format!(
                "HTTPRoute {} splits its requests with another backend, {advice}",
                route.name_any()
            )));
        }
        if let Some(refusal) = refusal(route) {
            return Err(Obstacle::Wait(format!("HTTPRoute {} is not served: {refusal}", route.name_any())));
        }
        // A rule with no matches takes every request.
        let matches = rules(route).filter(|rule| !shares(rule)).flat_map(|rule| {
            items(&rule["matches"]).chain(items(&rule["matches"]).next().is_none().then_some(&Value::Null))
        });
        let candidates = matches.filter_map(|matcher| Self::matching(route, matcher, api_path));
        candidates.min_by_key(|matched| (matched.path_prefix.len(), matched.headers.len())).ok_or_else(|| {
            let advice = "set spec.target.inferencePool.address";
            Obstacle::Unusable(format!(
                "HTTPRoute {} has no match that a POST to {api_path} can meet; {advice}",
                route.name_any()
            ))
        })
    }

    fn matching(route: &'a DynamicObject, matcher: &'a Value, api_path: &str) -> Option<Self> {
        let path = matcher["path"]["value"].as_str().unwrap_or("/").trim_end_matches('/');
        let path_prefix = match matcher["path"]["type"].as_str().unwrap_or("PathPrefix") {
            "Exact" => path.strip_suffix(api_path)?,
            "PathPrefix" => {
                // The match may take in the start of the API's own path, as /llama/v1 does.
                let starts = api_path.match_indices('/').map(|(at, _)| &api_path[..at]);
                let prefix = starts.chain([api_path]).rev().find_map(|start| path.strip_suffix(start))?;
                Some(prefix).filter(|prefix| !format!("{prefix}/").contains("/v1/"))?
            }
            _ => return None,
        };
        let header = |header: &Value| {
            is(&header["type"], "Exact")
                .then_some((header["name"].as_str()?.to_owned(), header["value"].as_str()?.to_owned()))
        };
        let headers = items(&matcher["headers"]).map(header).collect::<Option<_>>()?;
        let can_meet = is(&matcher["method"], "POST") && items(&matcher["queryParams"]).next().is_none();
        can_meet.then_some(Self { route, path_prefix, headers })
    }

    pub fn through_gateway(
        &self,
        gateway: &DynamicObject,
        parent: &Value,
        needs_tls: bool,
    ) -> Result<Access, Obstacle> {
        let wait = |what: &str| Obstacle::Wait(format!("Gateway {} has no {what}", gateway.name_any()));
        let attached = |listener: &&Value| {
            (parent["sectionName"].is_null() || parent["sectionName"] == listener["name"])
                && (parent["port"].is_null() || parent["port"] == listener["port"])
                && (listener["hostname"].is_null() || self.host(listener["hostname"].as_str()).is_some())
        };
        let listeners = || items(&gateway.data["spec"]["listeners"]).filter(attached);
        let listener = |protocol| listeners().find(|listener| listener["protocol"] == protocol);
        let wanted = if needs_tls { "HTTPS" } else { "HTTP or HTTPS" };
        let (scheme, listener) = (listener("HTTP").filter(|_| !needs_tls).map(|listener| ("http", listener)))
            .or_else(|| listener("HTTPS").map(|listener| ("https", listener)))
            .ok_or_else(|| wait(&format!("{wanted} listener for HTTPRoute {}", self.route.name_any())))?;
        let port = listener["port"].as_u64().and_then(|port| port.try_into().ok()).ok_or_else(|| wait("port"))?;
        let address = gateway.data["status"]["addresses"][0]["value"].as_str().ok_or_else(|| wait("address yet"))?;
        Ok(self.through(&url(scheme, address, port), listener["hostname"].as_str()))
    }

    fn through(&self, gateway_url: &str, listener_host: Option<&str>) -> Access {
        let endpoint = Endpoint { url: format!("{gateway_url}{}", self.path_prefix), metrics_url: None };
        Access {
            endpoints: vec![endpoint],
            host: self.host(listener_host),
            headers: self.headers.clone(),
            pods: Vec::new(),
        }
    }

    /// A name that both the route and the listener accept. Either may have none, or a wildcard.
    fn host(&self, listener: Option<&str>) -> Option<String> {
        let of_route: Vec<_> = items(&self.route.data["spec"]["hostnames"]).filter_map(Value::as_str).collect();
        let accepts = |pattern: &str, host: &str| {
            pattern.strip_prefix('*').map_or(pattern == host, |domain| host.ends_with(domain))
        };
        let mut candidates = of_route.iter().copied().chain(listener).map(|pattern| pattern.replace('*', "inferslo"));
        candidates.find(|host| {
            listener.is_none_or(|pattern| accepts(pattern, host))
                && (of_route.is_empty() || of_route.iter().any(|pattern| accepts(pattern, host)))
        })
    }
}

/// Those that get any requests.
fn backends(rule: &Value) -> impl Iterator<Item = &Value> {
    items(&rule["backendRefs"]).filter(|backend| backend["weight"] != 0)
}

/// Why the route's gateways all refuse it. A route with no status passes, since not every gateway writes one.
fn refusal(route: &DynamicObject) -> Option<&str> {
    let refuses = |condition: &&Value| {
        (condition["type"] == "Accepted" || condition["type"] == "ResolvedRefs") && condition["status"] == "False"
    };
    let refusals: Option<Vec<_>> =
        items(&route.data["status"]["parents"]).map(|parent| items(&parent["conditions"]).find(refuses)).collect();
    refusals?.first()?["reason"].as_str()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether an optional field has `default`, or is left to it.
fn is(field: &Value, default: &str) -> bool {
    field.as_str().is_none_or(|value| value == default)
}
