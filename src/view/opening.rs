//! How a run's page opens for a reader who does not know the product: one sentence, what was run, and the terms.

use super::{
    figures::{figure, money},
    page::Page,
};
use crate::{
    api::{Cause, ModelObjective, Outcome, Report, StageReport},
    base::digits::percent_of,
};

pub const TERMS: [(&str, &str); 12] = [
    ("SLO", "The latency targets, and the share of requests that must meet them."),
    (
        "Good",
        "A request that succeeded within every target. Their share is the attainment, and their rate the goodput.",
    ),
    ("Token", "The unit in which a model reads and writes: about three quarters of an English word."),
    ("TTFT", "Time to first token: how long a user waits for a reply to start."),
    ("TPOT", "Time per output token: the mean time for each later token of a reply. ITL is each single gap."),
    ("NTPOT", "A request's whole time, divided by the tokens of its reply."),
    ("p95", "The time that 95% of requests were within. p50, p90 and p99 are alike."),
    ("95% interval", "The range that the true figure very likely lies in, given how few requests were sent."),
    ("Stage", "A spell of steady load: so many requests a second, or so many kept in flight."),
    ("Batch", "The requests that a server works on at once. Those are running, and the others are waiting."),
    (
        "KV cache",
        "A server's memory of its requests. When it is full, requests wait or are preempted: put back in the queue.",
    ),
    ("Send lag, read lag", "How late the measuring client itself was. Both should be a few milliseconds."),
];

impl Page {
    pub(super) fn open(&mut self, report: &Report) {
        let mark = match (&report.forecast, &report.about) {
            (Some(_), _) => "By a forecast, and not a measurement, ",
            (_, Some(about)) if about.simulated => "On a simulator, and not a real server, ",
            _ => "",
        };
        let sentence = sentence(report);
        let (first, rest) = sentence.split_at(1);
        self.lead(&if mark.is_empty() { first.to_uppercase() + rest } else { format!("{mark}{sentence}") });
        if let Some(about) = &report.about {
            about.date.iter().for_each(|date| self.fact("Date", date.0.strftime("%Y-%m-%d %H:%M UTC")));
            self.fact("Target", format!("{}{}", about.target, if about.simulated { " (a simulator)" } else { "" }));
            self.fact("Image", about.images.join(", "));
            about.replicas.iter().for_each(|replicas| self.fact("Replicas", replicas));
            self.fact("Workload", &about.workload);
            self.fact("Load", &about.load);
        }
        let names = Vec::from_iter(report.objectives.iter().map(|it| &*it.model));
        self.fact(
            "Model",
            if report.forecast.is_some() && names.len() == 1 { String::new() } else { names.join(", ") },
        );
        let mut slos = Vec::from_iter(report.objectives.iter().filter_map(slo));
        slos.dedup();
        self.fact("SLO", slos.join("; "));
        if let Some(cost) = report.cost {
            let [output, all] = [cost.per_million_good_output_tokens, cost.per_million_good_tokens].map(money);
            let basis =
                format!("paying for {} at {} an hour, under this run's load", cost.replicas, cost.price_per_hour);
            let prices = match cost.per_million_good_output_tokens {
                Some(_) => format!("{output} for a million good output tokens, or {all} with their input"),
                None => format!("{all} for a million good tokens"),
            };
            self.fact("Cost", format!("{prices} ({basis})"));
            if let Some(stage) = cost.cheapest_stage {
                self.fact(
                    "At best",
                    format!(
                        "{} for a million good output tokens, at the load of stage {stage}",
                        money(cost.in_cheapest_stage)
                    ),
                );
            }
        }
        self.terms = &TERMS;
    }
}

fn slo(it: &ModelObjective) -> Option<String> {
    let limits =
        [("a first token in", it.ttft_ms), ("each later one in", it.tpot_ms), ("the whole reply in", it.e2e_ms)];
    let limits = Vec::from_iter(limits.into_iter().filter_map(|(what, ms)| Some(format!("{what} {} ms", ms?))));
    let limits = if limits.is_empty() { "a reply".into() } else { limits.join(", and ") };
    Some(format!("{}% of requests get {limits}", it.attainment_percent?))
}

