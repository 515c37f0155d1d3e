//! What a reader should know of a run, though it does not change the outcome.

use super::{finished_stage::FinishedStage, ledger::Ledger, length_warnings::length_warnings};
use crate::{
    api::Summary,
    measure::{SloCounts, Step},
};

/// Under this share of its slots' time, a hang hardly changes a stage's load.
const NOTABLE_HANG_PERCENT: f64 = 5.0;
/// A chat template alone may give a few hits.
const NOTABLE_CACHE_HIT_PERCENT: f64 = 5.0;

pub(super) fn warnings(ledger: &Ledger, summary: Option<&Summary>) -> Vec<String> {
    // A search's misses are meant to be overloads.
    let stages = ledger.stages.iter().enumerate().filter(|(_, stage)| stage.report.slo_met != Some(false));
    let of_stages = stages.filter_map(|(index, stage)| Some(format!("in {}, {}", Step::Stage(index), trouble(stage)?)));
    let undrained = "the server did not drain after a stage, so later ones may have waited for its requests";
    let coarse = "the histograms were too large to store whole, so percentiles are within 1%, and have no intervals";
    let others = [
        (ledger.totals.left_busy, undrained),
        (ledger.totals.is_coarse, coarse),
        (ledger.is_first, "there was no baseline to compare with, since no run had passed yet"),
    ];
    let (all, tokens) = (ledger.totals.all_models(), summary.and_then(|summary| summary.tokens.as_ref()));
    (ledger.rows.iter().flat_map(|rows| rows.warnings()))
        .chain(of_stages)
        .chain(others.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.into()))
        .chain(tokens.into_iter().flat_map(|tokens| length_warnings(tokens, &all)))
        .chain(unseen(&all.slo_counts))
        .chain(late_hang_ups(&all.slo_counts))
        .chain(repeated_images(ledger, &all.slo_counts))
        .chain(tokens.filter(|tokens| tokens.cached.is_none()).and_then(|_| uncounted_cache_hits(ledger)))
        .collect()
}

fn trouble(stage: &FinishedStage) -> Option<String> {
    let requests = stage.report.summary.requests;
    let all_failed = (requests.sent > 0 && requests.succeeded == 0).then(|| match requests.sent {
        1 => "the only request failed".into(),
        sent => format!("all {sent} requests failed"),
    });
    all_failed
        .or_else(|| stage.hang.filter(|hang| hang.percent > NOTABLE_HANG_PERCENT).map(|hang| hang.to_string()))
        .or_else(|| Some(format!("{}; a longer stage would be slower", stage.overload()?)))
}

fn unseen(all: &SloCounts) -> impl Iterator<Item = String> {
    let replies = all.succeeded.requests;
    (all.unseen.0.iter())
        .map(move |(cause, count)| format!("{count} of {replies} replies give no TPOT, since {}", cause.explained()))
}

fn late_hang_ups(SloCounts { hung_up, ended_first, .. }: &SloCounts) -> Option<String> {
    (*ended_first > 0).then(|| {
        format!(
            "{ended_first} of the {hung_up} requests that were to be hung up on had ended by then; like the others, they are not judged"
        )
    })
}

/// A line of words keeps a row's text out of the prefix cache, but its image stays the same.
fn repeated_images(ledger: &Ledger, all: &SloCounts) -> Option<String> {
    let rows = ledger.rows.as_ref().filter(|rows| rows.with_images > 0)?;
    (ledger.warmed_up || ledger.stages.len() > 1 || all.sent() + all.hung_up > rows.used).then(|| {
        "the rows' images were sent more than once, and a server that caches images is faster the second time".into()
    })
}

fn uncounted_cache_hits(ledger: &Ledger) -> Option<String> {
    let mut hits = ledger.stages.iter().filter_map(|stage| stage.report.server?.cache_hit_percent);
    hits.any(|percent| percent > NOTABLE_CACHE_HIT_PERCENT).then(|| {
        "the servers' counters show cache hits, but the replies count none; \
         SGLang needs --enable-cache-report, and vLLM --enable-prompt-tokens-details"
            .into()
    })
}
