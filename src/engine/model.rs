//! A fitted engine, its predictions and its file.

use std::{io::Read, iter::zip};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    figures::Errors,
    limits::{KnownLimits, Limits},
    ranges::Ranges,
    replica::Costs,
    run::{MAX_MILLIS, Run, Sent},
    simulation::{Simulated, simulate},
    typical::typical,
};
use crate::{
    base::{Seed, json},
    input,
};

/// Its name in an output folder and in a ConfigMap.
pub const ENGINE_FILE: &str = "engine.json";
pub(super) const FORMAT_VERSION: u32 = 1;
pub(super) const NO_REAL_SERVER: &str = "no real server, but the simulator, whose latencies are made up";
pub(super) const ASSUMED: &str = "is assumed, as vLLM's default";
const MAX_MEBIBYTES: u64 = 4;
/// In percent, and in the order of [`Errors::all`]. No engine fitted to the public runs of vLLM comes near them.
const MAX_FITTED_ERRORS: [f64; 5] = [30.0, 50.0, 15.0, 25.0, 15.0];
/// In percent. Other loads are further off than the fitted ones, and errors that were not held out look too good.
const LEAST_BAND: f64 = 5.0;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EngineModel {
    pub(super) format_version: u32,
    #[serde(rename = "coefficients")]
    pub(super) costs: Costs,
    pub limits: Limits,
    pub ranges: Ranges,
    /// Of the prompts, where the runs show it. The gateway takes it to be 4.
    pub bytes_per_token: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_prefix_cache: bool,
    pub(super) errors: FitErrors,
    pub(super) runs: Vec<RunErrors>,
    /// What the runs could not show, and which limits were inferred or assumed.
    pub blind_spots: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FitErrors {
    /// Of this engine.
    pub fitted: Errors,
    /// Of engines that were fitted to other runs.
    pub held_out: Option<Errors>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RunErrors {
    pub name: String,
    pub requests: usize,
    #[serde(flatten)]
    pub errors: FitErrors,
}

impl EngineModel {
    /// The medians over its runs, each held out if there were several.
    pub fn errors(&self) -> Errors {
        self.errors.held_out.unwrap_or(self.errors.fitted)
    }

    pub fn is_held_out(&self) -> bool {
        self.errors.held_out.is_some()
    }

    /// Why it cannot be relied on: no costs make this scheduler behave as the server did.
    pub fn misfit(&self) -> Option<String> {
        let errors = self.errors.fitted.all();
        (0..errors.len()).find_map(|index| {
            let (error, name) =
                (errors[index].filter(|error| *error > MAX_FITTED_ERRORS[index])?, Errors::NAMES[index]);
            Some(format!(
                "its {name} is off by {error:.0}% on the very runs that it was fitted to; \
                 the server may schedule otherwise than vLLM, or have other limits, replicas or clients"
            ))
        })
    }

    /// One draw, in the order of the run's requests.
    pub fn simulate(&self, run: &Run, seed: Seed) -> anyhow::Result<Vec<Simulated>> {
        Ok(simulate(run, self.limits_for(run)?, self.costs, seed))
    }

    /// The most typical of several draws.
    pub fn predict(&self, run: &Run) -> anyhow::Result<Vec<Simulated>> {
        Ok(typical(run, self.limits_for(run)?, self.costs))
    }

    /// Why its prediction of `run` may be further off than its errors say.
    pub fn doubts(&self, run: &Run, predicted: &[Simulated]) -> Vec<String> {
        let requests = zip(&run.requests, predicted);
        let requests = requests.map(|(sent, it)| Sent { arrival_s: it.arrival_s, latency: it.latency, ..*sent });
        self.doubts_of(&[Run { requests: requests.collect(), ..Run::default() }], run.limits.kv_cache_tokens)
    }

    /// The same, of runs that have their latencies.
    pub fn doubts_of(&self, runs: &[Run], kv_cache_tokens: Option<u32>) -> Vec<String> {
        let asked = Ranges::of(runs);
        let beyond = self.ranges.exceeded_by(asked).filter(|_| !runs.is_empty());
        let is_heavier = asked.held_tokens[1] > self.ranges.held_tokens[1];
        let no_kv_size = (is_heavier && kv_cache_tokens.or(self.limits.kv_cache_tokens).is_none()).then(|| {
            "the size of the KV cache is not known, and this load needs more of it than any that was seen".into()
        });
        beyond.chain(no_kv_size).collect()
    }

    /// The blind spots that put every answer in doubt, whatever the load.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let caveats = self.blind_spots.iter().filter(|spot| *spot == NO_REAL_SERVER || spot.ends_with(ASSUMED));
        caveats.map(|spot| format!("the engine's runs had {spot}"))
    }

    /// A limit that is given is no longer assumed.
    pub fn with_limits(mut self, given: KnownLimits) -> Self {
        for (name, _) in given.named().into_iter().filter(|(_, value)| value.is_some()) {
            self.blind_spots.retain(|spot| !spot.starts_with(&format!("no {name},")));
        }
        Self { limits: self.limits.with(given), ..self }
    }

    /// By what share the server may be faster or slower than this.
    pub fn band(&self) -> f64 {
        let Errors { ttft_p50, tpot_p90, throughput, .. } = self.errors();
        let least = if self.is_held_out() { LEAST_BAND } else { 2.0 * LEAST_BAND };
        ([ttft_p50, tpot_p90, throughput].into_iter().flatten().fold(least, f64::max).min(100.0)).round() / 100.0
    }

    pub fn to_json(&self) -> anyhow::Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn read(source: impl Read) -> anyhow::Result<Self> {
        let text = input::whole_text(source, MAX_MEBIBYTES)?;
        let json = json::parse(&text).context("it is damaged, or not an engine")?;
        let version = json["formatVersion"].as_u64().context("it is not an engine: it has no formatVersion")?;
        ensure!(json.get("quantile").is_none(), "it is a latency model, and not an engine");
        ensure!(
            (1..=FORMAT_VERSION.into()).contains(&version),
            "it has format version {version}, and this build reads up to {FORMAT_VERSION}"
        );
        let model: Self = serde_path_to_error::deserialize(json).context("it is damaged")?;
        model.check().context("it is damaged")?;
        Ok(model)
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        for (name, millis) in self.costs.named() {
            ensure!((0.0..=MAX_MILLIS).contains(&millis), "coefficients.{name} is {millis:e}, which no time could be");
        }
        ensure!(self.costs.step.terms().iter().any(|millis| *millis > 0.0), "its steps take no time");
        ensure!(self.bytes_per_token.is_none_or(|bytes| bytes > 0.0), "bytesPerToken is not above 0");
        self.limits.check()
    }

    fn limits_for(&self, run: &Run) -> anyhow::Result<Limits> {
        let limits = self.limits.with(run.limits);
        run.check(limits).map(|()| limits)
    }
}

#[cfg(test)]
impl EngineModel {
    /// One that is known to be right, and has seen everything.
    pub fn exact(costs: Costs, limits: Limits) -> Self {
        let all = [1, super::run::MAX_TOKENS];
        let ranges =
            Ranges { input_tokens: all, uncached_tokens: all, output_tokens: all, batch: all, held_tokens: all };
        let (bytes_per_token, lacks_prefix_cache, errors, runs, blind_spots) = Default::default();
        Self {
            format_version: FORMAT_VERSION,
            costs,
            limits,
            ranges,
            bytes_per_token,
            lacks_prefix_cache,
            errors,
            runs,
            blind_spots,
        }
    }
}
