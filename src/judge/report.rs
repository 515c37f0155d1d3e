//! A ledger, as the report that people and tools read.

use std::collections::BTreeMap;

use super::{
    comparison::side_by_side, figures::BaselineFigures, finished_stage::FinishedStage, ledger::Ledger,
    verdict::Verdict, warnings::warnings,
};
use crate::api::{About, CurvePoint, Outcome, REPORT_SCHEMA_VERSION, Report, SampleCounts, StageReport};

impl Ledger {
    /// `seed` is the run's own, which that of a baseline may have replaced.
    pub fn report(&self, seed: u64, verdict: Option<&Verdict>) -> Report {
        let totals = &self.totals;
        let (headline, details) = self.headline().map(|it| ((it.summary, it.models), (it.spread, it.blocks))).unzip();
        let ((summary, models), (spread, blocks)) = (headline.unzip(), details.unzip());
        let of_verdict = verdict.iter().flat_map(|verdict| verdict.warnings.clone());
        let missed = self.missed_stage();
        let last = self.stages.iter().rfind(|stage| stage.enforced).or(self.stages.last());
        let mut report = Report {
            schema_version: Some(REPORT_SCHEMA_VERSION),
            outcome: verdict.map(Verdict::outcome),
            message: verdict.map(|verdict| verdict.message.clone()),
            seed: Some(self.paired_seed.unwrap_or(seed)),
            stages: self.stages.iter().map(|stage| stage.report.clone()).collect(),
            turns: totals.turns.by_turn(),
            conversations: totals.turns.by_conversation(),
            models: models.unwrap_or_default(),
            objectives: self.objectives.clone(),
            spread: spread.filter(|spread| !spread.ttft_ms.is_empty()),
            blocks: blocks.unwrap_or_default(),
            repeats: self.repeats.clone(),
            timeline: self.timeline.points(),
            capacity: self.capacity.clone(),
            basis: self.basis.clone(),
            baseline: BTreeMap::new(),
            curve: if self.stages.len() > 1 { self.curve() } else { Vec::new() },
            rows: self.rows.clone(),
            about: self.about.clone().map(|about| About { simulated: totals.is_simulated, ..about }),
            diagnosis: missed.map(|stage| stage.diagnosis.clone()).unwrap_or_default(),
            pods: missed.or(last).and_then(|stage| stage.pods.clone()),
            forecast: None,
            cost: None,
            server_limits: None,
            failure_examples: totals
                .failure_examples
                .iter()
                .map(|(class, text)| (class.to_string(), text.clone()))
                .collect(),
            warnings: warnings(self, summary.as_ref()).into_iter().chain(of_verdict).collect(),
            samples: summary.as_ref().map(|_| self.sample_counts()),
            summary,
        };
        if let Some(before) = self.baseline.as_ref().filter(|_| verdict.is_none_or(Verdict::has_sound_figures)) {
            report.baseline = side_by_side(before, &BaselineFigures::unchecked(&report));
        }
        if verdict.is_some() {
            report.keep_diagnosis_if_due();
        }
        report
    }

    /// Adds the likeliest cause to a miss.
    pub fn explained(&self, verdict: Verdict) -> Verdict {
        let cause = self.missed_stage().and_then(|stage| stage.diagnosis.first());
        match cause.filter(|_| verdict.outcome() == Outcome::SloMissed) {
            Some(cause) => verdict.followed_by(&cause.in_words()),
            None => verdict,
        }
    }

    fn sample_counts(&self) -> SampleCounts {
        let succeeded: u64 = self.totals.models.iter().map(|model| model.slo_counts.succeeded.requests).sum();
        let dropped = self.totals.dropped_samples.total();
        let is_suspect =
            |stage: &FinishedStage| stage.has_unexplained_replies() || stage.pod_tokens.is_some_and(|it| it.has_fallen);
        if dropped < succeeded && self.stages.iter().any(is_suspect) {
            let reason = Some("by their token counters, the gauges may not be of the servers that answered".into());
            return SampleCounts { taken: 0, dropped: succeeded, reason };
        }
        let reason = self.totals.dropped_samples.commonest().map(|(reason, _)| reason.to_string());
        SampleCounts { taken: succeeded.saturating_sub(dropped), dropped, reason }
    }

    fn curve(&self) -> Vec<CurvePoint> {
        let mut stages: Vec<_> = (1..).zip(self.stages.iter().map(|stage| &stage.report)).collect();
        // Stages under a rate come first, as they have no concurrency.
        let load = |stage: &StageReport| (stage.concurrency, stage.rate.map(f64::to_bits));
        stages.sort_by_key(|(_, stage)| load(stage));
        let point = |(stage, StageReport { summary, .. }): (u32, &StageReport)| CurvePoint {
            stage,
            requests_per_second: summary.throughput.map(|rates| rates.requests_per_second),
            output_tokens_per_second: summary.throughput.and_then(|rates| rates.output_tokens_per_second),
            ttft_p50_ms: summary.ttft_ms.map(|ms| ms.p50),
            ttft_p99_ms: summary.ttft_ms.map(|ms| ms.p99),
            tpot_p50_ms: summary.tpot_ms.map(|ms| ms.p50),
            tpot_p99_ms: summary.tpot_ms.map(|ms| ms.p99),
            e2e_p50_ms: summary.e2e_ms.map(|ms| ms.p50),
            e2e_p99_ms: summary.e2e_ms.map(|ms| ms.p99),
            attainment_percent: summary.attainment_percent,
        };
        stages.into_iter().map(point).collect()
    }
}

impl Report {
    /// Only a miss has causes, and a search that came to one.
    pub(crate) fn keep_diagnosis_if_due(&mut self) {
        let has_searched = self.capacity.is_some() && self.outcome.is_some_and(Outcome::is_valid);
        if self.outcome != Some(Outcome::SloMissed) && !has_searched {
            self.diagnosis.clear();
        }
    }
}
