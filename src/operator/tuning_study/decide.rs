//! What to do about a study, given what was seen.

use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    action::Action,
    blueprint::Blueprint,
    names::study_name,
    seen::Seen,
    status::{self, Ending, Progress, State},
    trial::{self, setting},
};
use crate::{
    advisor::{Confidence, Setting},
    api::{
        BenchmarkRunSpec, Chooser, DEFAULT_MARGIN, DEFAULT_REGULARIZATION, DEFAULT_Z, PredictedEffect, Recommendation,
        TrialState, TrialStatus, TuningStudy, TuningStudyStatus,
    },
    base::text::clip,
    operator::{background::Work, decision::Decision},
    plan::study::{Goal, Measured, Next, Study, Trial},
};

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// If so many trials give no measurement at the start, the fault is not in their settings.
const MAX_UNMEASURED_TRIALS: usize = 3;

pub fn decide(study: &TuningStudy, seen: &Seen, now: Timestamp) -> Decision<TuningStudyStatus, Action> {
    let spent = seen.spent_requests.iter().cloned().map(Action::DropRequests);
    let actions = seen.leftovers.iter().cloned().map(Action::Remove).chain(spent).collect();
    let mut pass = Pass { study, seen, now, status: study.status.clone().unwrap_or_default(), actions };
    if pass.status.completed_at.is_some() {
        status::restate(&mut pass.status, study);
        let wake = (!seen.leftovers.is_empty()).then_some(POLL_INTERVAL);
        return Decision { actions: pass.actions, status: pass.status, wake };
    }
    let state = pass.next_state().unwrap_or_else(|(ending, message)| State::Ended(ending, message));
    status::enter(&mut pass.status, state, study, now);
    Decision { actions: pass.actions, status: pass.status, wake: Some(POLL_INTERVAL) }
}

struct Pass<'a> {
    study: &'a TuningStudy,
    seen: &'a Seen,
    now: Timestamp,
    status: TuningStudyStatus,
    actions: Vec<Action>,
}

