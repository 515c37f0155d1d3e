//! What wakes the controllers of one namespace, or of all.
//!
//! Every pass reads live, so only metadata is cached. Memory then does not follow the size of statuses, and a resource
//! that cannot be read cannot stop a watch.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures::{StreamExt, future::join3};
use k8s_openapi::api::{batch::v1::Job, core::v1::ConfigMap};
use kube::{
    Api, Client, Resource, ResourceExt,
    core::{NamespaceResourceScope, ObjectMeta, PartialObjectMeta},
    runtime::{
        Controller, WatchStreamExt, controller,
        reflector::{self, ObjectRef},
        watcher,
    },
};
use serde::{Deserialize, de::IgnoredAny};
use tokio_util::sync::CancellationToken;

use super::{
    context::Context,
    owner,
    pass::{self, Reconciled},
};
use crate::api::{BenchmarkRun, LatencyModel, TuningStudy};

/// A page of a list is held whole, and a run's status may be large.
const PAGE: u32 = 50;
const PRUNE_INTERVAL: Duration = Duration::from_secs(2);

/// All that a model needs to know of a change to a run.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = BenchmarkRun)]
struct RunTimes {
    metadata: ObjectMeta,
    status: Option<Times>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Times {
    started_at: Option<IgnoredAny>,
    completed_at: Option<IgnoredAny>,
}

impl RunTimes {
    fn is_running(&self) -> bool {
        self.status.iter().any(|it| it.started_at.is_some() && it.completed_at.is_none())
    }
}

/// A namespace, or all of them.
#[derive(Clone, Copy)]
pub struct Scope<'a>(pub Option<&'a str>);

impl Scope<'_> {
    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(self, client: &Client) -> Api<K> {
        self.0.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
    }

    /// After `stop`, it returns once the passes in flight have ended.
    pub async fn reconcile(self, context: &Arc<Context>, stop: &CancellationToken) {
        let runs = self.controller::<BenchmarkRun>(&context.client, stop);
        let models = self.controller::<LatencyModel>(&context.client, stop);
        let known_models = models.store();
        // The progress of a stage is nothing to learn from.
        let models_beside = move |run: RunTimes| {
            let namespace = Some(run).filter(|run| !run.is_running()).and_then(|run| run.metadata.namespace);
            let beside = known_models.state().into_iter().filter(|model| model.namespace() == namespace);
            beside.map(|model| ObjectRef::from_obj(&*model)).collect::<Vec<_>>()
        };
        let models =
            models.watches(self.api(&context.client), watcher::Config::default().page_size(PAGE), models_beside);
        let studies = self.controller::<TuningStudy>(&context.client, stop);
        join3(self.drive(runs, context), self.drive(models, context), self.drive(studies, context)).await;
    }

    fn controller<K: Reconciled>(self, client: &Client, stop: &CancellationToken) -> Controller<PartialObjectMeta<K>> {
        let all = watcher::Config::default().page_size(PAGE);
        let children = all.clone().labels(&owner::selector_of_all());
        let (known, writer) = reflector::store();
        // These two grow with the status and the spec, and would be most of the operator's memory.
        let slim = |object: &mut PartialObjectMeta<K>| {
            (object.metadata.managed_fields, object.metadata.annotations) = (None, None)
        };
        Controller::for_stream(watcher(self.api(client), all).modify(slim).reflect(writer).applied_objects(), known)
            .owns(self.api::<PartialObjectMeta<ConfigMap>>(client), children.clone())
            .owns(self.api::<PartialObjectMeta<Job>>(client), children)
            .with_config(controller::Config::default().concurrency(8).debounce(Duration::from_millis(20)))
            .graceful_shutdown_on(stop.clone().cancelled_owned())
    }

    async fn drive<K: Reconciled>(self, controller: Controller<PartialObjectMeta<K>>, context: &Arc<Context>) {
        let (kind, known) = (K::kind(&()), controller.store());
        // A deletion brings no pass.
        let forget_deleted = async {
            loop {
                tokio::time::sleep(PRUNE_INTERVAL).await;
                context.retain(|source| {
                    let is_ours = source.kind == kind && self.0.is_none_or(|namespace| namespace == source.namespace);
                    !is_ours || known.get(&ObjectRef::new(&source.name).within(&source.namespace)).is_some()
                });
            }
        };
        let on_error = |_, never: &Infallible, _| match *never {};
        let log = async |result| {
            if let Err(controller::Error::QueueError(error)) = result {
                tracing::warn!(%kind, "cannot watch: {error}");
            }
        };
        tokio::select! {
            () = controller.run(pass::reconcile, on_error, Arc::clone(context)).for_each(log) => {}
            () = forget_deleted => {}
        }
    }
}
