//! What a fit's runs could not show, and so what its engine does not know.

use crate::{
    base::Seed,
    engine::{
        limits::KnownLimits,
        model::{ASSUMED, EngineModel},
        run::{Run, Sent},
        simulation::simulate,
    },
};

/// With fewer uncached tokens, a prefill is lost in the other costs.
const COLD_TOKENS: u32 = 100;
/// Attention is a small part of a shorter prompt's prefill.
const LONG_TOKENS: u32 = 8000;
/// Lengths or batches within this factor of each other are much the same.
const ALIKE: f64 = 1.5;
const FULL_KV_USAGE: f64 = 0.95;

/// `known` is the limits that were given, and those that were inferred.
pub fn blind_spots(engine: &EngineModel, runs: &[Run], known: [KnownLimits; 2]) -> Vec<String> {
    let spots = [of_prompts(engine, runs), of_batches(engine, runs), of_limits(engine, runs, known)];
    spots.into_iter().flatten().flatten().collect()
}

fn of_prompts(engine: &EngineModel, runs: &[Run]) -> Vec<Option<String>> {
    let uncached = runs.iter().flat_map(Run::scored).map(|(sent, _)| Sent::uncached_tokens(sent));
    let shortest_cold = uncached.filter(|tokens| *tokens >= COLD_TOKENS).min();
    let ([_, longest_cold], [_, longest]) = (engine.ranges.uncached_tokens, engine.ranges.input_tokens);
    let prefill = match shortest_cold {
        None => Some(format!(
            "no cold prompt: none had over {longest_cold} uncached tokens, so the cost of prefill is not known"
        )),
        Some(shortest) if are_alike([shortest, longest_cold]) => Some(format!(
            "no cold prompts of other lengths than about {longest_cold} tokens, so the cost of prefill may be mixed with delays"
        )),
        Some(_) => None,
    };
    let long = (longest < LONG_TOKENS).then(|| {
        format!("no prompt of over {longest} tokens, so attention is barely seen, and far longer ones are a guess")
    });
    let hits = runs
        .iter()
        .any(|run| run.hides_cache_hits)
        .then(|| "no counts of cached tokens, so prompts are taken as cold".into());
    vec![prefill, long, hits]
}

fn of_batches(engine: &EngineModel, runs: &[Run]) -> Vec<Option<String>> {
    let ([least, most], limit) = (engine.ranges.batch, engine.limits.max_num_seqs);
    let decoding =
        (engine.ranges.output_tokens[1] < 2).then(|| "no reply of over one token, so nothing of decoding".into());
    let light = (most > 1 && are_alike([least, most]))
        .then(|| format!("no light load: nearly all batches had {least} requests or more"));
    let heavy = (most < limit / 2)
        .then(|| format!("no full batch: at most {most} requests decoded at once, and the limit is {limit}"));
    let fills = |run: &Run| {
        simulate(run, engine.limits.with(run.limits), engine.costs, Seed(0))
            .iter()
            .any(|it| it.kv_usage >= FULL_KV_USAGE)
    };
    let kv_cache = match engine.limits.kv_cache_tokens {
        None => {
            Some("no full KV cache, nor its size, so it is taken as endless and heavier loads may look too good".into())
        }
        Some(_) => {
            (!runs.iter().any(fills)).then(|| "no full KV cache, so what preemption costs is not checked".into())
        }
    };
    vec![decoding, light, heavy, kv_cache]
}

fn of_limits(engine: &EngineModel, runs: &[Run], [given, inferred]: [KnownLimits; 2]) -> Vec<Option<String>> {
    let [used, given, inferred] = [engine.limits.into(), given, inferred].map(KnownLimits::named);
    let of_limit = |index: usize| {
        let (name, value) = (used[index].0, used[index].1.as_ref()?);
        let differs = |run: &Run| run.limits.named()[index].1.as_ref().is_some_and(|other| other != value);
        match (&given[index].1, &inferred[index].1) {
            (Some(_), _) => {
                runs.iter().any(differs).then(|| format!("no one {name}: the runs differ, and {value} is the last's"))
            }
            (None, Some(_)) => Some(format!("no {name}, so {value} is inferred from the latencies")),
            (None, None) => Some(format!("no {name}, so {value} {ASSUMED}")),
        }
    };
    (0..used.len()).map(of_limit).collect()
}

fn are_alike([least, most]: [u32; 2]) -> bool {
    f64::from(most) < f64::from(least) * ALIKE
}
