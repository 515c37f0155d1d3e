//! Carries out the actions of a decision.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{
    action::Action,
    names::{TRIAL_LABEL, study_name, trial_name},
    seen::Seen,
};
use crate::{
    api::{BenchmarkRun, TuningStudy, TuningStudyStatus},
    operator::{
        output_config_map::{HISTORY, OutputConfigMap},
        owned_objects::OwnedObjects,
    },
};

/// For a load pod to start, and for the last replies. It is far more than they take.
const SPARE_SECONDS: u64 = 3600;

pub async fn apply(
    action: &Action,
    study: &TuningStudy,
    status: &mut TuningStudyStatus,
    seen: &Seen,
    owned: &OwnedObjects,
    now: Timestamp,
) -> anyhow::Result<()> {
    let (spec, metadata) = (&study.spec, owned.metadata(trial_name(study, status.trials.len()), None));
    match action {
        Action::Remove(name) => owned.delete::<BenchmarkRun>(name).await.and(owned.delete::<Pod>(name).await),
        Action::StartCopy(setting) => {
            let blueprint = seen.blueprint.iter().flatten().next().context("the Deployment was not read")?;
            let spans =
                [Some(spec.start_timeout()), spec.load.warmup, Some(spec.load.duration), spec.load.request_timeout];
            let seconds = spans.iter().flatten().fold(SPARE_SECONDS, |sum, span| sum.saturating_add(span.0.as_secs()));
            owned.create(&blueprint.copy(*setting, metadata, seconds.min(i32::MAX as u64) as i64)?).await
        }
        Action::StartRun(url) => {
            let mut run =
                BenchmarkRun { metadata, spec: spec.trial(url, status.seed.unwrap_or_default())?, status: None };
            run.labels_mut().insert(TRIAL_LABEL.into(), "true".into());
            owned.create(&run).await
        }
        Action::Export(examples) => {
            let Some(output) = &spec.output else { return Ok(()) };
            let content = examples.iter().map(|example| format!("{}\n", example.row())).collect();
            let output_config_map = OutputConfigMap {
                kind: HISTORY,
                name: &output.config_map,
                key: &format!("{}.jsonl.gz", study_name(study)),
                content,
            };
            status.conditions.extend(output_config_map.save(owned, status.observed_generation, now).await?);
            Ok(())
        }
    }
}
