//! The operator's Prometheus metrics. Each pass replaces its resource's readings, so none outlives what it describes.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use prometheus::{IntCounterVec, IntGauge, Opts, Registry, TextEncoder};

pub const INVALID: Metric = Metric::gauge("inferslo_invalid", &["kind"], "1 for a resource that cannot be acted on.");

/// Each series also has the labels `namespace` and `name`.
#[derive(Debug, PartialEq)]
pub struct Metric {
    name: &'static str,
    labels: &'static [&'static str],
    help: &'static str,
    is_counter: bool,
}

/// A gauge's value, or what a counter has gained.
#[derive(Debug)]
pub struct Reading {
    metric: &'static Metric,
    labels: Vec<String>,
    value: f64,
}

impl Metric {
    pub const fn gauge(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { name, labels, help, is_counter: false }
    }

    pub const fn counter(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { name, labels, help, is_counter: true }
    }

    /// What was not measured has no series.
    pub fn at<const N: usize>(&'static self, labels: [impl ToString; N], value: Option<f64>) -> Option<Reading> {
        Some(Reading { metric: self, labels: labels.map(|label| label.to_string()).into(), value: value? })
    }

    pub fn bare(&'static self, value: Option<f64>) -> Option<Reading> {
        self.at([""; 0], value)
    }

    fn heading(&self) -> String {
        let Self { name, help, is_counter, .. } = self;
        format!("# HELP {name} {help}\n# TYPE {name} {}\n", if *is_counter { "counter" } else { "gauge" })
    }
}

impl Reading {
    fn line(&self, source: &Source) -> String {
        let own = self.metric.labels.iter().copied().zip(&self.labels);
        let sorted: BTreeMap<_, _> = own.chain([("namespace", &source.namespace), ("name", &source.name)]).collect();
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let labels: Vec<_> = sorted.iter().map(|(label, text)| format!("{label}=\"{}\"", escaped(text))).collect();
        format!("{}{{{}}} {}\n", self.metric.name, labels.join(","), self.value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

pub struct Metrics {
    pub leader: IntGauge,
    pub reconciles: IntCounterVec,
    /// Of the two above.
    registry: Registry,
    /// Each with the UID of its resource.
    readings: Mutex<BTreeMap<Source, (String, Vec<Reading>)>>,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let leader = IntGauge::new("inferslo_leader", "1 for the replica that reconciles.")?;
        let passes = Opts::new("inferslo_reconciles_total", "Passes over resources.");
        let reconciles = IntCounterVec::new(passes, &["kind", "result"])?;
        let registry = Registry::new();
        registry.register(Box::new(leader.clone()))?;
        registry.register(Box::new(reconciles.clone()))?;
        Ok(Self { leader, reconciles, registry, readings: Mutex::default() })
    }

    pub fn record(&self, source: Source, uid: String, mut readings: Vec<Reading>) {
        let mut all = self.readings();
        let earlier = all.remove(&source).filter(|(earlier, _)| *earlier == uid);
        for total in earlier.into_iter().flat_map(|(_, earlier)| earlier).filter(|it| it.metric.is_counter) {
            let same = readings.iter_mut().filter(|it| (it.metric, &it.labels) == (total.metric, &total.labels));
            same.for_each(|gain| gain.value += total.value);
        }
        readings.shrink_to_fit();
        all.insert(source, (uid, readings));
    }

    pub fn retain(&self, keep: impl Fn(&Source) -> bool) {
        self.readings().retain(|source, _| keep(source));
    }

    /// Readings are written out directly: by way of a registry, each series would take kilobytes.
    pub fn page(&self) -> prometheus::Result<String> {
        let mut families = BTreeMap::new();
        for (source, (_, readings)) in self.readings().iter() {
            for reading in readings {
                let owned = families.entry(reading.metric.name).or_insert_with(|| reading.metric.heading());
                owned.push_str(&reading.line(source));
            }
        }
        let own = TextEncoder::new().encode_to_string(&self.registry.gather())?;
        Ok(families.into_values().chain([own]).collect())
    }

    fn readings(&self) -> MutexGuard<'_, BTreeMap<Source, (String, Vec<Reading>)>> {
        self.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_replaces_gauges_and_adds_to_counters_of_the_same_resource() {
        const GAUGE: Metric = Metric::gauge("gauge", &["model"], "A gauge.");
        const COUNTER: Metric = Metric::counter("counter_total", &[], "A counter.");
        let (metrics, source) =
            (Metrics::new().unwrap(), Source { kind: "K".into(), namespace: "n".into(), name: "r".into() });
        let after = |uid: &str, model: &str| {
            let readings = [GAUGE.at([model], Some(1.0)), GAUGE.at(["absent"], None), COUNTER.bare(Some(2.0))];
            metrics.record(source.clone(), uid.into(), readings.into_iter().flatten().collect());
            metrics.page().unwrap().lines().filter(|line| line.contains('{')).collect::<Vec<_>>().join(" ")
        };
        after("first", "old");
        let both = r#"counter_total{name="r",namespace="n"} 4 gauge{model="a\"\n\\",name="r",namespace="n"} 1"#;
        assert_eq!(after("first", "a\"\n\\"), both);
        assert!(after("namesake", "new").starts_with(r#"counter_total{name="r",namespace="n"} 2 "#));
    }
}
