//! A whole run in virtual time, on a model of the servers. It sends nothing.

use std::{collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};

use super::{guard::ErrorGuard, inputs::RunInputs};
use crate::{
    api::{About, BandEdge, BenchmarkRunSpec, Forecast, Report, Routing, RowCounts, Stage},
    base::Seed,
    engine::{EngineModel, Fleet},
    judge::{Ledger, Reason, Verdict},
    load::{Agenda, Extent, ScheduledRequest, ScheduledSend, StageLoad, VirtualTarget, WorkerShard},
    measure::{StageTally, Step},
    plan::{self, Next},
    workload::{ArrivalTimes, Constraints, ContextLimit, Unmodelled, Workload},
};

/// The gateway's guess, for an engine that has seen no text.
const BYTES_PER_TOKEN: f64 = 4.0;
/// For a spec that would ask the server for its model's name.
const UNNAMED: &str = "unnamed";

pub struct Forecaster<'a> {
    pub(super) spec: BenchmarkRunSpec,
    pub(super) engine: &'a EngineModel,
    routing: Routing,
    workload: Arc<Workload>,
    models: Vec<Arc<str>>,
    context: ContextLimit,
}

/// One way for a run to go.
#[derive(Clone)]
pub(super) struct Scenario {
    pub replicas: u32,
    pub seed: u64,
    /// How many times as long as the engine the servers take.
    pub slowness: f64,
    /// How many times as fast as in the spec a trace is played.
    pub haste: f64,
    /// The positions to send, if not all of a trace.
    pub part: Option<Range<u64>>,
    /// Whether to find what goes past the engine's ranges, which takes time.
    pub has_doubts: bool,
}

pub(super) struct Played {
    pub ledger: Ledger,
    pub verdict: Verdict,
    pub doubts: BTreeSet<String>,
}

impl Scenario {
    pub fn of(replicas: u32, seed: u64) -> Self {
        Self { replicas, seed, slowness: 1.0, haste: 1.0, part: None, has_doubts: false }
    }
}

impl<'a> Forecaster<'a> {
    /// The spec's baseline is left out, since only a measurement can be held against one.
    pub fn new(
        spec: &BenchmarkRunSpec,
        inputs: RunInputs,
        engine: &'a EngineModel,
        routing: Routing,
    ) -> anyhow::Result<Self> {
        engine.misfit().map_or(Ok(()), |misfit| Err(anyhow!("the engine cannot be relied on: {misfit}")))?;
        let RunInputs { words, tokenizer, workload_file, .. } = inputs;
        let named = spec.models.iter().map(|model| &model.name).chain(workload_file.iter().flat_map(|it| it.models()));
        let mut models = Vec::from_iter(named.map(|name| Arc::from(name.as_str())));
        models.extend(models.is_empty().then(|| UNNAMED.into()));
        let context = ContextLimit { total: spec.target.context_tokens.or(engine.limits.kv_cache_tokens), input: None };
        let constraints = Constraints {
            seed: Seed(spec.workload.seed.unwrap_or(0)),
            words,
            tokenizer,
            shares: spec.shares(),
            protocol: spec.target.protocol,
            context,
            most_requests: plan::most_requests(spec),
        };
        let workload = Arc::new(Workload::new(&spec.workload, workload_file, constraints).context("spec.workload")?);
        if let Some(kind) = workload.unmodelled().or(spec.load.hang_up.map(|_| Unmodelled::HangUps)) {
            bail!("a model of the engine knows nothing of {kind}, so only a real run can tell");
        }
        Ok(Self {
            spec: BenchmarkRunSpec { baseline: None, ..spec.clone() },
            engine,
            routing,
            workload,
            models,
            context,
        })
    }

