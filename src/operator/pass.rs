//! One pass over one resource: read it live, let its controller work, write its status once, then tell of it.

use std::{fmt::Debug, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{
    Api, Resource, ResourceExt,
    api::PostParams,
    core::{DeserializeGuard, PartialObjectMeta, object::HasStatus},
    runtime::{
        controller::Action,
        events::{Event, EventType},
    },
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    context::Context,
    malformed,
    metrics::{INVALID, Reading, Source},
};
use crate::base::text::{clip, with_causes};

pub const RETRY_INTERVAL: Duration = Duration::from_secs(5);
const PASS_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_NOTE_BYTES: usize = 1000;

/// The condition that sums a status up. Each change of its reason or of the `occasion` is an Event.
pub struct Notice<'a> {
    pub condition: &'a Condition,
    pub is_warning: bool,
    pub occasion: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", with_causes(&**.0))]
pub struct Error(anyhow::Error);

pub trait Reconciled:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + HasStatus<Status: Clone + Default + PartialEq + Send + Sync>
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

    fn headline(status: &Self::Status) -> Option<Notice<'_>>;

    /// Its metrics, after a pass that began with the status `before`.
    fn readings(&self, before: &Self::Status) -> Vec<Reading>;

    /// Shows in `status` that the operator is held up, and by what.
    fn note_trouble(status: &mut Self::Status, trouble: String);
}

pub async fn reconcile<K: Reconciled>(
    cached: Arc<PartialObjectMeta<K>>,
    context: Arc<Context>,
) -> Result<Action, Error> {
    let source = Source {
        kind: K::kind(&()).into(),
        namespace: cached.namespace().unwrap_or_default(),
        name: cached.name_any(),
    };
    let passed = tokio::time::timeout(PASS_TIMEOUT, pass::<K>(&source, &context)).await;
    let (result, action) = match passed.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(wake) => ("success", Ok(wake.map_or_else(Action::await_change, Action::requeue))),
        Err(error) if is_conflict(&error) => ("conflict", Ok(Action::requeue(Duration::from_millis(100)))),
        Err(error) => ("error", Err(Error(error))),
    };
    context.metrics.reconciles.with_label_values(&[&source.kind, result]).inc();
    action
}

async fn pass<K: Reconciled>(source: &Source, context: &Context) -> anyhow::Result<Option<Duration>> {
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
            return malformed::stall::<K>(source, &invalid.error, &context.client).await.map(|()| None);
        }
    };
    let before = object.status().cloned().unwrap_or_default();

    // The API stores whole seconds, and a status has to equal itself when it is read back.
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    let (status, ending) = match object.advance(context, now).await {
        Ok((status, wake)) => (status, Ok(wake)),
        Err(error) if is_conflict(&error) => return Err(error),
        Err(error) => {
            let mut status = before.clone();
            K::note_trouble(&mut status, clip(&with_causes(&*error), 600));
            (status, Err(error))
        }
    };
    if status != before {
        *object.status_mut() = Some(status.clone());
        let api = Api::<K>::namespaced(context.client.clone(), &source.namespace);
        api.replace_status(&object.name_any(), &PostParams::default(), &object).await?;
        announce(&object, K::headline(&before), K::headline(&status), context).await;
    }
    context.metrics.record(source.clone(), object.uid().unwrap_or_default(), object.readings(&before));
    ending
}

async fn announce<K: Reconciled>(object: &K, before: Option<Notice<'_>>, after: Option<Notice<'_>>, context: &Context) {
    let Some(Notice { condition: headline, is_warning, occasion }) = after else { return };
    if before.is_some_and(|old| (&old.condition.reason, old.occasion) == (&headline.reason, occasion)) {
        return;
    }
    let event = Event {
        type_: if is_warning { EventType::Warning } else { EventType::Normal },
        reason: headline.reason.clone(),
        note: Some(headline.message[..headline.message.floor_char_boundary(MAX_NOTE_BYTES)].to_owned()),
        action: "Reconcile".into(),
        secondary: None,
    };
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    tracing::info!(kind = %K::kind(&()), %namespace, %name, reason = %headline.reason, "{}", headline.message);
    if let Err(error) = context.recorder.publish(&event, &object.object_ref(&())).await {
        tracing::warn!("could not record an Event: {error}");
    }
}

/// Somebody wrote between our read and our write, so the pass is simply repeated.
fn is_conflict(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.is_conflict())
}
