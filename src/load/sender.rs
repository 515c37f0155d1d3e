//! Sends one request and makes its record.

use std::{mem::take, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    lag_monitor::LagMonitor,
    replied::{Asked, with_reply},
    sample::sample,
    sessions::{History, SessionTurn},
};
use crate::{
    client::{Client, HungUp, Moment, Reply, RequestModel},
    http::{PostHead, Server},
    measure::{CountedBy, DropReason, Failure, FailureClass, ModelSlo, RECORD_VERSION, Record, Sample, whole_micros},
    telemetry::PodWatch,
    workload::{Message, RequestContent, Tokenizer},
};

/// A sample that was read later than this would teach a model our own delay.
const MAX_SAMPLE_LAG: Duration = Duration::from_millis(100);

/// All that a worker needs to send to its endpoints.
pub struct Sender {
    pub client: Client,
    pub destinations: Vec<Destination>,
    pub models: Vec<RequestModel>,
    /// By model.
    pub slos: Vec<ModelSlo>,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub lag_monitor: Arc<LagMonitor>,
    /// Over all workers.
    pub max_in_flight: Option<u32>,
}

pub struct Destination {
    pub url: Arc<str>,
    pub server: Server,
    /// By model.
    pub heads: Vec<PostHead>,
    pub watch: Option<Arc<PodWatch>>,
    /// Each request in flight holds a clone. `None` if other workers send to it too.
    pub in_flight: Option<Arc<()>>,
}

/// A request that is ready to go.
pub struct Prepared {
    pub position: u64,
    /// Thousands of requests may be in flight, so only those of a session keep their messages.
    pub content: RequestContent,
    pub hangs_up: bool,
    turn: Option<SessionTurn>,
    messages: usize,
    images: u32,
    routing_text: String,
    body: Vec<u8>,
}

/// The stage that a request is part of.
#[derive(Clone, Copy)]
pub struct StageClock {
    /// As in a record.
    pub stage: usize,
    pub start: Instant,
}

/// What one request yields.
pub struct Measurement {
    /// The place of the record's model among the run's.
    pub model: usize,
    pub record: Record,
    pub sample: Option<Sample>,
}

impl Prepared {
    pub fn bytes(&self) -> usize {
        self.routing_text.len() + self.body.len()
    }
}

impl Sender {
    /// With no `turn`, it may still open a session.
    pub fn prepare(
        &self,
        position: u64,
        mut content: RequestContent,
        turn: Option<SessionTurn>,
        hangs_up: bool,
    ) -> Prepared {
        let composer = &self.client.composer;
        let (body, routing_text) =
            (composer.body(&self.models[content.model], &content), composer.routing_text(&content));
        let (turn, messages, images) =
            (turn.or(SessionTurn::opened_by(&content, position)), content.messages.len(), content.images() as u32);
        if content.turns.is_none() {
            (content.messages, content.options) = Default::default();
        }
        Prepared { position, content, hangs_up, turn, messages, images, routing_text, body }
    }

    /// Fails a request that there is no room for.
    pub fn hold_back(&self, request: &Prepared, clock: StageClock, due: Duration) -> Measurement {
        let record = self.begin_record(request, clock, due, Instant::now());
        self.judge(request, record.failed(Failure::held_back(), Duration::ZERO), None)
    }

    /// A session's history comes back too, unless a failure has ended the session.
    pub async fn send(
        &self,
        mut request: Box<Prepared>,
        endpoint: usize,
        clock: StageClock,
        due: Duration,
    ) -> (Measurement, Option<History>) {
        let (Destination { url, server, heads, watch, in_flight }, model) =
            (&self.destinations[endpoint], request.content.model);
        let (routing_text, body) = (take(&mut request.routing_text), take(&mut request.body));
        let admit =
            |watch: &PodWatch| watch.state().admit(&self.models[model].name, routing_text.as_bytes(), Instant::now());
        let mut admitted = watch.as_deref().map(|watch| (watch, admit(watch)));
        drop(routing_text);

        let alone = in_flight.as_ref().is_some_and(|count| Arc::strong_count(count) == 1);
        let _counted = in_flight.clone();
        let (sent_at, sent) = (Timestamp::now(), Instant::now());
        let (mut connect, mut read_lag) = (None, Duration::ZERO);
        let on = |moment| {
            read_lag = read_lag.max(self.lag_monitor.lag());
            match (moment, &mut admitted) {
                (Moment::Written { connect: time }, _) => connect = time,
                (Moment::FirstToken, Some((watch, admission))) => watch.state().first_token(admission),
                (Moment::FirstToken, None) => {}
            }
        };
        let reply = match request.hangs_up {
            true => Err(Box::pin(self.client.hang_up(server, &heads[model], body, sent, on)).await),
            false => Ok(self.client.complete(server, &heads[model], body, sent, on).await),
        };
        let read_lag = read_lag.max(self.lag_monitor.lag());
        let situation =
            admitted.map_or(Err(DropReason::UnknownPod), |(watch, admission)| watch.state().release(admission));
        let situation = situation.and_then(|seen| self.spoilt_sample(&request, read_lag).map_or(Ok(seen), Err));

        let record = Record {
            endpoint: Some(Arc::clone(url)),
            sent_at: Timestamp::from_microsecond(sent_at.as_microsecond()).ok(),
            connect: connect.map(whole_micros),
            read_lag: whole_micros(read_lag),
            alone,
            ..self.begin_record(&request, clock, due, sent)
        };
        let reply = match reply.map(|reply| reply.and_then(|reply| with_every_embedding(reply, request.messages))) {
            Ok(Ok(reply)) => reply,
            Ok(Err(failure)) => {
                return (self.judge(&request, record.failed(failure, whole_micros(sent.elapsed())), None), None);
            }
            Err(HungUp { ended_first }) => {
                let hung_up_after = Some(whole_micros(sent.elapsed()));
                let record = Record { hung_up_after, ended_first, abandoned: true, ..record };
                return (Measurement { model, record, sample: None }, None);
            }
        };
        let (count, input_tokens) = (self.count_output(&reply).await, self.count_input(&reply, &request).await);
        let asked =
            Asked { most: request.content.output.max(), forced: self.client.composer.forced_length(&request.content) };
        let record = match with_reply(Record { input_tokens, ..record }, &reply, count, asked) {
            record if record.failure.is_some() => return (self.judge(&request, record, None), None),
            record => record,
        };
        let (sample, text) = (sample(situation, &record, sent_at), reply.text);
        let record = Record { dropped_sample: sample.err(), ..record };
        let mut measurement = self.judge(&request, record, sample.ok());
        let history = history(*request, text, &measurement.record);
        measurement.record.ends_session &= history.is_none();
        (measurement, history)
    }