    /// The same inputs always give the same report.
    pub fn report(&self, replicas: u32) -> anyhow::Result<Report> {
        let (scenario, band) = (Scenario::of(replicas, self.seed()), self.engine.band());
        let Played { ledger, verdict, doubts } =
            self.play(&self.spec, &Scenario { has_doubts: true, ..scenario.clone() })?;
        let edge = |slowness: f64| {
            let Played { ledger, verdict, .. } = self.play(&self.spec, &Scenario { slowness, ..scenario.clone() })?;
            anyhow::Ok(BandEdge::of(&ledger.report(0, Some(&verdict))))
        };
        let (faster, slower) = (edge(1.0 / (1.0 + band))?, edge(1.0 + band)?);
        let (band_percent, error_percent) = ((band * 100.0).round(), self.engine.errors().into());

        let mut report = ledger.report(scenario.seed, Some(&verdict));
        let turns = [("faster", faster), ("slower", slower)].into_iter().filter_map(|(way, edge)| {
            let outcome = edge.outcome.filter(|outcome| Some(*outcome) != report.outcome)?;
            Some(format!("within the engine's error it could end as {outcome}: a server {band_percent}% {way} does"))
        });
        let marks = ["these figures are a forecast, and nothing was measured".to_owned()].into_iter().chain(turns);
        report.warnings.splice(..0, Vec::from_iter(marks.chain(self.caveats()).chain(doubts)));
        report.message = report.message.map(|message| format!("forecast: {message}"));
        let target = format!("a model of the engine, with {} routing", self.routing);
        report.about = report.about.map(|about| About { target, replicas: Some(replicas), ..about });
        report.forecast =
            Some(Forecast { replicas, routing: self.routing, error_percent, band_percent, faster, slower });
        report.samples = None;
        let stages = report.stages.iter_mut().map(|it| &mut it.summary);
        for summary in stages.chain(report.models.iter_mut().map(|it| &mut it.summary)).chain(&mut report.summary) {
            (summary.send_lag_ms, summary.read_lag_ms) = (None, None);
        }
        Ok(report)
    }

    pub(super) fn caveats(&self) -> impl Iterator<Item = String> {
        let models = self.spec.models.iter().filter(|model| !model.adapter && model.share != Some(0.0)).count();
        let models = models.max(self.workload.models().len());
        let as_one =
            format!("an engine is of one model, so all {models} are taken to cost the same and to share its replicas");
        self.engine.caveats().chain((models > 1).then_some(as_one))
    }

    /// Of a file. Rows that do not fit in the engine's KV cache are left out, as a real run leaves them.
    pub fn rows_used(&self) -> Option<u64> {
        self.workload.rows().map(|rows| rows.used)
    }

    pub(super) fn seed(&self) -> u64 {
        self.spec.workload.seed.unwrap_or(0)
    }

    /// Those of a trace, with the number of its requests.
    pub(super) fn trace(&self) -> Option<(&ArrivalTimes, &RowCounts)> {
        Some((&**self.workload.arrival_times()?, self.workload.rows()?))
    }

    /// `spec` is this forecaster's, or the same with another load.
    pub(super) fn play(&self, spec: &BenchmarkRunSpec, scenario: &Scenario) -> anyhow::Result<Played> {
        let Scenario { replicas, seed, slowness, .. } = *scenario;
        let workload = match self.workload.rows() {
            Some(_) => Arc::clone(&self.workload),
            None => Arc::new(self.workload.with_prompts(&spec.workload, Seed(seed))?),
        };
        let mut fleet = Fleet::new(self.engine, slowness, replicas, self.routing, Seed(seed));
        let names = self.models.iter().map(ToString::to_string).collect();
        let (mut ledger, mut doubts) = (Ledger::new(spec, names, workload.rows().cloned(), None), BTreeSet::new());
        loop {
            let step = match plan::next(spec, &ledger) {
                Next::Run(step) => step,
                Next::End(verdict) => return Ok(Played { ledger, verdict, doubts }),
            };
            let (tally, tripped) =
                self.play_step(spec, step, &workload, scenario, &mut fleet).with_context(|| step.to_string())?;
            plan::fold(spec, &mut ledger, step, [&tally]);
            // A search's misses are meant to be overloads.
            if scenario.has_doubts && ledger.stages.last().is_some_and(|it| it.report.slo_met != Some(false)) {
                doubts.extend(
                    self.engine
                        .doubts_of(&fleet.runs(), None)
                        .into_iter()
                        .map(|it| format!("past the fitted ranges: {it}")),
                );
            }
            if let Some(cause) = tripped {
                return Ok(Played { ledger, verdict: Reason::AbortOn.because(format!("{step}: {cause}")), doubts });
            }
        }
    }

