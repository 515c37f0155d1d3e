//! A run with no manifest. It tries the server with single requests, climbs, and ends with a spec that does the same.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::json;
use tokio::time::timeout;

use super::{
    config::RunConfig,
    inputs::RunInputs,
    local::{Ended, LocalRun, Progress},
    output::Output,
    worker::Worker,
};
use crate::{
    api::{BenchmarkRunSpec, Load, Rates, Span, Stage, Workload},
    base::{Seed, digits::rounded},
    judge::{Reason, Verdict, if_earned, judge},
    load::Measurement,
    measure::{FailureClass, Record, StageTally, Step},
    plan::climb::{self, Summit, throughput},
};

/// Prompts and replies. Each is tried only if the one before it took under this part of the budget.
const SIZES: [[u32; 2]; 5] = [[32, 8], [64, 16], [128, 32], [256, 64], [512, 128]];
const QUICK_PART: u32 = 120;
/// For a chat template, and for words that are more than one token.
const CONTEXT_MARGIN: f64 = 1.1;
const TEMPLATE_TOKENS: u32 = 64;
/// A lone request may take this part of the budget, and the whole climb so many times it.
const SLOWEST_PART: u32 = 4;
const OVERTIME: u32 = 3;
/// A level with this part of the most tokens is as good, and its requests are faster.
const AS_GOOD: f64 = 0.97;

pub struct Climb {
    /// Lengths that are not given are chosen to suit the server.
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub budget: Duration,
}

impl Climb {
    /// The error says why the server cannot be measured, and then nothing has been written.
    pub async fn run(
        &self,
        config: &RunConfig,
        inputs: RunInputs,
        output: Option<&Output>,
        progress: &Cell<Option<Progress>>,
        interrupt: impl Future<Output = ()>,
    ) -> anyhow::Result<(Ended, BenchmarkRunSpec)> {
        let (start, mut interrupt) = (Instant::now(), std::pin::pin!(interrupt));
        let ready = async {
            let mut worker = Worker::prepare(config.clone(), inputs, &config.shards()).await?;
            let limits = worker.limits().await.unwrap_or_default();
            self.try_sizes(&mut worker, limits.context_tokens).await.map(|workload| (worker, workload, limits.engine))
        };
        let (mut worker, workload, limits) = tokio::select! {
            ready = ready => ready?,
            () = &mut interrupt => bail!("interrupted by a signal"),
        };
        let mut run = LocalRun::of(&worker);
        run.journal = output.map(|output| output.begin(&config.spec)).transpose()?;
        let mut load = Load { stages: Vec::new(), ..config.spec.load.clone() };
        let levels = self.climb(&mut worker, &mut run, (&workload, &mut load), start, progress);
        let summit = tokio::select! {
            ended = timeout(self.budget * OVERTIME, levels) => ended.unwrap_or(Ok(Summit::OutOfTime)),
            () = interrupt => Err(Reason::Interrupted.because("interrupted by a signal")),
        };

        let mut spec = BenchmarkRunSpec { workload, load, ..config.spec.clone() };
        let verdict = match summit {
            Ok(summit) => conclude(&mut spec, &mut run, summit),
            Err(verdict) => verdict,
        };
        run.ledger.restate(&spec);
        let slowest =
            run.ledger.stages.iter().filter_map(|it| it.report.summary.e2e_ms).map(|ms| ms.max).fold(0.0, f64::max);
        let mut ended = run.end(&spec.load, config.seed, &verdict);
        ended.report.server_limits = (limits != Default::default()).then(|| limits.into());
        let patient = Span(Duration::from_mins((slowest * 4.0 / 60_000.0).ceil() as u64));
        spec.load.request_timeout = Load::default().request_timeout.max(patient);
        Ok((ended, spec))
    }

