//! A model's status, from the state of its training and of what is published.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    names::config_map_name,
    publication::Publication,
    seen::{Seen, Serving},
    warnings::{self, WARNING},
};
use crate::{
    api::{LatencyModel, LatencyModelStatus, Subject},
    base::text::clip,
    operator::conditions::{Conditions, READY, RECONCILING, STALLED},
};

pub const TRAINED: &str = "Trained";
pub const STALE: &str = "Stale";

/// The state of the latest training. These are the reasons of the conditions.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Reason {
    WaitingForSamples,
    Calibrating,
    Training,
    Published,
    Pinned,
    TooFewSamples,
    Rejected,
    TrainingFailed,
    ConfigMapTaken,
    InvalidSpec,
    Unsupported,
}

/// The reasons of `Stale`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Freshness {
    Current,
    ServerChanged,
    RevisionChanged,
    Drifted,
}

/// What is being modelled now, and since when.
pub fn subject(model: &LatencyModel, seen: &Seen, now: Timestamp) -> Subject {
    let (server, revision) = (seen.server.as_ref(), model.spec.revision.clone());
    let stored = model.status.as_ref().and_then(|status| status.subject.clone());
    let mut subject = stored.unwrap_or_else(|| Subject { revision: revision.clone(), ..Subject::default() });
    if subject.revision != revision {
        subject = Subject {
            revision,
            revised_at: Some(Time(now)),
            server_since: None,
            drift: None,
            drifted_at: None,
            ..subject
        };
    }
    subject.first_environment.clone_from(&seen.first_environment);
    // A target that is rolling out is still taken for what it was.
    match &seen.target {
        Some(Ok(target)) => subject.mixed_roles.clone_from(&target.mixed_roles),
        Some(Err(_)) => {}
        None => subject.mixed_roles.clear(),
    }
    if server.is_some() && subject.server.as_ref() != server {
        if subject.server.is_some() {
            (subject.server_since, subject.drift, subject.drifted_at) = (Some(Time(now)), None, None);
        }
        subject.server = server.cloned();
    }
    subject
}

pub fn freshness(published: &Publication, subject: &Subject) -> (Freshness, String) {
    // The API keeps whole seconds.
    let drifted = subject
        .drifted_at
        .as_ref()
        .is_some_and(|at| published.newest_sample.is_none_or(|newest| newest.as_second() <= at.0.as_second()));
    if subject.server.is_some() && published.server.is_some() && published.server != subject.server {
        (Freshness::ServerChanged, "the server has changed since the model was trained".into())
    } else if published.revision != subject.revision {
        (Freshness::RevisionChanged, "spec.revision has changed since the model was trained".into())
    } else if drifted {
        (Freshness::Drifted, subject.drift.clone().unwrap_or_default())
    } else {
        (Freshness::Current, "the server is not known to have changed".into())
    }
}

pub fn of(
    model: &LatencyModel,
    (reason, message): (Reason, String),
    published: Option<&Publication>,
    (subject, seen): (Subject, &Seen),
    now: Timestamp,
) -> LatencyModelStatus {
    use Reason::*;
    let (generation, message) = (model.metadata.generation.unwrap_or_default(), clip(&message, 800));
    let trained = match reason {
        Published | Pinned => Some(true),
        WaitingForSamples | Calibrating | Training => None,
        TooFewSamples | Rejected | TrainingFailed | ConfigMapTaken | InvalidSpec | Unsupported => Some(false),
    };
    let mut conditions = Conditions::replacing(model.status.clone().unwrap_or_default().conditions, generation, now);
    conditions.set(TRAINED, trained, reason, &message);
    // More samples may yet come, so too few, or a poor model, is no reason to stall.
    let is_stuck = matches!(reason, TrainingFailed | ConfigMapTaken | InvalidSpec | Unsupported);
    match (published, &seen.serving) {
        (None, _) => {
            conditions.set(READY, Some(false), reason, &message);
            conditions.set(if is_stuck { STALLED } else { RECONCILING }, Some(true), reason, &message);
        }
        (_, Serving::Unavailable(cause)) => {
            conditions.set(READY, Some(false), "PredictorUnavailable", &clip(cause, 800));
            conditions.set(RECONCILING, Some(true), "PredictorUnavailable", &clip(cause, 800));
        }
        (Some(published), _) => {
            conditions.set(
                READY,
                Some(true),
                Published,
                &format!("the model is in ConfigMap {}", config_map_name(model)),
            );
            if published.generation != generation && matches!(reason, Training | Calibrating) {
                conditions.set(RECONCILING, Some(true), reason, &message);
            }
        }
    }
    if let Some((freshness, cause)) = published.map(|published| freshness(published, &subject)) {
        conditions.set(STALE, Some(freshness != Freshness::Current), freshness, &cause);
    }
    let warnings = warnings::all(model, seen, &subject);
    let mut message = message;
    if let Some(first) = warnings.first() {
        let all = clip(&Vec::from_iter(warnings.iter().map(|warning| &*warning.message)).join("; "), 800);
        conditions.set(WARNING, Some(true), &first.reason, &all);
        if reason != Unsupported {
            message += &format!("; warning: {all}");
        }
    }
    LatencyModelStatus {
        observed_generation: generation,
        conditions: conditions.list,
        message: Some(message),
        version: published.map(|published| published.version),
        trained_at: published.map(|published| Time(published.trained_at)),
        samples: published.map(|published| published.samples),
        scores: published.map(|published| published.scores),
        engine: published.and_then(|published| published.engine.clone()),
        plan: published.and_then(|published| published.plan.clone()),
        config_map: published.map(|_| config_map_name(model)),
        predictor_url: seen.predictor_url.clone(),
        subject: Some(subject),
        ..LatencyModelStatus::default()
    }
}
