//! How many replicas a run needs, by forecasts of it: with their cost, what binds, and when to scale.

use std::time::Duration;

use super::forecast::{Forecaster, Played, Scenario};
use crate::{
    api::{BenchmarkRunSpec, Cause, Diagnosis, HourPlan, ReplicaPlan, ScaleThreshold, Stage, StageReport},
    base::digits::six_digits,
    judge::{Reason, per_million},
    plan::replicas::{Attempt, MAX_REPLICAS, as_planned, fewest, seconds, steady},
};

const HOUR: Duration = Duration::from_hours(1);
/// An hour's trace may end a little late, and is not two hours for that.
const LONG_TRACE: Duration = Duration::from_mins(65);
const MAX_HOURS: u32 = 24 * 366;
/// The run as it is written is drawn so often, and may miss once. All draws together have at most so many requests.
const DRAWS: u64 = 10;
const DRAWN_REQUESTS: u64 = 60_000;
/// An autoscaler lets its metric pass the target by a tenth before it acts.
const TOLERANCE: f64 = 1.1;
const MOST_HASTE: f64 = 4096.0;
const HASTE_PRECISION: f64 = 1.06;
/// A load that is sent for fewer replies' time than this is a burst, and its mean in flight says little.
const SHORTEST_IN_REPLIES: f64 = 10.0;
/// Where no number is enough, so many show which lengths the engine was asked about.
const AMPLE_REPLICAS: u32 = 256;
const LONGEST_CLOSED_S: f64 = 300.0;
const OFTEN_MISSES: &str = "a run as short as the manifest's often misses even so, by chance or on cold caches; \
                            lengthen it, or set load.warmup";
const BUSIER_HOURS: &str = "that is over the whole trace, and some of its hours need more";

struct Sizing<'a> {
    forecaster: &'a Forecaster<'a>,
    written: BenchmarkRunSpec,
    steady: BenchmarkRunSpec,
}

impl Forecaster<'_> {
    /// The price is of one replica.
    pub fn plan(&self, price_per_hour: Option<f64>) -> anyhow::Result<ReplicaPlan> {
        let written = as_planned(&self.spec)?;
        let (sizing, band) = (Sizing { forecaster: self, steady: steady(&written), written }, self.engine.band());
        let scenario = Scenario::of(1, self.seed());
        let (least, too_few) = sizing.fewest(&scenario)?;
        let (replicas, often_misses) = least.map(|least| sizing.with_room_for_chance(least)).transpose()?.unzip();
        let within_band = |slowness| {
            anyhow::Ok(sizing.fewest(&Scenario { replicas: least.unwrap_or(1), slowness, ..scenario.clone() })?.0)
        };
        let (if_faster, if_slower) =
            (within_band(1.0 / (1.0 + band))?, least.map(|_| within_band(1.0 + band)).transpose()?);

        let mut plan = ReplicaPlan {
            replicas,
            replicas_if_faster: if_faster.into_iter().chain(least).min(),
            replicas_if_slower: if_slower.flatten().map(|slower| slower.max(replicas.unwrap_or(0))),
            band_percent: Some((band * 100.0).round()),
            binds: too_few.as_ref().and_then(cause).map(|cause| sizing.in_the_written_run(cause, &self.spec)),
            hours: sizing.hours(least.unwrap_or(1))?,
            ..ReplicaPlan::default()
        };
        if let Some(replicas) = replicas {
            let played = self.play(&sizing.steady, &Scenario { replicas, has_doubts: true, ..scenario })?;
            plan.cost_per_hour = price_per_hour.and_then(|price| six_digits(price * f64::from(replicas)));
            let [output, all] =
                sizing.tokens_per_second(&played).map(|tokens| per_million(plan.cost_per_hour?, tokens));
            (plan.cost_per_million_output_tokens, plan.cost_per_million_tokens) = (output, all);
            plan.autoscaler = sizing.threshold(replicas, &played)?;
            plan.warnings.extend(played.doubts);
        } else {
            let alone = Scenario { replicas: AMPLE_REPLICAS, has_doubts: true, ..scenario };
            plan.warnings.extend(self.play(&sizing.steady, &alone)?.doubts);
        }
        plan.warnings.extend(self.caveats());
        plan.warnings.extend(self.trace().into_iter().flat_map(|(_, rows)| rows.warnings()));
        let busiest_hour = plan.hours.iter().map(|hour| hour.replicas.unwrap_or(u32::MAX)).max();
        let buts =
            [(often_misses == Some(true), OFTEN_MISSES), (replicas.is_some() && busiest_hour > replicas, BUSIER_HOURS)];
        let buts = Vec::from_iter(buts.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words));
        plan.message = buts.iter().fold(in_words(&plan, least), |message, but| format!("{message}; but {but}"));
        plan.warnings.extend(buts.into_iter().map(String::from));
        Ok(plan)
    }
}

