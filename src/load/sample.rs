//! A request as a row to train on.

use std::time::Duration;

use jiff::Timestamp;

use crate::measure::{DropReason, Record, Sample, Situation, millis};

/// Its TPOT is the mean gap between the events that carried tokens, since the gateway too divides by chunks.
///
/// The gateway also counts the chunks that carry no token, such as the usage and `[DONE]`. We leave those out. How many
/// it sees depends on how its proxy's reads happen to fall. And it holds a prediction against the user's limit on the
/// true TPOT, so a model that had learnt the lower figure would call a pod fast enough when it is not.
pub fn sample(
    situation: Result<Situation, DropReason>,
    record: &Record,
    sent: Timestamp,
) -> Result<Sample, DropReason> {
    let ttft = record.ttft.ok_or(DropReason::NotStreamed)?;
    let gaps = &record.token_gaps_us;
    let mean_gap = gaps.iter().map(|gap| u64::from(*gap)).sum::<u64>().checked_div(gaps.len() as u64);
    Ok(Sample {
        situation: situation?,
        actual_ttft_ms: millis(ttft),
        actual_tpot_ms: millis(Duration::from_micros(mean_gap.unwrap_or(0))),
        timestamp: Some(sent),
    })
}
