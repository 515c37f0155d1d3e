//! What a worker's servers were sent, kept for fitting an engine.

use crate::{
    api::Load,
    engine::{Recorder, Run},
    measure::{Record, Sample, Situation, Step},
    plan::calibration::ServerLimits,
};

pub struct Recording {
    pub limits: ServerLimits,
    recorder: Recorder,
}

impl Recording {
    pub fn new(limits: ServerLimits) -> Self {
        Self { limits, recorder: Recorder::default() }
    }

    pub fn add(&mut self, record: &Record, sample: Option<Sample>) {
        // A prefix score counts what a cache would hold, even if the server has none.
        let without_hit =
            |it: Sample| Sample { situation: Situation { prefix_cache_score: 0.0, ..it.situation }, ..it };
        let sample = if self.limits.caches_prefixes == Some(false) { sample.map(without_hit) } else { sample };
        self.recorder.add(record, sample.as_ref());
    }

    pub fn endpoints(&self) -> usize {
        self.recorder.endpoints()
    }

    pub fn is_full(&self) -> bool {
        self.recorder.is_full()
    }

    /// Those that an engine can use.
    pub fn runs(&self, name: &str, load: &Load) -> Vec<Run> {
        self.each_run(name, |stage| Step::Stage(stage - 1).stage(load).concurrency.is_some()).flatten().collect()
    }

    /// Stages count from 1.
    pub fn each_run(
        &self,
        name: &str,
        is_closed_loop: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = anyhow::Result<Run>> {
        let (limits, lacks_prefix_cache) = (self.limits.engine, self.limits.caches_prefixes == Some(false));
        self.recorder.runs(name, is_closed_loop).map(move |run| Ok(Run { limits, lacks_prefix_cache, ..run? }))
    }
}
