//! What two reports must share to be compared.

use serde_json::{Value, json};

use crate::{
    api::{Basis, BenchmarkRunSpec, RowCounts, Search, Workload},
    base::hash::short_hash,
    measure::ModelSlo,
};

impl Basis {
    /// The models' names, the tokenizer and the target may differ, since they are what a release changes.
    pub(crate) fn of(spec: &BenchmarkRunSpec, rows: Option<&RowCounts>) -> Self {
        let (load, target) = (&spec.load, &spec.target);
        let stages: Vec<_> = load.stages.iter().map(|it| (it.rate, it.concurrency, it.duration, it.requests)).collect();
        let shares: Vec<_> = spec.models.iter().map(|model| model.share).filter(|_| spec.models.len() > 1).collect();
        let prompts = Workload { seed: None, ..spec.workload.clone() };
        let search = load.search.clone().map(|search| Search { required_rate: None, ..search });
        let mut schedule = json!([load.arrival, load.burstiness, stages, search]);
        // Only where they are used, so that an older spec keeps its hash.
        if load.hang_up.is_some() || load.stages.iter().any(|stage| stage.ramp_to.is_some()) {
            schedule = json!([schedule, load.hang_up, Vec::from_iter(load.stages.iter().map(|stage| stage.ramp_to))]);
        }
        let limits: Vec<_> = ModelSlo::all(spec).into_iter().map(|slo| slo.limits).collect();
        let hash =
            |prompts: Value| short_hash(&json!([prompts, schedule, shares, target.streams(), target.ignore_eos]));
        let by_content = |digest: &String| {
            let mut prompts = json!(prompts);
            for source in prompts.as_object_mut().into_iter().flatten().filter_map(|(_, source)| source.as_object_mut())
            {
                source.remove("timeUnit");
                source.remove("columns");
                source.insert("file".into(), digest.as_str().into());
            }
            hash(prompts)
        };
        let content = rows.and_then(|rows| rows.digest.as_ref()).map(by_content);
        Self { workload: hash(json!(prompts)), limits: short_hash(&limits), content }
    }

    /// A report of the first release knows a file only by its address.
    pub(crate) fn has_the_workload_of(&self, other: &Self) -> bool {
        self.content
            .as_ref()
            .zip(other.content.as_ref())
            .map_or(self.workload == other.workload, |(ours, theirs)| ours == theirs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{released_specs, spec};

    #[test]
    fn the_basis_of_a_spec_never_changes_so_an_upgrade_spoils_no_baseline() {
        assert_eq!(
            json!(Basis::of(&spec(json!({"slo": {"ttft": "1s"}})), None)),
            json!({"workload": "ec1130a4", "limits": "2c077aa1"})
        );
        let bases = released_specs("BenchmarkRun").map(|spec| Basis::of(&spec, None));
        assert_eq!(
            bases.map(|basis| format!("{} {}", basis.workload, basis.limits)),
            ["aef24abd 1ba3807e", "5ce23d4b a79f52c1"]
        );
    }
}
