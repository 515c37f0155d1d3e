//! The rows of a trace that are sent, in order of time. A request's position is its place among them.

use std::{collections::HashSet, time::Duration};

use super::{
    conversations::Conversations,
    requests::{Place, Requests},
};
use crate::api::TraceWorkload;

#[derive(Debug)]
pub struct ArrivalTimes {
    order: Vec<u32>,
    times: Vec<i64>,
    start: i64,
    speed: f64,
    conversations: Option<Conversations>,
}

impl ArrivalTimes {
    /// It takes the times and the places out of `requests`.
    pub(super) fn new(mut order: Vec<u32>, requests: &mut Requests, start: i64, spec: &TraceWorkload) -> Self {
        let (times, mut places) = (std::mem::take(&mut requests.times), std::mem::take(&mut requests.places));
        if let Some(most) = spec.conversations {
            let mut taken = HashSet::new();
            order.retain(|row| {
                let conversation = places.get(*row as usize).map_or(*row, |place| place.conversation);
                taken.contains(&conversation) || (taken.len() < most as usize && taken.insert(conversation))
            });
        }
        if spec.concurrency.is_some() && places.is_empty() {
            places = (0..times.len() as u32).map(|conversation| Place { conversation, ..Place::default() }).collect();
        }
        let speed = spec.speed.unwrap_or(1.0);
        let conversations =
            (!places.is_empty()).then(|| Conversations::new(&order, &times, places, &requests.lengths, spec));
        Self { order, times, start, speed, conversations }
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    pub(super) fn row(&self, position: u64) -> Option<usize> {
        self.order.get(position as usize).map(|row| *row as usize)
    }

    /// As it was recorded. A turn of a conversation is due only once it has waited.
    pub fn due(&self, position: u64) -> Option<Duration> {
        Some(Duration::from_nanos((self.times[self.row(position)?].abs_diff(self.start) as f64 / self.speed) as u64))
    }

    pub fn conversations(&self) -> Option<&Conversations> {
        self.conversations.as_ref()
    }
}
