//! An engine and its predictions in words, as `inferslo fit` and `predict` print them.

use std::{fmt, iter::zip};

use super::{
    figures::{Errors, Figures},
    fit::FOLDS,
    limits::KnownLimits,
    model::{EngineModel, FitErrors},
    ranges::Ranges,
    run::{Run, Sent},
    simulation::Simulated,
};

const MEANINGS: [&str; 11] = [
    "each step",
    "each prompt token in a step",
    "each request that a step decodes",
    "each stored token of those requests",
    "each pair of a prompt token and an earlier one",
    "each token of those requests, if the step prefills",
    "a step of many tokens, in a mixture of experts",
    "to the server and back",
    "each token that a step delivers",
    "taking in a request",
    "winding up a request",
];

impl fmt::Display for EngineModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Coefficients, in ms")?;
        for ((name, millis), meaning) in zip(self.costs.named(), MEANINGS) {
            writeln!(f, "  {name:13} {:>10}  {meaning}", three_digits(millis))?;
        }
        let limits = KnownLimits::from(self.limits).named();
        let limits = limits.map(|(name, value)| format!("{name} {}", value.as_deref().unwrap_or("unknown")));
        writeln!(f, "\nLimits\n  {}", limits.join(", "))?;
        let Ranges { input_tokens, uncached_tokens, output_tokens, batch, .. } = self.ranges;
        let [input, uncached, output] =
            [input_tokens, uncached_tokens, output_tokens].map(|[a, b]| format!("{a} to {b}"));
        writeln!(
            f,
            "\nSeen\n  prompts of {input} tokens ({uncached} uncached), replies of {output}, batches up to {}",
            batch[1]
        )?;
        self.write_errors(f)?;
        if let Some(misfit) = self.misfit() {
            writeln!(f, "\nDo not rely on this engine: {misfit}.")?;
        }
        if !self.blind_spots.is_empty() {
            writeln!(f, "\nWhat the runs could not show")?;
        }
        self.blind_spots.iter().try_for_each(|spot| writeln!(f, "  - {spot}"))
    }
}

impl EngineModel {
    fn write_errors(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let title = match self.is_held_out() {
            true if self.runs.len() > FOLDS => {
                "Errors in %, of each run when the fifth of them that it is in is left out"
            }
            true => "Errors in %, of each run when it is left out of the fit",
            false => "Errors in %, on the run that was fitted; with no other, none could be left out",
        };
        writeln!(
            f,
            "\n{title}\n  {:>8} {}  run",
            "requests",
            Errors::NAMES.map(|name| format!("{name:>10}")).join(" ")
        )?;
        let mut line = |requests: usize, errors: FitErrors, name: &str| {
            let cell = |error: Option<f64>| error.map_or(format!("{:>10}", "-"), |error| format!("{error:10.1}"));
            let cells = errors.held_out.unwrap_or(errors.fitted).all().map(cell).join(" ");
            writeln!(f, "  {requests:8} {cells}  {}", name.escape_debug())
        };
        self.runs.iter().try_for_each(|run| line(run.requests, run.errors, &run.name))?;
        if self.runs.len() > 1 {
            line(self.runs.iter().map(|run| run.requests).sum(), self.errors, "median")
        } else {
            Ok(())
        }
    }
}

/// The headline figures of a prediction. If any requests were measured, it is of those, and their figures stand beside it.
pub fn in_words(run: &Run, predicted: &[Simulated]) -> String {
    let scored = run.scored().count();
    let chosen: fn(&Sent) -> bool = if scored > 0 { |sent| sent.latency.is_some() } else { |_| true };
    let answered = zip(&run.requests, predicted).filter(|(sent, it)| chosen(sent) && it.latency.is_some()).count();
    let measured = Figures::measured(run).headline();
    let headline = Figures::simulated(run, predicted, chosen).headline();
    let figure = |index: usize| {
        let is_throughput = index == headline.len() - 1;
        let number =
            |it: f64, requests: usize| three_digits(if is_throughput { it * requests as f64 * 1e3 } else { it });
        let beside = measured[index].filter(|_| scored > 0).map(|it| format!(" (measured {})", number(it, scored)));
        let unit = if is_throughput { "req/s" } else { "ms" };
        Some(format!(
            "{} {} {unit}{}",
            Errors::NAMES[index],
            number(headline[index]?, answered),
            beside.unwrap_or_default()
        ))
    };
    let timeouts = predicted.iter().filter(|it| it.latency.is_none()).count();
    let timeouts = (timeouts > 0).then(|| format!("{timeouts} of {} requests time out", predicted.len()));
    Vec::from_iter((0..headline.len()).filter_map(figure).chain(timeouts)).join(", ")
}

fn three_digits(number: f64) -> String {
    match number {
        0.0 => "0".into(),
        ..0.001 => format!("{number:.2e}"),
        _ => format!("{number:.*}", (2.0 - number.log10().floor()).max(0.0) as usize),
    }
}
