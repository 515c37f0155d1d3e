//! What two reports must share to be compared.

use serde_json::json;

use crate::{
    api::{Basis, BenchmarkRunSpec, Workload},
    base::hash::short_hash,
    measure::ModelSlo,
};

impl Basis {
    /// The models' names, the tokenizer and the target may differ, since they are what a release changes.
    pub(crate) fn of(spec: &BenchmarkRunSpec) -> Self {
        let (load, target) = (&spec.load, &spec.target);
        let stages: Vec<_> = load.stages.iter().map(|it| (it.rate, it.concurrency, it.duration, it.requests)).collect();
        let shares: Vec<_> = spec.models.iter().map(|model| model.share).filter(|_| spec.models.len() > 1).collect();
        let prompts = Workload { seed: None, ..spec.workload.clone() };
        let schedule = (load.arrival, load.burstiness, stages, &load.search);
        let limits: Vec<_> = ModelSlo::all(spec).into_iter().map(|slo| slo.limits).collect();
        Self {
            workload: short_hash(&json!([prompts, schedule, shares, target.stream, target.ignore_eos])),
            limits: short_hash(&limits),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{released_specs, spec};

    #[test]
    fn the_basis_of_a_spec_never_changes_so_an_upgrade_spoils_no_baseline() {
        assert_eq!(
            json!(Basis::of(&spec(json!({"slo": {"ttft": "1s"}})))),
            json!({"workload": "ec1130a4", "limits": "2c077aa1"})
        );
        let bases = released_specs("BenchmarkRun").map(|spec| Basis::of(&spec));
        assert_eq!(
            bases.map(|basis| format!("{} {}", basis.workload, basis.limits)),
            ["aef24abd 1ba3807e", "5ce23d4b a79f52c1"]
        );
    }
}
