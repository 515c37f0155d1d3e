//! The page of a TuningStudy.

use super::{
    chart::{Chart, Mark},
    page::{Mood, Page, decimals, or_dash, rounded_down},
};
use crate::{
    advisor::Setting,
    api::{Outcome, TrialStatus, TuningStudyStatus},
};

impl Page {
    pub fn of_study(title: &str, status: &TuningStudyStatus) -> Self {
        let reason = status.conditions.iter().find(|it| it.type_ == "Complete").map_or("Pending", |it| &it.reason);
        let trials = || (1..).zip(&status.trials);
        let recommended =
            status.recommendation.as_ref().and_then(|it| trials().find(|(number, _)| *number == it.trial));
        let mood = match recommended.and_then(|(_, trial)| trial.outcome) {
            Some(Outcome::SloMet) => Mood::Good,
            Some(Outcome::SloMissed) => Mood::Bad,
            _ => Mood::Unsure,
        };
        let mut page = Self::new(title, reason, status.message.as_deref().unwrap_or_default(), mood);
        let header = [
            "trial",
            "seqs",
            "tokens",
            "chosen by",
            "state",
            "good %",
            "against",
            "predicted",
            "measured",
            "p99 TTFT ms",
            "p99 TPOT ms",
        ];
        page.table("Trials, with their effects in points", &header, trials().map(row));

        let points = |of: fn(&TrialStatus) -> Option<f64>| {
            trials().filter_map(move |(number, it)| Some((number.into(), of(it)? * 100.0)))
        };
        let chosen = status.recommendation.as_ref().map(|it| (it.trial.into(), 0.0));
        page.charts = vec![
            Chart::new("Good requests in each trial", ["trial", "% of those offered"])
                .with(Mark::Joined, "", points(|it| it.good_fraction))
                .with(Mark::Upright, "recommended", chosen),
            Chart::new("Effect against the best trial before", ["trial", "points"])
                .with(Mark::Dots, "measured", points(|it| it.measured_effect))
                .with(Mark::Dots, "predicted", points(|it| Some(it.predicted_effect?.mean))),
        ];
        for (number, message) in trials().filter_map(|(number, trial)| Some((number, trial.message.as_ref()?))) {
            page.note(format!("Trial {number}: {message}"));
        }
        status.engine.iter().for_each(|engine| page.note(format!("Engine: {engine}")));
        status.recommendation.iter().flat_map(|it| &it.patch).for_each(|patch| page.note(format!("Patch: {patch}")));
        page
    }
}

fn row((number, trial): (u32, &TrialStatus)) -> Vec<String> {
    let points = |fraction: Option<f64>| decimals(fraction.map(|fraction| fraction * 100.0));
    let limit = |value: u32| or_dash(Some(value).filter(|value| *value != Setting::UNKNOWN));
    let summary = trial.summary.clone().unwrap_or_default();
    vec![
        number.to_string(),
        limit(trial.max_num_seqs),
        limit(trial.max_num_batched_tokens),
        or_dash(trial.chosen_by),
        trial.state.to_string(),
        decimals(trial.good_fraction.map(|fraction| rounded_down(fraction * 100.0))),
        or_dash(trial.against),
        points(trial.predicted_effect.map(|effect| effect.mean)),
        points(trial.measured_effect),
        decimals(summary.ttft_ms.map(|ms| ms.p99)),
        decimals(summary.tpot_ms.map(|ms| ms.p99)),
    ]
}
