//! What the engine expects of each untried setting, and the trial that this calls for.

use anyhow::{Context, ensure};

use super::{
    goal::Goal,
    replica::Replica,
    trials::{Next, Study, Trial},
};
use crate::{advisor::Setting, api::PredictedEffect, engine::Run};

/// No two copies are equally fast, and near the knee a percent matters. So each setting is simulated at each of these.
const SLOWNESS: [f64; 5] = [0.97, 0.985, 1.0, 1.015, 1.03];
/// A setting has room to spare if it does well on a server this much slower.
const STRESS: f64 = 1.2;
/// Goodputs this close are a tie.
const TIE: f64 = 0.005;
/// How far a trial's goodput may lie outside all that was simulated for it.
const MAX_MISS: f64 = 0.1;
/// With fewer, an engine that fits by chance could end the study.
const MIN_TRIALS_TO_STOP: usize = 3;
/// The requests that are simulated, times the settings.
const MAX_WORK: usize = 400_000;

#[derive(Clone, Debug)]
pub struct Forecast {
    /// From the least limits to the greatest.
    outlooks: Vec<Outlook>,
    /// Whether it has been held against enough trials to end a study.
    is_proven: bool,
    /// What it rests on, for the status.
    pub account: String,
}

#[derive(Clone, Copy, Debug)]
struct Outlook {
    setting: Setting,
    /// Against the best trial as that is simulated, so that an error which both share cancels.
    effect: PredictedEffect,
    room: f64,
}

impl Forecast {
    /// It fails with the reason if the engine does not give the goodputs that were measured.
    pub fn of(study: &Study, replica: &Replica, goal: Goal) -> anyhow::Result<Self> {
        let untried = study.untried();
        let mut load = Run { timeout_ms: goal.timeout_ms, ..replica.workload.clone() };
        load.requests.truncate(MAX_WORK / (untried.len() + study.trials.len()).max(1));
        let requests = load.requests.len();
        // A few may be missing because the server refused them.
        let is_whole = requests as f64 >= 0.95 * goal.sent as f64;
        let simulate = |setting, slowness| replica.trial(setting, &load, slowness);
        let goodput = |setting, slowness| anyhow::Ok(goal.goodput(&simulate(setting, slowness)?));
        let draws = |setting| SLOWNESS.iter().map(|it| goodput(setting, *it)).collect::<anyhow::Result<Vec<_>>>();

        let measured: Vec<_> = study.trials.iter().filter_map(|it| Some((it.setting, it.goodput()?))).collect();
        let mut worst: f64 = 0.0;
        for &(setting, measured) in measured.iter().filter(|_| is_whole) {
            let draws = draws(setting)?;
            ensure!(
                draws.iter().any(|it| *it >= measured - MAX_MISS) && draws.iter().any(|it| *it <= measured + MAX_MISS),
                "with {setting} it makes {:.1}% of requests good, and the server made {:.1}%",
                mean(&draws) * 100.0,
                measured * 100.0
            );
            worst = worst.max((mean(&draws) - measured).abs());
        }

        let best = &study.trials[study.best().context("no trial has given a measurement")?];
        let (best, measured_best) = (draws(best.setting)?, best.goodput().unwrap_or_default());
        // What the engine makes good and the server did not, another setting may yet.
        let unexplained = if is_whole { (mean(&best) - measured_best).max(0.0) } else { 0.0 };
        let outlook = |setting| {
            let gains: Vec<_> = draws(setting)?.iter().zip(&best).map(|(own, best)| own - best).collect();
            let (mean, typical) = (mean(&gains), simulate(setting, 1.0)?);
            let noise = study.confidence.z * deviation(&gains);
            let doubt = replica.doubt(setting, &typical);
            let shift = |slowness| anyhow::Ok(goodput(setting, slowness)? - goal.goodput(&typical));
            let effect = PredictedEffect {
                mean,
                lower: (mean - noise + shift(1.0 + doubt)?.min(0.0)).max(-1.0),
                upper: (mean + noise + unexplained + shift(1.0 - doubt)?.max(0.0)).min(1.0),
            };
            Ok(Outlook { setting, effect, room: goal.ease(&simulate(setting, STRESS)?) })
        };
        let account = match is_whole {
            true => format!("it gives the good requests of every trial to within {:.1} points", worst * 100.0),
            false => format!("it simulates only {requests} of {} requests, so it cannot end the study", goal.sent),
        };
        Ok(Self {
            outlooks: untried.into_iter().map(outlook).collect::<anyhow::Result<_>>()?,
            is_proven: is_whole && measured.len() >= MIN_TRIALS_TO_STOP,
            account,
        })
    }

    pub(super) fn next(&self, study: &Study) -> Next {
        let is_promising = |it: &&Outlook| it.effect.upper >= study.confidence.margin;
        let mut left: Vec<_> = self.outlooks.iter().filter(is_promising).collect();
        if left.is_empty() && !self.is_proven {
            left = self.outlooks.iter().collect();
        }
        // The engine cannot tell which settings crash a server.
        if left.iter().any(|it| !is_past_a_failure(it.setting, study)) {
            left.retain(|it| !is_past_a_failure(it.setting, study));
        }
        let top = left.iter().map(|it| it.effect.mean).fold(f64::MIN, f64::max);
        let tied = left.into_iter().filter(|it| it.effect.mean >= top - TIE);
        // Of equals the least, since greater limits take more memory.
        let chosen = tied.rev().max_by(|a, b| a.room.total_cmp(&b.room));
        chosen.map_or(Next::Stop { confident: true }, |it| Next::Try(it.setting, Some(it.effect)))
    }
}

/// Whether it lies as far from the best as a setting that gave no measurement, in the same direction.
fn is_past_a_failure(setting: Setting, study: &Study) -> bool {
    let Some(best) = study.best().map(|index| study.trials[index].setting) else { return false };
    let is_measured = |tried| study.trials.iter().any(|it| it.setting == tried && it.goodput().is_some());
    let is_past =
        |own: u32, failed: u32, best: u32| failed == best || own == failed || (own > failed) == (failed > best);
    study.trials.iter().any(|&Trial { setting: failed, .. }| {
        !is_measured(failed)
            && is_past(setting.seqs, failed.seqs, best.seqs)
            && is_past(setting.tokens, failed.tokens, best.tokens)
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    mean(&Vec::from_iter(values.iter().map(|value| (value - centre).powi(2)))).sqrt()
}
