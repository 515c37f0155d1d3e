//! Tells whether a pod's gauges can be showing our requests alone.
//!
//! Gauges trail the truth: vLLM's by a step, and SGLang's by up to 40 steps, which may be seconds. So a reading is held
//! against the most that we had in flight since shortly before it first appeared.

use std::collections::VecDeque;

use crate::measure::EngineGauges;

/// A new reading may describe the pod as it was this many scrapes ago.
const PEAKS_KEPT: usize = 10;

#[derive(Default)]
pub struct OwnLoad {
    in_flight: u32,
    ended: u64,
    /// The most that we had in flight between each scrape and the next, newest first.
    peaks: VecDeque<u32>,
    /// By engine.
    standing: Vec<Standing>,
}

/// An engine's latest reading, and our load since it appeared.
#[derive(Clone, Copy)]
struct Standing {
    gauges: EngineGauges,
    peak: u32,
    ended_before: u64,
}

impl OwnLoad {
    pub fn in_flight(&self) -> u32 {
        self.in_flight
    }

    pub fn sent(&mut self) {
        self.in_flight += 1;
        let peaks = self.peaks.front_mut().into_iter().chain(self.standing.iter_mut().map(|it| &mut it.peak));
        peaks.for_each(|peak| *peak = self.in_flight.max(*peak));
    }

    pub fn ended(&mut self) {
        self.in_flight -= 1;
        self.ended += 1;
    }

    /// Takes the next scrape.
    pub fn explains(&mut self, engines: &[EngineGauges]) -> bool {
        let peak = self.peaks.iter().copied().fold(self.in_flight, u32::max);
        self.peaks.push_front(self.in_flight);
        self.peaks.truncate(PEAKS_KEPT);
        // A change in the use of the KV cache shows that the other gauges are fresh too.
        let standing = |(index, &gauges): (usize, &EngineGauges)| {
            let unchanged = self.standing.get(index).filter(|before| before.gauges == gauges);
            unchanged.copied().unwrap_or(Standing { gauges, peak, ended_before: self.ended })
        };
        self.standing = engines.iter().enumerate().map(standing).collect();

        let busy = || self.standing.iter().filter(|it| it.gauges.requests() > 0);
        let Some(newest) = busy().max_by_key(|it| (it.ended_before, it.peak)) else { return true };
        // Engines report at different times. An older reading may hold requests that ended before the newest was made.
        let requests = |it: &Standing| u64::from(it.gauges.requests());
        let ended_since = |it: &Standing| newest.ended_before - it.ended_before;
        let by_engine: u64 = busy().map(|it| requests(it).min(ended_since(it))).sum();
        let gone = by_engine.min(busy().map(ended_since).max().unwrap_or(0));
        busy().map(requests).sum::<u64>() - gone <= newest.peak.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn engine(running: u32, kv_usage: f64) -> EngineGauges {
        EngineGauges { waiting: 0, running, kv_usage: Some(kv_usage) }
    }

    proptest! {
        /// Each tick is a scrape. Before it an engine may get a request, finish one, or refresh its gauges.
        #[test]
        fn our_own_requests_are_never_foreign_however_seldom_each_engine_reports(
            engines in 1..5usize,
            ticks in prop::collection::vec((0..4usize, 0..30u8), 1..600),
        ) {
            let (mut own, mut running, mut gauges) = (OwnLoad::default(), [0; 4], vec![engine(0, 0.0); engines]);
            for (tick, (index, event)) in (0..).zip(ticks) {
                let index = index % engines;
                match event {
                    0..3 => (own.sent(), running[index] += 1).0,
                    3..7 if running[index] > 0 => (own.ended(), running[index] -= 1).0,
                    7 => gauges[index] = engine(running[index], f64::from(tick % 2)),
                    _ => {}
                }
                prop_assert!(own.explains(&gauges), "at {tick}");
            }
        }
    }

    #[test]
    fn an_old_peak_excuses_only_the_reading_that_has_stood_since() {
        for (later, is_ours) in [(engine(3, 0.5), true), (engine(3, 0.6), false), (engine(2, 0.5), false)] {
            let mut own = OwnLoad::default();
            (0..3).for_each(|_| own.sent());
            assert!(own.explains(&[engine(3, 0.5)]));
            (0..2).for_each(|_| own.ended());
            assert!((0..100).all(|_| own.explains(&[engine(3, 0.5)])));
            assert_eq!(own.explains(&[later]), is_ours, "{later:?}");
        }
    }

    #[test]
    fn foreign_load_stays_foreign_while_our_requests_come_and_go() {
        let mut own = OwnLoad::default();
        for request in 0..50 {
            own.sent();
            // One engine's reading stands, and the other's is fresh.
            assert!(!own.explains(&[engine(1, 0.5), engine(2, f64::from(request) / 100.0)]), "{request}");
            own.ended();
        }
    }
}
