//! Sends one request and makes its record.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    LagMonitor,
    sessions::{History, SessionTurn},
};
use crate::{
    client::{Client, Moment, Reply, RequestModel},
    http::{PostHead, Server},
    measure::{CountedBy, DropReason, Failure, FailureClass, Record, Sample, Situation, Success, millis},
    telemetry::PodWatch,
    workload::{Message, RequestContent, Role, Tokenizer},
};

/// A sample that was read later than this would teach a model our own delay.
const MAX_SAMPLE_LAG: Duration = Duration::from_millis(100);

/// All that a worker needs to send to its endpoints.
pub struct Sender {
    pub client: Client,
    pub destinations: Vec<Destination>,
    pub models: Vec<RequestModel>,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub lag_monitor: Arc<LagMonitor>,
    /// Over all workers.
    pub max_in_flight: Option<u32>,
}

pub struct Destination {
    pub server: Server,
    /// By model.
    pub heads: Vec<PostHead>,
    pub watch: Option<Arc<PodWatch>>,
}

/// A request that is ready to go.
pub struct Prepared {
    pub position: u64,
    /// Thousands of requests may be in flight, so only those of a session keep their messages.
    pub content: RequestContent,
    place: Option<SessionTurn>,
    routing_text: String,
    body: Vec<u8>,
}

impl Prepared {
    pub fn bytes(&self) -> usize {
        self.routing_text.len() + self.body.len()
    }

    /// The record of a request that there was no room for.
    pub fn held_back(self, due: Duration, sent: Duration) -> Record {
        let Self { position, content, place, .. } = self;
        let result = Err(Failure { held_back: true, ..FailureClass::Skipped.because("load.maxInFlight was reached") });
        let (model, asked_input_tokens, asked_output_tokens) =
            (content.model, content.input_tokens, content.output.exact());
        let read_lag = Duration::ZERO;
        Record { position, place, model, due, sent, read_lag, asked_input_tokens, asked_output_tokens, result }
    }
}

impl Sender {
    pub fn prepare(&self, position: u64, mut content: RequestContent, resumes: Option<SessionTurn>) -> Prepared {
        let composer = &self.client.composer;
        let (body, routing_text) =
            (composer.body(&self.models[content.model], &content), composer.routing_text(&content.messages));
        let place = resumes.or(content.question.as_ref().map(|_| SessionTurn { session: position, turn: 1 }));
        if place.is_none() {
            content.messages = Vec::new();
        }
        Prepared { position, content, place, routing_text, body }
    }

    /// `due` and the record's times count from `start`. A failure ends a session.
    pub async fn send(
        &self,
        request: Prepared,
        endpoint: usize,
        start: Instant,
        due: Duration,
    ) -> (Record, Option<History>) {
        let Prepared { position, mut content, place, routing_text, body } = request;
        let (Destination { server, heads, watch }, model) = (&self.destinations[endpoint], content.model);
        let admit =
            |watch: &PodWatch| watch.state().admit(&self.models[model].name, routing_text.as_bytes(), Instant::now());
        let mut admitted = watch.as_deref().map(|watch| (watch, admit(watch)));
        drop(routing_text);

        let (timestamp, sent) = (Timestamp::now(), Instant::now());
        let mut read_lag = Duration::ZERO;
        let on = |moment| {
            read_lag = read_lag.max(self.lag_monitor.lag());
            if let (Moment::FirstToken, Some((watch, admission))) = (moment, &mut admitted) {
                watch.state().first_token(admission);
            }
        };
        let reply = self.client.complete(server, &heads[model], body, sent, on).await;
        let read_lag = read_lag.max(self.lag_monitor.lag());

        let situation =
            admitted.map_or(Err(DropReason::UnknownPod), |(watch, admission)| watch.state().release(admission));
        let situation =
            situation.and_then(|seen| if read_lag > MAX_SAMPLE_LAG { Err(DropReason::ClientLate) } else { Ok(seen) });
        let mut history = None;
        let result = match reply {
            Ok(mut reply) => {
                let output = self.count_output(&reply).await;
                let input_tokens = self.count_input(&reply, &content, place).await;
                let (text, _) = (std::mem::take(&mut reply.text), std::mem::take(&mut reply.aside));
                history = place.map(|place| {
                    content.messages.push(Message { role: Role::Assistant, content: text });
                    let replied = output.map_or(content.output.max(), |(tokens, _)| tokens);
                    History {
                        place,
                        model,
                        messages: content.messages,
                        tokens: input_tokens.or(content.input_tokens).unwrap_or(0).saturating_add(replied),
                    }
                });
                Ok(Success { input_tokens, output, sample: sample(situation, &reply, timestamp), reply })
            }
            Err(failure) => Err(failure),
        };
        let (asked_input_tokens, asked_output_tokens) = (content.input_tokens, content.output.exact());
        let sent = sent - start;
        (
            Record { position, place, model, due, sent, read_lag, asked_input_tokens, asked_output_tokens, result },
            history,
        )
    }

    async fn count_input(&self, reply: &Reply, content: &RequestContent, place: Option<SessionTurn>) -> Option<u32> {
        match reply.usage.input {
            Some(tokens) => Some(tokens),
            // Earlier replies, read back as text, need not make the tokens that they were written in.
            None if place.is_some_and(|place| place.turn > 1) => {
                self.tokenize(
                    || Message::joined(&content.messages),
                    !self.client.composer.protocol.capabilities().has_roles,
                )
                .await
            }
            None => self.tokenizer.as_ref().and(content.input_tokens),
        }
    }

    async fn count_output(&self, reply: &Reply) -> Option<(u32, CountedBy)> {
        if let Some(tokens @ 1..) = reply.usage.output {
            return Some((tokens, CountedBy::Usage));
        }
        if let Some(tokens @ 1..) = self.tokenize(|| format!("{}{}", reply.aside, reply.text), false).await {
            return Some((tokens, CountedBy::Tokenizer));
        }
        reply.tokens.as_ref().map(|times| (times.events(), CountedBy::Events))
    }

    async fn tokenize(&self, text: impl FnOnce() -> String, with_special_tokens: bool) -> Option<u32> {
        let (tokenizer, text) = (self.tokenizer.clone()?, text());
        tokio::task::spawn_blocking(move || tokenizer.count(&text, with_special_tokens)).await.ok()?.ok()
    }
}

fn sample(situation: Result<Situation, DropReason>, reply: &Reply, sent: Timestamp) -> Result<Sample, DropReason> {
    let times = reply.tokens.as_ref().ok_or(DropReason::NotStreamed)?;
    // The gateway divides by chunks, not by tokens.
    let per_chunk = (times.last - times.first).checked_div(times.events() - 1);
    Ok(Sample {
        situation: situation?,
        actual_ttft_ms: millis(times.first),
        actual_tpot_ms: per_chunk.map_or(0.0, millis),
        timestamp: Some(sent),
    })
}