    fn spoilt_sample(&self, request: &Prepared, read_lag: Duration) -> Option<DropReason> {
        let protocol = self.client.composer.target.protocol;
        let causes = [
            (request.images > 0, DropReason::Images),
            (!protocol.gives_samples(), DropReason::OtherApi),
            (read_lag > MAX_SAMPLE_LAG, DropReason::ClientLate),
        ];
        causes.into_iter().find_map(|(applies, cause)| applies.then_some(cause))
    }

    /// What is known of a request before its reply.
    fn begin_record(&self, request: &Prepared, clock: StageClock, due: Duration, sent: Instant) -> Record {
        Record {
            schema_version: RECORD_VERSION,
            stage: clock.stage,
            position: request.position,
            session: request.turn.map(|it| it.session),
            turn: request.turn.map(|it| it.turn),
            subagent: request.turn.and_then(|it| it.subagent),
            // Unless a reply comes, and leaves a history.
            ends_session: request.content.turns.is_some(),
            group: request.content.group,
            model: self.models[request.content.model].name.as_str().into(),
            due: whole_micros(due),
            sent: whole_micros(sent - clock.start),
            asked_input_tokens: request.content.input_tokens.filter(|_| request.images == 0),
            images: Some(request.images).filter(|images| *images > 0),
            asked_output_tokens: request.content.output.exact(),
            ..Record::default()
        }
    }

    fn judge(&self, request: &Prepared, record: Record, sample: Option<Sample>) -> Measurement {
        let model = request.content.model;
        Measurement { model, record: self.slos[model].judge(record), sample }
    }

    async fn count_input(&self, reply: &Reply, Prepared { content, turn, images, .. }: &Prepared) -> Option<u32> {
        match reply.usage.input {
            Some(tokens) => Some(tokens),
            None if *images > 0 => None,
            // Earlier replies, read back as text, need not make the tokens that they were written in.
            None if content.turns.is_some() && turn.is_some_and(|it| it.turn > 1) => {
                self.tokenize(|| Message::joined(&content.messages), !self.client.composer.target.protocol.has_roles())
                    .await
            }
            None => self.tokenizer.as_ref().and(content.input_tokens),
        }
    }

    async fn count_output(&self, reply: &Reply) -> Option<(u32, CountedBy)> {
        if let Some(tokens @ 1..) = reply.usage.output {
            return Some((tokens, CountedBy::Usage));
        }
        let tokens = self.tokenize(|| format!("{}{}", reply.aside, reply.text), false).await;
        Some((tokens.filter(|tokens| *tokens > 0)?, CountedBy::Tokenizer))
    }

    async fn tokenize(&self, text: impl FnOnce() -> String, with_special_tokens: bool) -> Option<u32> {
        let (tokenizer, text) = (self.tokenizer.clone()?, text());
        tokio::task::spawn_blocking(move || tokenizer.count(&text, with_special_tokens)).await.ok()?.ok()
    }
}

fn with_every_embedding(reply: Reply, inputs: usize) -> Result<Reply, Failure> {
    match reply.embeddings.filter(|embeddings| *embeddings != inputs) {
        Some(embeddings) => {
            Err(FailureClass::Malformed.because(format!("the reply has {embeddings} embeddings for {inputs} inputs")))
        }
        None => Ok(reply),
    }
}

fn history(Prepared { content, turn, .. }: Prepared, reply: String, record: &Record) -> Option<History> {
    let turn = turn?;
    let input = record.input_tokens.or(content.input_tokens).unwrap_or(0);
    let tokens = input.saturating_add(record.output_tokens.unwrap_or(content.output.max()));
    History::after(turn, content, reply, tokens)
}