impl Sizing<'_> {
    /// It starts from the scenario's replicas. With the answer comes the most that were too few.
    fn fewest(&self, scenario: &Scenario) -> anyhow::Result<(Option<u32>, Option<Played>)> {
        let mut too_few = None;
        let found = fewest(scenario.replicas, |replicas| {
            let played = self.forecaster.play(&self.steady, &Scenario { replicas, ..scenario.clone() })?;
            let attempt = attempt(&played, replicas);
            too_few = Some(played).filter(|_| !attempt.passed).or(too_few.take());
            Ok(attempt)
        })?;
        Ok((found, too_few))
    }

    /// One more, if the run as it is written would often miss by chance. It also says if that would miss even so.
    fn with_room_for_chance(&self, least: u32) -> anyhow::Result<(u32, bool)> {
        let is_shorter = |(written, steady): (&Stage, &Stage)| match steady.requests {
            Some(requests) => {
                written.requests.map_or(seconds(written) <= Some(LONGEST_CLOSED_S), |count| count <= requests)
            }
            None => seconds(written) <= seconds(steady),
        };
        let are_shorter = self.written.load.stages.iter().zip(&self.steady.load.stages).all(is_shorter);
        let spec = if are_shorter { &self.written } else { &self.steady };
        let misses = |replicas: u32| {
            let (mut draws, mut requests, mut misses) = (0, 0, 0);
            while draws < 2 || (draws < DRAWS && requests < DRAWN_REQUESTS) {
                draws += 1;
                let scenario = Scenario::of(replicas, self.forecaster.seed() + draws);
                let Played { ledger, verdict, .. } = self.forecaster.play(spec, &scenario)?;
                requests += ledger.stages.iter().map(|stage| stage.report.summary.requests.sent).sum::<u64>();
                misses += u64::from(verdict.reason == Reason::SloMissed);
            }
            anyhow::Ok(misses.saturating_sub(draws / DRAWS))
        };
        let many = misses(least)?;
        let fewer = if many > 0 { misses(least + 1)? } else { 0 };
        Ok((least + u32::from(fewer < many), fewer > 0))
    }

    /// With its stage counted among all of the spec's.
    fn in_the_written_run(&self, cause: Diagnosis, spec: &BenchmarkRunSpec) -> Diagnosis {
        let mut enforced = (1..).zip(&spec.load.stages).filter(|(_, stage)| stage.enforce);
        Diagnosis { stage: enforced.nth(cause.stage as usize - 1).map_or(1, |(number, _)| number), ..cause }
    }

    fn hours(&self, mut guess: u32) -> anyhow::Result<Vec<HourPlan>> {
        let Some((times, rows)) = self.forecaster.trace() else { return Ok(Vec::new()) };
        let (mut hours, mut start) = (Vec::new(), 0);
        // A conversation's times depend on its replies, so it has no hour of its own.
        let is_long = times.conversations().is_none() && times.due(rows.used.saturating_sub(1)) > Some(LONG_TRACE);
        for hour in (1..=MAX_HOURS).take_while(|_| is_long) {
            let end =
                (start..rows.used).find(|position| times.due(*position) >= Some(HOUR * hour)).unwrap_or(rows.used);
            let scenario = Scenario { part: Some(start..end), ..Scenario::of(guess, self.forecaster.seed()) };
            let replicas = if start < end { self.fewest(&scenario)?.0 } else { Some(0) };
            hours.push(HourPlan { hour, requests: end - start, replicas });
            (guess, start) = (replicas.unwrap_or(guess).max(1), end);
            if end == rows.used {
                break;
            }
        }
        Ok(hours)
    }

    /// Of output, and of input and output. Each stage counts for as long as it is written to last.
    fn tokens_per_second(&self, played: &Played) -> [f64; 2] {
        let (mut tokens, mut time) = ([0.0; 2], 0.0);
        for (index, stage) in played.ledger.stages.iter().map(|stage| &stage.report).enumerate() {
            let (counts, requests) = (stage.summary.tokens.clone().unwrap_or_default(), stage.summary.requests);
            let (written, rate) =
                (self.written.load.stages.get(index), stage.rate.or(stage.achieved_rate).unwrap_or(0.0));
            let length =
                written.and_then(|it| seconds(it).or(it.requests.map(|count| count as f64 / rate))).unwrap_or(1.0);
            let [input, output] =
                [counts.input, counts.output].map(|all| all.unwrap_or(0) as f64 / requests.sent as f64);
            tokens = [tokens[0] + output * rate * length, tokens[1] + (input + output) * rate * length];
            time += length;
        }
        tokens.map(|tokens| tokens / time)
    }

    /// From the most load of this kind that these replicas could take. A closed loop is taken as it is.
    fn threshold(&self, replicas: u32, planned: &Played) -> anyhow::Result<Option<ScaleThreshold>> {
        let is_open = self.steady.load.stages.iter().all(|stage| stage.rate.is_some());
        if is_a_burst(planned) {
            return Ok(None);
        }
        let (mut at_the_edge, mut passed, mut missed) = (busiest(planned, replicas), 1.0, None::<f64>);
        while is_open && passed < MOST_HASTE && missed.is_none_or(|missed| missed > passed * HASTE_PRECISION) {
            let haste = missed.map_or(passed * passed.clamp(1.25, 2.0), |missed| (passed * missed).sqrt());
            let mut faster = self.written.clone();
            faster.load.stages.iter_mut().for_each(|stage| stage.rate = stage.rate.map(|rate| rate * haste));
            let played = self
                .forecaster
                .play(&steady(&faster), &Scenario { haste, ..Scenario::of(replicas, self.forecaster.seed()) })?;
            match attempt(&played, replicas).passed && !is_a_burst(&played) {
                true => (at_the_edge, passed) = (busiest(&played, replicas), haste),
                false => missed = Some(haste),
            }
        }
        let [in_flight, running] = at_the_edge.map(|requests| format!("{:.2e}", requests / TOLERANCE).parse().ok());
        Ok(in_flight
            .zip(running)
            .filter(|(_, running)| *running > 0.0)
            .map(|(in_flight, running)| ScaleThreshold { in_flight, running }))
    }
}

