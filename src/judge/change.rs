//! How much worse one figure has become, and whether that is more than noise.

use std::fmt;

use super::{
    estimate::{Estimate, margin_between_repeats},
    figures::{BaselineFigures, Figure},
};
use crate::{
    api::{Comparison, Range},
    base::digits::{decimals_known, rounded},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    pub figure: Figure,
    baseline: f64,
    measured: f64,
    /// In percent, as all here are.
    worse: Estimate,
    /// The same of a usual request. A p95 rests on a few requests, but this rests on all.
    usually_worse: Option<Estimate>,
}

/// Where a change stands to its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Within,
    WithinNoise,
    Regressed,
}

impl Change {
    /// `values` are the figure's, before and after.
    pub(super) fn of(figure: Figure, runs: [&BaselineFigures; 2], values: [f64; 2]) -> Self {
        let noises = runs.map(|run| run.noise.get(&figure).cloned().unwrap_or_default());
        let [before, after] = [0, 1].map(|run| noises[run].estimate.unwrap_or(Estimate::exact(values[run])));
        let blocks = noises[0].blocks.iter().zip(&noises[1].blocks).filter_map(|(before, after)| before.zip(*after));
        let medians = || Some(noises[1].median?.percent_over(noises[0].median.filter(|it| it.value > 0.0)?));
        // A search's goodput follows from the rate that it ended at, which its blocks say nothing of.
        let usual = Estimate::percent_over_in_pairs(blocks).or_else(medians).filter(|_| runs[1].limited_by.is_none());

        let as_worse = |rise: Estimate| if figure == Figure::Goodput { rise.negated() } else { rise };
        let margin = margin_between_repeats(noises.each_ref().map(|noise| &noise.repeats[..]));
        let usual_margin = margin_between_repeats(noises.each_ref().map(|noise| &noise.repeat_medians[..]));
        Self {
            figure,
            baseline: values[0],
            measured: values[1],
            worse: as_worse(after.percent_over(before)).at_least_as_wide_as(margin),
            usually_worse: usual.map(|usual| as_worse(usual).at_least_as_wide_as(usual_margin)),
        }
    }

    pub(super) fn standing(&self, allowed_percent: f64) -> Standing {
        if self.comparison().regression_percent <= allowed_percent {
            Standing::Within
        } else if self.past(allowed_percent).any(|worse| worse.value > worse.under) {
            Standing::Regressed
        } else {
            Standing::WithinNoise
        }
    }

    /// Whether the truth may be twice the limit.
    pub(super) fn could_hide_twice(&self, allowed_percent: f64) -> bool {
        let own = self.usually_worse.filter(|_| self.figure == Figure::Goodput).unwrap_or(self.worse);
        own.value + own.over > allowed_percent * 2.0
    }

    /// How many times as many requests would bring the noise under the limit, so that no answer could lie within it.
    pub(super) fn times_more_needed(&self, allowed_percent: f64) -> f64 {
        let noise = |worse: Estimate| worse.under / (1.0 + worse.value / 100.0);
        let needed = |worse: Estimate| {
            (noise(worse) / if allowed_percent > 0.0 { allowed_percent } else { worse.value }).powi(2)
        };
        self.past(allowed_percent).map(needed).fold(f64::INFINITY, f64::min).ceil().max(2.0)
    }

    pub(super) fn comparison(&self) -> Comparison {
        let Estimate { value, under, over } = self.worse;
        let [low, regression_percent, high] =
            [value - under, value, value + over].map(|it| (it * 1000.0).round() / 1000.0);
        let interval = Some(Range { low, high: Some(high) });
        Comparison { baseline: self.baseline, measured: self.measured, regression_percent, interval }
    }

    fn past(&self, allowed_percent: f64) -> impl Iterator<Item = Estimate> {
        [self.worse].into_iter().chain(self.usually_worse.filter(|usual| usual.value > allowed_percent))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.figure, self.comparison().in_words())?;
        match self.usually_worse.filter(|usual| self.worse.value <= self.worse.under && usual.value > usual.under) {
            Some(usual) if self.figure != Figure::Goodput => {
                write!(f, ", and a usual request's is {:.0}% worse", usual.value)
            }
            _ => Ok(()),
        }
    }
}

impl Comparison {
    /// Such as "went from 200 to 270, 35% worse (12 to 60%)".
    pub(crate) fn in_words(&self) -> String {
        let ends = self.interval.and_then(|range| Some([range.low, range.high?]));
        let margin = ends.map_or(0.0, |[low, high]| (high - low) / 2.0);
        let [baseline, measured] = [self.baseline, self.measured]
            .map(|it| rounded(it, decimals_known(self.baseline * margin / 100.0), f64::round));
        let is_worse = self.regression_percent > 0.0;
        let percent = |it: f64| {
            format!("{:.*}", decimals_known(margin).clamp(0, 1) as usize, if is_worse { it } else { 0.0 - it })
        };
        let range = ends.map(|[low, high]| if is_worse { [low, high] } else { [high, low] }.map(percent));
        let range = range.map(|[low, high]| format!(" ({low} to {high}%)")).unwrap_or_default();
        let way = if is_worse { "worse" } else { "better" };
        format!("went from {baseline} to {measured}, {}% {way}{range}", percent(self.regression_percent))
    }
}
