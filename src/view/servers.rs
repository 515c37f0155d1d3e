//! The servers' own figures: of each stage, of each pod, and of two runs side by side.

use super::{
    figures::figure,
    page::{Page, decimals, or_dash},
};
use crate::{
    api::{PodFigures, PodsReport, Report, ServerSide},
    base::digits::down_to_a_tenth,
    measure::Step,
};

const SERVERS: [&str; 8] =
    ["server", "waiting", "most waiting", "running", "KV %", "most KV %", "preempted", "cache hit %"];

impl Page {
    /// Each comes with its name.
    pub(super) fn describe_servers(&mut self, title: &str, servers: impl Iterator<Item = (String, ServerSide)>) {
        let row = |(name, server): (String, ServerSide)| {
            vec![
                name,
                decimals(server.waiting_mean),
                server.waiting_max.to_string(),
                decimals(server.running_mean),
                decimals(server.kv_usage_mean_percent),
                decimals(server.kv_usage_max_percent),
                or_dash(server.preemptions),
                decimals(server.cache_hit_percent),
            ]
        };
        self.table(title, &SERVERS, servers.map(row));
    }

    pub(super) fn describe_pods(&mut self, title: &str, PodsReport { stage, count, each }: &PodsReport) {
        let some = if each.len() < *count as usize { format!("{} of {count} pods", each.len()) } else { "pod".into() };
        let first = format!("{some} in stage {stage}");
        let header = [
            &*first,
            "requests",
            "good %",
            "mean TTFT ms",
            "mean TPOT ms",
            "waiting",
            "running",
            "most KV %",
            "cache hit %",
            "preempted",
        ];
        let row = |pod: &PodFigures| {
            let attainment = pod.attainment_percent.map(down_to_a_tenth);
            let latencies = [pod.ttft_mean_ms, pod.tpot_mean_ms].map(|ms| figure(ms, None));
            let gauges =
                [pod.waiting_mean, pod.running_mean, pod.kv_usage_max_percent, pod.cache_hit_percent].map(decimals);
            [
                &[pod.name.clone(), or_dash(pod.requests), or_dash(attainment)][..],
                &latencies,
                &gauges,
                &[or_dash(pod.preemptions)],
            ]
            .concat()
        };
        self.table(title, &header, each.iter().map(row));
    }
}

pub fn of_stages(report: &Report) -> impl Iterator<Item = (String, ServerSide)> {
    report.stages.iter().enumerate().filter_map(|(index, stage)| Some((Step::Stage(index).to_string(), stage.server?)))
}

/// Over the stages of its summary, each for as long as it lasted. `None` unless all have figures.
pub fn of_run(report: &Report) -> Option<ServerSide> {
    let held =
        report.stages.iter().rposition(|stage| stage.slo_met == Some(true)).filter(|_| report.capacity.is_some());
    let stages = held.map_or(&report.stages[..], |index| &report.stages[index..=index]);
    let all: Vec<_> =
        stages.iter().map(|it| Some((it.server?, it.window_seconds.unwrap_or(1.0)))).collect::<Option<_>>()?;
    let seconds: f64 = all.iter().map(|(_, seconds)| seconds).sum();
    let mean = |of: fn(&ServerSide) -> Option<f64>| {
        all.iter().map(|(it, time)| Some(of(it)? * time / seconds)).sum::<Option<f64>>()
    };
    Some(ServerSide {
        pods: all.iter().map(|(it, _)| it.pods).max().filter(|_| seconds > 0.0)?,
        waiting_mean: mean(|it| Some(it.waiting_mean))?,
        waiting_max: all.iter().map(|(it, _)| it.waiting_max).max()?,
        running_mean: mean(|it| Some(it.running_mean))?,
        kv_usage_mean_percent: mean(|it| Some(it.kv_usage_mean_percent))?,
        kv_usage_max_percent: all.iter().map(|(it, _)| it.kv_usage_max_percent).fold(0.0, f64::max),
        preemptions: all.iter().try_fold(0, |sum: u64, (it, _)| Some(sum.saturating_add(it.preemptions?))),
        cache_hit_percent: mean(|it| it.cache_hit_percent),
    })
}

/// In words, the figures that moved by half again, and by enough to matter.
pub fn changes(before: ServerSide, after: ServerSide) -> Vec<String> {
    type Of = fn(&ServerSide) -> Option<f64>;
    let figures: [(&str, f64, Of); 6] = [
        ("the number of pods", 0.0, |it| Some(it.pods.into())),
        ("a pod's queue", 0.5, |it| Some(it.waiting_mean)),
        ("a pod's batch", 1.0, |it| Some(it.running_mean)),
        ("the most KV cache in use, in %,", 10.0, |it| Some(it.kv_usage_max_percent)),
        ("preemptions", 1.0, |it| Some(it.preemptions? as f64)),
        ("cache hits, in %,", 10.0, |it| it.cache_hit_percent),
    ];
    let change = |(name, least, of): (&str, f64, Of)| {
        let (before, after) = (of(&before)?, of(&after)?);
        let has_moved =
            (after - before).abs() > least && (least == 0.0 || before.max(after) >= 1.5 * before.min(after));
        let [before, after] = [before, after].map(|it| (it * 10.0).round() / 10.0);
        has_moved.then(|| format!("{name} went from {before} to {after}"))
    };
    figures.into_iter().filter_map(change).collect()
}
