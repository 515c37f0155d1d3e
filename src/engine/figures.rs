//! The figures by which a prediction of a run is judged.

use std::iter::zip;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    quantiles::{median, quantile},
    run::{Latency, Run, Sent},
    simulation::Simulated,
};
use crate::api::EngineErrors;

/// Under a microsecond, a latency is rounding.
const LEAST_MILLIS: f64 = 1e-3;

/// The latencies of some requests of a run, each sorted.
pub(super) struct Figures {
    pub ttft: Vec<f64>,
    pub tpot: Vec<f64>,
    /// From the first send to the last token.
    pub length_ms: f64,
}

/// How far predictions were from what was measured, in percent. One that was not measured is absent.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Errors {
    pub ttft_p50: Option<f64>,
    pub ttft_p90: Option<f64>,
    pub tpot_p50: Option<f64>,
    pub tpot_p90: Option<f64>,
    pub throughput: Option<f64>,
}

impl Figures {
    pub fn measured(run: &Run) -> Self {
        Self::of(run.scored().map(|(sent, latency)| (sent, sent.arrival_s, latency)))
    }

    /// Of the requests that are `chosen`. One that timed out counts as a reply that came whole at that moment.
    pub fn simulated(run: &Run, simulated: &[Simulated], chosen: fn(&Sent) -> bool) -> Self {
        let timeout = run.timeout_ms.unwrap_or_default();
        let requests = zip(&run.requests, simulated).filter(|(sent, _)| chosen(sent));
        let given_up = Latency { ttft_ms: timeout, e2e_ms: timeout };
        Self::of(requests.map(|(sent, it)| (sent, it.arrival_s, it.latency.unwrap_or(given_up))))
    }

    fn of<'a>(requests: impl Iterator<Item = (&'a Sent, f64, Latency)>) -> Self {
        let (mut ttft, mut tpot, mut start, mut end) = (Vec::new(), Vec::new(), f64::INFINITY, 0.0_f64);
        for (sent, arrival_s, latency) in requests {
            ttft.push(latency.ttft_ms.max(LEAST_MILLIS));
            tpot.extend(latency.tpot_ms(sent.output_tokens).filter(|tpot| *tpot >= LEAST_MILLIS));
            (start, end) = (start.min(arrival_s * 1000.0), end.max(arrival_s * 1000.0 + latency.e2e_ms));
        }
        // The bits of positive numbers are in their order, and sort faster.
        [&mut ttft, &mut tpot].into_iter().for_each(|all| all.sort_unstable_by_key(|millis| millis.to_bits()));
        Self { ttft, tpot, length_ms: (end - start).max(LEAST_MILLIS) }
    }

    /// In the order of [`Errors::all`]. The same tokens are sent each time, so throughput goes with the length.
    pub fn headline(&self) -> [Option<f64>; 5] {
        let [ttft, tpot] = [&self.ttft, &self.tpot].map(|sorted| [0.5, 0.9].map(|share| quantile(sorted, share)));
        [ttft[0], ttft[1], tpot[0], tpot[1], Some(1.0 / self.length_ms)]
    }
}

impl Errors {
    pub const NAMES: [&str; 5] = ["TTFT p50", "TTFT p90", "TPOT p50", "TPOT p90", "throughput"];

    pub(super) fn between(predicted: &Figures, measured: &Figures) -> Self {
        let (predicted, measured) = (predicted.headline(), measured.headline());
        Self::from_fn(|index| Some((predicted[index]? / measured[index]? - 1.0).abs() * 100.0))
    }

    pub(super) fn median(all: impl Iterator<Item = Self> + Clone) -> Self {
        Self::from_fn(|index| median(all.clone().filter_map(|errors| errors.all()[index])))
    }

    pub fn all(&self) -> [Option<f64>; 5] {
        [self.ttft_p50, self.ttft_p90, self.tpot_p50, self.tpot_p90, self.throughput]
    }

    fn from_fn(percent: impl Fn(usize) -> Option<f64>) -> Self {
        let [ttft_p50, ttft_p90, tpot_p50, tpot_p90, throughput] =
            std::array::from_fn(|index| percent(index).map(|percent| (percent * 10.0).round() / 10.0));
        Self { ttft_p50, ttft_p90, tpot_p50, tpot_p90, throughput }
    }
}

impl From<Errors> for EngineErrors {
    fn from(Errors { ttft_p50, ttft_p90, tpot_p50, tpot_p90, throughput }: Errors) -> Self {
        Self { ttft_p50, ttft_p90, tpot_p50, tpot_p90, throughput }
    }
}
