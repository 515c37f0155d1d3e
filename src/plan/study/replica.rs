//! The engine as it fits a study's trials, which can stand in for a copy of the server.

use anyhow::{Context, bail};

use super::trials::Study;
use crate::{
    advisor::Setting,
    base::Seed,
    engine::{EngineModel, KnownLimits, Latency, Run, Sent, fit_unchecked},
};

// The operator does the fit, so its input is bounded.
const MAX_FITTED_TRIALS: usize = 4;
/// Of each trial: the first figure, or up to the second if it takes more for enough of them to end.
const FITTED_REQUESTS: [usize; 2] = [300, 2000];
const MIN_SCORED_REQUESTS: usize = 100;

/// How far a step's time may be off for each doubling or halving of the batch. From 8 to 64, a GPU's was 27% off.
const BATCH_DOUBT: f64 = 0.09;
/// The same for the chunks of a prompt. It is a guess.
const CHUNK_DOUBT: f64 = 0.05;
const MAX_DOUBT: f64 = 0.5;

pub struct Replica {
    engine: EngineModel,
    /// What every trial sends.
    pub(super) workload: Run,
    /// With the mean batch of each.
    fitted: Vec<(Setting, f64)>,
}

impl Replica {
    /// The places of the trials to fit: the best, and the latest.
    pub fn sources(study: &Study) -> Vec<usize> {
        let best = study.best();
        let others = (0..study.trials.len()).rev().filter(|it| Some(*it) != best);
        let measured = others.filter(|index| study.trials[*index].goodput().is_some());
        let mut places: Vec<_> = best.into_iter().chain(measured).take(MAX_FITTED_TRIALS).collect();
        places.sort();
        places
    }

    /// Takes seconds. It fails with the reason if the engine does not fit.
    pub fn fit(trials: Vec<(Setting, Run)>) -> anyhow::Result<Self> {
        let fitted = trials.iter().map(|(setting, run)| (*setting, mean_batch(run))).collect();
        let runs: Vec<_> = trials.into_iter().map(|(setting, run)| under(setting, run)).collect();
        // Only an answer gives a request's true lengths.
        let answered = |run: &&Run| run.requests.iter().filter(|sent| sent.latency.is_some()).count();
        let workload = runs.iter().max_by_key(answered).context("no trial has kept its requests")?.clone();
        let engine = fit_unchecked(&Vec::from_iter(runs.into_iter().map(excerpt)))?;
        if let Some(misfit) = engine.misfit() {
            bail!(misfit);
        }
        Ok(Self { engine, workload, fitted })
    }

    /// On a server that takes `slowness` times as long for everything.
    pub(super) fn trial(&self, setting: Setting, load: &Run, slowness: f64) -> anyhow::Result<Run> {
        // That is the same as a client whose clock runs faster.
        let mut run = under(setting, Run { timeout_ms: load.timeout_ms.map(|ms| ms / slowness), ..load.clone() });
        run.requests.iter_mut().for_each(|sent| sent.arrival_s /= slowness);
        let simulated = self.engine.simulate(&run, Seed(slowness.to_bits()))?;
        for (sent, simulated) in run.requests.iter_mut().zip(simulated) {
            sent.arrival_s = simulated.arrival_s * slowness;
            sent.latency =
                simulated.latency.map(|it| Latency { ttft_ms: it.ttft_ms * slowness, e2e_ms: it.e2e_ms * slowness });
        }
        Ok(run)
    }

    /// The share by which the server's speed may differ from that in `simulated`, since no trial had such steps.
    pub(super) fn doubt(&self, setting: Setting, simulated: &Run) -> f64 {
        let longest = simulated.requests.iter().map(Sent::uncached_tokens).max().unwrap_or(1);
        let chunk = |setting: Setting| f64::from(setting.tokens.clamp(1, longest));
        let batches = doublings_outside(mean_batch(simulated), self.fitted.iter().map(|(_, batch)| *batch));
        let chunks = doublings_outside(chunk(setting), self.fitted.iter().map(|(tried, _)| chunk(*tried)));
        (BATCH_DOUBT * batches + CHUNK_DOUBT * chunks).min(MAX_DOUBT)
    }
}

fn under(setting: Setting, run: Run) -> Run {
    let known = |limit| Some(limit).filter(|limit| *limit != Setting::UNKNOWN);
    let limits = KnownLimits {
        max_num_seqs: known(setting.seqs).or(run.limits.max_num_seqs),
        max_num_batched_tokens: known(setting.tokens).or(run.limits.max_num_batched_tokens),
        ..run.limits
    };
    Run { limits, ..run }
}

/// The start of a run, if it is long.
pub(super) fn excerpt(run: Run) -> Run {
    let sent_at = |index: usize| run.requests.get(index).map_or(f64::INFINITY, |sent| sent.arrival_s);
    let mut ends = Vec::from_iter(run.requests.iter().filter_map(|it| Some(it.arrival_s + it.latency?.e2e_ms / 1e3)));
    ends.sort_by(f64::total_cmp);
    let enough_have_ended = ends.get(MIN_SCORED_REQUESTS).copied().unwrap_or(f64::INFINITY);
    let [least, most] = FITTED_REQUESTS.map(sent_at);
    run.before(enough_have_ended.max(least).min(most))
}

/// How many requests decode at once, on average.
fn mean_batch(run: &Run) -> f64 {
    let answered = || run.requests.iter().filter_map(|sent| Some((sent.arrival_s * 1e3, sent.latency?)));
    let end_ms = answered().map(|(sent_ms, it)| sent_ms + it.e2e_ms).fold(1.0, f64::max);
    (answered().map(|(_, it)| it.e2e_ms - it.ttft_ms).sum::<f64>() / end_ms).max(1.0)
}

/// How far `value` lies above all that were `seen`, or below them.
fn doublings_outside(value: f64, seen: impl Iterator<Item = f64> + Clone) -> f64 {
    let (least, most) = (seen.clone().fold(f64::MAX, f64::min), seen.fold(f64::MIN_POSITIVE, f64::max));
    (value / most).max(least / value).max(1.0).log2()
}
