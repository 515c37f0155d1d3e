//! The requests that a gateway would give to the pool, and to nothing else.

use std::collections::BTreeMap;

use kube::ResourceExt;
use reqwest::Url;

use super::{
    listener::Listener,
    objects::{Backend, HttpRoute, Labels, Match, ParentRef, Rule, conditions, is_accepted},
    path::GatewayPath,
    precedence::{Claim, Request},
};
use crate::{
    api::BenchmarkRunSpec,
    client::{self, Access, Endpoint, MODEL_HEADER},
    operator::target::{obstacle::Obstacle, pool::Pool},
};

/// One way through a gateway to the pool.
#[derive(Debug)]
pub struct Way {
    pub access: Access,
    /// The HTTPRoute's name.
    pub route: String,
    /// Why it might not lead to the server's API after all.
    pub doubt: Option<String>,
}

/// Looks for ways among all the routes that could be read.
pub struct Finder<'a> {
    pub routes: &'a [HttpRoute],
    pub pool: &'a Pool,
    pub spec: &'a BenchmarkRunSpec,
}

/// A request that is shaped to meet one match, at one listener.
struct Candidate<'a> {
    listener: &'a Listener,
    url: &'a str,
    host: Option<String>,
    path: GatewayPath,
    headers: BTreeMap<String, String>,
}

