//! How long a load will take, judged from the rounds so far. It errs on the slow side, to keep the budget.

use super::{round::Round, script::SCRIPT};
use crate::api::StageReport;

/// Of one pod.
pub(super) struct Speed {
    /// For each token of a reply, on an idle pod.
    step_ms: f64,
    /// For each token of a prompt that is not cached.
    pub prefill_ms: f64,
    /// The highest concurrency so far, and what a token of a reply took under it, prefills aside.
    heaviest: (f64, f64),
}

/// The means of a closed loop's requests.
struct Means {
    concurrency: f64,
    is_cold: bool,
    uncached: f64,
    reply: f64,
    ttft_ms: f64,
    tpot_ms: f64,
    e2e_ms: f64,
}

/// The mean tokens of a stage's successful prompts and replies.
pub(super) fn mean_lengths(stage: &StageReport) -> Option<[f64; 2]> {
    let (tokens, count) = (stage.summary.tokens.as_ref()?, stage.summary.requests.succeeded);
    let totals = [tokens.input.or(tokens.asked_input)?, tokens.output?];
    (count > 0).then(|| totals.map(|total| (total as f64 / count as f64).max(1.0)))
}

impl Means {
    fn of(stage: &StageReport, shared: f64, pods: f64) -> Option<Self> {
        let ([prompt, reply], summary) = (mean_lengths(stage)?, &stage.summary);
        Some(Self {
            concurrency: (f64::from(stage.concurrency?) / pods).max(1.0),
            is_cold: shared == 0.0,
            uncached: prompt * (1.0 - shared),
            reply,
            ttft_ms: summary.ttft_ms?.mean,
            tpot_ms: summary.tpot_ms?.p50,
            e2e_ms: summary.e2e_ms?.mean,
        })
    }
}

impl Speed {
    /// `None` until a lone cold request has been timed.
    pub fn of(done: &[Round], pods: f64) -> Option<Self> {
        let stages = done
            .iter()
            .zip(&SCRIPT)
            .flat_map(|(round, shape)| round.stages.iter().filter_map(|stage| Means::of(stage, shape.shared, pods)));
        let stages: Vec<_> = stages.collect();
        let lone = || stages.iter().filter(|it| it.is_cold && it.concurrency == 1.0);
        let step_ms = lone().map(|it| it.tpot_ms).reduce(f64::min)?.max(0.01);
        // The longer the prompt, the less of its TTFT is overhead.
        let longest = lone().max_by(|one, other| one.uncached.total_cmp(&other.uncached))?;
        let prefill_ms = (longest.ttft_ms - step_ms).max(longest.ttft_ms / 4.0).max(0.01) / longest.uncached;
        let busiest = stages.iter().max_by(|one, other| one.concurrency.total_cmp(&other.concurrency))?;
        let decoding_ms = busiest.e2e_ms - busiest.concurrency * busiest.uncached * prefill_ms;
        Some(Self { step_ms, prefill_ms, heaviest: (busiest.concurrency, (decoding_ms / busiest.reply).max(step_ms)) })
    }

    /// What a token of a reply takes, prefills aside. Past the heaviest load so far, the batch is taken to be full.
    pub fn token_ms(&self, concurrency: f64) -> f64 {
        let (most, ms) = self.heaviest;
        if concurrency >= most {
            return ms * concurrency / most;
        }
        self.step_ms + (ms - self.step_ms) * (concurrency - 1.0) / (most - 1.0)
    }

    /// The time in which each of so many requests gets its reply. A pod's prefills wait for each other.
    pub fn wave_ms(&self, concurrency: f64, uncached: f64, reply: f64) -> f64 {
        concurrency * uncached * self.prefill_ms + reply * self.token_ms(concurrency)
    }
}