    async fn climb(
        &self,
        worker: &mut Worker,
        run: &mut LocalRun,
        (workload, load): (&Workload, &mut Load),
        start: Instant,
        progress: &Cell<Option<Progress>>,
    ) -> Result<Summit, Verdict> {
        loop {
            let done = Vec::from_iter(run.ledger.stages.iter().map(|stage| stage.report.clone()));
            let stage = match climb::next(&done, start.elapsed(), self.budget, load.max_send_lag.0) {
                Ok(stage) => stage,
                Err(summit) => return Ok(summit),
            };
            let step = Step::Stage(done.len());
            tracing::info!("starting {step}, with {} in flight", stage.concurrency.unwrap_or(1));
            load.stages.push(stage);
            let turned = worker.turn_to(workload.clone(), load.clone(), Seed(worker.config.seed));
            turned.map_err(|error| Reason::StartFailed.because(format!("{error:#}")))?;
            run.send_with_progress(worker, step, progress).await?;
        }
    }

    /// The largest that the server has the context and the speed for. The first request also warms it up.
    async fn try_sizes(&self, worker: &mut Worker, context: Option<u32>) -> anyhow::Result<Workload> {
        let asked = self.input_tokens.unwrap_or(1) + self.output_tokens.unwrap_or(1);
        if let Some(context) = context {
            ensure!(
                asked <= context,
                "a prompt and its reply come to {asked} tokens, and the server's context is {context}"
            );
        }
        let sizes = if self.input_tokens.and(self.output_tokens).is_some() { &SIZES[..1] } else { &SIZES };
        let fits = |size: &&[u32; 2]| {
            let [input, output] = self.lengths(**size).map(|[_, most]| most);
            context.is_none_or(|context| {
                f64::from(input) * CONTEXT_MARGIN + f64::from(output + TEMPLATE_TOKENS) <= context.into()
            })
        };
        let mut chosen = SIZES[0];
        self.probe(worker, [[SIZES[0][0].min(asked); 2], [2; 2]], 0).await?;
        for (number, size) in (1..).zip(sizes[..1].iter().chain(sizes[1..].iter().take_while(fits))) {
            chosen = *size;
            // Those that vary are tried at their mean, and those that are given as they are.
            let took = self.probe(worker, self.lengths(chosen).map(|[mean, _]| [mean; 2]), number).await?;
            if took > self.budget / QUICK_PART {
                break;
            }
        }
        let [[input, _], [output, _]] = self.lengths(chosen);
        let has_reply = worker.config.spec.target.protocol.has_reply();
        let out = if has_reply { format!(" in and {output} out") } else { String::new() };
        tracing::info!("sending {input} tokens{out} to {}", worker.models().join(", "));
        workload(self.lengths(chosen), has_reply)
    }

    /// The mean and the most, of a prompt and of a reply.
    fn lengths(&self, [input, output]: [u32; 2]) -> [[u32; 2]; 2] {
        [(self.input_tokens, input), (self.output_tokens, output)]
            .map(|(given, mean)| given.map_or([mean, mean * 3 / 2], |tokens| [tokens; 2]))
    }

    /// One request, which is in no report.
    async fn probe(&self, worker: &mut Worker, lengths: [[u32; 2]; 2], number: usize) -> anyhow::Result<Duration> {
        let one = Stage { concurrency: Some(1), requests: Some(1), ..Stage::BLANK };
        // A stage has prompts of its own, so these are past any that a climb reaches.
        let (step, load) = (Step::Stage(1000 + number), Load { stages: vec![one], ..worker.config.spec.load.clone() });
        worker.turn_to(
            workload(lengths, worker.config.spec.target.protocol.has_reply())?,
            load,
            Seed(worker.config.seed),
        )?;
        let (record, mut tally) = (RefCell::new(Record::default()), StageTally::default());
        let sent =
            worker.run(worker.config.shard(0), step, &mut tally, |it: Measurement| _ = record.replace(it.record));
        let ([[input, _], [output, _]], patience) = (lengths, Span(self.budget / SLOWEST_PART));
        timeout(patience.0, sent).await.ok().with_context(|| {
            format!("one request of {input} tokens in and {output} out took over {patience}; ask for fewer, or raise --budget")
        })??;
        let Record { failure, error, e2e, .. } = record.into_inner();
        let error = error.unwrap_or_default();
        let advice = match (failure, error.get(..3)) {
            (None, _) => return Ok(e2e.unwrap_or_default()),
            (_, Some("401" | "403")) => "give the key in INFERSLO_API_KEY or --api-key-file",
            (Some(FailureClass::Http4xx), _) if number > 0 => "check --input-tokens and --output-tokens",
            (Some(FailureClass::Http4xx), _) => "check --model, --url, --path and --protocol",
            _ => "check --url, and that the server is up",
        };
        Err(anyhow!("a request of {input} tokens to model {} failed: {error}; {advice}", worker.models().join(", ")))
    }
}

