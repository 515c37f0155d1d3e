//! Whose trace a file is, and so what its times count.

use anyhow::{bail, ensure};

use crate::{api::TimeUnit, input::Row};

pub const BLOCKS_COLUMN: &str = "hash_ids";
/// Requests a second. The busiest published trace has a few dozen, so times that give this many are seconds.
const ABSURD_RATE: f64 = 500.0;
/// Times that give this many may be seconds, even in a file with `hash_ids`.
const UNUSUAL_RATE: f64 = 50.0;

/// A publisher's columns, and the unit of its times where they are numbers.
pub struct Format {
    /// Input and output. The user's own log has them under any name, if at all.
    pub lengths: Option<[&'static str; 2]>,
    /// Those that a replay has no use for.
    pub others: &'static [&'static str],
    pub unit: Option<TimeUnit>,
    /// What one of its `hash_ids` stands for, or 0 if it has none.
    pub block_tokens: u32,
    /// Whether other tools write the same columns in another unit.
    pub shares_its_columns: bool,
    pub has_sessions: bool,
}

const AZURE: Format = Format {
    lengths: Some(["ContextTokens", "GeneratedTokens"]),
    others: &[],
    unit: None,
    block_tokens: 0,
    shares_its_columns: false,
    has_sessions: false,
};
const BURST_GPT: Format = Format {
    lengths: Some(["Request tokens", "Response tokens"]),
    others: &["Model", "Session ID"],
    unit: Some(TimeUnit::S),
    ..AZURE
};
const MOONCAKE: Format = Format {
    lengths: Some(["input_length", "output_length"]),
    others: &[],
    unit: Some(TimeUnit::Ms),
    block_tokens: 512,
    shares_its_columns: true,
    has_sessions: true,
};
const BAILIAN: Format = Format {
    others: &["turn", "type"],
    unit: Some(TimeUnit::S),
    block_tokens: 16,
    shares_its_columns: false,
    ..MOONCAKE
};
const OWN_LOG: Format = Format { lengths: None, others: &["model"], has_sessions: true, ..AZURE };

impl Format {
    pub fn of(row: &Row) -> anyhow::Result<Self> {
        let with_hashes = if row.has("chat_id") { BAILIAN } else { MOONCAKE };
        let has_input = |format: &Self| format.lengths.is_some_and(|[input, _]| row.has(input));
        let is_renamed = row.renamed(&["prompt_tokens", "completion_tokens", "model"]).is_some();
        let mut matching = [with_hashes, AZURE, BURST_GPT].into_iter().filter(|it| has_input(it) && !is_renamed);
        Ok(match (matching.next(), matching.next()) {
            (Some(_), Some(_)) => bail!(
                "it needs exactly one of input_length (Mooncake), ContextTokens (Azure) and Request tokens (BurstGPT), \
                 or else columns.inputTokens"
            ),
            (Some(format), None) => format,
            // Its turns may have messages in place of a length.
            _ if row.has("session_id") && row.has("output_length") && !is_renamed => MOONCAKE,
            _ if row.has(BLOCKS_COLUMN) => Self { block_tokens: MOONCAKE.block_tokens, ..OWN_LOG },
            _ => OWN_LOG,
        })
    }

    pub fn is_published(&self) -> bool {
        self.lengths.is_some()
    }
}

/// What speaks for and against the guess that a file's times are Mooncake's whole milliseconds.
#[derive(Default)]
pub struct UnitSigns {
    column: &'static str,
    is_guess: bool,
    has_hashes: bool,
    has_decimals: bool,
    has_fractions: bool,
}

impl UnitSigns {
    pub fn new(column: &'static str, is_guess: bool) -> Self {
        Self { column, is_guess, ..Self::default() }
    }

    pub fn note(&mut self, row: &Row) {
        if self.is_guess {
            self.has_hashes = self.has_hashes || row.list(BLOCKS_COLUMN).is_ok_and(|ids| !ids.is_empty());
            self.has_fractions |=
                row.number(self.column).is_ok_and(|time| time.is_some_and(|time| time.fract() != 0.0));
            self.has_decimals =
                self.has_decimals || row.get(self.column).is_some_and(|time| time.to_string().contains(['.', ',']));
        }
    }

    /// Whether the guess stands with nothing to confirm it. `nanos` are the times as it reads them.
    pub fn is_assumed(&self, nanos: &[i64]) -> anyhow::Result<bool> {
        let span = nanos.iter().max().zip(nanos.iter().min()).map_or(0, |(last, first)| last.abs_diff(*first));
        if !self.is_guess || span == 0 {
            return Ok(false);
        }
        let column = self.column;
        const ASK: &str = "so it may be in seconds or in milliseconds; set timeUnit";
        // A spreadsheet or a data frame may have added `.0` to Mooncake's own file.
        if self.has_fractions || (self.has_decimals && !self.has_hashes) {
            bail!("{column} has decimals, {ASK}");
        }
        let rate = (nanos.len() - 1) as f64 / (span as f64 / 1e9);
        ensure!(rate < ABSURD_RATE, "in milliseconds, {column} would give {rate:.0} requests a second, {ASK}");
        Ok(!self.has_hashes || rate >= UNUSUAL_RATE)
    }
}
