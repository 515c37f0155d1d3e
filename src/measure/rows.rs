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

    /// Of the rows that the spec itself did not ask to leave out.
    pub(crate) fn warning(&self) -> Option<String> {
        let unasked = [LeftOut::NoPrompt, LeftOut::NoReply, LeftOut::PastContext].map(|reason| reason.to_string());
        self.losses(|reason| unasked.contains(reason)).map(|losses| format!("rows were left out: {losses}"))
    }

    fn losses(&self, chosen: impl Fn(&String) -> bool) -> Option<String> {
        let losses = self.left_out.iter().filter(|(reason, _)| chosen(reason));
        let losses: Vec<_> = losses.map(|(reason, count)| format!("{count} as {reason}")).collect();
        (!losses.is_empty()).then(|| format!("{} of {}", losses.join(", "), self.read))
    }
}
