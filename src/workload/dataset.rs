//! Prompts from a file.

use std::io::Read;

use anyhow::{Context, ensure};
use rand::seq::SliceRandom;

use super::{
    columns::Renaming,
    constraints::Constraints,
    content::RequestContent,
    exchange::{Exchange, PROMPT_COLUMNS, ReadRow, Reply, Unsendable},
    fit::{Filters, Lengths},
    length::draw,
    spool::Spool,
    unused_fields::UnusedFields,
    words::Words,
};
use crate::{
    api::{DatasetWorkload, Protocol, RowCounts},
    base::Seed,
    input::read_rows,
    measure::{LeftOut, MAX_ROWS},
};

/// Tokenizing a large file whole would take minutes, so rows are measured only until there are enough.
const FEWEST_ROWS_WANTED: u64 = 10_000;

/// A file whose every row has been read.
pub struct DatasetFile {
    spec: DatasetWorkload,
    exchanges: Spool<Exchange>,
    /// By exchange: whether all that is known of its reply is `max_tokens`.
    are_capped: Vec<bool>,
    /// Whether any row tells what a server made of its `max_tokens`, which is then no length to ask for.
    is_log: bool,
    /// With only the unsendable counted.
    rows: RowCounts,
}

pub struct Dataset {
    exchanges: Spool<Exchange>,
    chosen: Vec<(u32, Lengths)>,
    pub has_turns: bool,
    pub rows: RowCounts,
}

impl DatasetFile {
    pub fn read(source: impl Read, spec: &DatasetWorkload, protocol: Protocol) -> anyhow::Result<Self> {
        let (exchanges, rows) = (Spool::new()?, RowCounts::default());
        let mut file = Self { spec: spec.clone(), exchanges, are_capped: Vec::new(), is_log: false, rows };
        let (mut renaming, mut unused) = (Renaming::new(spec.columns.as_ref()), UnusedFields::default());
        let keys = renaming.key_columns(&PROMPT_COLUMNS);
        read_rows(source, &Vec::from_iter(keys.iter().map(String::as_str)), |mut row| {
            ensure!(file.exchanges.len() < MAX_ROWS, "a file has at most {MAX_ROWS} rows");
            renaming.apply(&mut row);
            match Exchange::of(&row, protocol) {
                Ok(mut read) => {
                    // Every request of a batch file must name one.
                    read.used.extend(row.has("custom_id").then_some("model"));
                    unused.note(&row, &read.used);
                    file.push(read)
                }
                Err(error) => {
                    error.downcast().map(|Unsendable(cause)| file.rows.count_unsendable(&row.place(), &cause))
                }
            }
        })?;
        renaming.finish()?;
        file.exchanges.flush()?;
        file.rows.check_sendable(file.exchanges.len())?;
        let digest = Some(format!("{:016x}", file.exchanges.digest()));
        Ok(Self { rows: RowCounts { unused_fields: unused.names(), digest, ..file.rows }, ..file })
    }

    fn push(&mut self, ReadRow { mut exchange, cap, has_usage, .. }: ReadRow) -> anyhow::Result<()> {
        let cap = cap.filter(|_| !matches!(exchange.reply, Some(Reply::Tokens(_))));
        exchange.reply = cap.map(Reply::Tokens).or(exchange.reply);
        self.are_capped.push(cap.is_some());
        self.is_log |= has_usage;
        self.exchanges.push(&exchange)
    }

    pub fn choose(self, constraints: &Constraints) -> anyhow::Result<Dataset> {
        let mut order: Vec<_> = (0..self.exchanges.len() as u32).collect();
        if self.spec.shuffle {
            order.shuffle(&mut constraints.seed.named("rows").rng());
        }
        let DatasetWorkload { min_input_tokens, max_input_tokens, min_output_tokens, max_output_tokens, .. } =
            self.spec;
        let filters =
            Filters { input: [min_input_tokens, max_input_tokens], output: [min_output_tokens, max_output_tokens] };
        let wanted = constraints.most_requests.max(FEWEST_ROWS_WANTED);
        let (mut chosen, mut rows, mut has_turns) = (Vec::new(), self.rows.clone(), false);
        for index in order {
            if rows.used == wanted {
                rows.count(Some(LeftOut::NotNeeded));
                continue;
            }
            let exchange = self.exchange(index, constraints.seed)?;
            let (has_images, goes_on) = (exchange.has_images(), !exchange.follow_ups.is_empty());
            let fitted = exchange.fit(filters, constraints)?;
            rows.count(fitted.err());
            if let Ok(lengths) = fitted {
                chosen.push((index, lengths));
                rows.with_images += u64::from(has_images);
                has_turns |= goes_on;
            }
        }
        Ok(Dataset { exchanges: self.exchanges, chosen, has_turns, rows: rows.some_used()? })
    }

    /// With the reply that is to be asked for.
    fn exchange(&self, index: u32, seed: Seed) -> anyhow::Result<Exchange> {
        let exchange = self.exchanges.get(index as usize)?;
        let reply = match (&self.spec.output_tokens, exchange.reply) {
            (Some(length), _) => Some(Reply::Tokens(draw(length, &mut seed.named("output").nth(index.into()).rng()))),
            (_, Some(Reply::Tokens(cap))) if self.is_log && self.are_capped[index as usize] => Some(Reply::Cap(cap)),
            (_, reply) => reply,
        };
        Ok(Exchange { reply, ..exchange })
    }
}

impl Dataset {
    pub fn content(
        &self,
        words: &Words,
        protocol: Protocol,
        stage: Seed,
        position: u64,
    ) -> anyhow::Result<RequestContent> {
        let size = self.chosen.len() as u64;
        let (index, lengths) = self.chosen[position.checked_rem(size).context("the dataset has no rows")? as usize];
        Ok(self.exchanges.get(index as usize)?.content(lengths, words, stage.nth(position / size), protocol))
    }
}
