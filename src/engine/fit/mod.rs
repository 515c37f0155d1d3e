//! Finds an engine's costs from what its clients saw.

mod batches;
mod blind_spots;
mod infer;
mod parts;
mod prepare;
mod refine;
mod regress;
mod residuals;
mod subject;

use anyhow::Context;

use self::{refine::Problem, subject::Subject};
use super::{
    figures::{Errors, Figures},
    limits::{KnownLimits, Limits},
    model::{EngineModel, FORMAT_VERSION, FitErrors, NO_REAL_SERVER, RunErrors},
    quantiles::median,
    ranges::Ranges,
    replica::Costs,
    run::Run,
    typical::typical,
};

const FEWEST_FOR_PERCENTILES: usize = 5;
/// Up to so many runs are left out one by one, and more in so many groups.
pub(super) const FOLDS: usize = 5;

/// The same runs always give the same engine.
pub fn fit(runs: &[Run]) -> anyhow::Result<EngineModel> {
    fit_with(runs, FOLDS)
}

/// Several times cheaper, but with no held-out errors.
pub fn fit_unchecked(runs: &[Run]) -> anyhow::Result<EngineModel> {
    fit_with(runs, 0)
}

fn fit_with(runs: &[Run], folds: usize) -> anyhow::Result<EngineModel> {
    let given = runs.iter().fold(KnownLimits::default(), |known, run| run.limits.or(known));
    let runs = prepare::prepared(runs)?;
    let assumed = infer::assumed(&runs, given);
    let subjects = Vec::from_iter(runs.iter().map(|run| Subject::new(run, assumed)));
    let mut problem = Problem::new(subjects.iter().collect(), assumed);
    let mut solution = problem.solve();
    let inferred = infer::infer(&mut problem, &mut solution, given);

    // The first estimate rests on the limits, so it is made again with those that were found.
    let limits = problem.limits;
    let subjects = Vec::from_iter(runs.iter().map(|run| Subject::new(run, limits)));
    let solve = |subjects| parts::costs(&Problem::new(subjects, limits).solve().parts);
    let costs = if limits == assumed { parts::costs(&solution.parts) } else { solve(subjects.iter().collect()) };
    let folds = if runs.len() > 1 { folds.min(runs.len()) } else { 0 };
    let others = |fold| (0..runs.len()).filter(|index| index % folds != fold).map(|index| &subjects[index]).collect();
    let without_fold = Vec::from_iter((0..folds).map(|fold| solve(others(fold))));

    let of_run = |(index, subject): (usize, &Subject)| {
        let held_out = index.checked_rem(folds).map(|fold| errors(subject, limits, without_fold[fold]));
        let errors = FitErrors { fitted: errors(subject, limits, costs), held_out };
        RunErrors { name: subject.run.name.clone(), requests: subject.measured.ttft.len(), errors }
    };
    let by_run = Vec::from_iter(subjects.iter().enumerate().map(of_run));
    let engine = EngineModel {
        format_version: FORMAT_VERSION,
        costs,
        limits,
        ranges: Ranges::of(&runs),
        bytes_per_token: median(runs.iter().filter_map(|run| run.bytes_per_token)),
        lacks_prefix_cache: runs.iter().any(|run| run.lacks_prefix_cache),
        errors: overall(&by_run),
        runs: by_run,
        blind_spots: Vec::new(),
    };
    engine.check().context("the runs gave no usable engine")?;
    let simulated = runs.iter().any(|run| run.is_simulated).then(|| NO_REAL_SERVER.into());
    let blind_spots =
        simulated.into_iter().chain(blind_spots::blind_spots(&engine, &runs, [given, inferred])).collect();
    Ok(EngineModel { blind_spots, ..engine })
}

/// The medians over the runs, leaving out those whose percentiles are chance if there are others.
fn overall(runs: &[RunErrors]) -> FitErrors {
    let least = runs.iter().map(|run| run.requests).max().unwrap_or(0).min(FEWEST_FOR_PERCENTILES);
    let errors = runs.iter().filter(|run| run.requests >= least).map(|run| run.errors);
    let held_out = errors.clone().map(|it| it.held_out).collect::<Option<Vec<_>>>();
    FitErrors {
        fitted: Errors::median(errors.map(|it| it.fitted)),
        held_out: held_out.map(|all| Errors::median(all.into_iter())),
    }
}

fn errors(Subject { run, measured, .. }: &Subject, limits: Limits, costs: Costs) -> Errors {
    let predicted = typical(run, limits.with(run.limits), costs);
    Errors::between(&Figures::simulated(run, &predicted, |sent| sent.latency.is_some()), measured)
}
