//! What the endpoint picker's rows show that our models do not allow for.
//!
//! Lengths, loads and latencies differ with the traffic, so they prove nothing. The rows are held only against rules that
//! every sample of our own keeps, whatever was sent.

use std::collections::{BTreeSet, VecDeque};

use crate::{latency::splits_requests, measure::Sample};

const ROWS_KEPT: usize = 1000;
/// Fewer rows cannot show that a mismatch is gone.
const ROWS_TO_CLEAR: usize = 200;
/// The picker does not read its counters at one instant, so a few odd rows prove nothing.
const FEWEST_WITNESSES: usize = 30;
/// Every engine's block, and the picker's least, is a multiple of this.
const BLOCK_UNIT: u32 = 16;
/// The picker counts the rest of a longer prompt by the token, and not by the block.
const LONGEST_INDEXED_PROMPT: u32 = 131_072;
const MAX_ROLE_BYTES: usize = 63;

/// These are reasons of a LatencyModel's condition, and are stored under their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::EnumIter)]
pub enum Mismatch {
    MixedRoles,
    EncoderInputs,
    PickerDiffers,
}

impl Mismatch {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::MixedRoles => {
                "the picker's rows are of pods of different roles, and a model gives all roles the same answer"
            }
            Self::EncoderInputs => {
                "the picker's rows have images or other encoder inputs, and a model leaves out what they cost"
            }
            Self::PickerDiffers => {
                "the picker counts prefill_tokens_in_flight otherwise than runs and calibrations do, so a model that \
                 learnt from those is asked with other values; use llm-d-router 0.10 with its default in-flight and \
                 prefix settings, or learn from the picker alone"
            }
        }
    }
}

/// A posted row, with the columns that no model has.
pub struct Posted {
    pub sample: Sample,
    pub role: Option<String>,
    pub has_encoder_input: bool,
}

/// The latest rows, so that a mismatch ends when the picker is put right.
#[derive(Default)]
pub struct RecentRows(VecDeque<Posted>);

impl RecentRows {
    pub fn add(&mut self, rows: impl IntoIterator<Item = Posted>) {
        for mut row in rows {
            row.role = row.role.map(|role| role[..role.floor_char_boundary(MAX_ROLE_BYTES)].into());
            self.0.push_back(row);
            if self.0.len() > ROWS_KEPT {
                self.0.pop_front();
            }
        }
    }

    /// `None` while there are none, and too few rows to be sure of that.
    pub fn mismatches(&self) -> Option<BTreeSet<Mismatch>> {
        let all = [
            (Mismatch::MixedRoles, splits_requests(self.0.iter().filter_map(|row| row.role.as_ref()))),
            (Mismatch::EncoderInputs, self.0.iter().any(|row| row.has_encoder_input)),
            (Mismatch::PickerDiffers, self.counts_prefill_otherwise()),
        ];
        let found: BTreeSet<_> = all.into_iter().filter_map(|(mismatch, holds)| holds.then_some(mismatch)).collect();
        (!found.is_empty() || self.0.len() >= ROWS_TO_CLEAR).then_some(found)
    }

    /// We count the uncached blocks of a pod's other requests. So an idle pod has none, and a busy one has whole blocks.
    fn counts_prefill_otherwise(&self) -> bool {
        let all = || self.0.iter().map(|row| &row.sample.situation);
        let of_idle = all().filter(|it| it.num_request_running == 0).map(|it| it.prefill_tokens_in_flight);
        let of_busy = all().map(|it| it.prefill_tokens_in_flight).filter(|tokens| *tokens > 0);
        let is_all_indexed = all().all(|it| it.input_token_length <= LONGEST_INDEXED_PROMPT);
        mostly(of_idle.map(|tokens| tokens > 0))
            || (is_all_indexed && mostly(of_busy.map(|tokens| !tokens.is_multiple_of(BLOCK_UNIT))))
    }
}

