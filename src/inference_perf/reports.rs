//! A report in the files of inference-perf, by that tool's definitions wherever we have what they need.

use std::{collections::BTreeMap, io::Read};

use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use crate::{
    api::{Latency, ModelObjective, Report, Summary, normalized},
    measure::{Record, millis, read_records},
};

const PERCENTILES: [f64; 11] = [0.1, 1.0, 5.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.9];

/// A figure of a request that succeeded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
enum Figure {
    E2e,
    Ttft,
    Tpot,
    Ntpot,
    InputTokens,
    OutputTokens,
}

impl Figure {
    /// In milliseconds or tokens.
    fn of(self, record: &Record) -> Option<f64> {
        match self {
            Self::E2e => record.e2e.map(millis),
            Self::Ttft => record.ttft.map(millis),
            Self::Tpot => record.tpot.map(millis),
            Self::Ntpot => Some(millis(record.e2e?) / f64::from(record.output_tokens.filter(|tokens| *tokens > 0)?)),
            Self::InputTokens => record.input_tokens.map(f64::from),
            Self::OutputTokens => record.output_tokens.map(f64::from),
        }
    }
}

/// The figures of `records.jsonl`, by stage. They give the percentiles that a report lacks.
#[derive(Default)]
pub struct Records {
    pub count: u64,
    figures: BTreeMap<(usize, Figure), Vec<f64>>,
}

impl Records {
    pub fn read(source: impl Read) -> anyhow::Result<Self> {
        let mut records = Self::default();
        read_records(source, |record| {
            records.count += 1;
            for figure in Figure::iter() {
                records.figures.entry((record.stage, figure)).or_default().extend(figure.of(&record));
            }
        })?;
        Ok(records)
    }

    /// Its percentiles are interpolated between ranks.
    fn distribution(&self, stages: &[usize], figure: Figure, unit: f64) -> Option<Value> {
        let by_stage = stages.iter().filter_map(|stage| self.figures.get(&(stage + 1, figure)));
        let mut values: Vec<_> = by_stage.flatten().map(|value| value * unit).collect();
        values.sort_by(f64::total_cmp);
        let mut figures = json!({"min": values.first()?, "max": values.last()?, "mean": values.iter().sum::<f64>() / values.len() as f64});
        for percent in PERCENTILES {
            let rank = percent / 100.0 * (values.len() - 1) as f64;
            let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
            let name = if percent == 50.0 { "median".into() } else { format!("p{percent}") };
            figures[name] = (below + (above - below) * rank.fract()).into();
        }
        Some(figures)
    }
}

/// Each file's name and content.
pub fn export(report: &Report, records: &Records) -> Vec<(String, Value)> {
    let mut files = Vec::new();
    for (index, stage) in report.stages.iter().enumerate() {
        let mut file = lifecycle(report, &stage.summary, &[index], records);
        let load = &mut file["load_summary"];
        let gaps = stage.summary.requests.offered().saturating_sub(1) as f64;
        let sending = match stage.concurrency {
            None => stage.achieved_rate.map(|rate| gaps / rate),
            Some(_) => stage.window_seconds,
        };
        (load["send_duration"], load["requested_rate"]) =
            (json!(sending), json!(stage.rate.map(|rate| rate.midpoint(stage.ramp_to.unwrap_or(rate)))));
        load["achieved_rate"] = json!(sending.map(|seconds| stage.summary.requests.offered() as f64 / seconds));
        stage.concurrency.into_iter().for_each(|concurrency| load["concurrency"] = concurrency.into());
        files.push((format!("stage_{index}_lifecycle_metrics.json"), file));
    }
    if let Some(summary) = &report.summary {
        // A search's summary is that of one stage.
        let alone = report.stages.iter().position(|stage| stage.summary == *summary);
        let stages = alone.map_or_else(|| (0..report.stages.len()).collect(), |index| vec![index]);
        files.push(("summary_lifecycle_metrics.json".into(), lifecycle(report, summary, &stages, records)));
    }
    files
}

