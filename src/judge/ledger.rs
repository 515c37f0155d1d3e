//! A run's finished stages. Its size follows stages and models, never requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    about::shared_percent,
    diagnosis::{PodNames, Signs, diagnose, listed, pod_figures},
    figures::BaselineFigures,
    finished_stage::FinishedStage,
};
use crate::{
    api::{
        About, Basis, BenchmarkRunSpec, BlockFigures, Capacity, Load, ModelObjective, ModelReport, RepeatFigures,
        RowCounts, Spread, Summary,
    },
    measure::{BLOCKS, ModelSlo, Queue, Repeat, StageTally, Step, Tally, Timeline, Window, block_figures, summarize},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub models: Vec<String>,
    pub warmed_up: bool,
    pub stages: Vec<FinishedStage>,
    /// All stages merged. Its times mean nothing; `window` and `block_seconds` stand for them.
    pub(super) totals: StageTally,
    window: Duration,
    #[serde(default)]
    block_seconds: [f64; BLOCKS],
    pub(super) rows: Option<RowCounts>,
    pub(super) basis: Option<Basis>,
    #[serde(default)]
    pub(super) objectives: Vec<ModelObjective>,
    /// The stages one after another.
    #[serde(default)]
    pub(super) timeline: Timeline,
    #[serde(rename = "precedent")]
    pub(super) baseline: Option<BaselineFigures>,
    /// The baseline's, which the run's send times and lengths are drawn from.
    pub(super) paired_seed: Option<u64>,
    /// Whether there is no baseline because nothing has passed yet.
    #[serde(default)]
    pub(super) is_first: bool,
    #[serde(default)]
    pub(super) repeats: Vec<RepeatFigures>,
    /// The stages so far of the repeat in progress, and their window.
    open_repeat: Option<Box<(Tally, Duration)>>,
    /// Of a search: its latest stage that passed, which stands in for the totals, and at the end what it found.
    pub headline: Option<Headline>,
    pub capacity: Option<Capacity>,
    pub about: Option<About>,
    #[serde(default)]
    pub pod_names: PodNames,
    shared_percent: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    pub(super) summary: Summary,
    pub(super) models: Vec<ModelReport>,
    #[serde(default)]
    pub(super) spread: Spread,
    #[serde(default)]
    pub(super) blocks: Vec<BlockFigures>,
}

impl Headline {
    pub fn of(names: &[String], tally: &StageTally, window: &Window) -> Self {
        let model = |(name, tally): (&String, _)| ModelReport { name: name.clone(), summary: summarize(tally, window) };
        let all = tally.all_models();
        Self {
            summary: summarize(&all, window),
            spread: Spread { ttft_ms: all.ttft.spread(), tpot_ms: all.tpot.spread() },
            models: names.iter().zip(&tally.models).map(model).collect(),
            blocks: block_figures(&all, window),
        }
    }
}

impl Ledger {
    pub fn new(
        spec: &BenchmarkRunSpec,
        models: Vec<String>,
        rows: Option<RowCounts>,
        baseline: Option<BaselineFigures>,
    ) -> Self {
        Self {
            objectives: models
                .iter()
                .zip(ModelSlo::of_each(spec, models.len()))
                .map(|(name, slo)| slo.stated(name))
                .collect(),
            basis: Some(Basis::of(spec, rows.as_ref())),
            about: Some(About::of(spec)),
            shared_percent: shared_percent(&spec.workload),
            is_first: spec.baseline.is_some() && baseline.is_none(),
            paired_seed: baseline.as_ref().and_then(|baseline| baseline.seed_for(spec)),
            models,
            rows,
            baseline,
            ..Self::default()
        }
    }

    /// Takes the workload and the load from `spec`, for a run that chose them as it went.
    pub fn restate(&mut self, spec: &BenchmarkRunSpec) {
        let About { workload, load, .. } = About::of(spec);
        self.about = self.about.take().map(|about| About { workload, load, ..about });
        self.basis = Some(Basis::of(spec, self.rows.as_ref()));
        self.stages.iter_mut().zip(&spec.load.stages).for_each(|(finished, stage)| finished.enforced = stage.enforce);
    }

    /// Keeps it small enough for a ConfigMap.
    pub fn fit(&mut self) {
        self.totals.fit();
    }

    pub(super) fn headline(&self) -> Option<Headline> {
        let all_stages = || (!self.stages.is_empty()).then(|| Headline::of(&self.models, &self.totals, &self.window()));
        self.headline.clone().or_else(all_stages)
    }

