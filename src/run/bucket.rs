//! Copies a run's files to S3 or GCS.

use std::{io::SeekFrom, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use axum::http::Uri;
use jiff::Timestamp;
use object_store::{
    ObjectStore, ObjectStoreExt, RetryConfig,
    aws::AmazonS3Builder,
    buffered::BufWriter,
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey},
    path::Path,
};
use reqwest::Url;
use serde_json::Value;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use crate::{api::Bucket, base::secret::conceal};

const S3_KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const GCS_KEYS: [&str; 1] = ["GOOGLE_SERVICE_ACCOUNT_KEY"];
/// Each takes 10 MiB.
const PARTS_IN_FLIGHT: usize = 2;

/// A file from one of its bytes on, and its name in the bucket's folder.
pub struct Upload {
    pub path: PathBuf,
    pub name: String,
    pub from: u64,
}

impl Bucket {
    /// The keys of `credentialsSecret`, which are also the variables that hold them. The first must be there.
    pub(crate) fn key_names(&self) -> &'static [&'static str] {
        if self.is_s3() { &S3_KEYS } else { &GCS_KEYS }
    }

    /// The URL of one run's files. Those of a resource sort by time.
    pub(crate) fn folder(&self, name: &str, time: Timestamp, id: &str) -> String {
        format!("{}/{name}/{}-{id}/", self.url.trim_end_matches('/'), time.strftime("%Y%m%dT%H%M%SZ"))
    }

    /// In order.
    pub(crate) async fn upload(&self, folder: &str, files: &[Upload]) -> anyhow::Result<()> {
        let store = self.store()?;
        for Upload { path, name, from } in files {
            let copy = async {
                let mut object =
                    BufWriter::new(Arc::clone(&store), place(folder, name)).with_max_concurrency(PARTS_IN_FLIGHT);
                let mut file = tokio::fs::File::open(path).await?;
                file.seek(SeekFrom::Start(*from)).await?;
                tokio::io::copy(&mut file, &mut object).await?;
                object.shutdown().await
            };
            copy.await.map_err(|error| self.without_keys(error)).with_context(|| format!("cannot upload {name}"))?;
        }
        Ok(())
    }

    pub(crate) async fn remove(&self, folder: &str, names: &[String]) -> anyhow::Result<()> {
        let store = self.store()?;
        for name in names {
            store.delete(&place(folder, name)).await.map_err(|error| self.without_keys(error))?;
        }
        Ok(())
    }

    /// The message has its causes in it already, and the server's answer, which may quote a key.
    fn without_keys(&self, error: impl ToString) -> anyhow::Error {
        // A service account's key is a document, of which only one field is secret.
        let secret = |key: String| {
            serde_json::from_str::<Value>(&key)
                .ok()
                .and_then(|it| Some(it["private_key"].as_str()?.to_owned()))
                .unwrap_or(key)
        };
        anyhow::anyhow!(self.keys().fold(error.to_string(), |message, (_, key)| conceal(&message, &secret(key))))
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

fn place(folder: &str, name: &str) -> Path {
    Path::from(format!("{}{name}", folder.splitn(4, '/').nth(3).unwrap_or_default()))
}
