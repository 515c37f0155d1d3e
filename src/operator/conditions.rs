//! Writes a whole list of conditions, moving a transition time only when its condition flips.

use std::fmt::Display;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

pub const COMPLETE: &str = "Complete";
pub const READY: &str = "Ready";
/// These two are present only while true, as kstatus expects.
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";

/// A reason that every kind shares.
pub const INVALID_SPEC: &str = "InvalidSpec";

pub fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

pub struct Conditions {
    before: Vec<Condition>,
    generation: i64,
    now: Timestamp,
    pub list: Vec<Condition>,
}

impl Conditions {
    pub fn replacing(before: Vec<Condition>, generation: i64, now: Timestamp) -> Self {
        Self { before, generation, now, list: Vec::new() }
    }

    /// `Ready`, and whichever of the other two goes with it.
    pub fn set_health(&mut self, ready: Option<bool>, reason: &str, message: &str) {
        self.set(READY, ready, reason, message);
        match ready {
            None => self.set(RECONCILING, Some(true), reason, message),
            Some(false) => self.set(STALLED, Some(true), reason, message),
            Some(true) => {}
        }
    }

    /// A `truth` of `None` is Unknown.
    pub fn set(&mut self, kind: &str, truth: Option<bool>, reason: impl Display, message: &str) {
        let status = truth.map_or("Unknown", |truth| if truth { "True" } else { "False" });
        let unchanged = find(&self.before, kind).filter(|old| old.status == status);
        self.list.push(Condition {
            type_: kind.into(),
            status: status.into(),
            reason: reason.to_string(),
            message: message.into(),
            observed_generation: Some(self.generation),
            last_transition_time: unchanged.map_or(Time(self.now), |old| old.last_transition_time.clone()),
        });
    }
}

/// What Flux makes of these conditions, by the rules of kstatus.
#[cfg(test)]
pub fn kstatus(conditions: &[Condition]) -> &'static str {
    let status = |kind| find(conditions, kind).map(|condition| condition.status.as_str());
    match (status(RECONCILING), status(STALLED), status(READY)) {
        (Some("True"), None, Some(_)) => "InProgress",
        (None, Some("True"), Some("False")) => "Failed",
        (None, None, Some("True")) => "Current",
        contradiction => panic!("Reconciling, Stalled and Ready are {contradiction:?}"),
    }
}
