//! Trials and candidates, as the history files hold them.

use std::{collections::BTreeMap, fmt};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::columns::{OUTCOME, TELEMETRY};

const SCHEMA_VERSION: u64 = 1;

/// Measurements by name.
pub type Values = BTreeMap<String, f64>;

/// The two batching limits. History files shorten their names to `mns` and `mbbt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub seqs: u32,
    pub tokens: u32,
}

impl Setting {
    /// In place of a limit that a study neither tunes nor knows. No history holds it.
    pub const UNKNOWN: u32 = 0;

    pub fn is_known(self) -> bool {
        ![self.seqs, self.tokens].contains(&Self::UNKNOWN)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.seqs, self.tokens) {
            (seqs, Self::UNKNOWN) => write!(f, "max-num-seqs {seqs}"),
            (Self::UNKNOWN, tokens) => write!(f, "max-num-batched-tokens {tokens}"),
            (seqs, tokens) => write!(f, "max-num-seqs {seqs} and max-num-batched-tokens {tokens}"),
        }
    }
}

/// What was measured before the change. It has every outcome value.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub setting: Setting,
    pub rate_per_gpu: f64,
    pub outcome: Values,
    pub telemetry: Values,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub id: String,
    pub source: Source,
    pub target: Setting,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// Shared by the changes that started from one measurement.
    pub group: String,
    pub change: Candidate,
    /// The gain in good requests, as a fraction of those offered.
    pub effect: f64,
}

impl Candidate {
    pub fn parse(row: &Value) -> anyhow::Result<Self> {
        let version = field(row, "schema_version").map_or(Some(SCHEMA_VERSION), Value::as_u64);
        ensure!(version == Some(SCHEMA_VERSION), "schema_version is not {SCHEMA_VERSION}, which this build reads");
        let outcome =
            OUTCOME.iter().map(|name| Ok((name.to_string(), required(row, &format!("source.outcome.{name}"))?)));
        let telemetry = TELEMETRY.iter().filter_map(|name| {
            Some(number(row, &format!("source.telemetry.{name}")).transpose()?.map(|value| (name.to_string(), value)))
        });
        let source = Source {
            setting: Setting { seqs: limit(row, "source.mns")?, tokens: limit(row, "source.mbbt")? },
            rate_per_gpu: required(row, "source.offered_rate_per_gpu")?,
            outcome: outcome.collect::<anyhow::Result<_>>()?,
            telemetry: telemetry.collect::<anyhow::Result<_>>()?,
        };
        let target = Setting { seqs: limit(row, "action.target_mns")?, tokens: limit(row, "action.target_mbbt")? };
        Ok(Self { id: name(row, "action.id")?, source, target })
    }
}

impl Example {
    pub fn parse(row: &Value) -> anyhow::Result<Self> {
        let change = Candidate::parse(row)?;
        Ok(Self { group: name(row, "decision_id")?, change, effect: required(row, "target_delta_normalized_goodput")? })
    }

    pub fn row(&self) -> Value {
        let Candidate { id, source: Source { setting, rate_per_gpu, outcome, telemetry }, target } = &self.change;
        json!({
            "schema_version": SCHEMA_VERSION,
            "decision_id": self.group,
            "source": {
                "mns": setting.seqs, "mbbt": setting.tokens, "offered_rate_per_gpu": rate_per_gpu,
                "outcome": outcome, "telemetry": telemetry,
            },
            "action": {"id": id, "target_mns": target.seqs, "target_mbbt": target.tokens},
            "target_delta_normalized_goodput": self.effect,
        })
    }
}

fn field<'a>(row: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(row, |object, key| object.get(key)).filter(|value| !value.is_null())
}

fn number(row: &Value, path: &str) -> anyhow::Result<Option<f64>> {
    let finite = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it| it.is_finite());
    field(row, path).map(|value| finite(value).with_context(|| format!("{path} is not a finite number"))).transpose()
}

fn required(row: &Value, path: &str) -> anyhow::Result<f64> {
    number(row, path)?.with_context(|| format!("{path} is missing"))
}

fn limit(row: &Value, path: &str) -> anyhow::Result<u32> {
    let limit = required(row, path)?;
    ensure!(limit >= 1.0 && limit == f64::from(limit as u32), "{path} is {limit}, not a positive whole number");
    Ok(limit as u32)
}

fn name(row: &Value, path: &str) -> anyhow::Result<String> {
    let value = field(row, path).with_context(|| format!("{path} is missing"))?;
    let name = value.as_str().map(String::from).or_else(|| value.as_number().map(ToString::to_string));
    name.with_context(|| format!("{path} is neither text nor a number"))
}
