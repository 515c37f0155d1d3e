//! What a study may try, and what it has tried.

use crate::{
    advisor::{Confidence, Example, OUTCOME, Setting, Values},
    api::PredictedEffect,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub setting: Setting,
    /// `None` if it failed.
    pub measured: Option<Measured>,
}

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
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
    Try(Setting, Option<PredictedEffect>),
    Stop {
        confident: bool,
    },
}

impl Study {
    /// What comes next, where that takes no prediction.
    pub fn plain_next(&self) -> Option<Next> {
        if self.trials.is_empty() {
            return Some(Next::Try(self.current, None));
        }
        let best = self.best().and_then(|index| self.trials[index].goodput());
        let has_no_room = best.is_some_and(|goodput| goodput + self.confidence.margin > 1.0);
        (has_no_room || self.untried().is_empty()).then_some(Next::Stop { confident: best.is_some() })
    }

    /// The place in `trials` of the highest goodput, and of equals the first.
    pub fn best(&self) -> Option<usize> {
        let measured = self.trials.iter().enumerate().filter_map(|(index, trial)| Some((index, trial.goodput()?)));
        measured.rev().max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(index, _)| index)
    }

    /// vLLM refuses fewer tokens than sequences.
    pub(super) fn untried(&self) -> Vec<Setting> {
        let or_current = |values: &[u32], current| if values.is_empty() { vec![current] } else { values.to_vec() };
        let (seqs, tokens) = (or_current(&self.seqs, self.current.seqs), or_current(&self.tokens, self.current.tokens));
        let grid = seqs.iter().flat_map(|&seqs| tokens.iter().map(move |&tokens| Setting { seqs, tokens }));
        let mut untried: Vec<_> = grid.filter(|it| it.tokens >= it.seqs || it.tokens == Setting::UNKNOWN).collect();
        untried.retain(|setting| self.trials.iter().all(|trial| trial.setting != *setting));
        untried.sort();
        untried.dedup();
        untried
    }
}
