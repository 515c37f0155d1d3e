//! Whether a candidate should be published, and whether the published model still holds.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{
    buckets::bucket,
    features::{Metric, prefix_bucket},
    model::Model,
    score::{quantile_of, score},
    train::{Candidate, FEWEST_EXAMPLES, FOLDS, HeldOut},
};
use crate::{api::Gate, measure::Sample};

/// Fewer rows than this prove nothing.
const FEWEST_ROWS: usize = 30;
/// A candidate is scored without a fifth of its samples, so a small loss is no sign that it is worse.
const WORSE_BY: f64 = 1.1;
const DRIFT_FACTOR: f64 = 1.4;
/// A model that was trained on so many samples of a state should know it.
const FAMILIAR_AFTER: u32 = 3;

impl Gate {
    /// What is lacking, if there are too few samples to train on. The gateway `needs_both` latencies.
    pub(crate) fn lack(&self, samples: &[Sample], needs_both: bool) -> Option<String> {
        let least = self.min_samples;
        if (samples.len() as u64) < least {
            return Some(format!("the sources gave {} samples, and gate.minSamples is {least}", samples.len()));
        }
        for metric in Metric::ALL {
            let found = samples.iter().filter_map(|sample| metric.example(sample)).count();
            if found >= FEWEST_EXAMPLES && (found as u64) < least {
                return Some(format!("{found} samples measured {metric}, and gate.minSamples is {least}"));
            }
            if found < FEWEST_EXAMPLES && needs_both {
                return Some(format!("{found} samples measured {metric}, which the predictor needs"));
            }
        }
        let needed = self.min_samples_per_prefix_bucket?;
        let ttfts = || samples.iter().filter(|sample| sample.actual_ttft_ms > 0.0);
        (0..4).find_map(|bucket| {
            let found = ttfts().filter(|sample| prefix_bucket(&sample.situation) == bucket).count() as u64;
            let scores = format!("{}% to {}%", bucket * 25, bucket * 25 + 25);
            (found < needed).then(|| {
                format!(
                    "{found} samples have a prefix score of {scores}, and gate.minSamplesPerPrefixBucket is {needed}"
                )
            })
        })
    }

    pub(crate) fn objection(&self, candidate: &Candidate) -> Option<String> {
        let (limit, scores) = (self.max_error_percent?, candidate.card.scores);
        Metric::ALL.into_iter().zip([scores.ttft, scores.tpot]).find_map(|(metric, score)| {
            let error = score.map(|score| score.mape_percent).filter(|error| *error > limit)?;
            Some(format!("the held-out {metric} error is {error}%, and gate.maxErrorPercent is {limit}"))
        })
    }
}

impl Candidate {
    /// How it is worse than `published`, on the latest rows that neither was trained on. `fresh` are its last samples,
    /// which came after the published model's.
    pub fn regression(&self, published: &Model, fresh: &[Sample]) -> Option<String> {
        Metric::ALL.into_iter().find_map(|metric| {
            let theirs = published.estimator(metric)?;
            let Some(HeldOut { examples, estimates }) = self.held_out.get(&metric) else {
                return Some(format!("it has no {metric}, and the published model has"));
            };
            let rows = fresh.iter().filter_map(|sample| metric.example(sample)).count().min(examples.len() / FOLDS);
            let (examples, ours) = (&examples[examples.len() - rows..], &estimates[examples.len() - rows..]);
            let theirs = theirs.estimates_of(examples);
            let [ours, theirs] = [ours, &theirs].map(|estimates| score(examples, estimates, 0.5).mape_percent);
            (rows >= FEWEST_ROWS && ours > theirs * WORSE_BY + 1.0).then(|| {
                format!(
                    "on the latest {rows} samples its {metric} error is {ours}%, and the published model's is {theirs}%"
                )
            })
        })
    }
}

/// How the server has changed since `published` was trained on the samples up to `newest`. Only states that it knew
/// count, since it may be wrong about others on the same server.
pub fn drift(published: &Model, newest: Timestamp, samples: &[Sample]) -> Option<String> {
    Metric::ALL.into_iter().find_map(|metric| {
        let estimator = published.estimator(metric)?;
        let of_age = |is_fresh: bool| {
            let chosen = samples.iter().filter(move |sample| (sample.timestamp > Some(newest)) == is_fresh);
            chosen.filter_map(move |sample| metric.example(sample)).map(|example| {
                let sizes = [example.situation.input_token_length, example.situation.num_request_running];
                ((bucket(&example.situation), sizes.map(u32::checked_ilog2)), example)
            })
        };
        let mut known = HashMap::<_, u32>::new();
        of_age(false).for_each(|(state, _)| *known.entry(state).or_default() += 1);
        let familiar = of_age(true).filter(|(state, _)| known.get(state) >= Some(&FAMILIAR_AFTER));
        let familiar: Vec<_> = familiar.map(|(_, example)| example).collect();
        let ratios =
            familiar.iter().zip(estimator.estimates_of(&familiar)).map(|(it, estimate)| it.millis / estimate.median);
        let (rows, ratio) = (familiar.len(), quantile_of(ratios, 0.5));
        (rows >= FEWEST_ROWS && ratio.max(1.0 / ratio) > DRIFT_FACTOR)
            .then(|| format!("in {rows} recent samples, {metric} was {ratio:.2} times what the model predicts"))
    })
}
