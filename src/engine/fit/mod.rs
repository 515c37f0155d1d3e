//! Finds an engine's costs from what its clients saw.

mod batches;
mod blind_spots;
mod infer;
mod parts;
mod refine;
mod regress;
mod residuals;
mod subject;

use anyhow::{Context, ensure};

use self::{refine::Problem, subject::Subject};
use super::{
    figures::{Errors, Figures},
    limits::{KnownLimits, Limits},
    model::{EngineModel, FORMAT_VERSION, FitErrors, RunErrors},
    quantiles::median,
    ranges::Ranges,
    run::Run,
    simulation::Costs,
    typical::typical,
};

const FEWEST_REQUESTS: usize = 10;
const FEWEST_FOR_PERCENTILES: usize = 5;
/// Of all runs together. More would cost time and add little, so the longest runs lose their ends.
const MAX_REQUESTS: usize = 8000;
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
    runs.iter()
        .try_for_each(|run| run.check(Limits::VLLM_DEFAULTS.with(run.limits)).with_context(|| run.name.clone()))?;
    let runs = shortened(runs.iter().filter(|run| run.scored().next().is_some()).collect());
    let scored = runs.iter().flat_map(Run::scored).count();
    ensure!(scored >= FEWEST_REQUESTS, "a fit needs {FEWEST_REQUESTS} requests with latencies, and there are {scored}");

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
        given_limits: given,
        ranges: Ranges::of(&runs),
        bytes_per_token: median(runs.iter().filter_map(|run| run.bytes_per_token)),
        errors: overall(&by_run),
        runs: by_run,
        blind_spots: Vec::new(),
    };
    engine.check().context("the runs gave no usable engine")?;
    Ok(EngineModel { blind_spots: blind_spots::blind_spots(&engine, &runs, inferred), ..engine })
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

/// Each in the order of sending, and with an even share of `MAX_REQUESTS` unless it needs less.
fn shortened(runs: Vec<&Run>) -> Vec<Run> {
    let total = |share: usize| runs.iter().map(|run| run.requests.len().min(share)).sum::<usize>();
    let share =
        (FEWEST_REQUESTS..=MAX_REQUESTS).rfind(|share| total(*share) <= MAX_REQUESTS).unwrap_or(FEWEST_REQUESTS);
    let shorten = |run: &&Run| {
        let mut run = Run::clone(run);
        run.requests.sort_by(|one, other| one.arrival_s.total_cmp(&other.arrival_s));
        let ends = run.scored().take(share).map(|(sent, latency)| sent.arrival_s + latency.e2e_ms / 1000.0);
        let end_s = ends.fold(0.0, f64::max);
        if run.requests.len() > share { run.before(end_s.next_up()) } else { run }
    };
    runs.iter().map(shorten).collect()
}

fn errors(Subject { run, measured, .. }: &Subject, limits: Limits, costs: Costs) -> Errors {
    let predicted = typical(run, limits.with(run.limits), costs);
    Errors::between(&Figures::simulated(run, &predicted, |sent| sent.latency.is_some()), measured)
}
