//! Sends one request and makes its record.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    Pulse,
    record::{CountedBy, Record, Success, millis},
};
use crate::{
    client::{Client, Moment, Reply, Request},
    http::Server,
    telemetry::{Dropped, PodWatch, Sample, Situation},
    workload::{Ask, Tokenizer},
};

/// A sample that was read later than this would teach a model our own delay.
const MAX_SAMPLE_LAG: Duration = Duration::from_millis(100);

/// All that a worker needs to send to its endpoints.
pub struct Sender {
    pub client: Client,
    pub destinations: Vec<Destination>,
    pub models: Vec<String>,
    pub ignore_eos: bool,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub pulse: Arc<Pulse>,
}

pub struct Destination {
    pub server: Server,
    pub watch: Option<Arc<PodWatch>>,
}

/// A request that is ready to go.
pub struct Prepared {
    position: u64,
    /// Its prompt is as the gateway would hash it.
    ask: Ask,
    body: Vec<u8>,
}

impl Prepared {
    pub fn bytes(&self) -> usize {
        self.ask.prompt.len() + self.body.len()
    }
}

impl Sender {
    pub fn prepare(&self, position: u64, mut ask: Ask) -> Prepared {
        let body = self.client.protocol.body(&Request {
            model: &self.models[ask.model],
            prompt: &ask.prompt,
            output_tokens: ask.output_tokens,
            ignore_eos: self.ignore_eos,
        });
        ask.prompt.insert_str(0, self.client.protocol.routing_prefix());
        Prepared { position, ask, body }
    }

    /// `due` and the record's times count from `start`.
    pub async fn send(&self, request: Prepared, endpoint: usize, start: Instant, due: Duration) -> Record {
        let Prepared { position, ask: Ask { model, prompt, input_tokens, output_tokens }, body } = request;
        let Destination { server, watch } = &self.destinations[endpoint];
        let admit = |watch: &PodWatch| watch.state().admit(&self.models[model], prompt.as_bytes(), Instant::now());
        let mut admitted = watch.as_deref().map(|watch| (watch, admit(watch)));
        // Thousands of requests may be in flight, and none needs its prompt again.
        drop(prompt);

        let (timestamp, sent) = (Timestamp::now(), Instant::now());
        let mut read_lag = Duration::ZERO;
        let on = |moment| {
            read_lag = read_lag.max(self.pulse.lag());
            if let (Moment::FirstToken, Some((watch, admission))) = (moment, &mut admitted) {
                watch.state().first_token(admission);
            }
        };
        let reply = self.client.complete(server, body, sent, on).await;
        let read_lag = read_lag.max(self.pulse.lag());

        let situation =
            admitted.map_or(Err(Dropped::UnknownPod), |(watch, admission)| watch.state().release(admission));
        let result = match reply {
            Ok(mut reply) => {
                let (output_tokens, counted_by) = self.count_output(&mut reply).await;
                let counted_input = self.tokenizer.as_ref().map(|_| input_tokens);
                let on_time =
                    |situation| if read_lag > MAX_SAMPLE_LAG { Err(Dropped::ClientLate) } else { Ok(situation) };
                let sample = situation.and_then(on_time).map(|situation| sample(situation, &reply, timestamp));
                Ok(Success {
                    input_tokens: reply.usage.input.or(counted_input),
                    output_tokens,
                    counted_by,
                    sample,
                    reply,
                })
            }
            Err(failure) => Err(failure),
        };
        let sent = sent - start;
        Record {
            position,
            model,
            due,
            sent,
            read_lag,
            asked_input_tokens: input_tokens,
            asked_output_tokens: output_tokens,
            result,
        }
    }

    async fn count_output(&self, reply: &mut Reply) -> (u32, CountedBy) {
        let text = std::mem::take(&mut reply.text);
        if let Some(tokens @ 1..) = reply.usage.output {
            return (tokens, CountedBy::Usage);
        }
        if let Some(tokenizer) = self.tokenizer.clone()
            && let Ok(Ok(tokens @ 1..)) = tokio::task::spawn_blocking(move || tokenizer.count(&text, false)).await
        {
            return (tokens, CountedBy::Tokenizer);
        }
        (reply.token_events(), CountedBy::Events)
    }
}

fn sample(situation: Situation, reply: &Reply, sent: Timestamp) -> Sample {
    // The gateway divides by chunks, not by tokens.
    let per_chunk = (reply.last_token - reply.first_token).checked_div(reply.token_events() - 1);
    Sample {
        situation,
        actual_ttft_ms: millis(reply.first_token),
        actual_tpot_ms: per_chunk.map_or(0.0, millis),
        timestamp: Some(sent),
    }
}
