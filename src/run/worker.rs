//! The work of a load pod, and of `inferslo run`, apart from how they are told and heard.

use std::sync::Arc;

use anyhow::Context;
use futures::future::{OptionFuture, try_join_all};

use super::Plan;
use crate::{
    client::{self, Access, Client},
    load::{self, Destination, Pulse, Record, Seat, Sender, Shape, Step},
    process::make_room_for_sockets,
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
        make_room_for_sockets();
        let destinations = destinations(&plan.access, seats).await?;
        let spec = &plan.spec;
        let client = Client {
            protocol: client::protocol(spec.target.protocol),
            timeout: spec.load.request_timeout.0,
            keep_text: vocabulary.tokenizer.is_some(),
        };
        let (models, shares) = match &spec.models[..] {
            [] => (vec![first_model(&destinations).await?], vec![1.0]),
            models => models.iter().map(|model| (model.name.clone(), model.share.unwrap_or(1.0))).unzip(),
        };
        let workload = Workload::new(&spec.workload, shares, vocabulary.words, Seed(plan.seed));
        let sender = Sender {
            destinations,
            client,
            models,
            ignore_eos: spec.target.ignore_eos,
            tokenizer: vocabulary.tokenizer.map(Arc::new),
            pulse: Pulse::start(),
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

    /// Sends `seat`'s part of `step`, and adds it to `tally`. Dropping the future stops the load at once.
    pub async fn run(
        &self,
        seat: Seat,
        step: Step,
        tally: &mut StageTally,
        mut on_record: impl FnMut(Record),
    ) -> anyhow::Result<()> {
        let shape = Shape::of(&self.plan.spec.load, step, Seed(self.plan.seed))
            .with_context(|| format!("there is no {step}"))?;
        *tally = StageTally::new(self.objectives.len());
        let measure = |record: Record| {
            if step != Step::Warmup {
                tally.add(&record, &self.objectives);
                on_record(record);
            }
        };
        load::run_stage(Arc::clone(&self.sender), self.workload.stream(shape.seed), seat, shape, measure).await
    }
}

async fn first_model(destinations: &[Destination]) -> anyhow::Result<String> {
    let first = destinations.first().context("the target has no endpoint")?;
    client::first_model(&first.server)
        .await
        .context("spec.models is not set, and the server's models could not be listed")
}

async fn destinations(access: &Access, seats: &[Seat]) -> anyhow::Result<Vec<Destination>> {
    let destination = async |(index, endpoint)| {
        let server = access.server(endpoint)?;
        server.resolve().await;
        let metrics = endpoint.metrics()?.filter(|_| seats.iter().any(|seat| seat.owns_endpoint(index)));
        Ok(Destination { server, watch: OptionFuture::from(metrics.map(PodWatch::start)).await })
    };
    try_join_all(access.endpoints.iter().enumerate().map(destination)).await
}
