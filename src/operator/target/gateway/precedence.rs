//! Which of a gateway's rules takes a request, in the order that the Gateway API prescribes.

use std::{cmp::Reverse, collections::BTreeMap};

use kube::ResourceExt;
use regex::Regex;

use super::{
    listener::Listener,
    objects::{HttpRoute, Match, PathMatch, Pattern, Rule},
    path::after,
};

/// A POST with no query.
pub struct Request {
    pub host: String,
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
}

/// A rule that matches a request.
pub struct Claim<'a> {
    pub route: &'a HttpRoute,
    pub rule: &'a Rule,
    pub rank: Rank,
}

/// The fields are in the order in which they count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    host: (bool, usize),
    is_exact: bool,
    prefix_length: usize,
    has_method: bool,
    headers: usize,
}

impl Request {
    /// The first takes the request. A tie goes to the oldest route, then by name, then to its first rule.
    pub fn claims<'a>(&self, served: &[(&Listener, &'a HttpRoute)]) -> Vec<Claim<'a>> {
        let mut claims = Vec::new();
        for (listener, route) in served {
            let Some(host) = listener.host_rank(route, &self.host) else { continue };
            claims.extend(route.spec.rules.iter().filter_map(|rule| {
                Some(Claim { route, rule, rank: rule.matches().filter_map(|it| self.rank(host, it)).max()? })
            }));
        }
        claims.sort_by_key(|Claim { route, rank, .. }| {
            let name = format!("{}/{}", route.namespace().unwrap_or_default(), route.name_any());
            (Reverse(*rank), route.creation_timestamp(), name)
        });
        claims
    }

    fn rank(&self, host: (bool, usize), wanted: &Match) -> Option<Rank> {
        let (is_exact, prefix_length) = match wanted.path() {
            PathMatch::Exact(path) => (path == self.path).then_some((true, 0))?,
            PathMatch::Prefix(start) => after(&self.path, start).map(|_| (false, start.len()))?,
            // If such a rule does take the requests, the pods' counters show it.
            PathMatch::Expression => return None,
        };
        let is_met = wanted.method.as_deref().is_none_or(|method| method == "POST")
            && wanted.query_params.is_empty()
            && wanted.headers.iter().all(|header| self.has(header));
        let (has_method, headers) = (wanted.method.is_some(), wanted.headers.len());
        is_met.then_some(Rank { host, is_exact, prefix_length, has_method, headers })
    }

    fn has(&self, header: &Pattern) -> bool {
        self.headers.get(&header.name.to_lowercase()).is_some_and(|value| match header.is_exact() {
            true => *value == header.value,
            false => Regex::new(&format!("^(?:{})$", header.value)).is_ok_and(|pattern| pattern.is_match(value)),
        })
    }
}
