//! Which setting a study tries next, and when it stops.

#[cfg(test)]
mod tests;

use crate::advisor::{
    Candidate, Confidence, Ensemble, Example, Features, MIN_GROUPS, OUTCOME, Ranked, Setting, Source, Values, choose,
};

/// The model is linear, so it is fitted and asked only about changes of so many places in the lists of candidates.
const REACH: usize = 2;

#[derive(Clone, Debug)]
pub struct Trial {
    pub setting: Setting,
    /// `None` if it failed.
    pub measured: Option<Measured>,
}

#[derive(Clone, Debug)]
pub struct Measured {
    pub outcome: Values,
    pub telemetry: Values,
}

impl Trial {
    /// Good requests over those offered.
    pub fn goodput(&self) -> Option<f64> {
        self.measured.as_ref()?.outcome.get(OUTCOME[0]).copied()
    }
}

#[derive(Clone, Debug)]
pub struct Study {
    /// Sets its groups apart from those of other studies.
    pub name: String,
    pub current: Setting,
    /// An empty list leaves that limit as it is.
    pub seqs: Vec<u32>,
    pub tokens: Vec<u32>,
    pub rate_per_gpu: f64,
    pub budget: usize,
    pub uses_telemetry: bool,
    pub regularization: f64,
    pub confidence: Confidence,
    pub history: Vec<Example>,
    pub trials: Vec<Trial>,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    /// The effect is predicted against the best trial so far, once there is a model.
    Try(Setting, Option<Ranked>),
    Stop {
        confident: bool,
    },
}

impl Study {
    pub fn next(&self) -> anyhow::Result<Next> {
        if self.trials.is_empty() {
            return Ok(Next::Try(self.current, None));
        }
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
        let has_no_room = best.and_then(Trial::goodput).is_some_and(|goodput| goodput + margin > 1.0);
        if is_peak || has_no_room || untried.is_empty() || self.trials.len() >= self.budget {
            let is_doubt_left = !(is_peak || has_no_room || untried.is_empty());
            return Ok(Next::Stop { confident: best.is_some() && !is_doubt_left });
        }
        let forecast = forecast.filter(|_| self.trials.len() == 1 || !self.is_flat()).into_iter().flatten();
        let worth_a_trial = forecast.filter(|(setting, effect)| effect.upper >= margin || is_neighbour(setting));
        let promising = worth_a_trial.filter(|(setting, _)| self.distance(from, *setting) <= REACH);
        Ok(match promising.max_by(|(_, a), (_, b)| a.upper.total_cmp(&b.upper)) {
            Some((setting, effect)) => Next::Try(setting, Some(effect)),
            None => Next::Try(self.scout(&untried), None),
        })
    }

    /// The place in `trials` of the highest goodput, and of equals the first.
    pub fn best(&self) -> Option<usize> {
        let measured = self.trials.iter().enumerate().filter_map(|(index, trial)| Some((index, trial.goodput()?)));
        measured.rev().max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(index, _)| index)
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

    /// vLLM refuses fewer tokens than sequences.
    fn untried(&self) -> Vec<Setting> {
        let or_current = |values: &[u32], current| if values.is_empty() { vec![current] } else { values.to_vec() };
        let (seqs, tokens) = (or_current(&self.seqs, self.current.seqs), or_current(&self.tokens, self.current.tokens));
        let grid = seqs.iter().flat_map(|&seqs| tokens.iter().map(move |&tokens| Setting { seqs, tokens }));
        let mut untried: Vec<_> = grid.filter(|it| it.tokens >= it.seqs || it.tokens == Setting::UNKNOWN).collect();
        untried.retain(|setting| self.trials.iter().all(|trial| trial.setting != *setting));
        untried.sort();
        untried.dedup();
        untried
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
