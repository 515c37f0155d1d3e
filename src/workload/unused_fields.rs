//! The fields of a file's rows that make no part of a request, though their author may have meant them to.

use std::collections::BTreeSet;

use crate::{
    base::text::clip,
    input::{Row, same_name},
};

/// These label or grade a row, follow from its other fields, or tell what became of it.
const HARMLESS: &[&str] = &[
    "",
    "__index_level_0__",
    "category",
    "conversation_id",
    "cost",
    "created",
    "created_at",
    "custom_id",
    "dataset",
    "date",
    "difficulty",
    "domain",
    "duration",
    "duration_ms",
    "Elapsed time",
    "encoding_format",
    "end_time",
    "endpoint",
    "error",
    "finish_reason",
    "id",
    "idx",
    "index",
    "input_tokens",
    "label",
    "lang",
    "language",
    "latency",
    "latency_ms",
    "level",
    "license",
    "Log Type",
    "meta",
    "metadata",
    "method",
    "notes",
    "object",
    "path",
    "prompt_id",
    "prompt_tokens",
    "question_id",
    "reference",
    "request_id",
    "response_code",
    "score",
    "source",
    "split",
    "status",
    "status_code",
    "store",
    "stream",
    "stream_options",
    "subject",
    "tags",
    "task",
    "task_id",
    "timestamp",
    "topic",
    "Total tokens",
    "trace_id",
    "ttft",
    "ttft_ms",
    "Unnamed: 0",
    "url",
    "user",
    "user_id",
    "uuid",
];
const MOST_NAMED: usize = 20;

#[derive(Default)]
pub struct UnusedFields(BTreeSet<String>);

impl UnusedFields {
    pub fn note(&mut self, row: &Row, used: &[&str]) {
        let is_known =
            |name: &str| name.starts_with("usage.") || used.iter().chain(HARMLESS).any(|known| same_name(name, known));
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
