//! Runs the engine in real time, and hands each token to its client.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::{Notify, mpsc};

use super::settings::Settings;
use crate::engine::{Engine, Request, RequestId, Token};

pub struct Server {
    pub settings: Settings,
    batch: Mutex<Batch>,
    work_arrived: Notify,
}

/// The engine, and who waits for each of its requests.
pub struct Batch {
    pub engine: Engine,
    clients: HashMap<RequestId, mpsc::UnboundedSender<Token>>,
}

impl Server {
    pub fn new(settings: Settings) -> Self {
        let batch = Batch { engine: Engine::new(settings.limits(), settings.cost()), clients: HashMap::new() };
        Self { settings, batch: Mutex::new(batch), work_arrived: Notify::new() }
    }

    pub fn batch(&self) -> MutexGuard<'_, Batch> {
        self.batch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Dropping the receiver cancels the request.
    pub fn submit(&self, request: Request) -> mpsc::UnboundedReceiver<Token> {
        let (client, tokens) = mpsc::unbounded_channel();
        let Batch { engine, clients } = &mut *self.batch();
        clients.insert(engine.submit(request), client);
        self.work_arrived.notify_one();
        tokens
    }

    pub async fn keep_stepping(&self) {
        loop {
            let step = self.batch().begin_step();
            match step {
                Some(step) => {
                    tokio::time::sleep(step).await;
                    self.batch().end_step();
                }
                None => self.work_arrived.notified().await,
            }
        }
    }
}

impl Batch {
    fn begin_step(&mut self) -> Option<Duration> {
        self.clients.extract_if(|_, client| client.is_closed()).for_each(|(id, _)| self.engine.cancel(id));
        self.engine.begin_step()
    }

    fn end_step(&mut self) {
        for (id, token) in self.engine.end_step() {
            // A client that has left is noticed at the next step.
            self.clients.get(&id).into_iter().for_each(|client| _ = client.send(token));
            if token.last {
                self.clients.remove(&id);
            }
        }
    }
}
