//! What became of each row of a file.

use crate::{api::RowCounts, base::text::clip};

/// Keeping track of so many takes most of a load pod's default memory.
pub const MAX_ROWS: usize = 50_000_000;

const MOST_NAMED: usize = 5;

/// Why a row that could be read is not sent.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "camelCase")]
pub enum LeftOut {
    Unsendable,
    NoModel,
    NoPrompt,
    NoReply,
    TooShort,
    TooLong,
    PastContext,
    OutsideWindow,
    NotNeeded,
}

/// The spec's fault or the file's, though only the server's context may bring it out.
#[derive(Debug, thiserror::Error)]
#[error("no row is left to send: {0}")]
pub struct NoRows(String);

impl RowCounts {
    pub(crate) fn count(&mut self, left_out: Option<LeftOut>) {
        self.read += 1;
        match left_out {
            Some(reason) => *self.left_out.entry(reason.to_string()).or_default() += 1,
            None => self.used += 1,
        }
    }

    pub(crate) fn count_unsendable(&mut self, place: &str, cause: &anyhow::Error) {
        self.count(Some(LeftOut::Unsendable));
        if self.unsendable.len() < MOST_NAMED {
            self.unsendable.push(clip(&format!("{place}: {cause:#}"), 200));
        }
    }

    pub(crate) fn doubt(&mut self, doubt: &str) {
        if !self.doubts.iter().any(|known| known == doubt) {
            self.doubts.push(doubt.into());
        }
    }

    /// Fails if there are no `others` than the unsendable, which takes no server to tell.
    pub(crate) fn check_sendable(&self, others: usize) -> Result<(), NoRows> {
        self.losses(|_| others == 0).map_or(Ok(()), |losses| Err(NoRows(losses)))
    }

    pub(crate) fn some_used(self) -> Result<Self, NoRows> {
        if self.used > 0 { Ok(self) } else { Err(NoRows(self.losses(|_| true).unwrap_or("the file has none".into()))) }
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        use LeftOut::*;
        // The spec itself asked for the other losses.
        let unasked = [Unsendable, NoModel, NoPrompt, NoReply, PastContext].map(|reason| reason.to_string());
        let losses =
            self.losses(|reason| unasked.contains(reason)).map(|losses| format!("rows were left out: {losses}"));
        let unused = (!self.unused_fields.is_empty()).then(|| {
            format!(
                "the rows have fields that are not sent, though they may have shaped the requests: {}",
                self.unused_fields.join(", ")
            )
        });
        let unit = "the trace's times were taken as milliseconds, though nothing in it says so; set timeUnit";
        losses.into_iter().chain(unused).chain(self.time_unit_assumed.then(|| unit.into())).chain(self.doubts.clone())
    }

    fn losses(&self, chosen: impl Fn(&String) -> bool) -> Option<String> {
        let losses = self.left_out.iter().filter(|(reason, _)| chosen(reason));
        let losses: Vec<_> = losses.map(|(reason, count)| format!("{count} as {reason}")).collect();
        let named: String = self.unsendable.iter().map(|row| format!("; {row}")).collect();
        (!losses.is_empty()).then(|| format!("{} of {}{named}", losses.join(", "), self.read))
    }
}
