//! The warning on a resource that was stored with a misspelt field in `spec.pod`. Its pods are made without that field.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{Resource, core::object::HasStatus};
use serde_json::json;

use super::conditions::Conditions;
use crate::{
    api::{BenchmarkRun, LatencyModel, PodOptions, TuningStudy, unknown_pod_fields},
    base::text::clip,
};

/// Present only while true.
const UNKNOWN_FIELDS: &str = "UnknownFields";
const IGNORED: &str = "FieldsIgnored";

pub trait HasPodOptions: Resource + HasStatus {
    fn pod_options(&self) -> &Option<PodOptions>;
    fn conditions(status: &mut Self::Status) -> &mut Vec<Condition>;
}

macro_rules! has_pod_options {
    ($($kind:ty),*) => {$(
        impl HasPodOptions for $kind {
            fn pod_options(&self) -> &Option<PodOptions> {
                &self.spec.pod
            }

            fn conditions(status: &mut Self::Status) -> &mut Vec<Condition> {
                &mut status.conditions
            }
        }
    )*};
}

has_pod_options!(BenchmarkRun, LatencyModel, TuningStudy);

/// Removes the warning from a status, so that a controller never meets it.
pub fn take<K: HasPodOptions>(status: &mut K::Status) -> Option<Condition> {
    K::conditions(status).extract_if(.., |condition| condition.type_ == UNKNOWN_FIELDS).last()
}

/// Adds the warning that `object` is due, if any. It is also returned, unless it says the same as the `last`.
pub fn warn<K: HasPodOptions>(
    object: &K,
    status: &mut K::Status,
    last: Option<Condition>,
    now: Timestamp,
) -> Option<Condition> {
    let unknown = Some(unknown_pod_fields(&json!(object.pod_options()))).filter(|unknown| !unknown.is_empty())?;
    let message = clip(&format!("the pods are made without these fields. {}", unknown.join(" ")), 800);
    let is_news = last.iter().all(|last| last.message != message);
    let mut conditions = Conditions::replacing(Vec::from_iter(last), object.meta().generation.unwrap_or_default(), now);
    conditions.set(UNKNOWN_FIELDS, Some(true), IGNORED, &message);
    K::conditions(status).extend(conditions.list.clone());
    conditions.list.pop().filter(|_| is_news)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::BenchmarkRunStatus, testing::spec};

    #[test]
    fn the_warning_is_news_once_stands_unchanged_and_goes_with_its_cause() {
        let mut status = BenchmarkRunStatus::default();
        let mut pass = |toleration, second| {
            let mut run = BenchmarkRun::new("run", spec(json!({})));
            run.spec.pod = serde_json::from_value(json!({"tolerations": [toleration]})).unwrap();
            let last = take::<BenchmarkRun>(&mut status);
            (warn(&run, &mut status, last, Timestamp::from_second(second).unwrap()), status.conditions.clone())
        };
        let (news, first) = pass(json!({"efect": "NoSchedule"}), 1);
        assert!(first[0].message.contains("spec.pod.tolerations[0].efect: unknown field; did you mean effect?"));
        assert_eq!(Vec::from_iter(news), first);
        assert_eq!(pass(json!({"efect": "NoSchedule"}), 2), (None, first));
        assert!(pass(json!({"efect": "NoSchedule", "kye": "a"}), 3).0.is_some());
        assert_eq!(pass(json!({"effect": "NoSchedule"}), 4), (None, Vec::new()));
    }
}