impl Pass<'_> {
    fn next_state(&mut self) -> Result<State, (Ending, String)> {
        let (spec, seen, has_begun) = (&self.study.spec, self.seen, !self.status.trials.is_empty());
        let title = format!("Deployment {}", spec.deployment.name);
        if !seen.is_enabled {
            return Ok(State::Stalled(
                Progress::Disabled,
                "studies take GPUs, and are off; set the chart's tuning.enabled".into(),
            ));
        }
        // Until the first trial, whatever stands in the way can be mended with no loss.
        let obstacle = |ending, message| {
            if has_begun { Err((ending, message)) } else { Ok(State::Stalled(Progress::Refused, message)) }
        };
        let blueprint = match &seen.blueprint {
            Some(Ok(blueprint)) if self.status.template_hash.iter().all(|hash| *hash == blueprint.hash) => blueprint,
            _ if has_begun => {
                return Err((Ending::DeploymentChanged, format!("{title} changed, so its trials cannot be compared")));
            }
            Some(Err(cause)) => return Ok(State::Stalled(Progress::Refused, format!("{title}: {cause}"))),
            _ => return Ok(State::InProgress(Progress::Pending, format!("{title} does not exist"))),
        };
        if let Some(selected_by) = &seen.selected_by {
            return obstacle(Ending::CopySelected, format!("{selected_by} would send requests to a copy"));
        }
        if self.status.trials.last().is_some_and(|trial| trial.state.is_open()) {
            return self.follow_trial(blueprint).or_else(|(ending, message)| match self.plan(blueprint) {
                // What has been measured is worth having without the rest.
                Ok((study, _)) if study.trials.iter().filter_map(Trial::goodput).count() > 1 => {
                    self.take_step(blueprint, &study, Next::Stop { confident: false }, None)
                }
                _ => Err((ending, message)),
            });
        }
        // The next copy may need the last one's GPU. One on a lost node would never stop.
        let waited =
            self.status.trials.last().and_then(|it| it.since.as_ref()).map(|since| self.now.duration_since(since.0));
        if !seen.leftovers.is_empty() && waited.is_none_or(|waited| waited.unsigned_abs() < spec.start_timeout().0) {
            return Ok(State::InProgress(Progress::Running, "waiting for the last copy to stop".into()));
        }
        let fitting = State::InProgress(Progress::Running, "fitting the engine to the trials".into());
        if matches!(seen.forecast, Work::Running) {
            return Ok(fitting);
        }
        match self.plan(blueprint).and_then(|(study, trial)| Ok((self.choose(&study, &trial)?, study))) {
            Ok((Some((next, chooser)), study)) => self.take_step(blueprint, &study, next, chooser),
            Ok((None, _)) => Ok(fitting),
            Err(error) => Ok(State::Stalled(Progress::Refused, format!("{error:#}"))),
        }
    }

    fn follow_trial(&mut self, blueprint: &Blueprint) -> Result<State, (Ending, String)> {
        let mut open = self.status.trials.last().cloned().unwrap_or_default();
        self.actions.extend(trial::advance(&mut open, &self.study.spec, blueprint, self.seen, self.now)?);
        self.actions.extend((open.state == TrialState::Measured).then_some(Action::KeepRequests));
        let against = open.against.and_then(|number| self.status.trials.get((number as usize).checked_sub(1)?));
        open.measured_effect = against.and_then(|against| effect(&open, against));
        self.status.trials.pop();
        self.status.trials.push(open);
        Ok(self.progress())
    }

    fn plan(&self, blueprint: &Blueprint) -> anyhow::Result<(Study, BenchmarkRunSpec)> {
        let (spec, trials) = (&self.study.spec, &self.status.trials);
        let trial = spec.trial("http://copy", 0)?;
        crate::run::check(&trial)?;
        anyhow::ensure!(
            blueprint.current.is_known() || (spec.output.is_none() && spec.history.is_empty()),
            "a history holds both flags; give the one that is not tuned in spec.current"
        );
        let as_trial = |trial: &TrialStatus| {
            let measured = Measured { outcome: trial.outcome_values.clone(), telemetry: trial.telemetry.clone() };
            Trial { setting: setting(trial), measured: (trial.state == TrialState::Measured).then_some(measured) }
        };
        let (name, advisor) = (study_name(self.study), spec.advisor);
        let mut history = self.seen.history.clone().map_err(|cause| anyhow::anyhow!("spec.history: {cause}"))?;
        // An export may have landed just before a restart.
        history.retain(|example| example.group.rsplit_once('-').is_none_or(|(study, _)| study != name));
        let study = Study {
            name,
            current: blueprint.current,
            seqs: spec.candidates.max_num_seqs.clone(),
            tokens: spec.candidates.max_num_batched_tokens.clone(),
            rate_per_gpu: spec.load.rate / blueprint.accelerators(),
            budget: spec.max_trials as usize,
            uses_telemetry: advisor.telemetry,
            regularization: advisor.regularization.unwrap_or(DEFAULT_REGULARIZATION),
            confidence: Confidence {
                z: advisor.z.unwrap_or(DEFAULT_Z),
                margin: advisor.margin.unwrap_or(DEFAULT_MARGIN),
            },
            history,
            trials: trials.iter().map(as_trial).collect(),
        };
        Ok((study, trial))
    }

    /// `None` while the engine is being fitted.
    fn choose(&mut self, study: &Study, trial: &BenchmarkRunSpec) -> anyhow::Result<Option<(Next, Option<Chooser>)>> {
        if let Some(next) = self.forced_step(study).or_else(|| study.plain_next()) {
            return Ok(Some((next, None)));
        }
        let forecast = match (self.goal(trial), &self.seen.forecast) {
            (Err(cause), _) => Err(cause.to_string()),
            (_, Work::Done(forecast)) => forecast.as_ref().map_err(String::clone),
            (Ok(goal), _) => {
                self.actions.push(Action::Forecast(Box::new(study.clone()), goal));
                return Ok(None);
            }
        };
        let (chooser, account) = match &forecast {
            Ok(forecast) => (Chooser::Engine, forecast.account.clone()),
            Err(cause) => (Chooser::Advisor, format!("left out, so the advisor chose: {cause}")),
        };
        self.status.engine = Some(clip(&account, 600));
        Ok(Some((study.next(forecast.ok())?, Some(chooser))))
    }

    fn goal(&self, trial: &BenchmarkRunSpec) -> anyhow::Result<Goal> {
        let sent = self.status.trials.iter().filter_map(|trial| Some(trial.summary.as_ref()?.requests.sent));
        let sent = sent.max().context("no trial has given a measurement")?;
        Goal::of(trial, sent as usize)
    }

    /// What a trial that went wrong calls for.
    fn forced_step(&self, study: &Study) -> Option<Next> {
        let trials = &self.status.trials;
        // A setting that was not at fault gets a second chance.
        let is_first_try = |last: &&TrialStatus| trials.iter().filter(|it| setting(it) == setting(last)).count() == 1;
        let inconclusive = trials.last().filter(|last| last.state == TrialState::Inconclusive).filter(is_first_try);
        let has_room = trials.len() < study.budget;
        match (inconclusive.filter(|_| has_room), standing(trials, study.current)) {
            (Some(inconclusive), _) => Some(Next::Try(setting(inconclusive), None)),
            (None, Standing::Suspect) if has_room => Some(Next::Try(study.current, None)),
            // With nothing to compare with, no other trial would be of use.
            (None, Standing::Unknown) => Some(Next::Stop { confident: false }),
            (None, _) => None,
        }
    }

    fn take_step(
        &mut self,
        blueprint: &Blueprint,
        study: &Study,
        next: Next,
        chosen_by: Option<Chooser>,
    ) -> Result<State, (Ending, String)> {
        let trials = &mut self.status.trials;
        match (next, study.best()) {
            (Next::Try(setting, forecast), best) if best.is_some() || trials.len() < MAX_UNMEASURED_TRIALS => {
                trials.push(TrialStatus {
                    max_num_seqs: setting.seqs,
                    max_num_batched_tokens: setting.tokens,
                    since: Some(Time(self.now)),
                    against: best.map(|index| index as u32 + 1),
                    chosen_by,
                    predicted_effect: forecast.map(|it| {
                        let [mean, lower, upper] = [it.mean, it.lower, it.upper].map(rounded);
                        PredictedEffect { mean, lower, upper }
                    }),
                    ..TrialStatus::default()
                });
                self.status.template_hash = Some(blueprint.hash.clone());
                Ok(self.progress())
            }
            (Next::Stop { confident }, Some(best)) => {
                self.actions.push(Action::Export(study.examples()));
                if standing(trials, study.current) != Standing::Known {
                    let last = trials.iter().rfind(|trial| setting(trial) == study.current);
                    let cause = last.and_then(|last| last.message.as_deref()).unwrap_or_default();
                    let message =
                        format!("the current setting gave nothing to compare with; in its last trial, {cause}");
                    return Err((Ending::NothingMeasured, message));
                }
                let confident = confident && !trials.iter().any(|trial| is_unknown(trials, setting(trial)));
                self.recommend(blueprint, best, study.confidence.margin, confident)
            }
            _ => {
                let cause = trials.first().and_then(|first| first.message.as_deref()).unwrap_or_default();
                Err((Ending::NothingMeasured, format!("no trial gave a measurement; in the first, {cause}")))
            }
        }
    }

    fn recommend(
        &mut self,
        blueprint: &Blueprint,
        best: usize,
        margin: f64,
        confident: bool,
    ) -> Result<State, (Ending, String)> {
        let trials = &self.status.trials;
        if trials[best].good_fraction == Some(0.0) {
            let message =
                format!("no request was good in any of {} trials; check the SLO, or lower the rate", trials.len());
            return Err((Ending::NothingGood, message));
        }
        let current = trials.iter().position(|it| setting(it) == blueprint.current && it.good_fraction.is_some());
        let gain = |index: usize| effect(&trials[index], &trials[current?]);
        let chosen = current.filter(|_| gain(best).is_some_and(|gain| gain < margin)).unwrap_or(best);
        let (trial, is_change) = (&trials[chosen], Some(chosen) != current);
        let percent = |trial: &TrialStatus| format!("{:.1}%", trial.good_fraction.unwrap_or_default() * 100.0);
        let mut message = match current.filter(|_| is_change) {
            Some(current) => format!(
                "{} made {} of requests good, up from {}",
                setting(trial),
                percent(trial),
                percent(&trials[current])
            ),
            None if is_change => format!(
                "{} made {} of requests good; the server failed with the current setting",
                setting(trial),
                percent(trial)
            ),
            None => format!("keep {}, which made {} of requests good", setting(trial), percent(trial)),
        };
        let patch = blueprint.patch(setting(trial)).filter(|_| is_change);
        let caveats = [
            (trial.outcome.is_some_and(|outcome| outcome.exit_code() != 0), "; that still misses the SLO"),
            (!confident, "; a candidate that was not measured may be better"),
            (is_change && patch.is_none(), "; there is no patch, since it would repeat a script"),
        ];
        message.extend(caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat));
        self.status.recommendation = Some(Recommendation {
            max_num_seqs: trial.max_num_seqs,
            max_num_batched_tokens: trial.max_num_batched_tokens,
            trial: chosen as u32 + 1,
            effect: gain(chosen),
            confident,
            patch,
        });
        Ok(State::Ended(if is_change { Ending::Recommended } else { Ending::KeepCurrent }, message))
    }

    fn progress(&self) -> State {
        let (trials, most) = (&self.status.trials, self.study.spec.max_trials);
        let line = trials.last().map(|trial| {
            let doing = trial.message.clone().unwrap_or_else(|| trial.state.to_string().to_lowercase());
            format!("trial {} of at most {most}, with {}: {doing}", trials.len(), setting(trial))
        });
        State::InProgress(Progress::Running, line.unwrap_or_default())
    }
}

