//! The fields of a file's rows that make no part of a request, though their author may have meant them to.

use std::collections::BTreeSet;

use crate::{
    base::text::clip,
    input::{Row, same_name},
};

/// These label or grade a row, or follow from its other fields.
const HARMLESS: [&str; 36] = [
    "",
    "category",
    "conversation_id",
    "created_at",
    "custom_id",
    "dataset",
    "date",
    "difficulty",
    "domain",
    "Elapsed time",
    "id",
    "idx",
    "index",
    "label",
    "lang",
    "language",
    "level",
    "license",
    "Log Type",
    "meta",
    "metadata",
    "notes",
    "prompt_id",
    "question_id",
    "request_id",
    "score",
    "source",
    "split",
    "subject",
    "tags",
    "task",
    "task_id",
    "topic",
    "Total tokens",
    "Unnamed: 0",
    "uuid",
];
const MOST_NAMED: usize = 20;

#[derive(Default)]
pub struct UnusedFields(BTreeSet<String>);

impl UnusedFields {
    pub fn note(&mut self, row: &Row, used: &[&str]) {
        let is_known = |name: &str| used.iter().chain(&HARMLESS).any(|known| same_name(name, known));
        for name in row.filled_names() {
            if self.0.len() < MOST_NAMED && !self.0.contains(name) && !is_known(name) {
                self.0.insert(clip(name, 40));
            }
        }
    }

    pub fn names(self) -> Vec<String> {
        self.0.into_iter().collect()
    }
}
