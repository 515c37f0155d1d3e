//! What became of each row of a file.

use crate::api::RowCounts;

/// Keeping track of so many takes most of a load pod's default memory.
pub const MAX_ROWS: usize = 50_000_000;

/// Why a row that could be read is not sent.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "camelCase")]
pub enum LeftOut {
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

    pub(crate) fn some_used(self) -> Result<Self, NoRows> {
        if self.used > 0 { Ok(self) } else { Err(NoRows(self.losses(|_| true).unwrap_or("the file has none".into()))) }
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        // The spec itself asked for the other losses.
        let unasked = [LeftOut::NoPrompt, LeftOut::NoReply, LeftOut::PastContext].map(|reason| reason.to_string());
        let losses =
            self.losses(|reason| unasked.contains(reason)).map(|losses| format!("rows were left out: {losses}"));
        let unused = (!self.unused_fields.is_empty()).then(|| {
            format!(
                "the rows have fields that are not sent, so the load may not be theirs: {}",
                self.unused_fields.join(", ")
            )
        });
        let unit = "the trace's times were taken as milliseconds, though nothing in it says so; set timeUnit";
        losses.into_iter().chain(unused).chain(self.time_unit_assumed.then(|| unit.into()))
    }

    fn losses(&self, chosen: impl Fn(&String) -> bool) -> Option<String> {
        let losses = self.left_out.iter().filter(|(reason, _)| chosen(reason));
        let losses: Vec<_> = losses.map(|(reason, count)| format!("{count} as {reason}")).collect();
        (!losses.is_empty()).then(|| format!("{} of {}", losses.join(", "), self.read))
    }
}