/// It starts with a small ASCII letter.
fn sentence(report: &Report) -> String {
    let standings = || report.stages.iter().filter_map(|stage| standing(report, stage));
    let because =
        report.diagnosis.first().and_then(|it| because(it.cause)).map(|why| format!(", most likely because {why}"));
    let because = because.unwrap_or_default();
    match (report.outcome, report.capacity.as_ref().and_then(|capacity| capacity.rate)) {
        (None, _) => "the run has not ended yet.".into(),
        (Some(Outcome::SloMet), Some(rate)) => {
            format!("the service meets its targets at up to {rate} requests a second.")
        }
        (Some(Outcome::SloMissed), Some(rate)) => {
            format!(
                "the service meets its targets only up to {rate} requests a second, which is less than is needed{because}."
            )
        }
        (Some(Outcome::SloMet), _) => match standings().rfind(|(margin, _)| *margin >= 0.0) {
            Some((_, words)) => format!("the service met its targets: {words}."),
            None => "the service met its targets.".into(),
        },
        (Some(Outcome::SloMissed), _) => {
            let diagnosed =
                report.diagnosis.first().and_then(|it| report.stages.get((it.stage as usize).checked_sub(1)?));
            match diagnosed
                .and_then(|stage| standing(report, stage))
                .or_else(|| standings().find(|(margin, _)| *margin < 0.0))
            {
                Some((_, words)) => format!("the service missed its targets{because}: {words}."),
                None => format!("the service missed its targets{because}."),
            }
        }
        (Some(Outcome::Measured), _) => {
            let tokens = report.stages.iter().filter_map(|stage| stage.summary.throughput?.written());
            let most = tokens
                .reduce(f64::max)
                .map(|most| format!(", and wrote up to {} tokens a second", figure(Some(most), None)));
            format!("the service was measured with no target to meet{}.", most.unwrap_or_default())
        }
        (Some(Outcome::Regressed), _) => {
            "the service has become slower than in the run that it was held against.".into()
        }
        (Some(Outcome::Inconclusive), _) => "this run does not show whether the service meets its targets.".into(),
        (Some(Outcome::Aborted), _) => "the run was stopped before it had a result.".into(),
    }
}

/// By how many points the stage's worst model passed its target, and the same in words.
fn standing(report: &Report, stage: &StageReport) -> Option<(f64, String)> {
    let models = stage.models.iter().zip(&report.objectives);
    let figures = models.filter_map(|(model, it)| Some((model, model.attainment_percent?, it.attainment_percent?)));
    let (model, attained, target) = figures.min_by(|one, other| (one.1 - one.2).total_cmp(&(other.1 - other.2)))?;
    let rate = stage.rate.map(|rate| match stage.ramp_to {
        Some(end) => format!("from {rate} to {end} requests a second, "),
        None => format!("at {rate} requests a second, "),
    });
    let load = rate.or(stage.concurrency.map(|slots| format!("with {slots} in flight, "))).unwrap_or_default();
    let whose = if stage.models.len() > 1 { format!(" to {}", model.name) } else { String::new() };
    // Rounding down must not make a pass read as a miss.
    let shown = Some(percent_of(attained, model.sent))
        .filter(|it| attained < target || it.parse().is_ok_and(|it: f64| it >= target));
    let shown = shown.unwrap_or(attained.to_string());
    Some((
        attained - target,
        format!("{load}{shown}% of requests{whose} were answered in time, where {target}% must be"),
    ))
}

fn because(cause: Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::BatchLimit => "a server is set to work on too few requests at once",
        Cause::KvCacheFull => "a server's memory for requests was full",
        Cause::ComputeBound => "the load is more than the servers can compute",
        Cause::SlowWhenIdle => "a server is too slow even with no other load",
        Cause::SlowPod => "one server is slower than the others",
        Cause::UnevenRouting => "one server got more than its share of the load",
        Cause::CacheMisses => "repeated parts of prompts were computed again",
        Cause::Errors => "requests failed",
        Cause::OtherTraffic => "the servers were also serving others",
        Cause::Unknown => return None,
    })
}
