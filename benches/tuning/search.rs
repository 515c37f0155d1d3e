//! A study's own rule, replayed on a grid.

use std::collections::{BTreeMap, BTreeSet};

use inferslo::{
    api::{DEFAULT_MARGIN, DEFAULT_REGULARIZATION, DEFAULT_Z},
    internals::{Confidence, Forecast, Next, Replica, Setting, Study},
};

use crate::grid::Grid;

const MAX_TRIALS: usize = 10;

/// By the settings that each was fitted to, since no SLO changes a fit. `None` if the engine did not fit.
pub type Fits = BTreeMap<Vec<Setting>, Option<Replica>>;

#[derive(Default)]
pub struct Search {
    /// The number of the first trial that was good enough.
    pub reached_at: Option<usize>,
    pub trials: usize,
    pub is_confident: bool,
    /// Whether it was confident, though a setting was better by more than the margin.
    pub is_wrong: bool,
    /// Whether the engine was left out of any choice.
    pub fell_back: bool,
}

/// With no `fits`, the advisor makes every choice.
pub fn search(grid: &Grid, current: Setting, mut fits: Option<&mut Fits>) -> anyhow::Result<Search> {
    let values = |of: fn(&Setting) -> u32| BTreeSet::from_iter(grid.cells.keys().map(of)).into_iter().collect();
    let mut study = Study {
        name: String::new(),
        current,
        seqs: values(|it| it.seqs),
        tokens: values(|it| it.tokens),
        rate_per_gpu: 1.0,
        budget: MAX_TRIALS,
        uses_telemetry: true,
        regularization: DEFAULT_REGULARIZATION,
        confidence: Confidence { z: DEFAULT_Z, margin: DEFAULT_MARGIN },
        history: Vec::new(),
        trials: Vec::new(),
    };
    let mut fell_back = false;
    let is_confident = loop {
        let forecast = fits.as_mut().filter(|_| study.plain_next().is_none()).map(|fits| forecast(grid, &study, fits));
        fell_back |= matches!(forecast, Some(None));
        match study.next(forecast.flatten().as_ref())? {
            Next::Try(setting, _) => study.trials.push(grid.cells[&setting].0.clone()),
            Next::Stop { confident } => break confident,
        }
    };
    let found = study.trials.iter().map(|trial| grid.goodput(trial.setting)).fold(0.0, f64::max);
    Ok(Search {
        reached_at: study.trials.iter().position(|trial| grid.is_enough(trial.setting)).map(|index| index + 1),
        trials: study.trials.len(),
        is_confident,
        is_wrong: is_confident && grid.top() - found > DEFAULT_MARGIN,
        fell_back,
    })
}

fn forecast(grid: &Grid, study: &Study, fits: &mut Fits) -> Option<Forecast> {
    let sources = Replica::sources(study).into_iter().map(|index| study.trials[index].setting);
    let fit =
        |sources: &Vec<Setting>| Replica::fit(sources.iter().map(|it| (*it, grid.cells[it].1.clone())).collect()).ok();
    Forecast::of(study, fits.entry(sources.collect()).or_insert_with_key(fit).as_ref()?, grid.goal).ok()
}

pub fn count(searches: &[Search], holds: impl Fn(&Search) -> bool) -> usize {
    searches.iter().filter(|search| holds(search)).count()
}

/// The percentage of the searches that had reached enough after so many trials.
pub fn within(searches: &[Search], trials: usize) -> f64 {
    count(searches, |it| it.reached_at.is_some_and(|at| at <= trials)) as f64 * 100.0 / searches.len() as f64
}

/// How the studies ended, in words.
pub fn endings(studies: &[Search]) -> String {
    format!(
        "The {} studies ran {:.1} trials on average. {} ended confident, and in {} of those a setting was better by more \
         than the margin. In {}, the engine was left out of a choice.",
        studies.len(),
        studies.iter().map(|it| it.trials).sum::<usize>() as f64 / studies.len() as f64,
        count(studies, |it| it.is_confident),
        count(studies, |it| it.is_wrong),
        count(studies, |it| it.fell_back),
    )
}
