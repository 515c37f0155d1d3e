//! The path to ask a gateway for, so that the server is asked for its API's own.

use super::objects::{PathMatch, PathRewrite};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GatewayPath {
    /// What comes before each of the API's paths.
    pub prefix: String,
    /// The start of those paths that the gateway puts back.
    pub omitted: String,
    /// What the server is asked for, where the route itself does not make that the API's path.
    /// The gateway or the server may yet take a prefix off, by a setting of its own.
    pub arrives_as: Option<String>,
}

impl GatewayPath {
    pub fn to(api_path: &str, matched: &PathMatch, rewrite: Option<&PathRewrite>) -> Option<Self> {
        let (PathMatch::Exact(value) | PathMatch::Prefix(value)) = *matched else { return None };
        let new_prefix = rewrite.and_then(|it| it.replace_prefix_match.as_deref()).map(|it| it.trim_end_matches('/'));
        let whole = rewrite.and_then(|it| it.replace_full_path.as_deref());
        let asked = match (new_prefix.and_then(|start| after(api_path, start)), matched) {
            (Some(rest), _) => format!("{value}{rest}"),
            (None, PathMatch::Prefix(_)) => {
                // The match may take in the start of the API's own path, as /llama/v1 does.
                let starts = api_path.match_indices('/').map(|(at, _)| &api_path[..at]);
                starts.chain([api_path]).rev().find_map(|start| value.strip_suffix(start))?.to_owned() + api_path
            }
            (None, _) => value.to_owned(),
        };
        let rewritten = new_prefix.and_then(|start| Some(format!("{start}{}", asked.strip_prefix(value)?)));
        let arrives = whole.map(str::to_owned).or(rewritten).unwrap_or(asked.clone());
        // No server has one of its API's paths under another.
        let base = arrives.strip_suffix(api_path).filter(|base| !format!("{base}/").contains("/v1/"))?;

        let shared = asked.rsplit('/').zip(api_path.rsplit('/')).take_while(|(one, other)| one == other);
        let shared: usize = shared.filter(|(part, _)| !part.is_empty()).map(|(part, _)| part.len() + 1).sum();
        Some(Self {
            prefix: asked.get(..asked.len().checked_sub(shared)?)?.into(),
            omitted: api_path.get(..api_path.len().checked_sub(shared)?)?.into(),
            arrives_as: (!base.is_empty()).then(|| arrives.clone()),
        })
    }

    pub fn of(&self, api_path: &str) -> String {
        format!("{}{}", self.prefix, api_path.strip_prefix(&self.omitted).unwrap_or(api_path))
    }
}

/// The rest of `path`, if it starts with the whole segments of `start`.
pub fn after<'a>(path: &'a str, start: &str) -> Option<&'a str> {
    path.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
