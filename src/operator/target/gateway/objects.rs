//! The parts of the Gateway API's objects that decide where a request goes.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{ResourceExt, core::Object};
use serde::Deserialize;

pub type HttpRoute = Object<RouteSpec, RouteStatus>;
/// A Gateway, or a ListenerSet that adds listeners to one.
pub type Parent = Object<ParentSpec, ParentStatus>;
pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteSpec {
    pub parent_refs: Vec<ParentRef>,
    pub hostnames: Vec<String>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParentRef {
    kind: Option<String>,
    namespace: Option<String>,
    name: String,
    pub section_name: Option<String>,
    pub port: Option<u16>,
}

/// Names a [`Parent`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParentKey {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ParentRef {
    /// `holder` is the object that has this reference.
    pub fn key(&self, holder: &impl ResourceExt) -> ParentKey {
        ParentKey {
            kind: self.kind.clone().unwrap_or("Gateway".into()),
            namespace: self.namespace.clone().or(holder.namespace()).unwrap_or_default(),
            name: self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    matches: Vec<Match>,
    filters: Vec<Filter>,
    backend_refs: Vec<Backend>,
}

impl Rule {
    /// A rule with no matches takes every request.
    pub fn matches(&self) -> impl Iterator<Item = &Match> {
        static ANY: Match = Match { path: None, method: None, headers: Vec::new(), query_params: Vec::new() };
        self.matches.iter().chain(self.matches.is_empty().then_some(&ANY))
    }

    /// Those that get any requests.
    pub fn backends(&self) -> impl Iterator<Item = &Backend> {
        self.backend_refs.iter().filter(|backend| backend.weight != Some(0))
    }

    pub fn rewrite(&self) -> Option<&PathRewrite> {
        let mut filters = self.filters.iter().chain(self.backends().flat_map(|backend| &backend.filters));
        filters.find_map(|filter| filter.url_rewrite.as_ref()?.path.as_ref())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Match {
    path: Option<Pattern>,
    pub method: Option<String>,
    pub headers: Vec<Pattern>,
    pub query_params: Vec<Pattern>,
}

pub enum PathMatch<'a> {
    Exact(&'a str),
    /// With no final slash.
    Prefix(&'a str),
    /// Gateways differ in its syntax and in its rank.
    Expression,
}

impl Match {
    pub fn path(&self) -> PathMatch<'_> {
        let Some(Pattern { kind, value, .. }) = &self.path else { return PathMatch::Prefix("") };
        match kind.as_deref() {
            None | Some("PathPrefix") => PathMatch::Prefix(value.trim_end_matches('/')),
            Some("Exact") => PathMatch::Exact(value),
            Some(_) => PathMatch::Expression,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pattern {
    #[serde(rename = "type")]
    kind: Option<String>,
    pub name: String,
    pub value: String,
}

impl Pattern {
    pub fn is_exact(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == "Exact")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    url_rewrite: Option<UrlRewrite>,
}

#[derive(Clone, Debug, Deserialize)]
struct UrlRewrite {
    path: Option<PathRewrite>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PathRewrite {
    pub replace_full_path: Option<String>,
    pub replace_prefix_match: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Backend {
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    weight: Option<u32>,
    filters: Vec<Filter>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RouteStatus {
    parents: Vec<RouteParentStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RouteParentStatus {
    parent_ref: ParentRef,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    pub reason: String,
}

impl Condition {
    pub fn is(&self, kind: &str, status: &str) -> bool {
        self.kind == kind && self.status == status
    }
}

/// What one parent says of a route. Not every gateway says anything.
pub fn conditions<'a>(route: &'a HttpRoute, parent: &ParentRef) -> impl Iterator<Item = &'a Condition> {
    let identity = |it: &ParentRef| (it.key(route), it.section_name.clone(), it.port);
    let (statuses, wanted) = (route.status.iter().flat_map(|status| &status.parents), identity(parent));
    statuses.filter(move |status| identity(&status.parent_ref) == wanted).flat_map(|status| &status.conditions)
}

pub fn is_accepted(route: &HttpRoute, parent: &ParentRef) -> bool {
    conditions(route, parent).any(|condition| condition.is("Accepted", "True"))
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParentSpec {
    /// Of a ListenerSet: its Gateway.
    pub parent_ref: Option<ParentRef>,
    pub listeners: Vec<ListenerSpec>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerSpec {
    pub name: String,
    pub protocol: String,
    pub port: u16,
    pub hostname: Option<String>,
    pub allowed_routes: AllowedRoutes,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AllowedRoutes {
    pub namespaces: AllowedNamespaces,
    pub kinds: Vec<RouteKind>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AllowedNamespaces {
    pub from: Option<String>,
    pub selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RouteKind {
    pub kind: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ParentStatus {
    pub addresses: Vec<Address>,
    pub listeners: Vec<ListenerStatus>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Address {
    pub value: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ListenerStatus {
    pub name: String,
    pub conditions: Vec<Condition>,
}