fn attempt(played: &Played, replicas: u32) -> Attempt {
    let Played { ledger, verdict, .. } = played;
    let falls_behind = ledger.stages.iter().any(|stage| stage.queue_growth.is_some());
    Attempt {
        passed: verdict.reason == Reason::SloMet && !falls_behind,
        margin: ledger.stages.iter().filter_map(|stage| ledger.margin(stage)).fold(100.0, f64::min),
        in_flight: busiest(played, replicas)[0],
    }
}

fn is_a_burst(played: &Played) -> bool {
    let is_short = |StageReport { rate, concurrency, summary, achieved_rate, .. }: &StageReport| {
        let sending_ms = achieved_rate.map_or(0.0, |rate| summary.requests.sent as f64 / rate * 1000.0);
        let is_a_trace = rate.is_none() && concurrency.is_none();
        is_a_trace && summary.e2e_ms.is_some_and(|ms| sending_ms < ms.mean * SHORTEST_IN_REPLIES)
    };
    played.ledger.stages.iter().any(|stage| is_short(&stage.report))
}

/// A replica's requests in flight, and those that have a token, in the stage with most. It is Little's law.
fn busiest(played: &Played, replicas: u32) -> [f64; 2] {
    let of_stage = |StageReport { summary, achieved_rate, .. }: &StageReport| {
        let unanswered = if summary.failures.contains_key("timeout") { f64::INFINITY } else { 0.0 };
        let (e2e, ttft) = (summary.e2e_ms.map_or(unanswered, |ms| ms.mean), summary.ttft_ms.map_or(0.0, |ms| ms.mean));
        [e2e, e2e - ttft].map(|millis| achieved_rate.unwrap_or(0.0) * millis / 1000.0 / f64::from(replicas))
    };
    let stages = played.ledger.stages.iter().map(|stage| of_stage(&stage.report));
    stages.max_by(|one, other| one[0].total_cmp(&other[0])).unwrap_or_default()
}

fn cause(too_few: &Played) -> Option<Diagnosis> {
    let causes = &too_few.ledger.missed_stage()?.diagnosis;
    causes.iter().find(|it| it.cause != Cause::Unknown).cloned()
}

fn in_words(plan: &ReplicaPlan, least: Option<u32>) -> String {
    let binds = plan.binds.as_ref().map(|binds| format!("{}: {}", binds.cause, binds.evidence));
    let Some((replicas, least)) = plan.replicas.zip(least) else {
        let why = binds.unwrap_or_else(|| format!("{MAX_REPLICAS} are too few"));
        return format!("by a forecast, no number of replicas meets the SLO; {why}");
    };
    let range = match (plan.replicas_if_faster.unwrap_or(replicas), plan.replicas_if_slower) {
        (fewest, Some(most)) if fewest == most => String::new(),
        (fewest, Some(most)) => format!(" ({fewest} to {most} within the engine's error)"),
        (_, None) => " (within the engine's error, no number may)".into(),
    };
    let chance = if least < replicas {
        format!("; {least} would on average, but often miss in a single run")
    } else {
        String::new()
    };
    let binds = binds.map(|binds| format!("; with {}, what binds is {binds}", least - 1)).unwrap_or_default();
    let subject = if replicas == 1 { "1 replica meets".into() } else { format!("{replicas} replicas meet") };
    format!("by a forecast, {subject} the SLO{range}{chance}{binds}")
}