fn lifecycle(report: &Report, summary: &Summary, stages: &[usize], records: &Records) -> Value {
    let seconds = |figure, latency| records.distribution(stages, figure, 1e-3).or_else(|| in_seconds(latency));
    let (tokens, throughput) = (summary.tokens.clone().unwrap_or_default(), summary.throughput);
    let counts = |figure, total: Option<u64>| {
        let mean = total.map(|total| total as f64 / summary.requests.succeeded as f64);
        let mut counts = records.distribution(stages, figure, 1.0).unwrap_or(json!({"mean": mean}));
        counts["total"] = json!(total);
        counts
    };
    let (mut prompts, replies) =
        (counts(Figure::InputTokens, tokens.input), counts(Figure::OutputTokens, tokens.output));
    prompts["cached"] = json!(tokens.cached);
    prompts["uncached"] = json!(tokens.input.zip(tokens.cached).map(|(all, cached)| all.saturating_sub(cached)));
    let (all, output) =
        (throughput.and_then(|it| it.tokens_per_second), throughput.and_then(|it| it.output_tokens_per_second));
    let mut successes = json!({
        "count": summary.requests.succeeded,
        "latency": {
            "request_latency": seconds(Figure::E2e, summary.e2e_ms),
            "time_to_first_token": seconds(Figure::Ttft, summary.ttft_ms),
            "time_per_output_token": seconds(Figure::Tpot, summary.tpot_ms),
            "normalized_time_per_output_token": seconds(Figure::Ntpot, summary.ntpot_ms),
            "inter_token_latency": in_seconds(summary.itl_ms),
        },
        "throughput": {
            "requests_per_sec": throughput.map(|it| it.requests_per_second),
            "input_tokens_per_sec": all.zip(output).map(|(all, output)| all - output),
            "output_tokens_per_sec": output,
            "total_tokens_per_sec": all,
        },
        "prompt_tokens": prompts,
        "prompt_len": prompts,
        "output_tokens": replies,
        "output_len": replies,
    });
    if !summary.limits.is_empty() && summary.requests.succeeded > 0 {
        (successes["goodput_metrics"], successes["slo_metrics"]) =
            (goodput(summary), attainment(summary, &report.objectives));
    }
    let label = |(class, count): (&String, &u64)| {
        let examples = report.failure_examples.get(class).into_iter().flatten();
        let messages: Vec<_> = examples.map(|message| json!({"message": message})).collect();
        (class.clone(), json!({"count": count, "messages": messages}))
    };
    json!({
        "benchmark_time_seconds": stages.iter().map(|index| report.stages[*index].window_seconds).sum::<Option<f64>>(),
        "load_summary": {"count": summary.requests.sent, "schedule_delay": in_seconds(summary.send_lag_ms)},
        "successes": successes,
        "failures": {"count": summary.requests.failed, "by_label": Map::from_iter(summary.failures.iter().map(label))},
    })
}

fn in_seconds(latency: Option<Latency>) -> Option<Value> {
    let [mean, median, p90, p95, p99, max] =
        latency.map(|ms| [ms.mean, ms.p50, ms.p90, ms.p95, ms.p99, ms.max])?.map(|ms| ms / 1e3);
    Some(json!({"mean": mean, "median": median, "p90": p90, "p95": p95, "p99": p99, "max": max}))
}

/// `None` unless the limit applied to every model.
fn met(summary: &Summary, limit: &str) -> Option<u64> {
    let judged = summary.limits.get(limit)?;
    (judged.met + judged.missed == summary.requests.sent).then_some(judged.met)
}

fn of_successes(summary: &Summary, count: u64) -> f64 {
    count as f64 * 100.0 / summary.requests.succeeded as f64
}

fn goodput(summary: &Summary) -> Value {
    let percent = |limit| met(summary, limit).map(|met| of_successes(summary, met));
    normalized(&json!({
        "goodput_percentage": of_successes(summary, summary.requests.good),
        "request_goodput": summary.goodput.map(|it| it.requests_per_second),
        "token_goodput": summary.goodput.and_then(|it| it.tokens_per_second),
        "good_requests": summary.requests.good,
        "total_requests": summary.requests.succeeded,
        "submitted_requests": summary.requests.sent,
        "submitted_attainment_percentage": summary.attainment_percent,
        "ttft_attainment_percentage": percent("ttft"),
        "tpot_attainment_percentage": percent("tpot"),
        "request_latency_attainment_percentage": percent("e2e"),
    }))
}

/// The block that `goodput_metrics` replaced.
fn attainment(summary: &Summary, objectives: &[ModelObjective]) -> Value {
    let total = summary.requests.succeeded;
    let counts = |met: u64| json!({"attainment_pct": of_successes(summary, met), "requests_met": met, "requests_failed": total.saturating_sub(met), "total_requests": total});
    let largest =
        |of: fn(&ModelObjective) -> Option<f64>| objectives.iter().filter_map(of).reduce(f64::max).map(|ms| ms / 1e3);
    let (mut blocks, mut combined) = (json!({}), counts(summary.requests.good));
    for (limit, seconds) in [("ttft", largest(|it| it.ttft_ms)), ("tpot", largest(|it| it.tpot_ms))] {
        if let Some(mut block) = met(summary, limit).map(counts) {
            let name = format!("{limit}_slo");
            (block["slo"], combined[&name]) = (json!(seconds), json!(seconds));
            blocks[name] = block;
        }
    }
    // It knows no third limit, which would be in our count of the good.
    if Vec::from_iter(summary.limits.keys()) == ["tpot", "ttft"] {
        combined["goodput_rate"] = json!(summary.goodput.and_then(|it| it.tokens_per_second));
        blocks["combined_slo"] = combined;
    }
    blocks
}
