//! Samples in a ConfigMap, thinned until they fit.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::{SAMPLES_KEY, config_map_value::file, put_file};
use crate::{
    base::gzip,
    latency::{Buckets, read_samples, to_json_lines},
    measure::Sample,
    predictor::Mismatch,
};

/// Lets the operator see that there are new samples without reading them.
const NEWEST_ANNOTATION: &str = "inferslo.dev/newest-sample";
/// What a predictor has found in the rows, as names with commas between them.
const MISMATCHES_ANNOTATION: &str = "inferslo.dev/mismatches";
/// Leaves room under the API's 1 MiB.
const MAX_BYTES: usize = 900 << 10;

pub fn samples_in(config_map: &ConfigMap) -> anyhow::Result<Vec<Sample>> {
    file(config_map, SAMPLES_KEY)?
        .filter(|lines| !lines.is_empty())
        .map_or(Ok(Vec::new()), |lines| read_samples(&lines[..]))
}

pub fn newest_sample(config_map: &impl ResourceExt) -> Option<Timestamp> {
    config_map.annotations().get(NEWEST_ANNOTATION)?.parse().ok()
}

pub fn mismatches_in(config_map: &impl ResourceExt) -> BTreeSet<Mismatch> {
    let names = config_map.annotations().get(MISMATCHES_ANNOTATION).into_iter().flat_map(|names| names.split(','));
    names.filter_map(|name| name.parse().ok()).collect()
}

pub fn note_mismatches(config_map: &mut ConfigMap, mismatches: &BTreeSet<Mismatch>) {
    let names = Vec::from_iter(mismatches.iter().map(Mismatch::to_string)).join(",");
    config_map.annotations_mut().insert(MISMATCHES_ANNOTATION.into(), names);
}

pub fn put(config_map: &mut ConfigMap, mut buckets: Buckets) {
    let others = config_map.binary_data.iter().flatten().filter(|(key, _)| *key != SAMPLES_KEY);
    let room = MAX_BYTES.saturating_sub(others.map(|(_, bytes)| bytes.0.len()).sum());
    loop {
        let samples = buckets.samples();
        let lines = to_json_lines(&samples);
        if samples.is_empty() || gzip::compress(lines.as_bytes()).len() <= room {
            let newest = samples.last().and_then(|sample| sample.timestamp);
            config_map.annotations_mut().extend(newest.map(|time| (NEWEST_ANNOTATION.into(), time.to_string())));
            return put_file(config_map, SAMPLES_KEY, lines);
        }
        buckets.shrink_to(samples.len() * 3 / 4);
    }
}

pub fn add(config_map: &mut ConfigMap, new: &[Sample], capacity: usize) -> anyhow::Result<()> {
    let all = [&samples_in(config_map)?, new].concat();
    put(config_map, Buckets::of(all, capacity));
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::{base::Seed, measure::Situation};

    #[test]
    fn samples_are_stored_once_and_thinned_until_they_fit() {
        let mut rng = Seed(1).rng();
        let sample = |nanos: i128| Sample {
            situation: Situation {
                kv_cache_percentage: rng.random(),
                prefix_cache_score: rng.random(),
                ..Situation::default()
            },
            actual_ttft_ms: rng.random(),
            actual_tpot_ms: rng.random(),
            timestamp: Timestamp::from_nanosecond(nanos * 1_234_567).ok(),
        };
        let (samples, mut config_map): (Vec<_>, _) = ((0..20_000).map(sample).collect(), ConfigMap::default());
        [&samples[..6], &samples[3..9]].iter().for_each(|new| add(&mut config_map, new, 100).unwrap());
        assert_eq!(
            (&samples_in(&config_map).unwrap()[..], newest_sample(&config_map)),
            (&samples[..9], samples[8].timestamp)
        );
        add(&mut config_map, &samples, 20_000).unwrap();
        assert!((10_000..20_000).contains(&samples_in(&config_map).unwrap().len()));
    }
}
