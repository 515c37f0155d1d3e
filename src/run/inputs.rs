//! The files and keys of a run, read and checked before its server is called.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use futures::future::OptionFuture;

use crate::{
    api::{BenchmarkRunSpec, FileSource},
    client::{Composer, Credentials},
    http::{Origin, Tls},
    judge::BaselineFigures,
    workload::{Tokenizer, Words, WorkloadFile, tokenizer_on_hub},
};

pub const API_KEY_VARIABLE: &str = "INFERSLO_API_KEY";
const MAX_PEM_MEBIBYTES: u64 = 4;
pub(super) const MAX_REPORT_MEBIBYTES: u64 = 16;

/// A file that a spec can name.
#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    Tokenizer,
    Workload,
    Ca,
    Baseline,
}

impl InputKind {
    /// Those that `spec` names, each with its field.
    pub fn all(spec: &BenchmarkRunSpec) -> impl Iterator<Item = (Self, &'static str, &FileSource)> {
        let named = [
            (Self::Tokenizer, "spec.tokenizer.file", spec.tokenizer.as_ref().and_then(|source| source.file.as_ref())),
            (Self::Workload, "spec.workload.dataset.file", spec.workload.dataset.as_ref().map(|dataset| &dataset.file)),
            (Self::Workload, "spec.workload.trace.file", spec.workload.trace.as_ref().map(|trace| &trace.file)),
            (Self::Ca, "spec.target.tls.ca", spec.target.tls.as_ref().and_then(|tls| tls.ca.as_ref())),
            (Self::Baseline, "spec.baseline.file", spec.baseline.as_ref().map(|baseline| &baseline.file)),
        ];
        named.into_iter().filter_map(|(kind, field, file)| Some((kind, field, file?)))
    }
}

/// Where this process finds what the spec names.
#[derive(Default)]
pub struct Sources {
    /// These come before the spec's own URLs.
    pub files: Vec<(InputKind, PathBuf)>,
    /// It comes before the variable.
    pub api_key: Option<PathBuf>,
    /// A certificate and its key.
    pub client_identity: Option<[PathBuf; 2]>,
}

pub struct RunInputs {
    pub composer: Composer,
    pub credentials: Credentials,
    pub words: Words,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub workload_file: Option<WorkloadFile>,
    pub baseline: Option<BaselineFigures>,
}

/// What is wrong with a spec that its schema cannot say.
pub fn check(spec: &BenchmarkRunSpec) -> anyhow::Result<()> {
    Composer::new(&spec.target)?;
    Credentials::new(&spec.target, Some("key"), Tls::default()).map(drop)
}

impl Sources {
    fn origin(&self, kind: InputKind, spec: &BenchmarkRunSpec) -> Option<Origin> {
        let file = self.files.iter().find(|(given, _)| *given == kind).map(|(_, path)| Origin::File(path.clone()));
        let url = InputKind::all(spec).find(|(named, ..)| *named == kind).and_then(|(.., file)| file.url.clone());
        file.or(url.map(|url| Origin::Url { url, token: None }))
    }

    async fn tls(&self, spec: &BenchmarkRunSpec) -> anyhow::Result<Tls> {
        let read = async |origin: Origin| origin.read(MAX_PEM_MEBIBYTES).await;
        let authorities = OptionFuture::from(self.origin(InputKind::Ca, spec).map(read)).await.transpose()?;
        let identity = match self.client_identity.clone().map(|paths| paths.map(Origin::File)) {
            Some([certificate, key]) => Some([read(certificate).await?, read(key).await?]),
            None => None,
        };
        let identity = identity.as_ref().map(|pair| pair.each_ref().map(Vec::as_slice));
        match (authorities, identity, spec.target.tls.as_ref().and_then(|tls| tls.server_name.as_deref())) {
            (None, None, None) => Ok(Tls::default()),
            (authorities, identity, server_name) => Tls::new(authorities.as_deref(), identity, server_name),
        }
    }
}

impl RunInputs {
    pub async fn load(spec: &BenchmarkRunSpec, sources: &Sources) -> anyhow::Result<Self> {
        let composer = Composer::new(&spec.target)?;
        let read = async |file: &PathBuf| anyhow::Ok(String::from_utf8(Origin::File(file.clone()).read(1).await?)?);
        let in_file =
            OptionFuture::from(sources.api_key.as_ref().map(read)).await.transpose().context("--api-key-file")?;
        let api_key = in_file.or(std::env::var(API_KEY_VARIABLE).ok()).filter(|key| !key.trim().is_empty());
        ensure!(api_key.is_some() || sources.api_key.is_none(), "--api-key-file: it is empty");
        ensure!(
            api_key.is_some() || spec.target.api_key.is_none(),
            "spec.target.apiKey: there is no key in {API_KEY_VARIABLE}"
        );
        let tls = sources.tls(spec).await.context("spec.target.tls")?;
        let credentials = Credentials::new(&spec.target, api_key.as_deref(), tls)?;

        let baseline = OptionFuture::from(sources.origin(InputKind::Baseline, spec).map(baseline));
        let baseline = baseline.await.transpose().context("spec.baseline.file")?;

        let on_hub = || spec.tokenizer.as_ref()?.hugging_face.as_ref().map(tokenizer_on_hub);
        let (words, tokenizer) = match sources.origin(InputKind::Tokenizer, spec).or_else(on_hub) {
            Some(origin) => {
                let tokenizer = Tokenizer::load(&origin).await.context("spec.tokenizer")?;
                let words = Words::exact(&tokenizer, spec.target.protocol.has_roles()).context("spec.tokenizer")?;
                (words, Some(Arc::new(tokenizer)))
            }
            None => (Words::common(), None),
        };
        let workload_file =
            OptionFuture::from(sources.origin(InputKind::Workload, spec).map(|origin| workload_file(origin, spec)));
        Ok(Self {
            composer,
            credentials,
            words,
            tokenizer,
            baseline,
            workload_file: workload_file.await.transpose().context("spec.workload")?,
        })
    }
}

async fn workload_file(origin: Origin, spec: &BenchmarkRunSpec) -> anyhow::Result<WorkloadFile> {
    let (file, spec) = (origin.open().await?, spec.clone());
    tokio::task::spawn_blocking(move || WorkloadFile::read(file, &spec)).await?.with_context(|| origin.to_string())
}

async fn baseline(origin: Origin) -> anyhow::Result<BaselineFigures> {
    BaselineFigures::read(&origin.read(MAX_REPORT_MEBIBYTES).await?).with_context(|| origin.to_string())
}
