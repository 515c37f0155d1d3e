//! Sends recorded conversations. Their times are known only as replies come in, so requests are built to order.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    sync::mpsc,
    time::Duration,
};

use anyhow::{Context, bail};
use futures::future::{MaybeDone, OptionFuture, join_all, maybe_done};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until},
};

use super::{
    agenda::{Agenda, LEAD},
    builder::Builder,
    in_flight::InFlight,
    schedule::ScheduledSend,
    sender::{Measurement, Prepared},
    sessions::SessionTurn,
};
use crate::process::{Alarm, spawn_background};

type Built = anyhow::Result<Prepared>;
type Order = (u64, SessionTurn, oneshot::Sender<Built>);

struct Replay {
    agenda: Agenda,
    orders: mpsc::Sender<Order>,
    /// By position, those that are ordered and not yet sent.
    ordered: HashMap<u64, MaybeDone<oneshot::Receiver<Built>>>,
    /// The endpoints of those that are due within [`LEAD`], by time and position.
    soon: BTreeMap<(Duration, u64), usize>,
}

pub(super) async fn replay(
    agenda: Agenda,
    builder: Builder,
    mut in_flight: InFlight,
    mut on_end: impl FnMut(Measurement),
) -> anyhow::Result<()> {
    let mut replay =
        Replay { agenda, orders: build_to_order(builder)?, ordered: HashMap::new(), soon: BTreeMap::new() };
    // Hundreds of conversations may start at once.
    replay.look_ahead(Duration::ZERO);
    join_all(replay.ordered.values_mut()).await;
    in_flight.clock.start = Instant::now();
    let (start, mut alarm) = (in_flight.clock.start, Alarm::new());
    loop {
        replay.look_ahead(start.elapsed());
        let next_look = replay.agenda.next_due().map(|due| sleep_until(start + due.saturating_sub(LEAD)));
        let first = replay
            .soon
            .first_key_value()
            .and_then(|((due, position), _)| Some((*due, replay.ordered.get_mut(position)?)));
        let first_is_ready = first.map(async |(due, built)| {
            built.await;
            alarm.until(start + due).await;
        });
        let ended = tokio::select! {
            biased;
            Some(ended) = in_flight.next_end() => Some(ended?.measurement),
            Some(()) = OptionFuture::from(first_is_ready) => replay.send_first(&mut in_flight)?,
            Some(()) = OptionFuture::from(next_look) => None,
            else => return Ok(()),
        };
        if let Some(mut ended) = ended {
            ended.record.ends_session = replay.agenda.end(ended.record.position, ended.record.ended());
            on_end(ended);
        }
    }
}

impl Replay {
    fn look_ahead(&mut self, now: Duration) {
        while let Some((position, send)) = self.agenda.take(now + LEAD) {
            self.order(position);
            self.soon.insert((send.due, position), send.endpoint);
        }
    }

    fn order(&mut self, position: u64) {
        self.ordered.entry(position).or_insert_with(|| {
            let (done, built) = oneshot::channel();
            // If the builder is gone, that shows when the request is wanted.
            _ = self.orders.send((position, self.agenda.turn(position), done));
            maybe_done(built)
        });
    }

    /// Gives its measurement if it was held back.
    fn send_first(&mut self, in_flight: &mut InFlight) -> anyhow::Result<Option<Measurement>> {
        let ((due, position), endpoint) = self.soon.pop_first().context("no request is due")?;
        let Some(MaybeDone::Done(built)) = self.ordered.remove(&position) else { bail!("a request was not built") };
        let held_back = in_flight.launch(built??, ScheduledSend { due, endpoint });
        Vec::from_iter(self.agenda.close_behind(position)).into_iter().for_each(|next| self.order(next));
        Ok(held_back)
    }
}

fn build_to_order(mut builder: Builder) -> io::Result<mpsc::Sender<Order>> {
    let (orders, queue) = mpsc::channel::<Order>();
    spawn_background(move || {
        queue.into_iter().for_each(|(position, turn, done)| _ = done.send(builder.build(position, Some(turn))));
    })?;
    Ok(orders)
}
