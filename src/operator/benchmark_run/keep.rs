//! `output.configMap`: the last passing report, in a ConfigMap that outlives the run.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::PostParams};

use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus},
    operator::{
        conditions::Conditions,
        family::{Family, MANAGED_BY},
    },
    pod::put_file,
    text::clip,
};

pub const SAVED: &str = "Saved";
/// It has no owner, so this is how we know it for ours.
const REPORT_LABEL: &str = "inferslo.dev/report";
const REPORT_KEY: &str = "report.json";

/// The reasons of the condition.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Saving {
    Saved,
    ConfigMapTaken,
    SaveFailed,
}

/// It comes before the verdict is stored, so whoever sees a pass can read the report. A refusal leaves the verdict alone.
pub async fn save(
    run: &BenchmarkRun,
    status: &mut BenchmarkRunStatus,
    family: &Family,
    now: Timestamp,
) -> anyhow::Result<()> {
    let passed = status.completed_at.is_some() && status.report.outcome.is_some_and(|outcome| outcome.exit_code() == 0);
    let Some(name) = run.spec.output.as_ref().and_then(|output| output.config_map.as_ref()).filter(|_| passed) else {
        return Ok(());
    };
    let (reason, message) = match write(name, serde_json::to_string(&status.report)?, family).await {
        Ok(true) => (Saving::Saved, format!("the report is in ConfigMap {name}")),
        Ok(false) => (Saving::ConfigMapTaken, format!("ConfigMap {name} was not made by inferslo, and is left alone")),
        Err(kube::Error::Api(refusal)) if matches!(refusal.code, 400 | 403 | 413 | 422) => {
            (Saving::SaveFailed, refusal.message)
        }
        Err(error) => return Err(error.into()),
    };
    let mut conditions = Conditions::replacing(Vec::new(), status.observed_generation, now);
    conditions.set(SAVED, Some(reason == Saving::Saved), reason, &clip(&message, 800));
    status.conditions.extend(conditions.list);
    Ok(())
}

/// False if the name is somebody else's.
async fn write(name: &str, report: String, family: &Family) -> kube::Result<bool> {
    let (api, params) = (family.api::<ConfigMap>(), PostParams::default());
    let found = api.get_opt(name).await?;
    let mut config_map = found.clone().unwrap_or_default();
    let was_ours = config_map.labels().contains_key(REPORT_LABEL);
    config_map.metadata.name = Some(name.into());
    config_map.labels_mut().extend([MANAGED_BY, (REPORT_LABEL, "true")].map(|(key, value)| (key.into(), value.into())));
    put_file(&mut config_map, REPORT_KEY, report);
    match found {
        None => api.create(&params, &config_map).await.map(|_| true),
        Some(found) if found == config_map => Ok(true),
        Some(_) if was_ours => api.replace(name, &params, &config_map).await.map(|_| true),
        Some(_) => Ok(false),
    }
}
