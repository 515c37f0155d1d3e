//! The CustomResourceDefinitions, as they are installed.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{BenchmarkRun, LatencyModel, TuningStudy, never_observed};

pub(super) const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

/// Every CustomResourceDefinition of the API group, as JSON.
pub fn crds() -> Vec<Value> {
    vec![definition::<BenchmarkRun>(), definition::<LatencyModel>(), definition::<TuningStudy>()]
}

pub(super) fn definition<K: CustomResourceExt>() -> Value {
    let mut crd = json!(K::crd());
    if let Some(schema) = crd.pointer_mut(SCHEMA) {
        // Flux takes a resource with no status for healthy, which would pass a gate before it has run.
        schema["properties"]["status"]["default"] = json!({"observedGeneration": never_observed()});
        tidy(schema);
    }
    crd
}

fn tidy(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    // The API server then drops a null, as if the field were left out.
    fields.remove("nullable");
    // It warns about formats such as `uint32`. Minimums and maximums say the same.
    if matches!(fields.get("type").and_then(Value::as_str), Some("integer" | "number")) {
        fields.remove("format");
    }
    // It also cuts the fraction off a minimum when the value is whole, and so would let 0 pass for 0.001.
    if let Some(minimum) = fields.get("minimum").and_then(Value::as_f64).filter(|minimum| minimum.fract() != 0.0) {
        let rule =
            json!({"rule": format!("double(self) >= {minimum}"), "message": format!("must be at least {minimum}")});
        fields.insert("x-kubernetes-validations".into(), json!([rule]));
    }
    fields.values_mut().for_each(tidy);
}
