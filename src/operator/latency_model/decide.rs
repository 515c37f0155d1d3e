//! What to do about a model, given what was seen. A published model stays until a new one takes its place.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    TRAINED, config_map_name,
    observe::{Destination, Publication, Seen, Training},
    sources::has_news,
};
use crate::{
    api::{LatencyModel, LatencyModelStatus},
    latency::{Card, Model},
    operator::{
        conditions::{Conditions, READY, RECONCILING, STALLED},
        family::{self, Leftover, short_hash},
        job::JobState,
        pass::Decision,
    },
    pod::{Names, TrainingOrder, TrainingResult},
    text::clip,
};

/// For what is not watched: pods that cannot start, and a ConfigMap that is somebody else's.
const POLL_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq)]
pub enum Action {
    Remove(Leftover),
    Launch(Names, TrainingOrder),
    Publish(Publication, Box<Model>, Box<Card>),
}

/// The state of the latest training. These are the reasons of the conditions.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Reason {
    WaitingForSamples,
    Training,
    Published,
    TooFewSamples,
    TrainingFailed,
    ConfigMapTaken,
}

pub fn decide(model: &LatencyModel, seen: &Seen, now: Timestamp) -> Decision<LatencyModelStatus, Action> {
    let published =
        if let Destination::Holds(publication) = &seen.destination { Some(publication.clone()) } else { None };
    let actions = seen.leftovers.iter().cloned().map(Action::Remove).collect();
    let mut pass = Pass { model, generation: model.metadata.generation.unwrap_or_default(), now, published, actions };
    let (reason, message) = pass.advance(seen);
    let wake = matches!(reason, Reason::Training | Reason::ConfigMapTaken).then_some(POLL_INTERVAL);
    Decision { status: pass.status(reason, clip(&message, 800)), actions: pass.actions, wake }
}

struct Pass<'a> {
    model: &'a LatencyModel,
    generation: i64,
    now: Timestamp,
    published: Option<Publication>,
    actions: Vec<Action>,
}

impl Pass<'_> {
    fn advance(&mut self, seen: &Seen) -> (Reason, String) {
        if seen.destination == Destination::Foreign {
            let advice = "delete it, or set spec.publish.configMap";
            return (
                Reason::ConfigMapTaken,
                format!("ConfigMap {} is not this model's; {advice}", config_map_name(self.model)),
            );
        }
        let current = seen.training.as_ref().filter(|training| training.order.generation == self.generation);
        let state = current.map(|training| self.follow(training));
        match (state, &seen.sources) {
            (Some(state @ (Reason::Training, _)), _) => state,
            (_, Ok(sources)) if current.is_none_or(|training| has_news(sources, &training.order.sources)) => {
                let (quantile, min_samples) = (self.model.spec.quantile, self.model.spec.gate.min_samples);
                let order =
                    TrainingOrder { generation: self.generation, quantile, min_samples, sources: sources.clone() };
                let message = training_message(&order);
                match &seen.training {
                    Some(old) => self.actions.extend(old.children.iter().cloned().map(Action::Remove)),
                    None if seen.leftovers.is_empty() => {
                        self.actions.push(Action::Launch(family::names(self.model, short_hash(&order)), order));
                    }
                    None => {}
                }
                (Reason::Training, message)
            }
            (Some(state), _) => state,
            (None, sources) => (Reason::WaitingForSamples, sources.clone().err().unwrap_or_default()),
        }
    }

    fn follow(&mut self, Training { names, order, job, result, .. }: &Training) -> (Reason, String) {
        match (result, job) {
            (Some(TrainingResult::Trained { model, card }), _) => {
                if self.published.as_ref().is_none_or(|published| published.job != names.0) {
                    let (job, samples, scores) = (names.0.clone(), card.samples, card.scores);
                    let publication =
                        Publication { job, generation: self.generation, trained_at: self.now, samples, scores };
                    self.actions.push(Action::Publish(publication.clone(), model.clone(), card.clone()));
                    self.published = Some(publication);
                }
                (Reason::Published, format!("trained on {} samples from {}", card.samples, card.sources.join("; ")))
            }
            (Some(TrainingResult::TooFewSamples { found }), _) => (
                Reason::TooFewSamples,
                format!("the runs gave {found} samples, and spec.gate.minSamples is {}", order.min_samples),
            ),
            (Some(TrainingResult::Failed { message }), _) | (None, JobState::Failed(message)) => {
                (Reason::TrainingFailed, message.clone())
            }
            (None, JobState::Complete) => (Reason::TrainingFailed, "the trainer left no result".into()),
            (None, JobState::Active(trouble)) => {
                (Reason::Training, trouble.clone().unwrap_or_else(|| training_message(order)))
            }
            (None, JobState::Missing) => {
                self.actions.push(Action::Launch(names.clone(), order.clone()));
                (Reason::Training, training_message(order))
            }
        }
    }

    fn status(&self, reason: Reason, message: String) -> LatencyModelStatus {
        let trained = match reason {
            Reason::Published => Some(true),
            Reason::WaitingForSamples | Reason::Training => None,
            Reason::TooFewSamples | Reason::TrainingFailed | Reason::ConfigMapTaken => Some(false),
        };
        let published = self.published.as_ref();
        let before = self.model.status.clone().unwrap_or_default().conditions;
        let mut conditions = Conditions::replacing(before, self.generation, self.now);
        conditions.set(TRAINED, trained, reason, &message);
        match published {
            Some(_) => conditions.set(
                READY,
                Some(true),
                Reason::Published,
                &format!("the model is in ConfigMap {}", config_map_name(self.model)),
            ),
            None => conditions.set(READY, Some(false), reason, &message),
        }
        // More samples may yet come from runs that have not finished, so too few is no reason to stall.
        let is_stuck = matches!(reason, Reason::TrainingFailed | Reason::ConfigMapTaken);
        match published {
            None if is_stuck => conditions.set(STALLED, Some(true), reason, &message),
            Some(published) if published.generation == self.generation || reason != Reason::Training => {}
            _ => conditions.set(RECONCILING, Some(true), reason, &message),
        }
        LatencyModelStatus {
            observed_generation: self.generation,
            conditions: conditions.list,
            message: Some(message),
            trained_at: published.map(|published| Time(published.trained_at)),
            samples: published.map(|published| published.samples),
            scores: published.map(|published| published.scores),
            config_map: published.map(|_| config_map_name(self.model)),
        }
    }
}

fn training_message(order: &TrainingOrder) -> String {
    format!("training on {}", order.sources.iter().map(|source| &*source.title).collect::<Vec<_>>().join("; "))
}
