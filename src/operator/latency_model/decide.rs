//! What to do about a model, given what was seen. A published model stays until a new one takes its place.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use super::{
    action::Action,
    calibration,
    names::{config_map_name, pool_name, version_name},
    publication::Publication,
    seen::{Destination, Seen, Serving, Training},
    sources::has_new_samples,
    status::{self, Freshness, Reason},
    warnings,
};
use crate::{
    api::{KeptModel, LatencyModel, LatencyModelStatus, RERUN_ANNOTATION, Subject, Target, Traffic, WhenStale},
    base::hash::short_hash,
    latency::Recipe,
    operator::{decision::Decision, job::JobState, owned_objects::Leftover, owner},
    plan::calibration::ServerLimits,
    pod::{SampleSource, TrainingOrder, TrainingResult, simulated_target},
};

/// For what is not watched: targets, files, predictors, pods that cannot start, and a ConfigMap that is somebody else's.
const POLL_INTERVAL: Duration = Duration::from_secs(10);
const STARTING_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The newest model, and three before it.
const MODELS_KEPT: usize = 4;

pub fn decide(model: &LatencyModel, seen: &Seen, now: Timestamp) -> Decision<LatencyModelStatus, Action> {
    let mut pass = Pass {
        model,
        seen,
        generation: model.metadata.generation.unwrap_or_default(),
        now,
        subject: status::subject(model, seen, now),
        published: if let Destination::Holds { publication, .. } = &seen.destination {
            Some(publication.clone())
        } else {
            None
        },
        kept: seen.kept.clone(),
        actions: seen.leftovers.iter().cloned().map(Action::Remove).collect(),
    };
    let mut calibration = model.status.as_ref().and_then(|status| status.calibration.clone());
    let state = pass.reason_to_pause().unwrap_or_else(|| {
        let state = pass.train();
        let update = calibration::advance(model, seen, &pass.subject, state.0 == Reason::Training, now);
        pass.actions.extend(update.actions);
        calibration = update.status;
        match (update.progress, calibration.as_ref().and_then(|calibration| calibration.retry_at.as_ref())) {
            _ if state.0 == Reason::Training => state,
            (Some(progress), _) => (Reason::Calibrating, progress),
            (None, Some(time)) => (state.0, format!("the next calibration is at {}; {}", time.0, state.1)),
            (None, None) => pass.dead_end(state.0).unwrap_or(state),
        }
    });
    if seen.destination != Destination::Foreign {
        pass.publish();
    }

    let Pass { subject, published, kept, actions, .. } = pass;
    let spec = &model.spec;
    let polls = matches!(state.0, Reason::Training | Reason::ConfigMapTaken)
        || spec.target.is_some()
        || spec.predictor.is_some()
        || !spec.sources.files.is_empty();
    let is_starting = published.is_some() && matches!(seen.serving, Serving::Unavailable(_));
    let describe = |kept: &Publication| KeptModel {
        version: kept.version,
        config_map: version_name(model, kept.version),
        trained_at: Time(kept.trained_at),
        samples: kept.samples,
    };
    let history = kept.values().rev().map(describe).collect();
    let status = LatencyModelStatus {
        calibration,
        history,
        ..status::of(model, state, published.as_ref(), (subject, seen), now)
    };
    Decision {
        status,
        actions,
        wake: polls.then_some(if is_starting { STARTING_POLL_INTERVAL } else { POLL_INTERVAL }),
    }
}

struct Pass<'a> {
    model: &'a LatencyModel,
    seen: &'a Seen,
    generation: i64,
    now: Timestamp,
    subject: Subject,
    published: Option<Publication>,
    kept: BTreeMap<u32, Publication>,
    actions: Vec<Action>,
}

