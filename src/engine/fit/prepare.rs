//! Makes runs ready for a fit, or says why they are of no use.

use anyhow::{Context, ensure};

use super::subject::pause_ms;
use crate::engine::{limits::Limits, run::Run};

const FEWEST_REQUESTS: usize = 10;
/// Of all runs together. More would cost time and add little, so the longest runs lose their ends.
const SCORED_REQUESTS: usize = 8000;
/// With those that were under way beside them.
const MAX_REQUESTS: usize = 50_000;
/// No client is busy for so long after a reply. It is waiting on purpose.
const LEAST_THINK_MS: f64 = 50.0;

/// Each is in the order of sending.
pub fn prepared(runs: &[Run]) -> anyhow::Result<Vec<Run>> {
    runs.iter().try_for_each(|run| check(run).with_context(|| run.name.clone()))?;
    let runs = Vec::from_iter(runs.iter().filter(|run| run.scored().next().is_some()));
    let total = |share: usize| runs.iter().map(|run| run.requests.len().min(share)).sum::<usize>();
    let share = (FEWEST_REQUESTS..=SCORED_REQUESTS).rfind(|share| total(*share) <= SCORED_REQUESTS);
    let runs = Vec::from_iter(runs.iter().map(|run| with_think_time(shortened(run, share.unwrap_or(FEWEST_REQUESTS)))));

    let (scored, all) = (runs.iter().flat_map(Run::scored).count(), runs.iter().flat_map(|run| &run.requests).count());
    ensure!(scored >= FEWEST_REQUESTS, "a fit needs {FEWEST_REQUESTS} requests with latencies, and there are {scored}");
    ensure!(
        all <= MAX_REQUESTS,
        "{all} requests are sent before the first {scored} with latencies have ended, and a fit takes {MAX_REQUESTS}"
    );
    Ok(runs)
}

fn check(run: &Run) -> anyhow::Result<()> {
    run.check(Limits::VLLM_DEFAULTS.with(run.limits))?;
    let tpots = Vec::from_iter(run.scored().filter_map(|(sent, it)| it.tpot_ms(sent.output_tokens)));
    let at_once = tpots.iter().filter(|tpot| **tpot == 0.0).count();
    ensure!(at_once <= tpots.len() / 2, "most replies end with their first token, so they were not streamed");
    Ok(())
}

fn shortened(run: &Run, scored: usize) -> Run {
    let mut run = run.clone();
    run.requests.sort_by(|one, other| one.arrival_s.total_cmp(&other.arrival_s));
    let ends = run.scored().take(scored).map(|(sent, latency)| sent.arrival_s + latency.e2e_ms / 1000.0);
    let end_s = ends.fold(0.0, f64::max);
    if run.requests.len() > scored { run.before(end_s.next_up()) } else { run }
}

fn with_think_time(run: Run) -> Run {
    Run { think_ms: pause_ms(&run).filter(|ms| *ms >= LEAST_THINK_MS).unwrap_or(0.0), ..run }
}
