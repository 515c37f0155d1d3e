use anyhow::Context;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::proxy;

/// The flags that kubectl has for the same.
#[derive(clap::Args)]
pub struct Cluster {
    /// The namespace [default: that of the kubeconfig or the pod]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long)]
    context: Option<String>,
}

impl Cluster {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let mut config = self.find().await.context("cannot find a cluster")?;
        self.namespace.iter().for_each(|namespace| config.default_namespace.clone_from(namespace));
        Ok(config.try_into()?)
    }

    /// A kubeconfig that names a cluster is used or refused. The pod's own cluster never stands in for it.
    async fn find(&self) -> anyhow::Result<Config> {
        let (file, context) = match (Kubeconfig::read(), self.context.clone()) {
            (file, Some(context)) => (file?, context),
            (Ok(file), None) if let Some(context) = file.current_context.clone().filter(|it| !it.is_empty()) => {
                (file, context)
            }
            _ => return Ok(Config::infer().await?),
        };
        let configured = proxy_url(&file, &context);
        let options = KubeConfigOptions { context: Some(context), ..KubeConfigOptions::default() };
        let mut config = Config::from_custom_kubeconfig(file, &options).await?;
        config.proxy_url = proxy::choose(&config.cluster_url, configured.as_deref(), |name| std::env::var(name).ok())?;
        Ok(config)
    }
}

fn proxy_url(file: &Kubeconfig, context: &str) -> Option<String> {
    let cluster = &file.contexts.iter().find(|it| it.name == context)?.context.as_ref()?.cluster;
    file.clusters.iter().find(|it| it.name == *cluster)?.cluster.as_ref()?.proxy_url.clone()
}
