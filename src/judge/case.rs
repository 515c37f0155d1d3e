//! One model's requests in one stage, or in several together, held against its SLO.

use super::verdict::{Reason, Verdict};
use crate::{
    api::{Interval, Span},
    base::digits::{percent_of, rounded},
    measure::{CONFIDENCE_PERCENT, Clustering, Hang, ModelSlo, SloCounts, normal, percent, wilson},
};

pub(super) const MORE_CPU: &str = "give the workers more CPU, or raise load.workers";
/// Fewer misses than this in a small stage may be a cold start.
const FEWEST_TELLING_MISSES: u64 = 3;

pub(super) struct Case<'a> {
    pub label: String,
    pub model: &'a str,
    pub slo: &'a ModelSlo,
    pub counts: SloCounts,
    /// The requests of each stage, and how alike they are.
    pub parts: Vec<(u64, Clustering)>,
    pub hang: Option<Hang>,
}

impl Case<'_> {
    /// By how many points the target is passed.
    pub fn margin(&self) -> f64 {
        self.margin_with(self.good())
    }

    pub fn is_small(&self) -> bool {
        self.counts.sent() < self.slo.min_requests
    }

    /// Whether it is so bad that no number of good requests in other stages should outweigh it.
    pub fn misses_however_small(&self) -> bool {
        let (sent, most_good) = (self.counts.sent(), self.most_good());
        let is_telling = sent - most_good >= FEWEST_TELLING_MISSES || (sent > 0 && self.counts.succeeded.requests == 0);
        is_telling && wilson(most_good as f64 / sent as f64, sent as f64, CONFIDENCE_PERCENT).high < self.target()
    }

    pub fn too_few(&self) -> Option<Verdict> {
        let (label, sent, needed) = (&self.label, self.counts.sent(), self.slo.min_requests);
        let message = || format!("{label}: {sent} requests are fewer than slo.minRequests of {needed}; send more");
        self.is_small().then(|| Reason::TooFewRequests.because(message()))
    }

    /// Even if every doubt about a request is settled in its favour.
    pub fn missed(&self) -> Option<Verdict> {
        (self.margin_with(self.most_good()) < 0.0).then(|| {
            let slow = self.slo.limits.iter().filter_map(|(limit, allowed)| {
                let count = self.counts.over(*limit);
                (count > 0).then(|| format!("{count} over the {limit} limit of {}", Span(*allowed)))
            });
            let causes: Vec<_> = slow.chain(self.counts.failures_in_words()).collect();
            Reason::SloMissed.because(format!("{}; {}", self.describe(), causes.join(", ")))
        })
    }

    /// Neither a pass nor a miss can be blamed on the server.
    pub fn in_doubt(&self) -> Option<Verdict> {
        self.unproven().or_else(|| self.read_late()).or_else(|| self.short()).or_else(|| self.hung())
    }

    fn unproven(&self) -> Option<Verdict> {
        let (cause, _) = self.counts.unproven.commonest()?;
        (self.margin_with(self.good() + self.counts.excusable) < 0.0).then(|| {
            let limits: Vec<_> = self.counts.unproven_limits.0.keys().map(ToString::to_string).collect();
            Reason::Unproven.because(format!(
                "{}: {} of {} replies cannot be held against the {} limit, since {}; \
                 call the server with nothing in between, or set an e2e limit in its place",
                self.label,
                self.counts.unproven.total(),
                self.counts.sent(),
                limits.join(" or "),
                cause.explained(),
            ))
        })
    }

    fn read_late(&self) -> Option<Verdict> {
        (self.margin() < 0.0).then(|| {
            let (case, excusable) = (self.describe(), self.counts.excusable);
            Reason::ReadLag.because(format!(
                "{case}, but {excusable} missed by less than the client was late in reading them; {MORE_CPU}"
            ))
        })
    }

    fn short(&self) -> Option<Verdict> {
        let short = self.counts.short_and_good;
        (self.margin_with(self.good().saturating_sub(short)) < 0.0).then(|| {
            Reason::ShortReplies.because(format!(
                "{}, but {short} of the good replies were shorter than was asked for, and may have been cut off; \
                 if this server ends replies when it will, set target.ignoreEos: false",
                self.describe()
            ))
        })
    }

    pub fn hung(&self) -> Option<Verdict> {
        let hang = self.hang.filter(|hang| hang.percent > 100.0 - self.target())?;
        Some(Reason::RequestsHung.because(format!("{}, but {hang}", self.describe())))
    }

    /// Under `slo.confidencePercent`.
    pub fn uncertain(&self) -> Option<Verdict> {
        Some(Reason::Uncertain.because(self.straddles(self.slo.confidence_percent?)?))
    }

    /// In words, if the target lies inside the attainment's interval.
    pub fn straddles(&self, confidence_percent: f64) -> Option<String> {
        let (sent, target) = (self.counts.sent(), self.target());
        let independent: f64 = self.parts.iter().map(|(sent, it)| it.independent(*sent, confidence_percent)).sum();
        let interval @ Interval { low, high } =
            wilson(self.good() as f64 / sent as f64, independent, confidence_percent);
        (low < target && target <= high).then(|| {
            let needed = normal(confidence_percent).powi(2) * target * (100.0 - target) / self.margin().powi(2);
            let advice = match needed * sent as f64 / independent {
                needed @ 1.0..1e9 => format!("; about {} requests would tell", rounded(needed, -9, f64::ceil)),
                _ => String::new(),
            };
            let interval = interval.in_words();
            format!(
                "{}, and its {confidence_percent}% interval of {interval}% includes that target{advice}",
                self.describe()
            )
        })
    }

    pub fn describe(&self) -> String {
        let (good, sent, needed) = (self.good(), self.counts.sent(), self.target());
        let exact = percent(good, sent).unwrap_or_default();
        // Rounding down must not make a pass read as a miss.
        let shown =
            Some(percent_of(exact, sent)).filter(|it| exact < needed || it.parse().is_ok_and(|it: f64| it >= needed));
        format!(
            "{}: {}% good ({good} of {sent}) where {needed}% is required",
            self.label,
            shown.unwrap_or(exact.to_string())
        )
    }

    fn margin_with(&self, good: u64) -> f64 {
        (good * 100) as f64 / self.counts.sent() as f64 - self.target()
    }

    fn most_good(&self) -> u64 {
        self.good() + self.counts.excusable + self.counts.unproven.total()
    }

    fn good(&self) -> u64 {
        self.counts.good.requests
    }

    fn target(&self) -> f64 {
        self.slo.attainment_percent
    }
}
