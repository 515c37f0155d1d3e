//! The advisor's search, which assumes nothing of how the server works.

use super::trials::{Measured, Next, Study, Trial};
use crate::{
    advisor::{Candidate, Ensemble, Example, Features, MIN_GROUPS, OUTCOME, Ranked, Setting, Source, choose},
    api::PredictedEffect,
};

/// The model is linear, so it is fitted and asked only about changes of so many places in the lists of candidates.
const REACH: usize = 2;

impl Study {
    pub(super) fn advise(&self) -> anyhow::Result<Next> {
        let best = self.best().map(|index| &self.trials[index]);
        let (from, margin) = (best.map_or(self.current, |best| best.setting), self.confidence.margin);
        let untried = self.untried();
        let forecast = self.forecast(best, &untried)?;
        let is_neighbour = |setting: &Setting| self.distance(from, *setting) == 1;
        let is_uncharted = |setting: &Setting| self.remoteness(*setting) > 1;
        // The groups share trials, which makes the model too sure of itself, and goodput can have several peaks.
        let is_peak = forecast.as_ref().is_some_and(|all| all.iter().all(|(_, effect)| effect.upper < margin))
            && !untried.iter().any(|setting| is_neighbour(setting) || is_uncharted(setting))
            && !self.is_flat();
        if is_peak {
            return Ok(Next::Stop { confident: true });
        }
        let forecast = forecast.filter(|_| self.trials.len() == 1 || !self.is_flat()).into_iter().flatten();
        let worth_a_trial = forecast.filter(|(setting, effect)| effect.upper >= margin || is_neighbour(setting));
        let promising = worth_a_trial.filter(|(setting, _)| self.distance(from, *setting) <= REACH);
        Ok(match promising.max_by(|(_, a), (_, b)| a.upper.total_cmp(&b.upper)) {
            Some((setting, Ranked { prediction, lower, upper, .. })) => {
                Next::Try(setting, Some(PredictedEffect { mean: prediction.mean, lower, upper }))
            }
            None => Next::Try(self.scout(&untried), None),
        })
    }

    /// All trials have the same requests, so each is a source for every other within reach.
    pub fn examples(&self) -> Vec<Example> {
        let mut examples = Vec::new();
        for (index, from) in self.trials.iter().enumerate() {
            let near = self.trials.iter().filter(|to| self.distance(from.setting, to.setting) <= REACH);
            let group = near.filter_map(|to| {
                let (change, effect) = (self.change(from, to.setting)?, to.goodput()? - from.goodput()?);
                Some(Example { group: format!("{}-{}", self.name, index + 1), change, effect })
            });
            let group: Vec<_> = group.collect();
            examples.extend(Some(group).filter(|group| group.len() > 1).into_iter().flatten());
        }
        examples
    }

    /// Trials that were all alike say nothing of where the ground rises.
    fn is_flat(&self) -> bool {
        let goodputs = || self.trials.iter().filter_map(Trial::goodput);
        goodputs().fold(0.0, f64::max) - goodputs().fold(1.0, f64::min) < self.confidence.margin
    }

    /// Steps along both lists of candidates together. A current value that they lack is a step from those beside it.
    fn distance(&self, one: Setting, other: Setting) -> usize {
        let steps = |values: &[u32], a: u32, b: u32| {
            usize::from(a != b) + values.iter().filter(|value| a.min(b) < **value && **value < a.max(b)).count()
        };
        steps(&self.seqs, one.seqs, other.seqs) + steps(&self.tokens, one.tokens, other.tokens)
    }

    /// From the nearest trial.
    fn remoteness(&self, setting: Setting) -> usize {
        self.trials.iter().map(|trial| self.distance(trial.setting, setting)).min().unwrap_or(usize::MAX)
    }

    /// With no model, or none that promises a gain: the setting that brings the untried ones nearest to a trial.
    fn scout(&self, untried: &[Setting]) -> Setting {
        let remoteness: Vec<_> = untried.iter().map(|setting| self.remoteness(*setting)).collect();
        let left = |setting: &&Setting| -> usize {
            untried
                .iter()
                .zip(&remoteness)
                .map(|(other, before)| self.distance(*other, **setting).min(*before).pow(2))
                .sum()
        };
        untried.iter().min_by_key(left).copied().unwrap_or(self.current)
    }

    fn change(&self, from: &Trial, target: Setting) -> Option<Candidate> {
        let Measured { outcome, telemetry } = from.measured.clone()?;
        let source = Source { setting: from.setting, rate_per_gpu: self.rate_per_gpu, outcome, telemetry };
        let is_whole = OUTCOME.iter().all(|name| source.outcome.contains_key(*name));
        is_whole.then(|| Candidate { id: format!("{}x{}", target.seqs, target.tokens), source, target })
    }

    /// The effect of each change from `best`. There is none until there are three groups.
    fn forecast(&self, best: Option<&Trial>, untried: &[Setting]) -> anyhow::Result<Option<Vec<(Setting, Ranked)>>> {
        let history = [self.history.clone(), self.examples()].concat();
        let groups: std::collections::BTreeSet<_> = history.iter().map(|example| &example.group).collect();
        let Some(best) = best.filter(|_| groups.len() >= MIN_GROUPS && !untried.is_empty()) else { return Ok(None) };
        let changes = untried.iter().chain([&best.setting]).map(|target| self.change(best, *target));
        let Some(changes) = changes.collect::<Option<Vec<_>>>() else { return Ok(None) };

        let shared = Features::shared_by(history.iter().map(|example| &example.change).chain(&changes));
        let features = if self.uses_telemetry { shared } else { Features::default() };
        let ensemble = Ensemble::fit(&history, &features, self.regularization)?;
        let ranked = choose(&ensemble, &changes, &features, self.confidence)?.candidates.into_iter();
        let target = |effect: &Ranked| changes.iter().find(|it| it.id == effect.action_id).map(|it| it.target);
        Ok(Some(
            ranked.filter_map(|effect| Some((target(&effect).filter(|it| *it != best.setting)?, effect))).collect(),
        ))
    }
}
