//! One pass over one resource: read it live, let its controller work, write its status once, then publish an Event.

use std::{convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{
    Api, Resource, ResourceExt,
    api::PostParams,
    core::{DeserializeGuard, PartialObjectMeta, object::HasStatus},
    runtime::{
        controller::Action,
        events::{Event, EventType, Recorder},
    },
};
use serde::{Serialize, de::DeserializeOwned};
use tracing::Instrument;

use super::{
    context::Context,
    error::{ErrorKind, PassError},
    malformed,
    metrics::{INVALID, Reading, Source},
    unknown_fields::{self, HasPodOptions},
};
use crate::base::text::clip;

const PASS_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_NOTE_BYTES: usize = 1000;

/// The condition that sums a status up. Each change of its reason or of the `sequence` is an Event.
pub struct Notice<'a> {
    pub condition: &'a Condition,
    pub is_warning: bool,
    /// Tells apart two runs or trials that have the same reason.
    pub sequence: Option<u32>,
}

pub trait Reconciled:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + HasStatus<Status: Clone + Default + PartialEq + Send + Sync>
    + HasPodOptions
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
    /// Observes, decides and acts. Returns the new status, and when to look again.
    fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> impl Future<Output = anyhow::Result<(Self::Status, Option<Duration>)>> + Send;

    fn notice(status: &Self::Status) -> Option<Notice<'_>>;

    /// Its metrics, after a pass that began with the status `before`.
    fn readings(&self, before: &Self::Status) -> Vec<Reading>;

    /// Shows in `status` that the operator is held up, and by what.
    fn show_failure(status: &mut Self::Status, cause: String);
}

/// A failed pass is logged and scheduled here, so the runtime sees no error.
pub async fn reconcile<K: Reconciled>(
    cached: Arc<PartialObjectMeta<K>>,
    context: Arc<Context>,
) -> Result<Action, Infallible> {
    let source = Source::of(&*cached);
    // Lines above the debug level name their resource themselves, and so do not depend on the filter.
    let span = tracing::debug_span!("pass", kind = %source.kind, namespace = %source.namespace, name = %source.name);
    let passed = tokio::time::timeout(PASS_TIMEOUT, pass::<K>(&source, &context)).instrument(span).await;
    let (result, wake) = match passed.unwrap_or_else(|elapsed| Err(anyhow::Error::from(elapsed).into())) {
        Ok(wake) => {
            context.retries.reset(&source);
            ("success", wake)
        }
        Err(error) if error.kind == ErrorKind::Conflict => {
            ("conflict", context.retries.after_failure(&source, error.kind))
        }
        Err(error) => {
            tracing::warn!(kind = %source.kind, namespace = %source.namespace, name = %source.name, "{error}");
            ("error", context.retries.after_failure(&source, error.kind))
        }
    };
    context.metrics.reconciles.with_label_values(&[&source.kind, result]).inc();
    Ok(wake.map_or_else(Action::await_change, Action::requeue))
}

async fn pass<K: Reconciled>(source: &Source, context: &Context) -> Result<Option<Duration>, PassError> {
    // A cache may lag our own last write, and acting on an old status could start a run twice.
    let live =
        Api::<DeserializeGuard<K>>::namespaced(context.client.clone(), &source.namespace).get_opt(&source.name).await?;
    let mut object = match live.filter(|object| object.meta().deletion_timestamp.is_none()) {
        None => return Ok(None),
        Some(DeserializeGuard(Ok(object))) => object,
        Some(DeserializeGuard(Err(invalid))) => {
            context.metrics.record(
                source.clone(),
                String::new(),
                Vec::from_iter(INVALID.at([&source.kind], Some(1.0))),
            );
            malformed::stall::<K>(source, &invalid.error, &context.client).await?;
            return Ok(None);
        }
    };
    let stored = object.status().cloned().unwrap_or_default();
    let last_warning = object.status_mut().as_mut().and_then(unknown_fields::take::<K>);
    let before = object.status().cloned().unwrap_or_default();

    // The API stores whole seconds, and a status has to equal itself when it is read back.
    let now = Timestamp::from_second(Timestamp::now().as_second()).map_err(anyhow::Error::from)?;
    let (mut status, result) = match object.advance(context, now).await.map_err(PassError::from) {
        Ok((status, wake)) => (status, Ok(wake)),
        Err(error) if error.kind == ErrorKind::Conflict => return Err(error),
        Err(error) => {
            let mut status = before.clone();
            K::show_failure(&mut status, clip(&error.to_string(), 600));
            (status, Err(error))
        }
    };
    let new_warning = unknown_fields::warn(&object, &mut status, last_warning, now);
    if status != stored {
        *object.status_mut() = Some(status.clone());
        let api = Api::<K>::namespaced(context.client.clone(), &source.namespace);
        api.replace_status(&object.name_any(), &PostParams::default(), &object).await?;
        publish_event(&object, K::notice(&before), K::notice(&status), context).await;
        let warning = new_warning.as_ref().map(|condition| Notice { condition, is_warning: true, sequence: None });
        publish_event(&object, None, warning, context).await;
    }
    context.metrics.record(source.clone(), object.uid().unwrap_or_default(), object.readings(&before));
    result
}

async fn publish_event<K: Reconciled>(
    object: &K,
    before: Option<Notice<'_>>,
    after: Option<Notice<'_>>,
    context: &Context,
) {
    let Some(Notice { condition, is_warning, sequence }) = after else { return };
    if before.is_some_and(|old| (&old.condition.reason, old.sequence) == (&condition.reason, sequence)) {
        return;
    }
    let event = Event {
        type_: if is_warning { EventType::Warning } else { EventType::Normal },
        reason: condition.reason.clone(),
        note: Some(condition.message[..condition.message.floor_char_boundary(MAX_NOTE_BYTES)].to_owned()),
        action: "Reconcile".into(),
        secondary: None,
    };
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    tracing::info!(kind = %K::kind(&()), %namespace, %name, reason = %condition.reason, "{}", condition.message);
    // One that was kept would count this as a repeat of the last Event with the same reason, and show that one's note.
    let recorder = Recorder::new(context.client.clone(), "inferslo".into());
    if let Err(error) = recorder.publish(&event, &object.object_ref(&())).await {
        tracing::warn!(kind = %K::kind(&()), %namespace, %name, "could not record an Event: {error}");
    }
}
