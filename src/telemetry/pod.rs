//! What one sender knows about one pod. It reads no clock and no socket.

use std::time::Duration;

use tokio::time::Instant;

use super::{own_load::OwnLoad, prefix::PrefixIndex};
use crate::measure::{DropReason, Gauges, Situation};

/// Gauges older than this no longer describe the pod.
const GAUGES_LAST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct PodState {
    scraped: Option<(Gauges, Instant)>,
    prefixes: Option<PrefixIndex>,
    own: OwnLoad,
    prefill_tokens: u32,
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
        self.busy_with_others = !self.own.explains(&gauges.engines);
        self.foreign_load_seen += u64::from(self.busy_with_others);
        if let Some(seen) = gauges.gateway {
            self.prefixes.get_or_insert_with(|| PrefixIndex::new(seen.block_tokens, seen.blocks));
        }
        self.scraped = Some((gauges, now));
    }

    pub fn is_busy(&self, now: Instant) -> Option<bool> {
        Some(self.gauges(now)?.engines.iter().any(|engine| engine.requests() > 0))
    }

    fn gauges(&self, now: Instant) -> Option<&Gauges> {
        self.scraped.as_ref().filter(|(_, at)| now.duration_since(*at) <= GAUGES_LAST).map(|(gauges, _)| gauges)
    }

    pub fn admit(&mut self, model: &str, prompt: &[u8], now: Instant) -> Admission {
        let prompt = self.prefixes.as_mut().map(|prefixes| prefixes.admit(model, prompt));
        let situation = match (&prompt, self.gauges(now).and_then(|gauges| gauges.gateway)) {
            (None, _) if self.scraped.is_some() => Err(DropReason::NoKvGauge),
            _ if self.busy_with_others => Err(DropReason::ForeignLoad),
            (Some(prompt), Some(gauges)) => Ok(Situation {
                kv_cache_percentage: gauges.kv_usage,
                input_token_length: prompt.tokens,
                num_request_waiting: gauges.waiting,
                num_request_running: self.own.in_flight(),
                prefix_cache_score: prompt.score,
                prefill_tokens_in_flight: self.prefill_tokens,
                ..Situation::default()
            }),
            _ => Err(DropReason::NoGauges),
        };
        let prefill_tokens = prompt.map_or(0, |prompt| prompt.uncached_tokens).min(u32::MAX - self.prefill_tokens);
        self.prefill_tokens += prefill_tokens;
        self.own.sent();
        Admission { situation, prefill_tokens, foreign_load_seen: self.foreign_load_seen }
    }

    pub fn first_token(&mut self, admission: &mut Admission) {
        self.prefill_tokens -= std::mem::take(&mut admission.prefill_tokens);
    }

    /// The situation at the send, unless somebody else's requests have shown up since.
    pub fn release(&mut self, mut admission: Admission) -> Result<Situation, DropReason> {
        self.first_token(&mut admission);
        self.own.ended();
        let was_alone = admission.foreign_load_seen == self.foreign_load_seen;
        admission.situation.and_then(|situation| if was_alone { Ok(situation) } else { Err(DropReason::ForeignLoad) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROMPT: &[u8] = &[b'a'; 1024];

    fn gauges(running: u32, waiting: u32) -> Gauges {
        let page = format!("vllm:num_requests_running {running}\nvllm:num_requests_waiting {waiting}\n");
        Gauges::parse(&(page + "vllm:kv_cache_usage_perc 0.5")).unwrap()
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
    fn a_sample_has_the_first_engines_gauges_and_foreign_load_is_found_on_any() {
        let page = |second_running: u32| {
            let engine = |(engine, running, kv_usage)| {
                format!(
                    "vllm:num_requests_waiting{{engine=\"{engine}\"}} 1\n\
                     vllm:num_requests_running{{engine=\"{engine}\"}} {running}\n\
                     vllm:kv_cache_usage_perc{{engine=\"{engine}\"}} {kv_usage}\n"
                )
            };
            Gauges::parse(&[(0, 1, 0.1), (1, second_running, 0.7)].map(engine).concat()).unwrap()
        };
        let now = Instant::now();
        let [ours, shared] = [1, 2].map(|second_running| {
            let mut pod = idle_pod(now);
            (0..4).for_each(|_| _ = pod.admit("m", PROMPT, now));
            pod.scraped(page(second_running), now);
            let admission = pod.admit("m", PROMPT, now);
            pod.release(admission).map(|it| (it.num_request_waiting, it.kv_cache_percentage))
        });
        assert_eq!([ours, shared], [Ok((1, 0.1)), Err(DropReason::ForeignLoad)]);
    }

    #[test]
    fn a_pod_with_no_kv_gauge_gives_no_sample_but_says_whether_it_is_busy() {
        let (now, mut pod) = (Instant::now(), PodState::default());
        pod.scraped(Gauges::parse(include_str!("../../tests/fixtures/llama.cpp/metrics.txt")).unwrap(), now);
        let admission = pod.admit("m", PROMPT, now);
        assert_eq!((pod.release(admission), pod.is_busy(now)), (Err(DropReason::NoKvGauge), Some(true)));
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
