//! A resource's earlier runs, on the page of its latest.

use super::{
    chart::{Chart, Mark},
    figures::figure,
    page::{Page, or_dash},
};
use crate::api::{BenchmarkRunStatus, LastMiss, PastRun};

impl Page {
    pub fn add_history(&mut self, BenchmarkRunStatus { history, last_miss, report, .. }: &BenchmarkRunStatus) {
        if let Some(LastMiss { run, completed_at, message, diagnosis, server, pods }) = last_miss {
            let date = completed_at.0.strftime("%Y-%m-%d %H:%M UTC");
            self.note(format!(
                "The last earlier miss was run {run}, on {date}: {}",
                message.as_deref().unwrap_or_default()
            ));
            self.diagnose(&format!("Why run {run} missed"), diagnosis);
            let server = server.map(|server| (format!("run {run}"), server));
            self.describe_servers(&format!("The servers' side in run {run}"), server.into_iter());
            pods.iter().for_each(|pods| self.describe_pods(&format!("Each pod in run {run}"), pods));
        }
        let [latest, _, ..] = &history[..] else { return };
        let row = |past: &PastRun| {
            let name = format!("{}, {}", past.run, past.completed_at.0.strftime("%Y-%m-%d %H:%M"));
            let figures = [past.goodput, past.ttft_p99_ms, past.tpot_p99_ms].map(|it| figure(it, None));
            [&[name, past.outcome.to_string(), or_dash(past.cause), or_dash(past.attainment_percent)][..], &figures]
                .concat()
        };
        let header = ["run", "outcome", "cause", "good %", "good req/s", "p99 TTFT ms", "p99 TPOT ms"];
        self.table("History", &header, history.iter().map(row));

        // The figures of a run that has no verdict are not to be trusted.
        let points = |of: fn(&PastRun) -> Option<f64>, keep: fn(&PastRun) -> bool| {
            let kept = history.iter().filter(move |past| past.outcome.is_valid() && keep(past));
            kept.filter_map(move |past| Some((f64::from(past.run) - f64::from(latest.run), of(past)?)))
        };
        let chart = |title, unit, of| {
            Chart::new(title, ["runs before the latest", unit]).with(Mark::Joined, "", points(of, |_| true)).with(
                Mark::Dots,
                "missed",
                points(of, |past| past.outcome.exit_code() != 0),
            )
        };
        let target = report.objectives.iter().filter_map(|it| it.attainment_percent).reduce(f64::max);
        let charts = [
            chart("Good requests, run by run", "%", |it| it.attainment_percent).with(
                Mark::Level,
                "target",
                target.map(|it| (0.0, it)),
            ),
            chart("p99 TTFT, run by run", "ms", |it| it.ttft_p99_ms),
            chart("Goodput, run by run", "requests a second", |it| it.goodput),
        ];
        self.charts.splice(..0, charts);
    }
}