/// What the trials say of the current setting, with which the original is running.
#[derive(PartialEq)]
enum Standing {
    /// It was measured, or it failed even after another setting had worked.
    Known,
    /// No setting has worked yet.
    Open,
    /// It failed only before another setting worked, when the fault may have been a cold cache or an outage.
    Suspect,
    Unknown,
}

fn standing(trials: &[TrialStatus], current: Setting) -> Standing {
    let first_measured = trials.iter().position(|trial| trial.state == TrialState::Measured);
    let since = first_measured.map(|first| trials[first..].iter().find(|trial| setting(trial) == current));
    match since.map(|trial| trial.map(|trial| trial.state)) {
        Some(Some(TrialState::Measured | TrialState::Failed)) => Standing::Known,
        Some(Some(_)) => Standing::Unknown,
        _ if is_unknown(trials, current) => Standing::Unknown,
        Some(None) => Standing::Suspect,
        None => Standing::Open,
    }
}

/// Whether it has been tried, but with nothing learnt of it.
fn is_unknown(trials: &[TrialStatus], tried: Setting) -> bool {
    let mut states = trials.iter().filter(|trial| setting(trial) == tried).map(|trial| trial.state).peekable();
    states.peek().is_some() && states.all(|state| state == TrialState::Inconclusive)
}

fn effect(trial: &TrialStatus, against: &TrialStatus) -> Option<f64> {
    Some(rounded(trial.good_fraction? - against.good_fraction?))
}

fn rounded(effect: f64) -> f64 {
    (effect * 1e6).round() / 1e6
}
