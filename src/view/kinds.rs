//! The kinds of latency in a summary, and which of them a table shows.

use crate::api::{Latency, Summary};

#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    /// In the names of its intervals, if it has any.
    pub key: &'static str,
    pub of: fn(&Summary) -> Option<Latency>,
}

const TTFT: Kind = Kind { name: "TTFT", key: "ttft", of: |it| it.ttft_ms };
const TPOT: Kind = Kind { name: "TPOT", key: "tpot", of: |it| it.tpot_ms };
const E2E: Kind = Kind { name: "end to end", key: "e2e", of: |it| it.e2e_ms };

pub const MAIN: [Kind; 3] = [TTFT, TPOT, E2E];
pub const ALL: [Kind; 7] = [
    TTFT,
    TPOT,
    Kind { name: "NTPOT", key: "", of: |it| it.ntpot_ms },
    Kind { name: "ITL", key: "", of: |it| it.itl_ms },
    E2E,
    Kind { name: "send lag", key: "", of: |it| it.send_lag_ms },
    Kind { name: "read lag", key: "", of: |it| it.read_lag_ms },
];

/// Its number, and its value in a distribution.
pub type Percentile = (u8, fn(Latency) -> f64);

pub const P95: Percentile = (95, |ms| ms.p95);
pub const P99: Percentile = (99, |ms| ms.p99);

/// Embeddings and replies that are not streamed have only the one latency.
pub fn shown<'a>(mut summaries: impl Iterator<Item = &'a Summary> + Clone) -> &'static [Kind] {
    let has_first_token = summaries.clone().any(|it| it.ttft_ms.is_some());
    match (has_first_token, summaries.any(|it| it.e2e_ms.is_some() && it.ttft_ms.is_none())) {
        (false, true) => &[E2E],
        (true, true) => &MAIN,
        (_, false) => &[TTFT, TPOT],
    }
}