impl<'a> Finder<'a> {
    pub fn leading(&self) -> Vec<&'a HttpRoute> {
        let leads = |route: &&HttpRoute| {
            route.spec.rules.iter().flat_map(Rule::backends).any(|backend| self.is_pool(route, backend))
        };
        self.routes.iter().filter(leads).collect()
    }

    /// The route to follow. One of another namespace counts only if there is none beside the pool.
    pub fn route(&self, name: Option<&str>) -> Result<&'a HttpRoute, Obstacle> {
        let mut leading = self.leading();
        leading.retain(|route| name.is_none_or(|name| name == route.name_any()));
        if leading.iter().any(|route| self.is_beside(route)) {
            leading.retain(|route| self.is_beside(route));
        }
        match leading[..] {
            [route] if route.spec.rules.iter().any(|rule| self.is_the_pools(route, rule)) => Ok(route),
            [route] => Err(Obstacle::Unusable(format!(
                "{} splits its requests with another backend, so the verdict would not be the pool's; \
                 set route: Pods, or measure the whole route by its url",
                self.title(route)
            ))),
            [] => Err(Obstacle::Wait(format!(
                "no HTTPRoute{} leads to InferencePool {}; to call its pods directly, set route: Pods",
                name.map(|name| format!(" named {name}")).unwrap_or_default(),
                self.pool.name
            ))),
            _ => Err(Obstacle::Unusable(format!(
                "several HTTPRoutes lead to the pool ({}); set spec.target.inferencePool.httpRoute to one",
                leading.iter().map(|route| route.name_any()).collect::<Vec<_>>().join(", ")
            ))),
        }
    }

    /// At least one, the best first. `listeners` are the gateway's, and `labels` those of the route's namespace.
    pub fn ways(
        &self,
        route: &HttpRoute,
        parent: &ParentRef,
        listeners: &[Listener],
        labels: Option<&Labels>,
    ) -> Result<Vec<Way>, Obstacle> {
        let (title, api_path) = (self.title(route), self.api_path());
        let mut refusals =
            conditions(route, parent).filter(|it| it.is("Accepted", "False") || it.is("ResolvedRefs", "False"));
        if let Some(refusal) = refusals.next() {
            return Err(Obstacle::Wait(format!("{title} is not served: {}", refusal.reason)));
        }
        let mut candidates = Vec::new();
        for listener in self.attached(route, parent, listeners, labels)? {
            let no_address = || Obstacle::Wait(format!("Gateway {} has no address yet", parent.key(route).name));
            let url = listener.url.as_deref().ok_or_else(no_address)?;
            let rules = route.spec.rules.iter().filter(|rule| self.is_the_pools(route, rule));
            for (rule, wanted) in rules.flat_map(|rule| rule.matches().map(move |wanted| (rule, wanted))) {
                let path = match self.spec.target.path {
                    // Precedence then tells whether this rule takes it.
                    Some(_) => Some(GatewayPath::default()),
                    None => GatewayPath::to(&api_path, &wanted.path(), rule.rewrite()),
                };
                let Some((path, headers)) = path.zip(headers_for(wanted)) else { continue };
                let at = |host| Candidate { listener, url, host, path: path.clone(), headers: headers.clone() };
                candidates.extend(listener.hosts(route).into_iter().map(at));
            }
        }

        let mut obstacle =
            format!("{title} has no match that a POST to {api_path} can meet; set spec.target.inferencePool.address");
        let mut ways = Vec::new();
        for candidate in candidates {
            match self.is_contested(&candidate, route, listeners) {
                Ok(is_contested) => {
                    let Candidate { listener, path, headers, .. } = &candidate;
                    let is_sure = path.arrives_as.is_none();
                    let order = (!is_sure, !listener.is_plain(), is_contested, path.prefix.len(), headers.len());
                    ways.push((order, candidate.into_way(route, &title)));
                }
                Err(Some(rival)) => obstacle = self.outranked(route, rival, &candidate.path.of(&api_path)),
                Err(None) => {}
            }
        }
        ways.sort_by_key(|(order, _)| *order);
        if ways.is_empty() { Err(Obstacle::Unusable(obstacle)) } else { Ok(ways.into_iter().map(|it| it.1).collect()) }
    }

    /// The listeners that surely serve the route, or else those that may.
    fn attached<'l>(
        &self,
        route: &HttpRoute,
        parent: &ParentRef,
        listeners: &'l [Listener],
        labels: Option<&Labels>,
    ) -> Result<Vec<&'l Listener>, Obstacle> {
        let (key, title, needs_tls) = (parent.key(route), self.title(route), self.spec.target.tls.is_some());
        let named = listeners.iter().filter(|it| it.is_named_by(route, parent) && !it.hosts(route).is_empty());
        let named: Vec<_> = named.filter(|listener| !(needs_tls && listener.is_plain())).collect();
        if named.is_empty() {
            let wanted = if needs_tls { "HTTPS" } else { "HTTP or HTTPS" };
            return Err(Obstacle::Wait(format!("{} {} has no {wanted} listener for {title}", key.kind, key.name)));
        }
        // The gateway knows best whether it has taken the route.
        let answers = [Some(true), None].into_iter().chain(is_accepted(route, parent).then_some(Some(false)));
        let with = |answer| Vec::from_iter(named.iter().copied().filter(|it| it.admits(route, labels) == answer));
        answers.map(with).find(|listeners| !listeners.is_empty()).ok_or_else(|| {
            Obstacle::Unusable(format!(
                "no listener of {} {} admits {title}; see its allowedRoutes, or set route: Pods",
                key.kind, key.name
            ))
        })
    }

    /// Whether the pool wins only by a tie. It fails if the pool does not get every request, with the route that does.
    fn is_contested<'r>(
        &'r self,
        candidate: &Candidate,
        route: &'r HttpRoute,
        listeners: &[Listener],
    ) -> Result<bool, Option<&'r HttpRoute>> {
        let mut served = vec![(candidate.listener, route)];
        for listener in listeners.iter().filter(|listener| listener.shares_a_port_with(candidate.listener)) {
            served.extend(self.routes.iter().filter(|it| listener.also_serves(it, route)).map(|it| (listener, it)));
        }
        let is_ours = |claim: &Claim| self.is_the_pools(claim.route, claim.rule);
        let mut is_contested = false;
        for request in self.requests(candidate) {
            let claims = request.claims(&served);
            let winner = claims.first().ok_or(None)?;
            if !is_ours(winner) {
                return Err(Some(winner.route));
            }
            is_contested |= claims.iter().any(|claim| claim.rank == winner.rank && !is_ours(claim));
        }
        Ok(is_contested)
    }

    /// One for each model, as the gateway sees it.
    fn requests(&self, candidate: &Candidate) -> Vec<Request> {
        let given = candidate.headers.iter().chain(&self.spec.target.headers);
        let given: BTreeMap<_, _> = given.map(|(name, value)| (name.to_lowercase(), value.clone())).collect();
        let dialled = Url::parse(candidate.url).ok().and_then(|url| url.host_str().map(str::to_owned));
        let host = given.get("host").cloned().or(candidate.host.clone()).or(dialled).unwrap_or_default();
        let models = self.spec.models.iter().map(|model| Some(model.name.clone()));
        let request = |model: Option<String>| {
            let mut headers = given.clone();
            headers.extend(model.map(|model| (MODEL_HEADER.to_owned(), model)));
            Request { host: host.clone(), path: candidate.path.of(&self.api_path()), headers }
        };
        models.chain(self.spec.models.is_empty().then_some(None)).map(request).collect()
    }

    fn outranked(&self, route: &HttpRoute, rival: &HttpRoute, path: &str) -> String {
        let rival = if std::ptr::eq(route, rival) { "another of its rules".into() } else { self.title(rival) };
        format!(
            "{} is outranked by {rival} for a POST to {path}, so another backend would answer; give it a host name, \
             a header match or a rewritten path of its own, or set route: Pods, and then run again",
            self.title(route)
        )
    }

    fn api_path(&self) -> String {
        if let Some(whole) = &self.spec.target.path {
            return whole.split('?').next().unwrap_or_default().into();
        }
        let protocol = client::protocol(self.spec.target.protocol);
        let model = self.spec.models.first().map(|model| &*model.name).or(protocol.capabilities().default_model);
        protocol.path(model.unwrap_or_default(), self.spec.target.stream)
    }

    fn is_the_pools(&self, route: &HttpRoute, rule: &Rule) -> bool {
        rule.backends().next().is_some() && rule.backends().all(|backend| self.is_pool(route, backend))
    }

    fn is_pool(&self, route: &HttpRoute, backend: &Backend) -> bool {
        self.pool.groups.contains(&&*backend.group)
            && backend.kind == "InferencePool"
            && backend.name == self.pool.name
            && backend.namespace.clone().or(route.namespace()).as_ref() == Some(&self.pool.namespace)
    }

    fn is_beside(&self, route: &HttpRoute) -> bool {
        route.namespace().as_ref() == Some(&self.pool.namespace)
    }

    pub fn title(&self, route: &HttpRoute) -> String {
        let namespace = route.namespace().filter(|_| !self.is_beside(route)).map(|namespace| namespace + "/");
        format!("HTTPRoute {}{}", namespace.unwrap_or_default(), route.name_any())
    }
}

impl Candidate<'_> {
    fn into_way(self, route: &HttpRoute, title: &str) -> Way {
        let GatewayPath { prefix, omitted, arrives_as } = self.path;
        // A base URL's own final /v1 is taken off again.
        let url = format!("{}{prefix}{}", self.url, if prefix.ends_with("/v1") { "/v1" } else { "" });
        let access = Access::single(Endpoint { url, metrics_url: None });
        Way {
            access: Access { host: self.host, headers: self.headers, omitted, ..access },
            route: route.name_any(),
            doubt: arrives_as.map(|path| format!("{title} asks the servers for {path}; it may lack a URLRewrite")),
        }
    }
}

/// `None` if they cannot be made up.
fn headers_for(wanted: &Match) -> Option<BTreeMap<String, String>> {
    wanted.headers.iter().map(|it| it.is_exact().then(|| (it.name.clone(), it.value.clone()))).collect()
}
