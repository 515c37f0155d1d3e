//! The BenchmarkRun of one round of a calibration.

use std::time::Duration;

use crate::{
    api::BenchmarkRun,
    judge::Reason,
    operator::conditions::{COMPLETE, find},
    plan::calibration::{Round, ServerLimits},
};

#[derive(Clone, Debug)]
pub struct RoundRun {
    pub run: BenchmarkRun,
    /// What its server said. Only the latest is read, and only while the next round is to be planned.
    pub limits: ServerLimits,
}

impl RoundRun {
    /// `None` until it has ended.
    pub fn duration(&self) -> Option<Duration> {
        let status = self.run.status.as_ref()?;
        let end = status.completed_at.as_ref()?.0;
        Some(status.started_at.as_ref().map_or(Duration::ZERO, |start| end.duration_since(start.0).unsigned_abs()))
    }

    /// Whether it ended because pods came or went, which says nothing of the next round.
    pub fn was_interrupted(&self) -> bool {
        let complete = self.run.status.as_ref().and_then(|status| find(&status.conditions, COMPLETE));
        complete.is_some_and(|condition| condition.reason == Reason::TargetChanged.to_string())
    }

    pub fn gave_samples(&self) -> bool {
        self.run.status.iter().flat_map(|status| &status.report.samples).any(|counts| counts.taken > 0)
    }

    pub fn ended(&self) -> Option<Round> {
        let stages = self.run.status.as_ref()?.report.stages.clone();
        Some(Round { duration: self.duration()?, stages })
    }
}
