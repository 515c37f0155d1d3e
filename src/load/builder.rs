//! Makes a stage's requests ready to go.

use std::sync::Arc;

use super::{
    sender::{Prepared, Sender},
    sessions::SessionTurn,
    stage_load::StageLoad,
};
use crate::workload::{RequestStream, Split};

pub(super) struct Builder {
    sender: Arc<Sender>,
    contents: RequestStream,
    /// Its first choice is to hang up.
    hang_ups: Option<Split>,
}

impl Builder {
    pub fn new(sender: Arc<Sender>, contents: RequestStream, load: &StageLoad) -> Self {
        let split = |percent| Split::new(load.seed.named("hang-ups"), &[percent, 100.0 - percent]);
        Self { hang_ups: sender.client.hang_up.map(|hang_up| split(hang_up.percent)), sender, contents }
    }

    pub fn build(&mut self, position: u64, turn: Option<SessionTurn>) -> anyhow::Result<Prepared> {
        let hangs_up = self.hang_ups.as_mut().is_some_and(|split| split.choice(position) == 0);
        Ok(self.sender.prepare(position, self.contents.at(position)?, turn, hangs_up))
    }
}
