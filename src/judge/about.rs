//! A spec in words, and what its tokens cost.

use crate::{
    api::{
        About, BenchmarkRunSpec, Cost, Distribution, Length, Load, Report, Route, ServiceRoute, Stage, StageReport,
        Target, Workload,
    },
    base::{digits::six_digits, text::clip},
};

const MOST_STAGES: usize = 12;

impl About {
    pub(crate) fn of(spec: &BenchmarkRunSpec) -> Self {
        let (target, workload, load) = (clip(&target(&spec.target), 300), workload(spec), load(&spec.load));
        Self { target, workload, load, ..Self::default() }
    }
}

impl Cost {
    /// With no `replicas`, it takes those of the report, or else one.
    pub(crate) fn of(report: &Report, price_per_hour: f64, replicas: Option<u32>) -> Self {
        let of_stages = report.stages.iter().find_map(|stage| Some(stage.server?.pods));
        let replicas = replicas.or(report.about.as_ref().and_then(|about| about.replicas)).or(of_stages).unwrap_or(1);
        let goodput = report.summary.as_ref().and_then(|summary| summary.goodput);
        let of = |tokens: Option<f64>| per_million(price_per_hour * f64::from(replicas), tokens?);
        let has_met = |stage: &StageReport| {
            let mut models = stage.models.iter().zip(&report.objectives).filter(|(model, _)| model.sent > 0);
            models.all(|(model, objective)| model.attainment_percent >= objective.attainment_percent)
        };
        // A search's summary is its best stage already.
        let stages = (1..)
            .zip(&report.stages)
            .filter(|(_, it)| report.stages.len() > 1 && report.capacity.is_none() && has_met(it));
        let costs = stages.filter_map(|(number, it)| Some((number, of(it.summary.goodput?.output_tokens_per_second)?)));
        let (cheapest_stage, in_cheapest_stage) = costs.min_by(|one, other| one.1.total_cmp(&other.1)).unzip();
        Self {
            cheapest_stage,
            in_cheapest_stage,
            price_per_hour,
            replicas,
            per_million_good_output_tokens: of(goodput.and_then(|rates| rates.output_tokens_per_second)),
            per_million_good_tokens: of(goodput.and_then(|rates| rates.tokens_per_second)),
        }
    }
}

pub fn per_million(cost_per_hour: f64, tokens_per_second: f64) -> Option<f64> {
    six_digits(cost_per_hour / 3600.0 / tokens_per_second * 1e6)
}

/// The part of the prompts that a cache would have if it forgot nothing. A file's prompts are not known here.
pub(super) fn shared_percent(workload: &Workload) -> Option<f64> {
    let shared = workload.shared_prefix.as_ref()?;
    let [prefix, question, reply] = [&shared.prefix_tokens, &shared.question_tokens, &shared.output_tokens].map(mean);
    let turns = f64::from(shared.turns.unwrap_or(1));
    let input = turns * (prefix + question) + turns * (turns - 1.0) / 2.0 * (question + reply);
    let fresh = turns * question + (turns - 1.0) * reply;
    Some((1.0 - fresh / input) * 100.0)
}

fn mean(length: &Length) -> f64 {
    length.mean.map_or_else(|| length.min.iter().chain(&length.max).map(|it| f64::from(*it) / 2.0).sum(), f64::from)
}

fn target(target: &Target) -> String {
    let directly = |is_direct: bool| if is_direct { ", each pod called directly" } else { "" };
    match (&target.service, &target.inference_pool) {
        (Some(service), _) => format!("Service {}{}", service.name, directly(service.route == ServiceRoute::Pods)),
        (_, Some(pool)) => format!("InferencePool {}{}", pool.name, directly(pool.route == Route::Pods)),
        _ => target.url.clone().unwrap_or_default(),
    }
}

fn workload(BenchmarkRunSpec { workload, target, .. }: &BenchmarkRunSpec) -> String {
    let reply = |lead: &str, tokens| {
        if target.protocol.has_reply() { format!(", and {lead} {}", length(tokens)) } else { String::new() }
    };
    let prompts = match workload {
        Workload { random: Some(it), .. } => {
            let (prompt, reply) = (length(&it.input_tokens), reply("replies of", &it.output_tokens));
            format!("prompts of {prompt} tokens with nothing in common{reply}")
        }
        Workload { shared_prefix: Some(it), .. } => {
            let [prefix, question] = [&it.prefix_tokens, &it.question_tokens].map(length);
            let turns = it.turns.filter(|turns| *turns > 1).map(|turns| format!(", in sessions of {turns} turns"));
            let (groups, reply, turns) = (it.groups, reply("a reply of", &it.output_tokens), turns.unwrap_or_default());
            format!("one of {groups} prefixes of {prefix} tokens, a question of {question}{reply}{turns}")
        }
        Workload { dataset: Some(_), .. } => "prompts from a dataset".into(),
        _ => "the requests of a recorded trace".into(),
    };
    let images = workload.images.map(|it| format!("images of {}x{}, {} to a question", it.width, it.height, it.count));
    let batch = (!target.protocol.has_reply()).then(|| format!("embedded {} at a time", workload.batch.unwrap_or(1)));
    Vec::from_iter([prompts].into_iter().chain(images).chain(batch)).join("; ")
}

fn length(length: &Length) -> String {
    match (length.distribution, length.min.zip(length.max)) {
        (Distribution::Uniform, Some((least, most))) => format!("{least} to {most}"),
        _ if length.std_dev > 0.0 => format!("about {}", mean(length)),
        _ => mean(length).to_string(),
    }
}

fn load(load: &Load) -> String {
    let stage = |stage: &Stage| {
        let ramp = stage.ramp_to.map(|end| format!(" to {end}")).unwrap_or_default();
        let rate = stage.rate.map(|rate| format!("{rate}{ramp} requests a second"));
        let pace = rate.or(stage.concurrency.map(|slots| format!("{slots} in flight"))).unwrap_or_default();
        let extent = stage.duration.map(|time| time.to_string()).or(stage.requests.map(|it| format!("{it} requests")));
        format!("{pace} for {}{}", extent.unwrap_or_default(), if stage.enforce { "" } else { " (not judged)" })
    };
    let more = load.stages.len().checked_sub(MOST_STAGES).filter(|more| *more > 0).map(|more| format!("{more} more"));
    let stages = Vec::from_iter(load.stages.iter().take(MOST_STAGES).map(stage).chain(more)).join(", then ");
    let repeats = load.repeats.filter(|times| *times > 1).map(|times| format!(", {times} times")).unwrap_or_default();
    let hang_ups = load.hang_up.map(|it| format!("; {}% of callers hang up", it.percent)).unwrap_or_default();
    let shape = match &load.search {
        Some(search) => format!("a search between {} and {} requests a second", search.min_rate, search.max_rate),
        None if stages.is_empty() => format!("the times of the trace{repeats}"),
        None => stages + &repeats,
    };
    shape + &hang_ups
}
