//! Finds an engine's costs from what its clients saw.

mod batches;
mod parts;
mod refine;
mod regress;
mod subject;

use anyhow::{Context, ensure};

use self::{refine::Problem, subject::Subject};
use super::{
    figures::{Errors, Figures},
    limits::{KnownLimits, Limits},
    model::{EngineModel, FORMAT_VERSION, FitErrors, RunErrors},
    ranges::Ranges,
    run::Run,
    simulation::Costs,
    typical::typical,
};

pub const FEWEST_REQUESTS: usize = 10;
const FOLDS: usize = 5;

pub fn fit(runs: &[Run]) -> anyhow::Result<EngineModel> {
    fit_with(runs, FOLDS)
}

pub fn fit_unchecked(runs: &[Run]) -> anyhow::Result<EngineModel> {
    fit_with(runs, 0)
}

fn fit_with(runs: &[Run], folds: usize) -> anyhow::Result<EngineModel> {
    let runs = Vec::from_iter(runs.iter().filter(|run| run.scored().next().is_some()).cloned());
    let scored = runs.iter().flat_map(Run::scored).count();
    ensure!(scored >= FEWEST_REQUESTS, "a fit needs {FEWEST_REQUESTS} requests with latencies, and there are {scored}");
    let known = runs.iter().fold(KnownLimits::default(), |known, run| run.limits.or(known));
    let limits = Limits::VLLM_DEFAULTS.with(known);
    runs.iter().try_for_each(|run| run.check(limits.with(run.limits)).with_context(|| run.name.clone()))?;
    let subjects = Vec::from_iter(runs.iter().map(|run| Subject::new(run, limits)));
    let solve = |subjects: Vec<&Subject>| parts::costs(&Problem::new(&subjects, limits).solve(15).parts);
    let errors = |Subject { run, measured, .. }: &Subject, costs: Costs| {
        let predicted = typical(run, limits.with(run.limits), costs);
        Errors::between(&Figures::simulated(run, &predicted, |sent| sent.latency.is_some()), measured)
    };
    let costs = solve(subjects.iter().collect());
    let folds = if subjects.len() > 1 { folds.min(subjects.len()) } else { 0 };
    let others = |fold| subjects.iter().enumerate().filter(|(index, _)| index % folds != fold).map(|it| it.1).collect();
    let without = Vec::from_iter((0..folds).map(|fold| solve(others(fold))));
    let of_run = |(index, subject): (usize, &Subject)| RunErrors {
        name: subject.run.name.clone(),
        requests: subject.measured.ttft.len(),
        errors: FitErrors {
            fitted: errors(subject, costs),
            held_out: index.checked_rem(folds).map(|fold| errors(subject, without[fold])),
        },
    };
    let by_run = Vec::from_iter(subjects.iter().enumerate().map(of_run));
    let errors = FitErrors {
        fitted: Errors::median(by_run.iter().map(|run| run.errors.fitted)),
        held_out: (folds > 0).then(|| Errors::median(by_run.iter().filter_map(|run| run.errors.held_out))),
    };
    Ok(EngineModel {
        format_version: FORMAT_VERSION,
        costs,
        limits,
        ranges: Ranges::of(&runs),
        bytes_per_token: super::figures::median(runs.iter().filter_map(|run| run.bytes_per_token)),
        errors,
        runs: by_run,
        blind_spots: Vec::new(),
    })
}
