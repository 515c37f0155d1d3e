//! What a reader should know of a run, though it does not change the outcome.

use super::{finished_stage::FinishedStage, ledger::Ledger};
use crate::{
    api::Summary,
    measure::{SloCounts, Step, length_warnings},
};

/// Under this share of its slots' time, a hang hardly changes a stage's load.
const NOTABLE_HANG_PERCENT: f64 = 5.0;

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
    let mut all = SloCounts::default();
    ledger.totals.models.iter().for_each(|model| all.merge(&model.slo_counts));
    (ledger.rows.iter().flat_map(|rows| rows.warnings()))
        .chain(of_stages)
        .chain(others.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.into()))
        .chain(summary.iter().flat_map(|summary| &summary.tokens).flat_map(length_warnings))
        .chain(of_replies(&all))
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

fn of_replies(all: &SloCounts) -> impl Iterator<Item = String> {
    let replies = all.succeeded.requests;
    let unseen = (all.unseen.0.iter())
        .map(move |(cause, count)| format!("{count} of {replies} replies give no TPOT, since {}", cause.explained()));
    let short = (all.short > 0).then(|| {
        format!(
            "{} of {replies} replies were shorter than was asked for; \
             if this server ends replies when it will, set target.ignoreEos: false",
            all.short
        )
    });
    unseen.chain(short)
}
