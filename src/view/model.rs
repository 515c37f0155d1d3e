//! The page of a LatencyModel.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::{
    chart::{Chart, Mark},
    figures::money,
    page::{Mood, Page, decimals, or_dash},
};
use crate::{
    api::{EngineErrors, EngineStatus, LatencyModelStatus, Score},
    latency::Model,
    measure::{Sample, Situation},
};

const MOST_DOTS: usize = 1000;
/// For the curve of a model whose samples are not at hand.
const TYPICAL_PROMPT: u32 = 1000;

impl Page {
    pub fn of_model(title: &str, status: &LatencyModelStatus, model: Option<&Model>, samples: &[Sample]) -> Self {
        let holds =
            |kind: &str| status.conditions.iter().find(|it: &&Condition| it.type_ == kind && it.status == "True");
        let faults = status.scores.map(|scores| {
            scores.faults(model.filter(|model| model.traffic.is_none()).map(|model| model.quantile)).join("; ")
        });
        let faults = faults.filter(|faults| !faults.is_empty());
        let (verdict, mood, cause) = match (holds("Ready"), holds("Stale")) {
            (Some(_), Some(stale)) => ("Stale", Mood::Unsure, Some(&stale.message)),
            (Some(_), None) if faults.is_some() => ("Ready, but inexact", Mood::Unsure, faults.as_ref()),
            (Some(_), None) => ("Ready", Mood::Good, status.message.as_ref()),
            (None, _) => ("Not ready", Mood::Unsure, status.message.as_ref()),
        };
        let mut page = Self::new(title, verdict, cause.map_or("", String::as_str), mood);
        status.message.iter().filter(|message| Some(*message) != cause).for_each(|message| page.note(message));
        let row = |(name, score): (&str, Option<Score>)| {
            let figures = score.map(|it| [it.mape_percent, it.mae_ms, it.pinball_ms, it.coverage_percent])?;
            Some([name.to_owned()].into_iter().chain(figures.map(decimals)).collect())
        };
        let scores = status.scores.iter().flat_map(|scores| [("TTFT", scores.ttft), ("TPOT", scores.tpot)]);
        page.table("Held-out scores", &["", "MAPE %", "MAE ms", "pinball ms", "coverage %"], scores.filter_map(row));
        if let Some(engine) = &status.engine {
            page.describe_engine(engine);
        }
        if let Some(traffic) = model.and_then(|model| model.traffic.as_ref()) {
            page.note(format!("The quantile is fitted to {traffic}, so its coverage of the samples may be another"));
        }
        if let Some(trained_at) = &status.trained_at {
            page.note(format!("Trained at {} on {} samples", trained_at.0, or_dash(status.samples)));
        }
        if let Some(model) = model {
            let mut lengths: Vec<_> = samples.iter().map(|sample| sample.situation.input_token_length).collect();
            lengths.sort_unstable();
            let length = lengths.get(lengths.len() / 2).copied().unwrap_or(TYPICAL_PROMPT);
            let shown = || samples.iter().step_by(samples.len().div_ceil(MOST_DOTS).max(1));
            let ttft = shown().map(|it| (it.actual_ttft_ms, model.predict(&it.situation).ttft_median_ms));
            let tpot = shown().map(|it| (it.actual_tpot_ms, model.predict(&it.situation).tpot_median_ms));
            page.charts = vec![
                against_actual("Predicted against actual TTFT", ttft),
                against_actual("Predicted against actual TPOT", tpot),
                against_prefix(model, length),
            ];
            page.note(format!("The curve of the prefix score is for a prompt of {length} tokens on an idle pod"));
            page.note(
                "Dots are samples from the model's pool. It was trained on most, so they flatter it; the scores do not",
            );
        }
        if let Some(plan) = &status.plan {
            page.fact("Plan", &plan.message);
            plan.cost_per_million_output_tokens
                .iter()
                .for_each(|cost| page.fact("Cost", format!("{} for a million output tokens", money(Some(*cost)))));
            page.describe_plan(plan);
        }
        page
    }

    fn describe_engine(&mut self, engine: &EngineStatus) {
        let row = |it: EngineErrors| {
            let figures = [it.ttft_p50, it.ttft_p90, it.tpot_p50, it.tpot_p90, it.throughput];
            ["Engine's error %".to_owned()].into_iter().chain(figures.map(decimals)).collect()
        };
        let header = ["", "p50 TTFT", "p90 TTFT", "p50 TPOT", "p90 TPOT", "throughput"];
        self.table("The engine's errors on whole runs", &header, engine.error_percent.map(row));
        if engine.used {
            engine.blind_spots.iter().for_each(|spot| self.note(format!("The engine: {spot}")));
        } else {
            let cause = or_dash(engine.message.as_ref());
            self.note(format!("The engine is left out, so the model knows only its samples: {cause}"));
        }
    }
}

fn against_actual(title: &'static str, pairs: impl Iterator<Item = (f64, Option<f64>)>) -> Chart {
    let dots: Vec<_> =
        pairs.filter_map(|(actual, predicted)| Some((actual, predicted.filter(|_| actual > 0.0)?))).collect();
    let far = dots.iter().map(|(actual, predicted)| actual.max(*predicted)).fold(0.0, f64::max);
    Chart::new(title, ["actual ms", "predicted median ms"]).with(Mark::Dots, "", dots).with(
        Mark::Diagonal,
        "exact",
        [(far, far)],
    )
}

fn against_prefix(model: &Model, input_token_length: u32) -> Chart {
    let predictions = || {
        (0..=50).map(|step| f64::from(step) / 50.0).map(|prefix_cache_score| {
            (
                prefix_cache_score,
                model.predict(&Situation { input_token_length, prefix_cache_score, ..Situation::default() }),
            )
        })
    };
    Chart::new("TTFT against the prefix score", ["share of the prompt that is cached", "ms"])
        .with(Mark::Line, "median", predictions().filter_map(|(score, it)| Some((score, it.ttft_median_ms?))))
        .with(
            Mark::Line,
            format!("quantile {}", model.quantile),
            predictions().filter_map(|(score, it)| Some((score, it.ttft_ms?))),
        )
}
