//! What a server says of itself. None of this asks for a completion.

use std::time::Duration;

use anyhow::{Context as _, ensure};
use futures::future::OptionFuture;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::compose::Composer;
use crate::{
    base::json,
    http::{Headers, Server},
    workload::{ContextLimit, Message},
};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGE_BYTES: usize = 4 << 20;

/// The models that a server lists.
#[derive(Default)]
pub struct Catalog(Vec<(String, ContextLimit)>);

impl Catalog {
    /// Where requests have a path of their own, the list is most likely beside it.
    pub async fn fetch(server: &Server, Composer { protocol, target, .. }: &Composer) -> anyhow::Result<Self> {
        let usual = protocol.capabilities().catalog.context("the API lists no models")?;
        let beside = || {
            let (route, list) = (protocol.path("", false), usual.strip_prefix("/v1")?);
            let (start, query) = target.path.as_ref()?.split_once(route.strip_prefix("/v1")?)?;
            Some(format!("{start}{list}{query}"))
        };
        match OptionFuture::from(beside().map(async |path| Self::at(&server.bare(), &path).await)).await {
            Some(Ok(catalog)) => Ok(catalog),
            _ => Self::at(server, usual).await,
        }
    }

    async fn at(server: &Server, path: &str) -> anyhow::Result<Self> {
        let page = json::parse(&timeout(TIMEOUT, server.get(path, MAX_PAGE_BYTES)).await??)?;
        // OpenAI's list as vLLM, SGLang and llama.cpp extend it, or TGI's one model.
        let model = |model: &Value| {
            let any_of = |paths: &[&str]| paths.iter().find_map(|path| model.pointer(path)?.as_u64()?.try_into().ok());
            let context = ContextLimit {
                total: any_of(&["/max_model_len", "/max_total_tokens", "/meta/n_ctx"]),
                input: any_of(&["/max_input_tokens", "/max_input_length"]),
            };
            Some((model["id"].as_str().or(model["model_id"].as_str())?.to_owned(), context))
        };
        Ok(Self(
            page["data"]
                .as_array()
                .map_or(std::slice::from_ref(&page), Vec::as_slice)
                .iter()
                .filter_map(model)
                .collect(),
        ))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn first(&self) -> anyhow::Result<&str> {
        let (name, _) = self.0.first().context("the server lists no model")?;
        ensure!(name.len() <= 1024, "the server's first model has a name of {} bytes", name.len());
        Ok(name)
    }

    /// The shortest of these models'. An adapter has none of its own, and gets its base model's.
    pub fn context(&self, names: &[&str]) -> ContextLimit {
        let shortest = |all: bool| {
            let chosen =
                self.0.iter().filter(|(name, context)| context.total.is_some() && (all || names.contains(&&**name)));
            chosen.map(|(_, context)| *context).min_by_key(|context| context.total)
        };
        shortest(false).or(shortest(true)).unwrap_or_default()
    }
}

/// The tokens that the chat template adds to a lone message, if the server has vLLM's route for counting them.
pub async fn template_tokens(server: &Server, composer: &Composer, model: &str) -> Option<u32> {
    let body = composer.with_extras(json!({"model": model, "messages": [Message::user(" the".into())]}));
    let head = server.post_head("/tokenize", &Headers::default()).ok()?;
    let exchange = async { server.post(&head, body, |_| ()).await?.body(MAX_PAGE_BYTES).await };
    let counted = json::parse(&timeout(TIMEOUT, exchange).await.ok()?.ok()?).ok()?;
    u16::try_from(counted["count"].as_u64()?.checked_sub(1)?).ok().map(u32::from)
}