/// Requests of one length would move in waves.
fn workload(lengths: [[u32; 2]; 2], has_reply: bool) -> anyhow::Result<Workload> {
    let [input, output] = lengths.map(|[mean, most]| match most - mean {
        0 => json!({"mean": mean}),
        reach => json!({"mean": mean, "stdDev": reach / 2, "min": mean - reach, "max": most}),
    });
    let mut random = json!({"inputTokens": input});
    if has_reply {
        random["outputTokens"] = output;
    }
    Ok(serde_json::from_value(json!({"random": random}))?)
}

/// A climb is meant to pass the SLO, so only the levels that met it count. If none did, all do.
fn conclude(spec: &mut BenchmarkRunSpec, run: &mut LocalRun, summit: Summit) -> Verdict {
    let (ledger, stages) = (&mut run.ledger, &mut spec.load.stages);
    let sound = ledger.stages.len().saturating_sub(usize::from(summit == Summit::ClientBehind));
    let has_met = |index: &usize| *index < sound && ledger.margin(&ledger.stages[*index]).is_none_or(|it| it >= 0.0);
    let met = Vec::from_iter((0..stages.len()).filter(has_met));
    let counts = |index| if met.is_empty() { index < sound.max(1) } else { met.contains(&index) };
    stages.iter_mut().enumerate().for_each(|(index, stage)| stage.enforce = counts(index));
    ledger.restate(spec);

    let levels = ledger.stages[..sound].iter().map(|stage| &stage.report);
    let in_flight = |index: usize| ledger.stages.get(index).and_then(|it| it.report.concurrency).unwrap_or(1);
    let most = levels.clone().map(throughput).fold(0.0, f64::max);
    let best = levels.into_iter().find(|level| throughput(level) >= most * AS_GOOD).map(|best| {
        let unit = best.summary.throughput.and_then(Rates::written).map_or("requests", |_| "output tokens");
        let (most, at) = (rounded(most, i32::from(most < 10.0), f64::round), best.concurrency.unwrap_or(1));
        format!("up to {most} {unit} a second, from {at} in flight")
    });
    let last = in_flight(ledger.stages.len().saturating_sub(1));
    let ending = match summit {
        Summit::Flat => format!("throughput stopped rising by {last}"),
        Summit::OutOfTime => format!("the budget ended at {last}, so the server may take more"),
        Summit::MostInFlight => format!("the climb ends at {last}, so the server may take more"),
        Summit::Failures => format!("requests failed at {last}, so it went no higher"),
        Summit::ClientBehind => format!("this client fell behind at {last}, so that level is not to be trusted"),
    };
    let within = met.last().filter(|_| spec.slo.is_some()).map(|last| {
        let gap =
            (0..*last).find(|index| !met.contains(index)).map(|it| format!(", though not with {}", in_flight(it)));
        format!("the SLO was met with up to {} in flight{}", in_flight(*last), gap.unwrap_or_default())
    });
    let Verdict { reason, message, warnings } = ledger.explained(if_earned(spec, ledger, judge(spec, ledger)));
    let judged = (!matches!(reason, Reason::SloMet | Reason::Measured)).then_some(message);
    reason
        .because(Vec::from_iter(judged.or(within).into_iter().chain(best).chain([ending])).join("; "))
        .with_warnings(warnings)
}
