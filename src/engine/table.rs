//! Runs from tables, with a row for each request.

use std::io::Read;

use anyhow::{Context, bail, ensure};

use super::{
    limits::{KnownLimits, Limits},
    quantiles::median,
    run::{Latency, Run, Sent},
};
use crate::input::{Row, read_rows};

const KEY_COLUMN: &str = "input_tokens";
/// A slip in one of these would silently leave it out.
const OPTIONAL_COLUMNS: [&str; 7] = [
    "cached_tokens",
    "concurrency",
    "max_num_seqs",
    "max_num_batched_tokens",
    "kv_cache_tokens",
    "shared_prefix_tokens",
    "async_scheduling",
];
/// No server is so fast.
const LEAST_TPOT_MS: f64 = 0.15;

/// A run as it was measured. The limits that are `given` come before its own.
pub fn read_run(name: String, source: impl Read, given: KnownLimits) -> anyhow::Result<Run> {
    let run = read(name, source, given, None)?;
    let tpot = median(run.scored().filter_map(|(sent, it)| it.tpot_ms(sent.output_tokens)));
    if let Some(tpot) = tpot.filter(|tpot| *tpot > 0.0 && *tpot < LEAST_TPOT_MS) {
        bail!("a token takes {tpot:.4} ms, which no server does; ttft_ms and e2e_ms must be in milliseconds");
    }
    Ok(run)
}

/// A run that an engine with the limits `fitted` is to predict. Latencies are not read, nor a closed loop's times.
pub fn read_load(name: String, source: impl Read, given: KnownLimits, fitted: Limits) -> anyhow::Result<Run> {
    read(name, source, given, Some(fitted))
}

/// The columns that speak of the whole run. Any row may fill them in.
#[derive(Default)]
struct Settings {
    concurrency: Option<u32>,
    limits: KnownLimits,
    shared_prefix_tokens: Option<u32>,
}

fn read(name: String, source: impl Read, given: KnownLimits, to_predict: Option<Limits>) -> anyhow::Result<Run> {
    let (mut settings, mut rows, mut hides_cache_hits) = (Settings::default(), Vec::new(), true);
    read_rows(source, &[KEY_COLUMN], |row| {
        ensure!(!row.has("schemaVersion"), "it is a run's record, which needs its report; give the run's folder");
        if rows.is_empty() {
            check_spelling(&row)?;
        }
        settings.add(&row)?;
        hides_cache_hits &= row.get("cached_tokens").is_none();
        let count = |name| row.count(name)?.with_context(|| format!("{name} is missing"));
        let sent = Sent {
            input_tokens: count(KEY_COLUMN)?,
            output_tokens: count("output_tokens")?,
            cached_tokens: row.count("cached_tokens")?.unwrap_or(0),
            latency: if to_predict.is_some() { None } else { latency(&row)? },
            ..Sent::default()
        };
        rows.push((row.line, sent, row.number("arrival_s")));
        Ok(())
    })?;
    ensure!(!rows.is_empty(), "it has no rows");
    let Settings { concurrency, limits, shared_prefix_tokens } = settings;
    let limits = given.or(limits);
    let all_limits = to_predict.unwrap_or(Limits::VLLM_DEFAULTS).with(limits);
    let complete = |sent: Sent, arrival_s: anyhow::Result<Option<f64>>| {
        let arrival_s = match (to_predict, concurrency) {
            (Some(_), Some(_)) => 0.0,
            (Some(_), None) => arrival_s?.context("it has neither arrival_s nor concurrency")?,
            (None, _) => arrival_s?.context("arrival_s is missing")?,
        };
        let sent = Sent { arrival_s, shared_tokens: shared_prefix_tokens.unwrap_or(0), ..sent };
        sent.check(all_limits).map(|()| sent)
    };
    let requests = rows.into_iter().map(|(line, sent, at)| complete(sent, at).with_context(|| format!("line {line}")));
    Ok(Run {
        name,
        limits,
        concurrency,
        hides_cache_hits,
        requests: requests.collect::<Result<_, _>>()?,
        ..Run::default()
    })
}

fn check_spelling(row: &Row) -> anyhow::Result<()> {
    for written in row.filled_names() {
        let is_meant = |name: &&str| !row.has(name) && strsim::levenshtein(&written.to_lowercase(), name) <= 2;
        if let Some(name) = OPTIONAL_COLUMNS.into_iter().find(is_meant) {
            bail!("the column {written} is not known; did you mean {name}?");
        }
    }
    Ok(())
}

fn latency(row: &Row) -> anyhow::Result<Option<Latency>> {
    match (row.number("ttft_ms")?, row.number("e2e_ms")?) {
        (Some(ttft_ms), Some(e2e_ms)) => Ok(Some(Latency { ttft_ms, e2e_ms })),
        (None, None) => Ok(None),
        _ => bail!("it has only one of ttft_ms and e2e_ms; fill in both, or neither"),
    }
}

impl Settings {
    fn add(&mut self, row: &Row) -> anyhow::Result<()> {
        let KnownLimits { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling } = &mut self.limits;
        for (name, setting) in [
            ("concurrency", &mut self.concurrency),
            ("max_num_seqs", max_num_seqs),
            ("max_num_batched_tokens", max_num_batched_tokens),
            ("kv_cache_tokens", kv_cache_tokens),
        ] {
            agree(name, setting, row.count(name)?)?;
            ensure!(*setting != Some(0), "{name} is 0; leave it blank if there is none or it is not known");
        }
        agree("shared_prefix_tokens", &mut self.shared_prefix_tokens, row.count("shared_prefix_tokens")?)?;
        agree("async_scheduling", async_scheduling, row.flag("async_scheduling")?)
    }
}

fn agree<T: Copy + PartialEq + std::fmt::Display>(
    name: &str,
    held: &mut Option<T>,
    new: Option<T>,
) -> anyhow::Result<()> {
    if let (Some(held), Some(new)) = (*held, new) {
        ensure!(held == new, "{name} is {new}, but {held} above; give each run a file of its own");
    }
    *held = held.or(new);
    Ok(())
}
