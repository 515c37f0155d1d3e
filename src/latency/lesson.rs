//! What an engine adds to the samples of one latency.

use std::collections::BTreeMap;

use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    estimator::Estimator,
    features::{Example, Metric},
    growth::Growth,
    rehearsal::Traffic,
    score::{quantile_of, weighted_quantile},
    survey::survey,
    witnesses::Witnesses,
};
use crate::{
    api::Algorithm,
    base::Seed,
    engine::{EngineModel, Errors},
    measure::{Sample, Situation},
};

/// In the gateway's tokens. Estimators learn of prompts up to this long, even if none was measured.
const LEAST_REACH: f64 = 4096.0;
/// The survey goes further than estimators are asked, since trees are coarse at the end of their data.
const SURVEY_MARGIN: f64 = 1.3;
/// What they all weigh together, where a row of the survey weighs 1. A measurement outweighs the survey where both have
/// rows, and the traffic outweighs both.
const MEASURED_WEIGHT: f64 = 6000.0;
const TRAFFIC_WEIGHT: f64 = 30_000.0;
const MOST_WEIGHT_OF_A_SAMPLE: f64 = 4.0;
/// A larger held-out error says that the runs were too few to leave one out, and not that the engine is so far off.
const MOST_DOUBT: f64 = 0.3;
/// Neighbouring requests share their load, so the traffic is split into stretches of this many. It is a prime, so
/// that they do not fall in step with the stages.
const STRETCH: usize = 53;

/// What a model learns from beside its samples.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub engine: &'a EngineModel,
    pub traffic: Option<&'a Traffic>,
}

/// The part that an engine had in a model.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EngineCard {
    /// Why the model was trained without it.
    pub left_out: Option<String>,
    /// What the quantile was fitted to.
    pub traffic: Option<String>,
    pub errors: Errors,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<String>,
}

pub struct Lesson {
    examples: Vec<Example>,
    /// The half of the traffic that is not among those.
    rehearsed: Vec<Example>,
    growth: Growth,
}

impl Guide<'_> {
    /// There are no lessons from an engine that is left out. `samples` are in order of time.
    pub(super) fn teach(self, metrics: &[Metric], samples: &[Sample]) -> (BTreeMap<Metric, Lesson>, EngineCard) {
        let lessons = self.lessons(metrics, samples);
        let card = EngineCard {
            left_out: lessons.as_ref().err().map(|error| format!("{error:#}")),
            traffic: self.traffic.filter(|_| lessons.is_ok()).map(|traffic| traffic.name.clone()),
            errors: self.engine.errors(),
            blind_spots: self.engine.blind_spots.clone(),
        };
        (lessons.unwrap_or_default(), card)
    }

    fn lessons(self, metrics: &[Metric], samples: &[Sample]) -> anyhow::Result<BTreeMap<Metric, Lesson>> {
        let refuse = |objection: Option<String>| objection.map_or(Ok(()), |cause| Err(anyhow::anyhow!(cause)));
        refuse(self.engine.misfit())?;
        let witnesses = metrics.iter().map(|metric| Witnesses::of(*metric, self.engine, samples));
        let witnesses = witnesses.collect::<anyhow::Result<Vec<_>>>()?;
        refuse(witnesses.iter().find_map(Witnesses::objection))?;

        let traffic = self.traffic.map_or(&[][..], |traffic| &traffic.samples);
        let reach = |others: &[Sample], of: fn(&Situation) -> u32| {
            let usual = quantile_of(others.iter().map(|it| of(&it.situation).into()), 0.99);
            traffic.iter().map(|(it, _)| of(&it.situation).into()).fold(usual.max(LEAST_REACH), f64::max)
        };
        let longest = reach(samples, |it| it.input_token_length);
        let surveyed = survey(self.engine, (longest * SURVEY_MARGIN) as u32)?;
        let growths = self.engine.growths(longest as u32, reach(&surveyed, |it| it.prefill_tokens_in_flight) as u32)?;
        let errors = self.engine.errors();

        let lesson = |(&metric, witnesses): (&Metric, Witnesses)| {
            let rng = &mut Seed(0).named("noise").rng();
            // Under load the engine is off by more than its witnesses show.
            let error = [errors.ttft_p50, errors.tpot_p50][metric as usize].unwrap_or_default();
            let doubt = (error.abs() / 100.0).min(MOST_DOUBT);
            let mut as_measured = |sample: &Sample, weight| {
                let Example { situation, millis, .. } = metric.example(sample)?;
                let millis = witnesses.as_measured(millis, rng) * (doubt * rng.sample::<f64, _>(StandardNormal)).exp();
                Some(Example { situation, millis, weight })
            };
            let mut examples: Vec<_> = surveyed.iter().filter_map(|sample| as_measured(sample, 1.0)).collect();
            let scale = 2.0 * TRAFFIC_WEIGHT / traffic.iter().map(|(_, weight)| weight).sum::<f64>();
            let mut rehearsed = Vec::new();
            for (index, (sample, weight)) in traffic.iter().enumerate() {
                let half = if (index / STRETCH).is_multiple_of(2) { &mut examples } else { &mut rehearsed };
                half.extend(as_measured(sample, weight * scale));
            }
            (metric, Lesson { examples, rehearsed, growth: growths[metric as usize] })
        };
        Ok(metrics.iter().zip(witnesses).map(lesson).collect())
    }
}

impl Lesson {
    pub fn has_traffic(&self) -> bool {
        !self.rehearsed.is_empty()
    }

    pub fn situations(&self) -> impl Iterator<Item = Situation> + Clone {
        self.examples.iter().chain(&self.rehearsed).map(|example| example.situation)
    }

    pub fn fit(
        &self,
        metric: Metric,
        algorithm: Algorithm,
        measured: &[Example],
        quantile: f64,
    ) -> anyhow::Result<Estimator> {
        let scale = (MEASURED_WEIGHT / measured.len() as f64).min(MOST_WEIGHT_OF_A_SAMPLE);
        let measured = measured.iter().map(|it| Example { weight: it.weight * scale, ..*it });
        let examples: Vec<_> = measured.chain(self.examples.iter().copied()).collect();
        let mut estimator = Estimator::fit(metric, algorithm, &examples, quantile, Some(self.growth))?;
        // No quantile is under its median, so a factor may take several tries to have its whole effect.
        for _ in 0..4 {
            let estimates = estimator.estimates_of(&self.rehearsed);
            let ratios =
                self.rehearsed.iter().zip(estimates).map(|(it, estimate)| (it.millis / estimate.quantile, it.weight));
            estimator.widen(weighted_quantile(ratios.collect(), quantile));
        }
        Ok(estimator)
    }
}