    /// With what would have tripped `abortOn`.
    fn play_step(
        &self,
        spec: &BenchmarkRunSpec,
        step: Step,
        workload: &Arc<Workload>,
        scenario: &Scenario,
        fleet: &mut Fleet,
    ) -> anyhow::Result<(StageTally, Option<String>)> {
        let load =
            StageLoad::of(&spec.load, step, Seed(scenario.seed), workload.arrival_times()).context("it has no load")?;
        let stage = step.stage(&spec.load);
        let requests = stage.requests.or(self.trace().map(|(_, rows)| rows.used));
        let mut tally = StageTally::new(self.models.len(), &Stage { requests, ..stage });
        let abort_on = spec.load.abort_on.unwrap_or_default();
        let (mut guard, mut tripped) = (ErrorGuard::new(abort_on.error_percent), None);

        let bytes_per_token = self.engine.bytes_per_token.unwrap_or(BYTES_PER_TOKEN);
        let target = VirtualTarget { spec, models: &self.models, context: self.context, bytes_per_token };
        let contents = workload.stream(load.seed, step.repeat(&spec.load).index);
        let requests = (Agenda::of(&load, WorkerShard::ALONE, scenario.haste), self.schedule(&load, scenario));
        let observed = target.play(fleet, (&load, contents), requests, |model, record| {
            tripped = tripped.take().or_else(|| Some(guard.note(&record)?.to_string()));
            tally.add(model, &record);
        })?;
        let longest = observed.iter().flat_map(|it| &it.pods).map(|pod| pod.queue.longest).max().unwrap_or(0);
        let queued = abort_on.waiting_requests.filter(|limit| longest >= *limit);
        let queued =
            queued.map(|limit| format!("{longest} requests were waiting, and abortOn.waitingRequests is {limit}"));
        (tally.observed, tally.has_alike_pods) = (observed, true);
        tally.subsets.set_idle_step_ms(fleet.idle_step_ms());
        Ok((tally, tripped.or(queued)))
    }

    fn schedule(&self, load: &StageLoad, scenario: &Scenario) -> Box<dyn Iterator<Item = ScheduledRequest> + '_> {
        let Some((times, rows)) = self.trace() else { return WorkerShard::ALONE.schedule(load.clone()) };
        let (positions, haste) = (scenario.part.clone().unwrap_or(0..rows.used), scenario.haste);
        let start = scenario.part.as_ref().and_then(|part| times.due(part.start)).unwrap_or(Duration::ZERO);
        let end = if let Extent::For(warm_up) = load.extent { warm_up } else { Duration::MAX };
        Box::new(positions.map_while(move |position| {
            let due = Some((times.due(position)? - start).div_f64(haste)).filter(|due| *due < end)?;
            Some(ScheduledRequest { position, fixed: Some(ScheduledSend { due, endpoint: 0 }) })
        }))
    }
}

impl BandEdge {
    fn of(report: &Report) -> Self {
        let summary = report.summary.clone().unwrap_or_default();
        Self {
            outcome: report.outcome,
            attainment_percent: summary.attainment_percent,
            goodput: summary.goodput.map(|rates| rates.requests_per_second),
            ttft_p95_ms: summary.ttft_ms.map(|ms| ms.p95),
            tpot_p95_ms: summary.tpot_ms.map(|ms| ms.p95),
            capacity: report.capacity.as_ref().and_then(|capacity| capacity.rate),
        }
    }
}