fn mostly(truths: impl Iterator<Item = bool>) -> bool {
    let (witnesses, all) = truths.fold((0, 0), |(witnesses, all), truth| (witnesses + usize::from(truth), all + 1));
    witnesses >= FEWEST_WITNESSES && 2 * witnesses > all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tokio::time::Instant;

    use super::{Mismatch::*, *};
    use crate::{
        measure::{Gauges, Situation},
        telemetry::PodState,
    };

    fn posted(situation: Situation) -> Posted {
        let sample = Sample { situation, actual_ttft_ms: 1.0, actual_tpot_ms: 0.0, timestamp: None };
        Posted { sample, role: None, has_encoder_input: false }
    }

    fn row(running: u32, input_token_length: u32, prefill_tokens_in_flight: u32) -> Posted {
        posted(Situation {
            num_request_running: running,
            input_token_length,
            prefill_tokens_in_flight,
            ..Situation::default()
        })
    }

    fn found(rows: impl IntoIterator<Item = Posted>) -> Option<Vec<Mismatch>> {
        let mut recent = RecentRows::default();
        recent.add(rows);
        recent.mismatches().map(Vec::from_iter)
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]
        #[test]
        fn no_traffic_makes_our_own_rows_look_like_another_pickers(
            requests in prop::collection::vec((0..4u8, 1..6000usize, 0..3usize), ROWS_TO_CLEAR..300),
            most_in_flight in 0..20usize,
            block_tokens in prop::sample::select(vec![1, 16, 128, 528]),
        ) {
            let (now, mut pod) = (Instant::now(), PodState::default());
            let page = "vllm:num_requests_waiting 0\nvllm:num_requests_running 0\nvllm:kv_cache_usage_perc 0";
            let info = format!("vllm:cache_config_info{{block_size=\"{block_tokens}\"}} 1");
            let gauges = Gauges::parse(&format!("{page}\n{info}")).unwrap();
            pod.scraped(gauges, now);
            let (mut in_flight, mut situations) = (VecDeque::new(), Vec::new());
            for (group, bytes, first_tokens) in requests {
                in_flight.iter_mut().take(first_tokens).for_each(|admission| pod.first_token(admission));
                in_flight.push_back(pod.admit("m", &vec![group; bytes], now));
                if in_flight.len() > most_in_flight {
                    situations.push(pod.release(in_flight.pop_front().unwrap()).unwrap());
                }
            }
            situations.extend(in_flight.into_iter().map(|admission| pod.release(admission).unwrap()));
            prop_assert_eq!(found(situations.into_iter().map(posted)), Some(vec![]));
        }
    }

    #[test]
    fn each_other_way_to_count_is_found_and_odd_rows_are_not() {
        type Picker = fn(u32) -> Posted;
        let pickers: [(_, Picker, _); 6] = [
            ("counts the request itself", |_| row(0, 512, 512), vec![PickerDiffers]),
            ("counts whole prompts", |index| row(5, 500 + index, 1000 + 3 * index), vec![PickerDiffers]),
            ("is raced", |index| row(0, 500, if index % 4 == 0 { 64 } else { 0 }), vec![]),
            ("has huge prompts", |index| row(5, if index == 7 { 140_001 } else { 500 }, 140_001), vec![]),
            ("labels every pod decode", |_| Posted { role: Some("decode".into()), ..row(0, 9, 0) }, vec![]),
            (
                "has roles and images",
                |index| Posted { role: Some("prefill".into()), has_encoder_input: index == 0, ..row(0, 9, 0) },
                vec![MixedRoles, EncoderInputs],
            ),
        ];
        for (name, picker, expected) in pickers {
            assert_eq!(found((0..300).map(picker)), Some(expected), "{name}");
        }
    }

    #[test]
    fn a_few_rows_decide_nothing_and_a_mended_picker_is_cleared() {
        let rows = |count, prefill| (0..count).map(move |_| row(0, 500, prefill));
        assert_eq!(found(rows(FEWEST_WITNESSES - 1, 500)), None);
        assert_eq!(found(rows(5000, 500).chain(rows(ROWS_KEPT, 0))), Some(vec![]));
    }
}
