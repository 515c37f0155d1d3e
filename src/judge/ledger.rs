//! A run's finished stages. Its size follows stages and models, never requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{figures::BaselineFigures, finished_stage::FinishedStage};
use crate::{
    api::{
        Basis, BenchmarkRunSpec, BlockFigures, Capacity, Load, ModelObjective, ModelReport, RepeatFigures, RowCounts,
        Spread, Summary,
    },
    measure::{BLOCKS, ModelSlo, Repeat, StageTally, Step, Tally, Timeline, Window, block_figures, summarize},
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
            objectives: models.iter().zip(ModelSlo::all(spec)).map(|(name, slo)| slo.stated(name)).collect(),
            basis: Some(Basis::of(spec, rows.as_ref())),
            is_first: spec.baseline.is_some() && baseline.is_none(),
            paired_seed: baseline.as_ref().and_then(|baseline| baseline.seed_for(spec)),
            models,
            rows,
            baseline,
            ..Self::default()
        }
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
        self.stages.push(FinishedStage::of(load, step, &self.models, tally, start));
        self.totals.add_to_totals(tally, repeat);
        window.add(&tally.window(), repeat);
        (self.window, self.block_seconds) = (window.length, window.block_seconds);
        if repeat.of > 1 {
            self.add_to_repeat(tally, self.stages.len().is_multiple_of(load.stages.len().max(1)));
        }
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
