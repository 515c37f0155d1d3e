//! What one sender knows about one pod. It reads no clock and no socket.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::prefix::PrefixIndex;
use crate::measure::{DropReason, Gauges, Situation};

/// Gauges older than this no longer describe the pod.
const GAUGES_LAST: Duration = Duration::from_secs(2);
/// An engine's gauges trail its replies by a step, so they are held against our peak over this many scrapes.
const PEAKS_KEPT: usize = 10;

#[derive(Default)]
pub struct PodState {
    scraped: Option<(Gauges, Instant)>,
    prefixes: Option<PrefixIndex>,
    in_flight: u32,
    prefill_tokens: u32,
    /// The most that we had in flight between each scrape and the next, newest first.
    peaks: VecDeque<u32>,
    busy_with_others: bool,
    foreign_load_seen: u64,
}

/// One request's part in a [`PodState`].
pub struct Admission {
    situation: Result<Situation, DropReason>,
    prefill_tokens: u32,
    foreign_load_seen: u64,
}

impl PodState {
    pub fn scraped(&mut self, gauges: Gauges, now: Instant) {
        let ours = self.peaks.iter().copied().fold(self.in_flight, u32::max);
        self.busy_with_others = gauges.running.saturating_add(gauges.waiting) > ours;
        self.foreign_load_seen += u64::from(self.busy_with_others);
        self.peaks.push_front(self.in_flight);
        self.peaks.truncate(PEAKS_KEPT);
        self.prefixes.get_or_insert_with(|| PrefixIndex::new(gauges.block_tokens, gauges.blocks));
        self.scraped = Some((gauges, now));
    }

    pub fn is_busy(&self, now: Instant) -> Option<bool> {
        let (gauges, _) = self.scraped.filter(|(_, at)| now.duration_since(*at) <= GAUGES_LAST)?;
        Some(gauges.running > 0 || gauges.waiting > 0)
    }

    pub fn admit(&mut self, model: &str, prompt: &[u8], now: Instant) -> Admission {
        let prompt = self.prefixes.as_mut().map(|prefixes| prefixes.admit(model, prompt));
        let situation = match (&prompt, self.scraped) {
            _ if self.busy_with_others => Err(DropReason::ForeignLoad),
            (Some(prompt), Some((gauges, at))) if now.duration_since(at) <= GAUGES_LAST => Ok(Situation {
                kv_cache_percentage: gauges.kv_usage,
                input_token_length: prompt.tokens,
                num_request_waiting: gauges.waiting,
                num_request_running: self.in_flight,
                prefix_cache_score: prompt.score,
                prefill_tokens_in_flight: self.prefill_tokens,
                ..Situation::default()
            }),
            _ => Err(DropReason::NoGauges),
        };
        let prefill_tokens = prompt.map_or(0, |prompt| prompt.uncached_tokens).min(u32::MAX - self.prefill_tokens);
        self.prefill_tokens += prefill_tokens;
        self.in_flight += 1;
        if let Some(peak) = self.peaks.front_mut() {
            *peak = self.in_flight.max(*peak);
        }
        Admission { situation, prefill_tokens, foreign_load_seen: self.foreign_load_seen }
    }

    pub fn first_token(&mut self, admission: &mut Admission) {
        self.prefill_tokens -= std::mem::take(&mut admission.prefill_tokens);
    }

    /// The situation at the send, unless somebody else's requests have shown up since.
    pub fn release(&mut self, mut admission: Admission) -> Result<Situation, DropReason> {
        self.first_token(&mut admission);
        self.in_flight -= 1;
        if admission.foreign_load_seen == self.foreign_load_seen {
            admission.situation
        } else {
            Err(DropReason::ForeignLoad)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROMPT: &[u8] = &[b'a'; 1024];

    fn gauges(running: u32, waiting: u32) -> Gauges {
        Gauges { waiting, running, kv_usage: 0.5, block_tokens: None, blocks: None }
    }

    fn idle_pod(now: Instant) -> PodState {
        let mut pod = PodState::default();
        pod.scraped(gauges(0, 0), now);
        pod
    }

    #[test]
    fn a_situation_counts_our_other_requests_and_their_unfinished_prefill() {
        let now = Instant::now();
        let mut pod = idle_pod(now);
        let mut decoding = pod.admit("m", &[b'b'; 512], now);
        pod.first_token(&mut decoding);
        pod.admit("m", &PROMPT[..768], now);
        pod.scraped(gauges(1, 1), now);
        let third = pod.admit("m", PROMPT, now);
        let expected = Situation {
            kv_cache_percentage: 0.5,
            input_token_length: 256,
            num_request_waiting: 1,
            num_request_running: 2,
            prefix_cache_score: 0.75,
            prefill_tokens_in_flight: 192,
            ..Situation::default()
        };
        assert_eq!(pod.release(third), Ok(expected));
    }

    #[test]
    fn foreign_load_before_or_during_a_request_drops_its_sample() {
        let now = Instant::now();
        let mut pod = idle_pod(now);
        let during = pod.admit("m", PROMPT, now);
        pod.scraped(gauges(2, 0), now);
        let before = pod.admit("m", PROMPT, now);
        pod.scraped(gauges(2, 0), now);
        let clean = pod.admit("m", PROMPT, now);
        let dropped = [during, before, clean].map(|admission| pod.release(admission).err());
        assert_eq!(dropped, [Some(DropReason::ForeignLoad), Some(DropReason::ForeignLoad), None]);
    }

    #[test]
    fn a_gauge_that_trails_our_own_reply_is_not_foreign_load() {
        let now = Instant::now();
        let mut pod = idle_pod(now);
        let first = pod.admit("m", PROMPT, now);
        pod.release(first).unwrap();
        pod.scraped(gauges(1, 0), now);
        let second = pod.admit("m", PROMPT, now);
        assert_eq!(pod.release(second).err(), None);
    }

    #[test]
    fn missing_or_old_gauges_drop_the_sample() {
        let now = Instant::now();
        for mut pod in [PodState::default(), idle_pod(now)] {
            let admission = pod.admit("m", PROMPT, now + Duration::from_secs(3));
            assert_eq!(pod.release(admission), Err(DropReason::NoGauges));
        }
    }
}