impl Pass<'_> {
    /// What keeps it from calibrating and training, if anything does.
    fn reason_to_pause(&self) -> Option<(Reason, String)> {
        if self.seen.destination == Destination::Foreign {
            let advice = "delete it, or set spec.publish.configMap";
            return Some((
                Reason::ConfigMapTaken,
                format!("ConfigMap {} is not this model's; {advice}", config_map_name(self.model)),
            ));
        }
        if let Err(error) = self.model.spec.check() {
            return Some((Reason::InvalidSpec, format!("{error:#}")));
        }
        self.model.spec.publish.pin.map(|version| match self.kept.contains_key(&version) {
            true => (Reason::Pinned, format!("version {version} is pinned, so nothing is trained")),
            false => (Reason::InvalidSpec, format!("spec.publish.pin: version {version} is not in status.history")),
        })
    }

    /// Why it would wait for samples in vain, if it would.
    fn dead_end(&self, state: Reason) -> Option<(Reason, String)> {
        let sources = &self.model.spec.sources;
        let waits_for_runs =
            state == Reason::WaitingForSamples && sources.endpoint_picker.is_none() && sources.files.is_empty();
        let obstacle = warnings::obstacle(self.model, self.seen, &self.subject).filter(|_| waits_for_runs)?;
        Some((Reason::Unsupported, obstacle.message))
    }

    fn train(&mut self) -> (Reason, String) {
        let seen = self.seen;
        if let Some(Training { order, drift: Some(drift), .. }) = &seen.training
            && (&order.server, &order.revision) == (&self.subject.server, &self.subject.revision)
        {
            self.subject.drifted_at = Timestamp::from_second(drift.since.as_second()).ok().map(Time);
            self.subject.drift = Some(drift.message.clone());
        }
        let is_stale = self.freshness().is_some_and(|freshness| freshness != Freshness::Current);
        let current = seen.training.as_ref().filter(|training| training.order.generation == self.generation);
        let state = current.map(|training| self.follow(training));
        // Removing the annotation, as Flux does, asks for nothing.
        let rerun = self.model.annotations().get(RERUN_ANNOTATION);
        let is_asked_again = matches!(state, Some((Reason::TrainingFailed, _)))
            && current.is_some_and(|training| rerun.is_some() && rerun != training.order.rerun.as_ref());
        let shares_traffic = self.model.spec.traffic.iter().any(|traffic| traffic.pods.is_none());
        let sources = match &seen.target {
            Some(Err(obstacle)) if shares_traffic => &Err(format!("spec.traffic needs the number of pods: {obstacle}")),
            Some(Ok(server)) if shares_traffic && server.endpoints == 0 => {
                &Err("spec.traffic needs the number of pods, and the target does not show its own; set traffic.pods"
                    .into())
            }
            _ => &seen.sources,
        };
        match (state, sources) {
            (Some(state @ (Reason::Training, _)), _) => state,
            (_, Ok(sources))
                if is_asked_again
                    || current.is_none_or(|training| {
                        has_new_samples(self.model, sources, &training.order.sources, self.published.is_some())
                    }) =>
            {
                let order = self.order(sources);
                let message = training_message(&order);
                match &seen.training {
                    // Drift that a training found is stored before its result goes.
                    Some(_)
                        if self
                            .model
                            .status
                            .as_ref()
                            .is_some_and(|status| status.subject.as_ref() != Some(&self.subject)) => {}
                    Some(old) => self.actions.extend(old.children.iter().cloned().map(Action::Remove)),
                    None if seen.leftovers.is_empty() => {
                        self.actions.push(Action::Launch(owner::names(self.model, short_hash(&order)), order.into()));
                    }
                    None => {}
                }
                (Reason::Training, message)
            }
            (Some((Reason::Published, _)), Err(cause)) if is_stale => (Reason::WaitingForSamples, cause.clone()),
            (Some(state), _) => state,
            (None, sources) => (Reason::WaitingForSamples, sources.clone().err().unwrap_or_default()),
        }
    }

    fn freshness(&self) -> Option<Freshness> {
        self.published.as_ref().map(|published| status::freshness(published, &self.subject).0)
    }

    fn order(&self, sources: &[SampleSource]) -> TrainingOrder {
        let (spec, subject) = (&self.model.spec, &self.subject);
        // A model of another server or revision is nothing to be measured against.
        let freshness = self.freshness();
        let published_model =
            self.published.as_ref().filter(|_| matches!(freshness, Some(Freshness::Current | Freshness::Drifted)));
        let server_since = subject.server_since.as_ref().map(|time| time.0);
        // The status keeps whole seconds.
        let drifted_at = subject.drifted_at.as_ref().map(|time| time.0 + Duration::from_secs(1));
        let pods = self.seen.target.iter().flatten().next().map(|server| server.endpoints as u32);
        TrainingOrder {
            generation: self.generation,
            recipe: Recipe {
                algorithm: spec.algorithm.exportable_if(spec.publish.llmd_joblib),
                objective: spec.objective,
                quantile: spec.quantile,
                weight_by_prefix_bucket: spec.weight_by_prefix_bucket,
            },
            gate: spec.gate.clone(),
            sources: sources.to_vec(),
            pool: Some(pool_name(self.model)),
            server: subject.server.clone(),
            revision: subject.revision.clone(),
            server_since,
            discard_until: subject.revised_at.as_ref().map(|time| time.0).max(drifted_at),
            files_since: server_since.max(drifted_at),
            published_model: published_model
                .and_then(|published_model| Some((config_map_name(self.model), published_model.newest_sample?))),
            // Whoever changed the spec wants the model that it describes.
            must_improve: freshness == Some(Freshness::Current)
                && published_model.is_some_and(|it| it.generation == self.generation),
            needs_both_latencies: spec.predictor.is_some() || spec.publish.llmd_joblib,
            rerun: self.model.annotations().get(RERUN_ANNOTATION).cloned(),
            traffic: spec.traffic.clone().map(|traffic| Traffic { pods: traffic.pods.or(pods), ..traffic }),
            traffic_target: spec.traffic.as_ref().and(spec.target.as_ref()).map(as_simulated),
            limits: spec.limits.map(|_| ServerLimits::given_in(spec).engine),
        }
    }

    fn follow(&mut self, Training { names, order, job, result, .. }: &Training) -> (Reason, String) {
        match (result, job) {
            (Some(TrainingResult::Trained { model, card, engine }), _) => {
                if !self.kept.values().any(|kept| kept.job == names.0) {
                    let versions =
                        self.kept.keys().copied().chain(self.published.as_ref().map(|published| published.version));
                    let publication = Publication {
                        job: names.0.clone(),
                        version: versions.max().unwrap_or(0).saturating_add(1),
                        generation: self.generation,
                        trained_at: self.now,
                        samples: card.samples,
                        scores: card.scores,
                        newest_sample: card.newest_sample,
                        server: order.server.clone(),
                        revision: order.revision.clone(),
                        engine: engine.as_ref().map(|engine| engine.status.clone()),
                        plan: engine.as_ref().and_then(|engine| engine.plan.clone()),
                    };
                    let engine = engine.as_ref().and_then(|engine| engine.model.clone()).map(Box::new);
                    self.actions.push(Action::Keep(publication.clone().into(), model.clone(), card.clone(), engine));
                    self.kept.insert(publication.version, publication);
                }
                let left_out = engine.as_ref().and_then(|engine| engine.status.message.as_ref());
                let left_out = left_out.map(|cause| format!("the engine is left out: {cause}; ")).unwrap_or_default();
                (
                    Reason::Published,
                    format!("{left_out}trained on {} samples from {}", card.samples, card.sources.join("; ")),
                )
            }
            (Some(TrainingResult::TooFewSamples { message }), _) => (Reason::TooFewSamples, message.clone()),
            (Some(TrainingResult::Rejected { message }), _) => {
                (Reason::Rejected, format!("the new model is not published: {message}"))
            }
            (Some(TrainingResult::Failed { message }), _)
            | (None, JobState::Failed(message) | JobState::Stuck(message)) => (Reason::TrainingFailed, message.clone()),
            (None, JobState::Complete) => (Reason::TrainingFailed, "the trainer left no result".into()),
            (None, JobState::Active(blocker)) => {
                (Reason::Training, blocker.clone().unwrap_or_else(|| training_message(order)))
            }
            (None, JobState::Missing) => {
                self.actions.push(Action::Launch(names.clone(), order.clone().into()));
                (Reason::Training, training_message(order))
            }
        }
    }

    /// Makes the published ConfigMap hold the pinned model, or else the newest.
    fn publish(&mut self) {
        let spec = &self.model.spec;
        let wanted = spec.publish.pin.map_or(self.kept.values().next_back(), |version| self.kept.get(&version));
        let is_due = |wanted: &&Publication| match &self.published {
            Some(published) if spec.publish.pin.is_none() => published.version < wanted.version,
            published => published.as_ref() != Some(wanted),
        };
        if let Some(wanted) = wanted.filter(is_due).cloned() {
            self.actions.push(Action::Publish(wanted.version));
            self.published = Some(wanted);
        }
        while self.kept.len() > MODELS_KEPT
            && let Some((oldest, _)) = self.kept.pop_first()
        {
            self.actions.push(Action::Remove(Leftover::ConfigMap(version_name(self.model, oldest))));
        }
        let Some(freshness) = self.freshness() else { return };
        let refuses = spec.predictor.as_ref().is_some_and(|predictor| predictor.when_stale == WhenStale::Refuse);
        let withhold = refuses && freshness != Freshness::Current;
        if withhold != matches!(self.seen.destination, Destination::Holds { is_withheld: true, .. }) {
            self.actions.push(Action::Withhold(withhold));
        }
    }
}

fn training_message(order: &TrainingOrder) -> String {
    format!("training on {}", order.sources.iter().map(|source| &*source.title).collect::<Vec<_>>().join("; "))
}

/// Only what shapes its prompts, since a trainer has no use for addresses or keys.
fn as_simulated(Target { protocol, context_tokens, extra_body, .. }: &Target) -> Target {
    Target {
        protocol: *protocol,
        context_tokens: *context_tokens,
        extra_body: extra_body.clone(),
        ..simulated_target()
    }
}
