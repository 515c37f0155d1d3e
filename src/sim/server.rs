//! Runs the scheduler in real time, and hands each token to its client.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::{Notify, mpsc};

use super::{
    prefix_cache::{PrefixCache, Prompt},
    settings::Settings,
    totals::Totals,
};
use crate::engine::{CacheHit, RequestId, Scheduler, StepCosts};

pub struct Server {
    pub settings: Settings,
    engine: Mutex<Engine>,
    work_arrived: Notify,
}

pub struct Engine {
    pub scheduler: Scheduler,
    pub totals: Totals,
    costs: StepCosts,
    cache: PrefixCache,
    clients: HashMap<RequestId, Client>,
}

/// Who waits for a request's tokens.
struct Client {
    /// Until the first token.
    prompt: Option<Prompt>,
    cached_tokens: u32,
    tokens_left: u32,
    /// Its arrival, and then its latest token.
    waits_since: Instant,
    tokens: mpsc::UnboundedSender<Token>,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub cached_tokens: u32,
    pub last: bool,
}

impl Server {
    pub fn new(settings: Settings) -> Self {
        let engine = Engine {
            scheduler: Scheduler::new(settings.limits()),
            totals: Totals::default(),
            costs: settings.costs(),
            cache: PrefixCache::new(settings.kv_blocks()),
            clients: HashMap::new(),
        };
        Self { settings, engine: Mutex::new(engine), work_arrived: Notify::new() }
    }

    pub fn engine(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Dropping the receiver cancels the request. With no output, as for an embedding, it closes after the prompt.
    pub fn submit(&self, prompt: Prompt, output_tokens: u32) -> mpsc::UnboundedReceiver<Token> {
        let (tokens, received) = mpsc::unbounded_channel();
        let Engine { scheduler, clients, .. } = &mut *self.engine();
        let id = scheduler.submit(prompt.tokens, output_tokens.max(1));
        let (prompt, waits_since) = (Some(prompt), Instant::now());
        clients.insert(id, Client { prompt, cached_tokens: 0, tokens_left: output_tokens, waits_since, tokens });
        self.work_arrived.notify_one();
        received
    }

    pub async fn keep_stepping(&self) {
        loop {
            let step = self.engine().begin_step();
            match step {
                Some(step) => {
                    tokio::time::sleep(step).await;
                    self.engine().end_step();
                }
                None => self.work_arrived.notified().await,
            }
        }
    }
}

impl Engine {
    fn begin_step(&mut self) -> Option<Duration> {
        self.clients.extract_if(|_, client| client.tokens.is_closed()).for_each(|(id, _)| self.scheduler.cancel(id));
        let look_up = |id| {
            let Some(Client { prompt: Some(prompt), cached_tokens, .. }) = self.clients.get_mut(&id) else {
                return CacheHit::default();
            };
            let hit = self.cache.look_up(prompt);
            *cached_tokens = hit.cached_tokens;
            hit
        };
        self.scheduler.begin_step(look_up).map(|work| Duration::from_secs_f64(self.costs.millis(&work) / 1000.0))
    }

    fn end_step(&mut self) {
        let (before, now) = (self.totals.computed_tokens(), Instant::now());
        for id in self.scheduler.emitting() {
            let Some(client) = self.clients.get_mut(&id) else { continue };
            let waits = if client.prompt.is_some() { &mut self.totals.first_tokens } else { &mut self.totals.gaps };
            *waits = (waits.0 + 1, waits.1 + (now - std::mem::replace(&mut client.waits_since, now)).as_secs_f64());
            if let Some(prompt) = client.prompt.take() {
                self.cache.store(&prompt);
                self.totals.prompt_tokens += u64::from(prompt.tokens);
                self.totals.cached_tokens += u64::from(client.cached_tokens);
            }
            let Some(tokens_left) = client.tokens_left.checked_sub(1) else { continue };
            self.totals.generated_tokens += 1;
            client.tokens_left = tokens_left;
            // A client that has left is noticed at the next step.
            _ = client.tokens.send(Token { cached_tokens: client.cached_tokens, last: client.tokens_left == 0 });
        }
        while let Some(id) = self.scheduler.take_ended() {
            self.clients.remove(&id);
            self.totals.requests += 1;
        }
        if let computed @ 1.. = self.totals.computed_tokens() - before {
            self.totals.count_step(computed);
        }
    }
}