    /// Adds the next stage, given the merged tally of all its workers.
    pub fn add(&mut self, load: &Load, step: Step, tally: &StageTally) {
        let (start, repeat, mut window) = (self.timeline.end(), step.repeat(load), self.window());
        let timelines = [&tally.timeline].into_iter().chain(tally.own_activity().map(|it| &it.timeline));
        timelines.for_each(|timeline| self.timeline.merge(timeline, start));
        let stage = FinishedStage::of(load, step, &self.models, tally, start);
        self.stages.push(self.examined(stage, step, tally));
        self.totals.add_to_totals(tally, repeat);
        window.add(&tally.window(), repeat);
        (self.window, self.block_seconds) = (window.length, window.block_seconds);
        if repeat.of > 1 {
            self.add_to_repeat(tally, self.stages.len().is_multiple_of(load.stages.len().max(1)));
        }
    }

    /// By how many points the stage's worst model passed its target. `None` if none has one.
    pub fn margin(&self, stage: &FinishedStage) -> Option<f64> {
        let models = stage.report.models.iter().zip(&self.objectives);
        models.filter_map(|(model, it)| Some(model.attainment_percent? - it.attainment_percent?)).reduce(f64::min)
    }

    /// With its pods and its causes, which only its whole tally shows.
    fn examined(&self, stage: FinishedStage, step: Step, tally: &StageTally) -> FinishedStage {
        let (number, pods) = (self.stages.len() as u32 + 1, pod_figures(tally, &self.pod_names));
        let all_models = tally.all_models();
        // The stage may have opened and closed on a slow pod.
        let fastest = all_models.tpot.spread().get(1).copied().unwrap_or(f64::INFINITY);
        let signs = Signs {
            stage: number,
            report: &stage.report,
            tally,
            objectives: &self.objectives,
            pods: &pods,
            shared_percent: self.shared_percent,
            idle_step_ms: tally.subsets.idle_step_ms().map(|step| step.min(fastest)).filter(|step| *step > 0.0),
            counts: all_models.slo_counts,
            queue: tally.own_activity().and_then(|it| it.pods.iter().map(|pod| pod.queue).reduce(Queue::merged)),
        };
        let requests = stage.report.summary.requests;
        let has_missed = self.margin(&stage).is_some_and(|margin| margin < 0.0) || requests.succeeded == 0;
        let may_miss = (has_missed && requests.sent > 0) || matches!(step, Step::Probe { .. });
        let diagnosis = if may_miss { diagnose(&signs) } else { Vec::new() };
        FinishedStage { pods: listed(number, &pods, &diagnosis), diagnosis, ..stage }
    }

    /// The stage that ended a search's climb, or else the first that surely missed, or the first that may have.
    pub fn missed_stage(&self) -> Option<&FinishedStage> {
        if self.stages.iter().any(|stage| stage.report.slo_met.is_some()) {
            return self.stages.iter().rfind(|stage| stage.report.slo_met == Some(false));
        }
        let is_sure = |stage: &&FinishedStage| {
            let summary = &stage.report.summary;
            let doubt = summary.attainment_interval.zip(summary.attainment_percent).map(|(all, it)| all.high - it);
            self.margin(stage).zip(doubt).is_none_or(|(margin, doubt)| margin + doubt < 0.0)
        };
        let counts = |stage: &FinishedStage| stage.enforced || self.stages.iter().all(|stage| !stage.enforced);
        let mut missed = self.stages.iter().filter(|stage| counts(stage) && !stage.diagnosis.is_empty());
        missed.clone().find(is_sure).or_else(|| missed.next())
    }

    fn add_to_repeat(&mut self, stage: &StageTally, is_its_last: bool) {
        let (mut tally, mut length) = *self.open_repeat.take().unwrap_or_default();
        stage.models.iter().for_each(|model| tally.merge(model, Repeat::ONLY));
        length += stage.window().length;
        if is_its_last {
            let Summary { attainment_percent, goodput, ttft_ms, tpot_ms, e2e_ms, .. } =
                summarize(&tally, &Window { length, ..Window::default() });
            let goodput = goodput.map(|rates| rates.requests_per_second);
            self.repeats.push(RepeatFigures { attainment_percent, goodput, ttft_ms, tpot_ms, e2e_ms });
        } else {
            self.open_repeat = Some(Box::new((tally, length)));
        }
    }

    fn window(&self) -> Window {
        Window { length: self.window, block_seconds: self.block_seconds }
    }
}
