//! A trace with a row for each request: a published one, or the user's own log.

use anyhow::{Context, anyhow, ensure};

use super::{
    format::{BLOCKS_COLUMN, Format, UnitSigns},
    requests::{FAILED, Requests, block_ids},
    sessions::{SESSION_COLUMNS, Sessions},
};
use crate::{
    api::{TimeUnit, TraceWorkload},
    input::{Row, Times, UNIX_SECONDS},
    workload::{
        columns::Renaming,
        exchange::{prompt_column, tokens},
        unused_fields::UnusedFields,
    },
};

/// In order of preference.
pub const TIME_COLUMNS: [&str; 14] = [
    "timestamp",
    "timestamp_ms",
    "start_time",
    "started_at",
    "arrival_time",
    "arrived_at",
    "sent_at",
    "@timestamp",
    "datetime",
    "time",
    "time_ms",
    "ts",
    "created_at",
    "created",
];

pub struct Log {
    format: Format,
    time_column: &'static str,
    unit: Option<TimeUnit>,
    times: Times,
    /// The rows that have no time of their own.
    untimed: Vec<u32>,
    signs: UnitSigns,
    takes_models: bool,
    sessions: Sessions,
    unused: UnusedFields,
}

impl Log {
    pub fn new(first: &Row, spec: &TraceWorkload, takes_models: bool, requests: &mut Requests) -> anyhow::Result<Self> {
        // A small number under one of these names is as likely to be how long a request took.
        let may_be_latency = |name: &&str| {
            ["time", "time_ms"].contains(name) && first.number(name).is_ok_and(|it| it < Some(UNIX_SECONDS.start))
        };
        let column = TIME_COLUMNS.into_iter().filter(|name| first.has(name)).min_by_key(may_be_latency);
        let (format, time_column) = (Format::of(first)?, column.unwrap_or(TIME_COLUMNS[0]));
        requests.block_tokens = spec.block_tokens.unwrap_or(format.block_tokens);
        let number = first.number(time_column);
        let is_unix = number.as_ref().is_ok_and(|time| *time >= Some(UNIX_SECONDS.start));
        let stated = spec.time_unit.or(time_column.ends_with("_ms").then_some(TimeUnit::Ms));
        let unit = stated.or(format.unit.filter(|_| !is_unix));
        let is_guess = format.shares_its_columns && stated.is_none() && !is_unix && number.is_ok();
        let must_wait = format.is_published() || first.renamed(&SESSION_COLUMNS).is_some();
        Ok(Self {
            time_column,
            unit,
            times: Times::new(time_column, unit),
            untimed: Vec::new(),
            signs: UnitSigns::new(time_column, is_guess),
            takes_models: takes_models && !format.is_published(),
            sessions: Sessions::new(must_wait, spec.time_unit),
            unused: UnusedFields::default(),
            format,
        })
    }

    pub fn read(&mut self, mut row: Row, renaming: &mut Renaming, requests: &mut Requests) -> anyhow::Result<()> {
        renaming.apply(&mut row);
        self.push(&row, requests)
    }

    pub fn push(&mut self, row: &Row, requests: &mut Requests) -> anyhow::Result<()> {
        let index = requests.len() as u32;
        let mut used = match self.format.lengths {
            Some(names @ [input, _])
                if row.get(input).is_some() && !row.has("messages") || prompt_column(row).is_none() =>
            {
                let count = |name| {
                    Ok::<_, anyhow::Error>(tokens(row, &[name])?.with_context(|| format!("{name} is missing"))?.1)
                };
                requests.push_lengths([count(names[0])?, count(names[1])?])?;
                names.to_vec()
            }
            _ => match requests.push_logged(row)? {
                Some(used) => used,
                None => return Ok(()),
            },
        };
        if self.format.block_tokens > 0 {
            self.push_blocks(row, requests)?;
        }
        if self.takes_models {
            requests.push_model(row.get("model").map(|name| name.label()).as_deref())?;
        }
        let has_session = self.format.has_sessions && self.sessions.push(row, index)?;
        if has_session && row.get(self.time_column).is_none() {
            self.untimed.push(index);
        } else {
            self.push_time(row)?;
        }
        used.extend([self.time_column, BLOCKS_COLUMN].iter().chain(self.format.others).chain(&SESSION_COLUMNS));
        if requests.lengths.last() != Some(&FAILED) {
            self.unused.note(row, &used);
        }
        Ok(())
    }

    fn push_time(&mut self, row: &Row) -> anyhow::Result<()> {
        let column = self.time_column;
        self.signs.note(row);
        self.times.push(row).map_err(|error| match (self.unit, row.number(column)) {
            (None, Ok(Some(number))) if number < UNIX_SECONDS.start => {
                anyhow!("{error}; if it counts from the start, set timeUnit, and if it is a spreadsheet's date, save it as text")
            }
            _ if !row.has(column) => anyhow!("{error}; for another name, set columns.timestamp"),
            _ => error,
        })
    }

    fn push_blocks(&self, row: &Row, requests: &mut Requests) -> anyhow::Result<()> {
        let (ids, size) = (block_ids(&row.list(BLOCKS_COLUMN)?)?, requests.block_tokens);
        let input = requests.lengths.last().map_or(0, |[input, _]| *input);
        let (found, needed) = (ids.len(), input.div_ceil(size) as usize);
        ensure!(
            found == 0 || needed == 0 || found == needed,
            "{input} tokens are {needed} blocks of {size}, and {BLOCKS_COLUMN} has {found}; for another size, set blockTokens",
        );
        requests.blocks.push(&ids)
    }

    pub fn finish(self, requests: &mut Requests) -> anyhow::Result<()> {
        requests.times = self.times.finish()?;
        requests.rows.time_unit_assumed = self.signs.is_assumed(&requests.times)?;
        requests.rows.unused_fields = self.unused.names();
        self.sessions.link(&self.untimed, requests)
    }
}
