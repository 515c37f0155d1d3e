//! Prompts from a file. Each pass over it has a tag of its own before every prompt, and so misses the prefix cache.

use std::io::Read;

use anyhow::{Context, ensure};
use rand::seq::SliceRandom;

use super::{
    constraints::Constraints,
    content::{Message, OutputLength, RequestContent},
    context::TOKENS_OF_A_ROLE,
    exchange::{Exchange, PROMPT_COLUMNS, Reply},
    length::draw,
    spool::Spool,
    unused_fields::UnusedFields,
    words::Words,
};
use crate::{
    api::{DatasetWorkload, RowCounts},
    base::Seed,
    input::read_rows,
    measure::{LeftOut, MAX_ROWS},
};

const TAG_WORDS: u32 = 4;
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 1024;
/// Tokenizing a large file whole would take minutes, so rows are measured only until there are enough.
const FEWEST_ROWS_WANTED: u64 = 10_000;

/// A file whose every row has been read.
pub struct DatasetFile {
    spec: DatasetWorkload,
    exchanges: Spool<Exchange>,
    unused_fields: Vec<String>,
}

pub struct Dataset {
    exchanges: Spool<Exchange>,
    chosen: Vec<ChosenRow>,
    has_roles: bool,
    pub rows: RowCounts,
}

struct ChosenRow {
    index: u32,
    input_tokens: Option<u32>,
    output: OutputLength,
}

impl DatasetFile {
    pub fn read(source: impl Read, spec: &DatasetWorkload) -> anyhow::Result<Self> {
        let (mut exchanges, mut unused) = (Spool::new()?, UnusedFields::default());
        read_rows(source, &PROMPT_COLUMNS, |row| {
            ensure!(exchanges.len() < MAX_ROWS, "a file has at most {MAX_ROWS} rows");
            exchanges.push(&Exchange::of(&row, &mut unused)?)
        })?;
        exchanges.flush()?;
        Ok(Self { spec: spec.clone(), exchanges, unused_fields: unused.names() })
    }

    pub fn choose(self, constraints: &Constraints) -> anyhow::Result<Dataset> {
        let mut order: Vec<_> = (0..self.exchanges.len() as u32).collect();
        if self.spec.shuffle {
            order.shuffle(&mut constraints.seed.named("rows").rng());
        }
        let wanted = constraints.most_requests.max(FEWEST_ROWS_WANTED);
        let (unused_fields, digest) = (self.unused_fields.clone(), Some(format!("{:016x}", self.exchanges.digest())));
        let (mut chosen, mut rows) = (Vec::new(), RowCounts { unused_fields, digest, ..RowCounts::default() });
        for index in order {
            let measured = if rows.used < wanted { self.measure(index, constraints)? } else { Err(LeftOut::NotNeeded) };
            rows.count(measured.map(|row| chosen.push(row)).err());
        }
        Ok(Dataset { exchanges: self.exchanges, chosen, has_roles: constraints.has_roles, rows: rows.some_used()? })
    }

    fn measure(&self, index: u32, constraints: &Constraints) -> anyhow::Result<Result<ChosenRow, LeftOut>> {
        let (spec, Exchange { messages, reply }) = (&self.spec, self.exchanges.get(index as usize)?);
        if messages.is_empty() {
            return Ok(Err(LeftOut::NoPrompt));
        }
        let count = |text: &str| match &constraints.tokenizer {
            Some(tokenizer) => tokenizer.count(text, false),
            None => Ok(text.len().div_ceil(4) as u32),
        };
        let output = match (&spec.output_tokens, reply) {
            (Some(length), _) => {
                OutputLength::Exactly(draw(length, &mut constraints.seed.named("output").nth(index.into()).rng()))
            }
            (_, Some(Reply::Tokens(tokens))) => OutputLength::Exactly(tokens),
            (_, Some(Reply::Text(text))) => OutputLength::Exactly(count(&text)?),
            (_, None) => OutputLength::AtMost(spec.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS)),
        };
        // Any tag has as many tokens as any other.
        let messages = tagged(messages, &constraints.words, constraints.seed, constraints.has_roles);
        let counted = messages.iter().map(|message| count(&message.content)).sum::<anyhow::Result<u32>>()?;
        let input = counted + constraints.words.overhead;
        let room = constraints.context.room(input + TOKENS_OF_A_ROLE * (messages.len() as u32 - 1));
        // A cap of our own choosing must not be what the server refuses, so an estimate gets a wide margin.
        let safe_room =
            if constraints.tokenizer.is_some() { room } else { room.saturating_sub(input).max(room.div_ceil(2)) };
        let is_over = |tokens, max: Option<u32>| max.is_some_and(|max| tokens > max);
        Ok(match output {
            OutputLength::Exactly(0) => Err(LeftOut::NoReply),
            _ if Some(counted.saturating_sub(count(&tag(&constraints.words, constraints.seed))?))
                < spec.min_input_tokens =>
            {
                Err(LeftOut::TooShort)
            }
            OutputLength::Exactly(tokens) if Some(tokens) < spec.min_output_tokens => Err(LeftOut::TooShort),
            _ if is_over(input, spec.max_input_tokens) || is_over(output.max(), spec.max_output_tokens) => {
                Err(LeftOut::TooLong)
            }
            _ if output.exact().unwrap_or(1) > room => Err(LeftOut::PastContext),
            _ => Ok(ChosenRow {
                index,
                input_tokens: constraints.tokenizer.as_ref().map(|_| input),
                output: output.exact().map_or(OutputLength::AtMost(output.max().min(safe_room)), OutputLength::Exactly),
            }),
        })
    }
}

impl Dataset {
    pub fn content(&self, words: &Words, stage: Seed, position: u64) -> anyhow::Result<RequestContent> {
        let size = self.chosen.len() as u64;
        let row = &self.chosen[position.checked_rem(size).context("the dataset has no rows")? as usize];
        let exchange = self.exchanges.get(row.index as usize)?;
        let messages = tagged(exchange.messages, words, stage.nth(position / size), self.has_roles);
        Ok(RequestContent {
            model: 0,
            messages,
            input_tokens: row.input_tokens,
            output: row.output,
            group: None,
            question: None,
        })
    }
}

/// Rows that start alike still do within a pass, as under a system prompt.
fn tagged(mut messages: Vec<Message>, words: &Words, pass: Seed, has_roles: bool) -> Vec<Message> {
    if !has_roles {
        let contents: Vec<_> = messages.iter().map(|message| message.content.as_str()).collect();
        messages = vec![Message::user(contents.join("\n\n"))];
    }
    if let Some(first) = messages.first_mut() {
        first.content.insert_str(0, &tag(words, pass));
    }
    messages
}

fn tag(words: &Words, pass: Seed) -> String {
    let mut tag = String::new();
    words.append(&mut tag, TAG_WORDS, &mut pass.rng());
    tag + "\n"
}
