use anyhow::Context;
use kube::{Client, Config, config::KubeConfigOptions};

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
        let named = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let config = match self.context {
            Some(_) => Config::from_kubeconfig(&named).await.map_err(anyhow::Error::from),
            None => Config::infer().await.map_err(anyhow::Error::from),
        };
        let mut config = config.context("cannot find a cluster")?;
        self.namespace.iter().for_each(|namespace| config.default_namespace.clone_from(namespace));
        Ok(config.try_into()?)
    }
}
