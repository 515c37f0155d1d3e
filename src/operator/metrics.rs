//! The operator's Prometheus metrics. Each pass replaces its resource's readings, so none outlives what it describes.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use kube::{Resource, ResourceExt};
use prometheus::{IntCounterVec, IntGauge, Opts, Registry, TextEncoder, proto};

const SERIES_AT_A_TIME: usize = 100;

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
    /// Joined by NUL, since a cluster may have tens of thousands of readings.
    labels: Box<str>,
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
        let labels = labels.map(|label| label.to_string().replace('\0', "\u{fffd}")).join("\0").into();
        Some(Reading { metric: self, labels, value: value? })
    }

    pub fn bare(&'static self, value: Option<f64>) -> Option<Reading> {
        self.at([""; 0], value)
    }

    fn encode(&'static self, passes: Vec<Arc<Pass>>) -> impl Iterator<Item = prometheus::Result<String>> {
        let mut series = passes.into_iter().flat_map(move |pass| {
            let readings = pass.readings.iter().filter(|reading| reading.metric.name == self.name);
            Vec::from_iter(readings.map(|reading| reading.series(&pass.source)))
        });
        let pieces = std::iter::repeat_with(move || Vec::from_iter(series.by_ref().take(SERIES_AT_A_TIME)));
        pieces.take_while(|some| !some.is_empty()).enumerate().map(move |(index, some)| {
            let text = TextEncoder::new().encode_to_string(&[self.family(some)])?;
            Ok(text.split_inclusive('\n').filter(|line| index == 0 || !line.starts_with('#')).collect())
        })
    }

    fn family(&self, series: Vec<proto::Metric>) -> proto::MetricFamily {
        let mut family = proto::MetricFamily::default();
        family.set_name(self.name.into());
        family.set_help(self.help.into());
        family.set_field_type(if self.is_counter { proto::MetricType::COUNTER } else { proto::MetricType::GAUGE });
        family.set_metric(series);
        family
    }
}

