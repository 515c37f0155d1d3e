//! Whether a run's target is still what it was at the start.

use kube::Client;

use super::{cluster::Cluster, obstacle::Obstacle, snapshot::TargetSnapshot};
use crate::{client::Access, run::RunConfig};

#[derive(Clone, Debug, PartialEq)]
pub enum Drift {
    /// The figures would be of two targets. It holds what changed, and how.
    Changed(String, String),
    /// The run goes on. The snapshot notes the crash, since its traces go when the pod is made anew.
    Crashed(Box<TargetSnapshot>),
}

pub async fn drift(
    client: &Client,
    namespace: &str,
    RunConfig { spec, access, .. }: &RunConfig,
    snapshot: &TargetSnapshot,
) -> anyhow::Result<Option<Drift>> {
    let cluster = Cluster { client, namespace };
    let Some(pod_set) = &snapshot.pod_set else { return Ok(None) };
    if let (Some(route), Some(pool)) = (&snapshot.route, &spec.target.inference_pool) {
        let ways = async {
            cluster.ways(&cluster.pool_in_use(pool, spec).await?, Some(route), pool.address.as_deref(), spec).await
        };
        let how = match Obstacle::within(ways.await)? {
            Ok(ways) if ways.iter().any(|way| asks_alike(&way.access, access)) => None,
            Ok(_) => Some("the run's requests no longer lead to the pool".into()),
            Err(obstacle) => Some(obstacle.to_string()),
        };
        if let Some(how) = how {
            return Ok(Some(Drift::Changed(format!("HTTPRoute {route} or its Gateway"), how)));
        }
    }
    let changed = |how| Ok(Some(Drift::Changed("the target's pods".into(), how)));
    let after = match pod_set.after(&cluster.pods_now(spec).await?, snapshot.status.url.is_some()) {
        Ok(after) => after,
        Err(how) => return changed(how),
    };
    // Only its StatefulSet can say whether a pod that is missing will be back.
    if after.crashes_in_words().is_some()
        && let Some(name) = cluster.edited(&after.stateful_sets).await?
    {
        return changed(format!("StatefulSet {name} was scaled or updated"));
    }
    Ok((after != *pod_set).then(|| Drift::Crashed(TargetSnapshot { pod_set: Some(after), ..snapshot.clone() }.into())))
}

fn asks_alike(one: &Access, other: &Access) -> bool {
    one.endpoints.iter().map(|it| &it.url).eq(other.endpoints.iter().map(|it| &it.url))
        && (&one.host, &one.headers, &one.omitted) == (&other.host, &other.headers, &other.omitted)
}
