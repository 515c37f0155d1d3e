//! The work of a load pod, and of `inferslo run`, apart from how they are told and heard.

use std::sync::Arc;

use anyhow::Context;
use futures::future::{OptionFuture, join_all};

use super::Plan;
use crate::{
    client::{self, Client},
    load::{self, Destination, Record, Seat, Sender, Shape, Step},
    report::{Objective, StageTally},
    telemetry::PodWatch,
    workload::{Origin, Seed, Tokenizer, TokenizerError, Words, Workload},
};

pub struct Worker {
    plan: Plan,
    sender: Arc<Sender>,
    workload: Arc<Workload>,
    pub objectives: Vec<Objective>,
}

/// The words that prompts are made of, and the tokenizer that vouches for them.
pub struct Vocabulary {
    words: Words,
    tokenizer: Option<Tokenizer>,
}

impl Vocabulary {
    pub async fn load(plan: &Plan, origin: Option<&Origin>) -> Result<Self, TokenizerError> {
        let tokenizer = OptionFuture::from(origin.map(Tokenizer::load)).await.transpose()?;
        let special_tokens = client::protocol(plan.spec.target.protocol).adds_special_tokens();
        let exact = tokenizer.as_ref().map(|tokenizer| Words::exact(tokenizer, special_tokens)).transpose()?;
        Ok(Self { words: exact.unwrap_or_else(Words::common), tokenizer })
    }
}

impl Worker {
    /// Gets ready to fill `seats`. It requests no completion.
    pub async fn prepare(plan: Plan, vocabulary: Vocabulary, seats: &[Seat]) -> anyhow::Result<Self> {
        // Each request in flight holds a socket. If the limit cannot be raised and is reached, the verdict says so.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let spec = &plan.spec;
        let client = Client {
            http: plan.access.http()?,
            protocol: client::protocol(spec.target.protocol),
            timeout: spec.load.request_timeout.0,
            keep_text: vocabulary.tokenizer.is_some(),
        };
        let (models, shares) = match &spec.models[..] {
            [] => (vec![first_model(&plan, &client).await?], vec![1.0]),
            models => models.iter().map(|model| (model.name.clone(), model.share.unwrap_or(1.0))).unzip(),
        };
        let workload = Workload::new(&spec.workload, shares, vocabulary.words, Seed(plan.seed));
        let sender = Sender {
            destinations: destinations(&plan, &client, seats).await?,
            client,
            models,
            ignore_eos: spec.target.ignore_eos,
            tokenizer: vocabulary.tokenizer.map(Arc::new),
        };
        Ok(Self {
            sender: Arc::new(sender),
            workload: Arc::new(workload.context("spec.workload names no workload")?),
            objectives: Objective::all(spec),
            plan,
        })
    }

    pub fn models(&self) -> &[String] {
        &self.sender.models
    }

    /// Sends `seat`'s part of `step`. Dropping the future stops the load at once.
    pub async fn run(&self, seat: Seat, step: Step, mut on_record: impl FnMut(Record)) -> anyhow::Result<StageTally> {
        let shape = Shape::of(&self.plan.spec.load, step, Seed(self.plan.seed))
            .with_context(|| format!("there is no {step}"))?;
        let mut tally = StageTally::new(self.objectives.len());
        let measure = |record: Record| {
            if step != Step::Warmup {
                tally.add(&record, &self.objectives);
                on_record(record);
            }
        };
        load::run_stage(Arc::clone(&self.sender), self.workload.stream(shape.seed), seat, shape, measure).await?;
        Ok(tally)
    }
}

async fn first_model(plan: &Plan, client: &Client) -> anyhow::Result<String> {
    let url = plan.access.urls("/v1/models")?.into_iter().next().context("the target has no endpoint")?;
    client.first_model(url).await.context("spec.models is not set, and the server's models could not be listed")
}

async fn destinations(plan: &Plan, client: &Client, seats: &[Seat]) -> anyhow::Result<Vec<Destination>> {
    let urls = plan.access.urls(client.protocol.path())?;
    // A pod's metrics are fetched from the pod, so without a gateway's host name and headers.
    let scraper = client::Access::default().http()?;
    let destinations = urls.into_iter().zip(&plan.access.endpoints).enumerate().map(|(index, (url, endpoint))| {
        let metrics_url = endpoint.metrics_url.clone().filter(|_| seats.iter().any(|seat| seat.owns_endpoint(index)));
        let watch = OptionFuture::from(metrics_url.map(|metrics_url| PodWatch::start(scraper.clone(), metrics_url)));
        async { Destination { url, watch: watch.await } }
    });
    Ok(join_all(destinations).await)
}
