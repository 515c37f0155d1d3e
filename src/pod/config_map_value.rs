//! Typed values under the keys of a ConfigMap.

use anyhow::{Context, ensure};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::ResourceExt;
use serde::{Serialize, de::DeserializeOwned};

use crate::base::gzip;

const FORMAT_ANNOTATION: &str = "inferslo.dev/format-version";
const FORMAT_VERSION: &str = "1";
const MAX_UNPACKED_MEBIBYTES: u64 = 64;

/// A value that is stored as JSON.
pub trait ConfigMapValue: Serialize + DeserializeOwned {
    /// A key that ends in `.gz` is compressed. The others can be read with kubectl.
    const KEY: &str;

    fn put(&self, config_map: &mut ConfigMap) -> anyhow::Result<()> {
        put_file(config_map, Self::KEY, serde_json::to_string(self)?);
        Ok(())
    }

    fn get(config_map: &ConfigMap) -> anyhow::Result<Option<Self>> {
        let read = || Ok(file(config_map, Self::KEY)?.map(|json| serde_json::from_slice(&json)).transpose()?);
        read().map_err(|error: anyhow::Error| {
            error.context(format!("ConfigMap {} cannot be read", config_map.name_any()))
        })
    }
}

pub fn put_file(config_map: &mut ConfigMap, key: &str, content: String) {
    config_map.annotations_mut().insert(FORMAT_ANNOTATION.into(), FORMAT_VERSION.into());
    if key.ends_with(".gz") {
        config_map
            .binary_data
            .get_or_insert_default()
            .insert(key.into(), ByteString(gzip::compress(content.as_bytes())));
    } else {
        config_map.data.get_or_insert_default().insert(key.into(), content);
    }
}

pub fn file(config_map: &ConfigMap, key: &str) -> anyhow::Result<Option<Vec<u8>>> {
    let text = config_map.data.as_ref().and_then(|data| data.get(key)).map(String::as_bytes);
    let binary = config_map.binary_data.as_ref().and_then(|data| data.get(key)).map(|bytes| &bytes.0[..]);
    let Some(content) = text.or(binary) else { return Ok(None) };
    let version = config_map.annotations().get(FORMAT_ANNOTATION).map_or("none", String::as_str);
    ensure!(version == FORMAT_VERSION, "it has format version {version}, and this build reads {FORMAT_VERSION}");
    gzip::read_all(content, MAX_UNPACKED_MEBIBYTES).map(Some).with_context(|| key.to_owned())
}

/// By the API server's clock, to the second. It is the one clock that all pods share.
pub fn last_written(config_map: &ConfigMap) -> Option<Timestamp> {
    config_map.managed_fields().iter().filter_map(|entry| entry.time.as_ref()).map(|time| time.0).max()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        judge::Ledger,
        latency::{MODEL_FILE, Model, read_samples},
        pod::{Command, SAMPLES_KEY, TrainingOrder, TrainingResult, WorkerState},
        run::RunConfig,
    };

    fn stored() -> impl Iterator<Item = ConfigMap> {
        include_str!("../../tests/fixtures/v1/configmaps.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
    }

    fn only<T>(read: impl Fn(&ConfigMap) -> anyhow::Result<Option<T>>) -> T {
        let mut found: Vec<_> = stored().filter_map(|config_map| read(&config_map).unwrap()).collect();
        assert_eq!(found.len(), 1);
        found.remove(0)
    }

    #[test]
    fn the_config_maps_of_format_1_open_whole() {
        let config = only(RunConfig::get);
        let report = only(Ledger::get).report(config.seed, None);
        let run: crate::api::BenchmarkRun =
            serde_json::from_str(include_str!("../../tests/fixtures/v1/benchmarkrun.json")).unwrap();
        let ttft = |report: crate::api::Report| report.summary.unwrap().ttft_ms;
        assert_eq!((config.spec, ttft(report)), (run.spec, ttft(run.status.unwrap().report)));
        assert_eq!((only(Command::get), only(TrainingOrder::get).gate.min_samples), (Command::Stop, 200));
        assert!(!only(WorkerState::get).pod_uid.is_empty());
        assert_eq!(read_samples(&only(|config_map| file(config_map, SAMPLES_KEY))[..]).unwrap().len(), 210);
        let published = Model::read(&only(|config_map| file(config_map, MODEL_FILE))[..]).unwrap();
        assert!(matches!(only(TrainingResult::get), TrainingResult::Trained { model, .. } if *model == published));
    }

    #[test]
    fn a_newer_format_is_refused() {
        let mut config_map = ConfigMap::default();
        Command::Stop.put(&mut config_map).unwrap();
        config_map.annotations_mut().insert(FORMAT_ANNOTATION.into(), "2".into());
        assert!(format!("{:#}", Command::get(&config_map).unwrap_err()).contains("format version 2"));
    }
}
