//! Finding a result: in a folder, in a file, or on the cluster.

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use k8s_openapi::{NamespaceResourceScope, api::core::v1::ConfigMap};
use kube::{Api, Client, Resource};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    cluster::Cluster,
    exit::{Exit, aborted},
};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, LatencyModel, TuningStudy},
    base::text::with_causes,
    input::read_manifests,
    judge::read_report,
    latency::{MODEL_FILE, Model},
    measure::Sample,
    operator::pool_name,
    pod,
    run::REPORT,
};

pub enum Stored {
    /// A report, with the history of its resource or with its folder.
    Run(Box<BenchmarkRunStatus>, Option<PathBuf>),
    Model(Box<LatencyModel>, Option<Box<Model>>, Vec<Sample>),
    Study(Box<TuningStudy>),
}

/// As kubectl takes them.
#[derive(strum::EnumString)]
#[strum(ascii_case_insensitive)]
enum Kind {
    #[strum(serialize = "benchmarkrun", serialize = "benchmarkruns", serialize = "bench")]
    Run,
    #[strum(serialize = "latencymodel", serialize = "latencymodels", serialize = "lm")]
    Model,
    #[strum(serialize = "tuningstudy", serialize = "tuningstudies", serialize = "study")]
    Study,
}

impl Stored {
    /// A path comes first. Any other `name` is a resource's, after its kind unless that is BenchmarkRun.
    pub async fn find(name: &str, cluster: &Cluster) -> Result<Self, Exit> {
        let (kind, resource) = name.split_once('/').unwrap_or(("bench", name));
        let kind = kind.split('.').next().unwrap_or_default().parse::<Kind>().ok();
        let is_path = name == "-" || Path::new(name).exists() || name.ends_with(".json") || resource.contains('/');
        let Some(kind) = kind.filter(|_| !is_path) else {
            return Ok(Self::read(Path::new(name)).with_context(|| name.to_owned())?);
        };
        let unfound = || format!("{name} is no file or folder, nor could it be read from a cluster");
        let client = cluster.connect().await.with_context(unfound)?;
        Self::fetch(kind, resource, client).await.map_err(|error| match error.downcast_ref() {
            Some(kube::Error::Api(status)) if status.code == 404 => {
                anyhow::anyhow!("{}", status.message).context(unfound()).into()
            }
            _ => aborted(anyhow::anyhow!(with_causes(&*error)).context(unfound())),
        })
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let folder = path.is_dir().then(|| path.to_owned());
        let manifests = read_manifests(&folder.as_ref().map_or(path.to_owned(), |folder| folder.join(REPORT)))?;
        let [manifest] = &manifests[..] else { bail!("it must have one result, and has {}", manifests.len()) };
        let object = &manifest.object;
        ensure_current(object)?;
        Ok(match object["kind"].as_str() {
            Some("LatencyModel") => Self::Model(Box::deserialize(object)?, None, Vec::new()),
            Some("TuningStudy") => Self::Study(Box::deserialize(object)?),
            _ => Self::Run(status_in(object)?, folder),
        })
    }

    async fn fetch(kind: Kind, name: &str, client: Client) -> anyhow::Result<Self> {
        Ok(match kind {
            Kind::Run => {
                let run: BenchmarkRun = get_current(client, name).await?;
                Self::Run(status_in(&json!(run))?, None)
            }
            Kind::Model => {
                let resource: LatencyModel = get_current(client.clone(), name).await?;
                let config_maps = Api::<ConfigMap>::default_namespaced(client);
                let mut model = None;
                if let Some(published) = resource.status.as_ref().and_then(|status| status.config_map.as_ref()) {
                    let file = pod::file(&config_maps.get(published).await?, MODEL_FILE)?;
                    model = file.map(|file| Model::read(&file[..]).map(Box::new)).transpose()?;
                }
                let pool = config_maps.get_opt(&pool_name(&resource)).await?.unwrap_or_default();
                Self::Model(resource.into(), model, pod::samples_in(&pool)?)
            }
            Kind::Study => Self::Study(Box::new(get_current(client, name).await?)),
        })
    }
}

/// A report alone has nothing else of a status.
fn status_in(object: &Value) -> anyhow::Result<Box<BenchmarkRunStatus>> {
    let report = read_report(object)?;
    let status =
        Option::<BenchmarkRunStatus>::deserialize(&object["status"]).context("it is a damaged BenchmarkRun")?;
    Ok(BenchmarkRunStatus { report, ..status.unwrap_or_default() }.into())
}

async fn get_current<K>(client: Client, name: &str) -> anyhow::Result<K>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
{
    let resource = Api::<K>::default_namespaced(client).get(name).await?;
    ensure_current(&json!(resource))?;
    Ok(resource)
}

/// A status may be that of an older spec.
fn ensure_current(resource: &Value) -> anyhow::Result<()> {
    let generation = &resource["metadata"]["generation"];
    let is_current = generation.is_null() || *generation == resource["status"]["observedGeneration"];
    ensure!(is_current, "the operator has yet to see generation {generation} of its spec");
    Ok(())
}
