//! What is shown of a result, apart from its format.

use std::fmt::Display;

use super::chart::Chart;
use crate::{api::Diagnosis, base::text::clip};

pub struct Page {
    pub(super) title: String,
    /// One plain sentence, and what was run.
    pub(super) lead: Option<String>,
    pub(super) facts: Vec<(&'static str, String)>,
    /// In a word, and then in a sentence.
    pub(super) verdict: String,
    pub(super) cause: String,
    pub(super) mood: Mood,
    pub(super) tables: Vec<Table>,
    /// What CSV has, where that is not the first table. A spreadsheet does its own rounding.
    pub(super) unrounded: Option<Table>,
    pub(super) charts: Vec<Chart>,
    pub(super) notes: Vec<String>,
    /// Lists of causes, each with its title.
    pub(super) diagnoses: Vec<(String, Vec<Finding>)>,
    pub(super) terms: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    Good,
    Bad,
    Unsure,
}

impl Page {
    pub(super) fn new(title: &str, verdict: impl Display, cause: &str, mood: Mood) -> Self {
        let (title, verdict, cause) = (clip(title, 300), clip(&verdict.to_string(), 40), clip(cause, 2000));
        let (lead, facts, tables, unrounded, charts, notes, diagnoses, terms) = Default::default();
        Self { title, lead, facts, verdict, cause, mood, tables, unrounded, charts, notes, diagnoses, terms }
    }

    pub(super) fn lead(&mut self, sentence: &str) {
        self.lead = Some(clip(sentence, 600));
    }

    /// An empty one is left out.
    pub(super) fn fact(&mut self, name: &'static str, value: impl Display) {
        self.facts.extend(Some((name, clip(&value.to_string(), 600))).filter(|(_, value)| !value.is_empty()));
    }

    pub(super) fn diagnose(&mut self, title: &str, causes: &[Diagnosis]) {
        let finding = |it: &Diagnosis| Finding {
            cause: format!("{} in stage {}", it.cause, it.stage),
            evidence: clip(&it.evidence, 600),
            advice: clip(&it.advice, 600),
        };
        self.diagnoses.extend((!causes.is_empty()).then(|| (title.into(), causes.iter().map(finding).collect())));
    }

    /// The first column has names, and the others figures. A table with no rows is left out.
    pub(super) fn table(&mut self, title: &str, header: &[impl ToString], rows: impl IntoIterator<Item = Vec<String>>) {
        let clean = |row: Vec<String>| row.iter().map(|cell| clip(cell, 300)).collect();
        let rows: Vec<_> = rows.into_iter().map(clean).collect();
        let header = clean(header.iter().map(ToString::to_string).collect());
        self.tables.extend((!rows.is_empty()).then_some(Table { title: title.into(), header, rows }));
    }

    /// Makes the latest table the one that only CSV has.
    pub(super) fn keep_for_csv(&mut self) {
        self.unrounded = self.tables.pop();
    }

    pub fn note(&mut self, note: impl Display) {
        self.notes.push(clip(&note.to_string(), 2000));
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }
}

pub struct Finding {
    pub cause: String,
    pub evidence: String,
    pub advice: String,
}

pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.header).chain(&self.rows)
    }
}

pub const ABSENT: &str = "-";

pub fn decimals(figure: impl Into<Option<f64>>) -> String {
    or_dash(figure.into().map(|figure| format!("{figure:.2}")))
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| ABSENT.into(), |value| value.to_string())
}

/// So that `decimals` never shows an attainment that was not reached.
pub fn rounded_down(percent: f64) -> f64 {
    // In binary, 0.57 × 100 is just under 57.
    (percent * 100.0 + 1e-6).floor() / 100.0
}
