//! Copies a run's files to S3 or GCS.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use axum::http::Uri;
use jiff::Timestamp;
use object_store::{
    ObjectStore, RetryConfig,
    aws::AmazonS3Builder,
    buffered::BufWriter,
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey},
    path::Path,
};
use reqwest::Url;
use tokio::io::AsyncWriteExt;

use crate::api::Bucket;

const S3_KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const GCS_KEYS: [&str; 1] = ["GOOGLE_SERVICE_ACCOUNT_KEY"];
/// Each takes 10 MiB.
const PARTS_IN_FLIGHT: usize = 2;

impl Bucket {
    /// The keys of `credentialsSecret`, which are also the variables that hold them. The first must be there.
    pub(crate) fn key_names(&self) -> &'static [&'static str] {
        if self.is_s3() { &S3_KEYS } else { &GCS_KEYS }
    }

    /// The URL of one run's files. Those of a resource sort by time.
    pub(crate) fn folder(&self, name: &str, time: Timestamp, id: &str) -> String {
        format!("{}/{name}/{}-{id}/", self.url.trim_end_matches('/'), time.strftime("%Y%m%dT%H%M%SZ"))
    }

    /// In order, under their new names.
    pub(crate) async fn upload(&self, folder: &str, files: &[(PathBuf, String)]) -> anyhow::Result<()> {
        let store = self.store()?;
        let prefix = folder.splitn(4, '/').nth(3).unwrap_or_default();
        for (file, name) in files {
            let copy = async {
                let place = Path::from(format!("{prefix}{name}"));
                let mut object = BufWriter::new(Arc::clone(&store), place).with_max_concurrency(PARTS_IN_FLIGHT);
                tokio::io::copy(&mut tokio::fs::File::open(file).await?, &mut object).await?;
                object.shutdown().await
            };
            // The message has its causes in it already, and the server's answer, which may quote a key.
            let conceal = |message: String, (_, key): (_, String)| message.replace(&key, "[key]");
            copy.await
                .map_err(|error| anyhow::anyhow!(self.keys().fold(error.to_string(), conceal)))
                .with_context(|| format!("cannot upload {name}"))?;
        }
        Ok(())
    }

    /// A Secret that was made with `echo` ends in a newline.
    fn keys(&self) -> impl Iterator<Item = (&'static str, String)> {
        let keys =
            self.key_names().iter().filter_map(|name| Some((*name, std::env::var(name).ok()?.trim().to_owned())));
        keys.filter(|(_, key)| !key.is_empty())
    }

    fn is_s3(&self) -> bool {
        self.url.starts_with("s3:")
    }

    fn store(&self) -> anyhow::Result<Arc<dyn ObjectStore>> {
        // The library would go on to ask the cloud for an identity, which is not what the spec says to use.
        let key = self.key_names()[0];
        let has_key = self.keys().any(|(name, _)| name == key);
        ensure!(has_key || self.credentials_secret.is_none(), "credentialsSecret is set, and there is no {key}");
        let retry = RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
        let is_plain = self.endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http:"));
        // The library panics on an address or a key that cannot go into a request.
        if let Some(endpoint) = &self.endpoint {
            ensure!(endpoint.parse::<Url>().is_ok() && endpoint.parse::<Uri>().is_ok(), "endpoint is not a valid URL");
        }
        if self.is_s3() {
            let mut s3 = AmazonS3Builder::from_env().with_url(&self.url).with_retry(retry);
            for (name, key) in self.keys() {
                ensure!(key.bytes().all(|byte| byte.is_ascii_graphic()), "{name} has a character that no key has");
                s3 = s3.with_config(name.to_lowercase().parse()?, key);
            }
            if let Some(endpoint) = &self.endpoint {
                s3 = s3.with_endpoint(endpoint).with_allow_http(is_plain);
            }
            return Ok(Arc::new(self.region.iter().fold(s3, AmazonS3Builder::with_region).build()?));
        }
        let mut gcs = GoogleCloudStorageBuilder::from_env().with_url(&self.url).with_retry(retry);
        if let Some(endpoint) = &self.endpoint {
            let allow_http = GoogleConfigKey::Client(object_store::ClientConfigKey::AllowHttp);
            gcs = gcs.with_base_url(endpoint.trim_end_matches('/')).with_config(allow_http, is_plain.to_string());
        }
        Ok(Arc::new(gcs.build()?))
    }
}
