//! Finding a tokenizer on the Hugging Face hub, under the variables that its own tools read.

use std::{fs, path::PathBuf};

use crate::{api::HubRepo, http::Origin};

pub fn tokenizer_on_hub(repo: &HubRepo) -> Origin {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let path = |name| variable(name).map(PathBuf::from);
    let caches = || path("XDG_CACHE_HOME").unwrap_or_else(|| path("HOME").unwrap_or_default().join(".cache"));
    let home = path("HF_HOME").unwrap_or_else(|| caches().join("huggingface"));
    let revision = repo.revision.as_deref().unwrap_or("main");

    if variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())) {
        let cache = path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub"));
        let folder = cache.join(format!("models--{}", repo.repo.replace('/', "--")));
        let commit = fs::read_to_string(folder.join("refs").join(revision)).unwrap_or_else(|_| revision.into());
        return Origin::File(folder.join("snapshots").join(commit.trim()).join("tokenizer.json"));
    }
    // A manifest that names a mirror does not get the token of whoever happens to be logged in.
    let login = || fs::read_to_string(path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"))).ok();
    let token = variable("HF_TOKEN").or_else(|| repo.endpoint.is_none().then(login).flatten());
    let endpoint = repo.endpoint.clone().or_else(|| variable("HF_ENDPOINT"));
    let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    Origin::Url {
        url: format!("{endpoint}/{}/resolve/{}/tokenizer.json", repo.repo, revision.replace('/', "%2F")),
        token,
    }
}