impl Reading {
    fn series(&self, source: &Source) -> proto::Metric {
        let own = self.metric.labels.iter().copied().zip(self.labels.split('\0'));
        let sorted: BTreeMap<_, _> = own.chain([("namespace", &*source.namespace), ("name", &*source.name)]).collect();
        let label = |(name, value): (&str, &str)| {
            let mut label = proto::LabelPair::default();
            label.set_name(name.into());
            label.set_value(value.into());
            label
        };
        let mut series = proto::Metric::from_label(sorted.into_iter().map(label).collect());
        if self.metric.is_counter {
            let mut counter = proto::Counter::default();
            counter.set_value(self.value);
            series.set_counter(counter);
        } else {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(self.value);
            series.set_gauge(gauge);
        }
        series
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Source {
    pub fn of<K: Resource<DynamicType = ()>>(resource: &K) -> Self {
        let namespace = resource.namespace().unwrap_or_default();
        Self { kind: K::kind(&()).into(), namespace, name: resource.name_any() }
    }
}

/// What the last pass over a resource read.
struct Pass {
    source: Source,
    uid: String,
    readings: Box<[Reading]>,
}

pub struct Metrics {
    pub leader: IntGauge,
    pub reconciles: IntCounterVec,
    /// Of the two above.
    registry: Registry,
    readings: Mutex<BTreeMap<Source, Arc<Pass>>>,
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
        let earlier = all.remove(&source).filter(|earlier| earlier.uid == uid);
        for total in earlier.iter().flat_map(|earlier| &earlier.readings).filter(|it| it.metric.is_counter) {
            let same = readings.iter_mut().filter(|it| (it.metric, &it.labels) == (total.metric, &total.labels));
            same.for_each(|gain| gain.value += total.value);
        }
        all.insert(source.clone(), Arc::new(Pass { source, uid, readings: readings.into() }));
    }

    pub fn retain(&self, keep: impl Fn(&Source) -> bool) {
        self.readings().retain(|source, _| keep(source));
    }

    /// The page as it is now, in pieces. Each is encoded when it is asked for, since all of them take megabytes.
    pub fn page(&self) -> impl Iterator<Item = prometheus::Result<String>> + use<> {
        let passes = Vec::from_iter(self.readings().values().cloned());
        let mut metrics = BTreeMap::new();
        metrics.extend(passes.iter().flat_map(|pass| &pass.readings).map(|it| (it.metric.name, it.metric)));
        let own = TextEncoder::new().encode_to_string(&self.registry.gather());
        metrics.into_values().flat_map(move |metric| metric.encode(passes.clone())).chain([own])
    }

    fn readings(&self) -> MutexGuard<'_, BTreeMap<Source, Arc<Pass>>> {
        self.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(metrics: &Metrics) -> String {
        metrics.page().map(Result::unwrap).collect()
    }

    #[test]
    fn a_pass_replaces_gauges_and_adds_to_counters_of_the_same_resource() {
        const GAUGE: Metric = Metric::gauge("gauge", &["model"], "A gauge.");
        const COUNTER: Metric = Metric::counter("counter_total", &[], "A counter.");
        let (metrics, source) =
            (Metrics::new().unwrap(), Source { kind: "K".into(), namespace: "n".into(), name: "r".into() });
        let after = |uid: &str, model: &str| {
            let readings = [GAUGE.at([model], Some(1.0)), GAUGE.at(["absent"], None), COUNTER.bare(Some(2.0))];
            metrics.record(source.clone(), uid.into(), readings.into_iter().flatten().collect());
            text(&metrics).lines().filter(|line| line.contains('{')).collect::<Vec<_>>().join(" ")
        };
        after("first", "old");
        let both = r#"counter_total{name="r",namespace="n"} 4 gauge{model="a\"\n\\",name="r",namespace="n"} 1"#;
        assert_eq!(after("first", "a\"\n\\"), both);
        assert!(after("namesake", "new").starts_with(r#"counter_total{name="r",namespace="n"} 2 "#));
    }

    #[test]
    fn each_family_has_one_heading_over_the_series_of_all_resources() {
        const GAUGE: Metric = Metric::gauge("gauge", &["stage"], "A gauge.");
        const COUNTER: Metric = Metric::counter("counter_total", &[], "A counter.");
        let metrics = Metrics::new().unwrap();
        for name in ["b", "a"] {
            let readings = [GAUGE.at([0], Some(0.25)), COUNTER.bare(Some(2.0))];
            let source = Source { kind: "K".into(), namespace: "n".into(), name: name.into() };
            metrics.record(source, name.into(), readings.into_iter().flatten().collect());
        }
        let page = r#"# HELP counter_total A counter.
# TYPE counter_total counter
counter_total{name="a",namespace="n"} 2
counter_total{name="b",namespace="n"} 2
# HELP gauge A gauge.
# TYPE gauge gauge
gauge{name="a",namespace="n",stage="0"} 0.25
gauge{name="b",namespace="n",stage="0"} 0.25
# HELP inferslo_leader 1 for the replica that reconciles.
# TYPE inferslo_leader gauge
inferslo_leader 0
"#;
        assert_eq!(text(&metrics), page);

        let many = (0..250).filter_map(|stage| GAUGE.at([stage], Some(1.0))).collect();
        metrics.record(Source { kind: "K".into(), namespace: "n".into(), name: "c".into() }, "c".into(), many);
        let long = text(&metrics);
        assert_eq!((long.matches('#').count(), long.lines().count()), (6, page.lines().count() + 250));
    }

    #[test]
    fn a_page_that_is_being_read_shows_no_later_pass() {
        const FIRST: Metric = Metric::gauge("first", &[], "A gauge.");
        const SECOND: Metric = Metric::gauge("second", &[], "A gauge.");
        let metrics = Metrics::new().unwrap();
        let record = |value| {
            let readings = [FIRST.bare(Some(value)), SECOND.bare(Some(value))].into_iter().flatten().collect();
            metrics.record(Source { kind: "K".into(), namespace: "n".into(), name: "r".into() }, "r".into(), readings);
        };
        record(1.0);
        let (before, mut page) = (text(&metrics), metrics.page().map(Result::unwrap));
        let start = page.next().unwrap();
        record(2.0);
        assert_eq!(start + &String::from_iter(page), before);
    }
}
