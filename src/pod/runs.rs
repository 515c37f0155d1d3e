//! What a load pod's servers were sent, beside its samples, for fitting an engine.

use anyhow::ensure;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use super::ConfigMapValue;
use crate::{base::gzip, engine::Run, plan::calibration::ServerLimits};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: usize = 300 << 10;
/// More would not fit in that anyway.
const MAX_REQUESTS: usize = 25_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Runs {
    format_version: u32,
    pub limits: ServerLimits,
    pub runs: Vec<Run>,
}

impl ConfigMapValue for Runs {
    const KEY: &str = "runs.json.gz";
}

impl Runs {
    /// The longest runs lose their ends until all fit. A start can be simulated alone, and an end cannot.
    pub fn new(limits: ServerLimits, runs: Vec<Run>) -> Self {
        let mut all = Self { format_version: FORMAT_VERSION, limits, runs };
        let fits = |all: &Self| {
            all.runs.iter().map(|run| run.requests.len()).sum::<usize>() <= MAX_REQUESTS
                && serde_json::to_vec(all).is_ok_and(|json| gzip::compress(&json).len() <= MAX_BYTES)
        };
        while !all.runs.is_empty() && !fits(&all) {
            let most = all.runs.iter().map(|run| run.requests.len()).max().unwrap_or(0) * 3 / 4;
            let cut = |run: Run| {
                let end_s = run.requests.get(most).map_or(f64::INFINITY, |first_lost| first_lost.arrival_s);
                Some(run.before(end_s)).filter(|run| !run.requests.is_empty())
            };
            all.runs = all.runs.into_iter().filter_map(cut).collect();
        }
        all
    }

    /// `None` for that of a pod which kept none.
    pub fn read(config_map: &ConfigMap) -> anyhow::Result<Option<Self>> {
        let found = Self::get(config_map)?;
        let version = found.as_ref().map_or(FORMAT_VERSION, |found| found.format_version);
        ensure!(
            version == FORMAT_VERSION,
            "ConfigMap {}: {} has format version {version}, and this build reads {FORMAT_VERSION}",
            config_map.name_any(),
            Self::KEY
        );
        Ok(found)
    }
}

pub fn runs_in(config_map: &ConfigMap) -> anyhow::Result<Vec<Run>> {
    Ok(Runs::read(config_map)?.map(|found| found.runs).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::{
        base::Seed,
        engine::{Latency, Sent},
        pod::put_file,
    };

    #[test]
    fn a_long_run_loses_its_end_and_scores_only_what_was_over_by_then() {
        let mut rng = Seed(1).rng();
        let mut run = |count: u32| {
            let sent = |second| {
                let latency = Some(Latency { ttft_ms: rng.random_range(1.0..9.0), e2e_ms: 2500.0 });
                Sent { arrival_s: second, input_tokens: rng.random(), output_tokens: 9, latency, ..Sent::default() }
            };
            Run { requests: (0..count).map(f64::from).map(sent).collect(), ..Run::default() }
        };
        let (runs, mut config_map) = (vec![run(10), run(30_000)], ConfigMap::default());
        Runs::new(ServerLimits::default(), runs.clone()).put(&mut config_map).unwrap();
        assert!((MAX_BYTES / 2..=MAX_BYTES).contains(&config_map.binary_data.as_ref().unwrap()[Runs::KEY].0.len()));
        let [short, long] = runs_in(&config_map).unwrap().try_into().unwrap();
        let scored = Vec::from_iter(long.requests.iter().map(|sent| sent.latency.is_some()));
        assert_eq!((short.requests.len(), &scored[scored.len() - 3..]), (10, &[true, false, false][..]));
        assert_eq!(long.requests[scored.len() - 1].arrival_s, (scored.len() - 1) as f64);
    }

    #[test]
    fn the_runs_of_format_1_open_and_a_newer_format_is_refused() {
        let stored = |json: &str| {
            let mut config_map = ConfigMap::default();
            put_file(&mut config_map, Runs::KEY, json.into());
            Runs::read(&config_map)
        };
        let json = include_str!("../../tests/fixtures/v1/runs.json");
        let Runs { limits, runs, .. } = stored(json).unwrap().unwrap();
        assert_eq!((limits.context_tokens, runs[0].limits.kv_cache_tokens), (Some(262_144), Some(262_144)));
        assert!(runs[0].concurrency.is_some() && runs[0].requests[0].latency.is_some());
        let newer = stored(&json.replace("\"formatVersion\":1", "\"formatVersion\":2"));
        assert!(newer.unwrap_err().to_string().contains("format version 2"));
        assert_eq!(runs_in(&ConfigMap::default()).unwrap(), []);
    }
}
