//! One pass over one resource: read it live, let its controller work, write its status once, then tell of it.

use std::{fmt::Debug, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::PostParams,
    core::object::HasStatus,
    runtime::{
        controller::Action,
        events::{Event, EventType, Recorder},
    },
};
use serde::{Serialize, de::DeserializeOwned};

use super::{PodSettings, conditions};
use crate::text::{clip, with_causes};

pub const RETRY_INTERVAL: Duration = Duration::from_secs(5);
const PASS_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_NOTE_BYTES: usize = 1000;

pub struct Context {
    pub client: Client,
    pub recorder: Recorder,
    pub pods: PodSettings,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", with_causes(&**.0))]
pub struct Error(anyhow::Error);

/// What a pass is to bring about. The actions come first, and the status is written only if they all succeed.
#[derive(Debug)]
pub struct Decision<Status, Act> {
    pub actions: Vec<Act>,
    pub status: Status,
    pub wake: Option<Duration>,
}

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
    /// The condition whose changes of reason become Events.
    const HEADLINE: &str;

    /// Observes, decides and acts. Returns the new status, and when to look again.
    fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> impl Future<Output = anyhow::Result<(Self::Status, Option<Duration>)>> + Send;

    fn conditions(status: &Self::Status) -> &[Condition];

    /// Shows in `status` that the operator is held up, and by what.
    fn note_trouble(status: &mut Self::Status, trouble: String);
}

pub async fn reconcile<K: Reconciled>(cached: Arc<K>, context: Arc<Context>) -> Result<Action, Error> {
    let passed = tokio::time::timeout(PASS_TIMEOUT, pass(&*cached, &context)).await;
    match passed.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(wake) => Ok(wake.map_or_else(Action::await_change, Action::requeue)),
        Err(error) if is_conflict(&error) => Ok(Action::requeue(Duration::from_millis(100))),
        Err(error) => Err(Error(error)),
    }
}

async fn pass<K: Reconciled>(cached: &K, context: &Context) -> anyhow::Result<Option<Duration>> {
    let api = Api::<K>::namespaced(context.client.clone(), &cached.namespace().unwrap_or_default());
    // The cache may lag our own last write, and acting on an old status could start a run twice.
    let live = api.get_opt(&cached.name_any()).await?;
    let Some(mut object) = live.filter(|object| object.meta().deletion_timestamp.is_none()) else { return Ok(None) };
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
        api.replace_status(&object.name_any(), &PostParams::default(), &object).await?;
        announce::<K>(&object, K::conditions(&before), K::conditions(&status), context).await;
    }
    ending
}

async fn announce<K: Reconciled>(object: &K, before: &[Condition], after: &[Condition], context: &Context) {
    let Some(headline) = conditions::find(after, K::HEADLINE) else { return };
    if conditions::find(before, K::HEADLINE).is_some_and(|old| old.reason == headline.reason) {
        return;
    }
    let event = Event {
        type_: if headline.status == "False" { EventType::Warning } else { EventType::Normal },
        reason: headline.reason.clone(),
        note: Some(headline.message[..headline.message.floor_char_boundary(MAX_NOTE_BYTES)].to_owned()),
        action: "Reconcile".into(),
        secondary: None,
    };
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    tracing::info!("{} {namespace}/{name}: {}: {}", K::kind(&()), headline.reason, headline.message);
    if let Err(error) = context.recorder.publish(&event, &object.object_ref(&())).await {
        tracing::warn!("could not record an Event: {error}");
    }
}

/// Somebody wrote between our read and our write, so the pass is simply repeated.
fn is_conflict(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.is_conflict())
}
