//! Fetches the BenchmarkRuns that concern a model. Of the others, whose statuses may be large, only metadata is read.

use std::collections::BTreeMap;

use kube::{
    Api, ResourceExt,
    api::{ListParams, ObjectList},
    core::DeserializeGuard,
};

use crate::{
    api::{BenchmarkRun, LatencyModel},
    operator::{owned_objects::OwnedObjects, tuning_study::TRIAL_LABEL},
};

const PAGE_SIZE: u32 = 100;

/// Those that this build cannot read are left out.
#[derive(Default)]
pub struct Runs {
    /// Those of its calibrations.
    pub own: Vec<BenchmarkRun>,
    /// The others that `spec.sources.runs` selects.
    pub selected: Vec<BenchmarkRun>,
}

pub async fn fetch(model: &LatencyModel, owned: &OwnedObjects) -> kube::Result<Runs> {
    let api = Api::<DeserializeGuard<BenchmarkRun>>::namespaced(owned.client.clone(), &owned.owner.namespace);
    let wanted = model.spec.sources.runs.as_ref().map(|selector| &selector.match_labels);
    let (mut own_names, mut is_any_selected) = (Vec::new(), false);
    let mut params = Some(ListParams::default().limit(PAGE_SIZE));
    while let Some(this_page) = params {
        let page = owned.api::<BenchmarkRun>().list_metadata(&this_page).await?;
        for run in &page {
            if owned.owns(run) {
                own_names.push(run.name_any());
            } else {
                is_any_selected |= wanted.is_some_and(|wanted| selects(wanted, run.labels()));
            }
        }
        params = next_page(this_page, &page);
    }

    let mut runs = Runs::default();
    for name in own_names {
        runs.own.extend(api.get_opt(&name).await?.and_then(|run| run.0.ok()).filter(|run| owned.owns(run)));
    }
    // The API server refuses a selector that no label could match, so it is sent only one that has matched.
    params = wanted
        .filter(|_| is_any_selected)
        .map(|wanted| ListParams::default().limit(PAGE_SIZE).labels(&selector(wanted)));
    while let Some(this_page) = params {
        let page = api.list(&this_page).await?;
        params = next_page(this_page, &page);
        runs.selected.extend(page.into_iter().filter_map(|run| run.0.ok()).filter(|run| !owned.owns(run)));
    }
    Ok(runs)
}

fn next_page<K: Clone>(params: ListParams, page: &ObjectList<K>) -> Option<ListParams> {
    let token = page.metadata.continue_.as_deref().filter(|token| !token.is_empty())?;
    Some(params.continue_token(token))
}

fn selects(wanted: &BTreeMap<String, String>, labels: &BTreeMap<String, String>) -> bool {
    !labels.contains_key(TRIAL_LABEL) && wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
}

/// [`selects`], for the API server.
fn selector(wanted: &BTreeMap<String, String>) -> String {
    let terms = wanted.iter().map(|(key, value)| format!("{key}={value}")).chain([format!("!{TRIAL_LABEL}")]);
    terms.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use axum::{
        Json, Router,
        http::{HeaderMap, Uri},
    };
    use kube::Client;
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::testing::spec;

    fn run(name: &str, labels: Value, owner: &str) -> Value {
        let owner = json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "LatencyModel", "name": owner, "uid": owner});
        json!({"metadata": {"name": name, "labels": labels, "ownerReferences": [owner]}, "spec": spec(json!({}))})
    }

    /// The names of the own and of the selected runs, and the requests that were for more than metadata.
    async fn fetched(sources: Value) -> ([Vec<String>; 2], Vec<String>) {
        let (round, chosen) = (run("round", json!({"pool": "a"}), "m"), run("chosen", json!({"pool": "a"}), "other"));
        let trial = run("trial", json!({"pool": "b", TRIAL_LABEL: "true"}), "other");
        let unreadable = json!({"metadata": {"name": "unreadable", "labels": {"pool": "a"}}, "spec": 1});
        let in_full = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&in_full);
        let server = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
            let is_metadata =
                headers.get("accept").is_some_and(|it| it.to_str().unwrap().contains("PartialObjectMetadata"));
            let request = uri.to_string().split_once("benchmarkruns").unwrap().1.replace("?&", "?");
            log.lock().unwrap().extend((!is_metadata).then(|| request.clone()));
            Json(match (is_metadata, request.contains("continue=next")) {
                _ if request == "/round" => round,
                (true, false) => json!({"metadata": {"continue": "next"}, "items": [round, trial]}),
                (true, true) => json!({"metadata": {}, "items": [chosen, unreadable]}),
                (false, false) => json!({"metadata": {"continue": "next"}, "items": [round, unreadable]}),
                (false, true) => json!({"metadata": {}, "items": [chosen]}),
            })
        });
        let model: LatencyModel = from_value(
            json!({"metadata": {"name": "m", "namespace": "team", "uid": "m"}, "spec": {"sources": sources}}),
        )
        .unwrap();
        let runs = fetch(&model, &OwnedObjects::of(&model, &Client::new(server, "team")).unwrap()).await.unwrap();
        let names = [runs.own, runs.selected].map(|runs| runs.iter().map(ResourceExt::name_any).collect());
        (names, in_full.lock().unwrap().clone())
    }

    #[tokio::test]
    async fn selected_runs_are_fetched_by_their_labels_a_page_at_a_time() {
        let (names, requests) = fetched(json!({"runs": {"matchLabels": {"pool": "a"}}})).await;
        assert_eq!(names, [["round"], ["chosen"]]);
        let list = "?labelSelector=pool%3Da%2C%21inferslo.dev%2Ftrial&limit=100";
        assert_eq!(requests, ["/round".to_owned(), list.to_owned(), format!("{list}&continue=next")]);
    }

    #[tokio::test]
    async fn with_nothing_selected_only_its_own_runs_are_fetched() {
        let by_pool = |pool| json!({"runs": {"matchLabels": {"pool": pool}}});
        for sources in [json!({}), by_pool("b"), by_pool("not a label")] {
            assert_eq!(fetched(sources).await, ([vec!["round".into()], vec![]], vec!["/round".into()]));
        }
    }
}
