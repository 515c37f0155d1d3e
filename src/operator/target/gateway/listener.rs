//! A gateway's listeners, and the routes and host names that each takes.

use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use super::objects::{HttpRoute, Labels, ListenerSpec, Parent, ParentKey, ParentRef, conditions, is_accepted};
use crate::operator::target::address::url;

pub struct Listener {
    owner: ParentKey,
    spec: ListenerSpec,
    /// `None` until its Gateway has an address.
    pub url: Option<String>,
}

impl Listener {
    /// Those of `parent` that serve HTTP or HTTPS. `gateway` is `parent` itself, or the one that it adds to.
    pub fn all_of(owner: &ParentKey, parent: &Parent, gateway: &Parent) -> Vec<Self> {
        let address = gateway.status.as_ref().and_then(|status| status.addresses.first());
        let is_refused = |spec: &ListenerSpec| {
            let statuses = parent.status.iter().flat_map(|status| &status.listeners).filter(|it| it.name == spec.name);
            statuses.flat_map(|it| &it.conditions).any(|it| it.is("Accepted", "False") || it.is("Conflicted", "True"))
        };
        let serves = |spec: &&ListenerSpec| ["HTTP", "HTTPS"].contains(&&*spec.protocol) && !is_refused(spec);
        let listener = |spec: &ListenerSpec| {
            let url = address.map(|address| url(&spec.protocol.to_lowercase(), &address.value, spec.port));
            Self { owner: owner.clone(), spec: spec.clone(), url }
        };
        parent.spec.listeners.iter().filter(serves).map(listener).collect()
    }

    /// Stands for whichever listener of `parent` is at an address that the user gave.
    pub fn at(address: &str, route: &HttpRoute, parent: &ParentRef) -> Self {
        let mut spec = ListenerSpec {
            name: parent.section_name.clone().unwrap_or_default(),
            port: parent.port.unwrap_or_default(),
            ..ListenerSpec::default()
        };
        spec.allowed_routes.namespaces.from = Some("Selector".into());
        Self { owner: parent.key(route), spec, url: Some(address.trim_end_matches('/').into()) }
    }

    pub fn is_plain(&self) -> bool {
        self.spec.protocol == "HTTP"
    }

    pub fn shares_a_port_with(&self, other: &Self) -> bool {
        self.spec.port == other.spec.port
    }

    pub fn is_named_by(&self, route: &HttpRoute, parent: &ParentRef) -> bool {
        parent.key(route) == self.owner
            && parent.section_name.as_ref().is_none_or(|name| *name == self.spec.name)
            && parent.port.is_none_or(|port| port == self.spec.port)
    }

    /// `labels` are those of the route's namespace. `None` if it depends on them, and they are not known.
    pub fn admits(&self, route: &HttpRoute, labels: Option<&Labels>) -> Option<bool> {
        let allowed = &self.spec.allowed_routes;
        if !allowed.kinds.is_empty() && allowed.kinds.iter().all(|it| it.kind != "HTTPRoute") {
            return Some(false);
        }
        match allowed.namespaces.from.as_deref() {
            Some("All") => Some(true),
            Some("Selector") => Some(Selector::try_from(allowed.namespaces.selector.clone()?).ok()?.matches(labels?)),
            _ => Some(route.namespace().unwrap_or_default() == self.owner.namespace),
        }
    }

    /// Whether it is known to serve `other`, given that it serves `ours`.
    pub fn also_serves(&self, other: &HttpRoute, ours: &HttpRoute) -> bool {
        other.spec.parent_refs.iter().filter(|parent| self.is_named_by(other, parent)).any(|parent| {
            let by_status = || other.namespace() == ours.namespace() || is_accepted(other, parent);
            self.admits(other, None).unwrap_or_else(by_status)
                && !conditions(other, parent).any(|condition| condition.is("Accepted", "False"))
        })
    }

    /// The names to ask for, so that both it and the route take a request. `None` stands for any.
    pub fn hosts(&self, route: &HttpRoute) -> Vec<Option<String>> {
        if self.spec.hostname.is_none() && route.spec.hostnames.is_empty() {
            return vec![None];
        }
        let names = route.spec.hostnames.iter().chain(&self.spec.hostname).map(|it| it.replace('*', "inferslo"));
        names.filter(|host| self.host_rank(route, host).is_some()).map(Some).collect()
    }

    /// How closely it and the route name `host`, if both take it: an exact name ranks first, and then a longer one.
    pub fn host_rank(&self, route: &HttpRoute, host: &str) -> Option<(bool, usize)> {
        let closest = |patterns: &[String]| {
            let rank = |pattern: &String| match pattern.strip_prefix('*') {
                Some(domain) => host.ends_with(domain).then_some((false, pattern.len())),
                None => (pattern == host).then_some((true, pattern.len())),
            };
            if patterns.is_empty() { Some((false, 0)) } else { patterns.iter().filter_map(rank).max() }
        };
        Some(closest(self.spec.hostname.as_slice())?.max(closest(&route.spec.hostnames)?))
    }
}
