//! `output.configMap`: results in a ConfigMap that outlives the resource that they came from.

use jiff::Timestamp;
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{ResourceExt, api::PostParams};

use super::{conditions::Conditions, owned_objects::OwnedObjects, owner::MANAGED_BY};
use crate::{base::text::clip, pod::put_file};

pub const SAVED: &str = "Saved";
/// Such a ConfigMap has no owner, so a label is how we know it for ours.
pub const REPORT: &str = "inferslo.dev/report";
pub const HISTORY: &str = "inferslo.dev/history";

/// The reasons of the condition.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum SaveReason {
    Saved,
    ConfigMapTaken,
    SaveFailed,
}

pub struct OutputConfigMap<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    pub key: &'a str,
    pub content: String,
}

impl OutputConfigMap<'_> {
    /// Gives the condition that says how it went. Only what may pass is an error, so a refusal costs no result.
    pub async fn save(self, owned: &OwnedObjects, generation: i64, now: Timestamp) -> kube::Result<Option<Condition>> {
        let (name, key) = (self.name, self.key);
        let (reason, message) = match self.write(owned).await {
            Ok(true) => (SaveReason::Saved, format!("{key} is in ConfigMap {name}")),
            Ok(false) => {
                (SaveReason::ConfigMapTaken, format!("ConfigMap {name} was not made for this, and is left alone"))
            }
            Err(kube::Error::Api(refusal)) if matches!(refusal.code, 400 | 403 | 413 | 422) => {
                (SaveReason::SaveFailed, refusal.message)
            }
            Err(error) => return Err(error),
        };
        let mut conditions = Conditions::replacing(Vec::new(), generation, now);
        conditions.set(SAVED, Some(reason == SaveReason::Saved), reason, &clip(&message, 800));
        Ok(conditions.list.pop())
    }

    /// False if the name is somebody else's.
    async fn write(self, owned: &OwnedObjects) -> kube::Result<bool> {
        let (api, params) = (owned.api::<ConfigMap>(), PostParams::default());
        let found = api.get_opt(self.name).await?;
        let mut config_map = found.clone().unwrap_or_default();
        let was_ours = config_map.labels().contains_key(self.kind);
        config_map.metadata.name = Some(self.name.into());
        config_map
            .labels_mut()
            .extend([MANAGED_BY, (self.kind, "true")].map(|(key, value)| (key.into(), value.into())));
        put_file(&mut config_map, self.key, self.content);
        match found {
            None => api.create(&params, &config_map).await.map(|_| true),
            Some(found) if found == config_map => Ok(true),
            Some(_) if was_ours => api.replace(self.name, &params, &config_map).await.map(|_| true),
            Some(_) => Ok(false),
        }
    }
}
