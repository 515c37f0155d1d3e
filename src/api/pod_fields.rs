//! Misspelt fields in the parts of `spec.pod` that are Kubernetes's own types.
//!
//! The CRDs leave those parts open, since closing them would prune what is already stored. So they are checked here, and
//! on a cluster by the chart's admission policy.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{Affinity, LocalObjectReference, ResourceRequirements, Toleration};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::validate::hint;

static OPEN_PARTS: LazyLock<[(&str, Value); 4]> = LazyLock::new(|| {
    [
        ("affinity", schema::<Affinity>()),
        ("imagePullSecrets", schema::<Vec<LocalObjectReference>>()),
        ("resources", schema::<ResourceRequirements>()),
        ("tolerations", schema::<Vec<Toleration>>()),
    ]
});

/// One line for each field of a `spec.pod` that no pod has, starting with its path.
pub(crate) fn unknown_pod_fields(pod: &Value) -> Vec<String> {
    OPEN_PARTS.iter().flat_map(|(part, schema)| unknown(schema, &pod[part], &format!("spec.pod.{part}"))).collect()
}

/// The same for any `T`, since the parsers of Kubernetes's types drop such a field in silence.
pub(crate) fn unknown_fields<T: JsonSchema>(value: &Value, path: &str) -> Vec<String> {
    unknown(&schema::<T>(), value, path)
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().into()
}

fn unknown(schema: &Value, value: &Value, path: &str) -> Vec<String> {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => {
            let of_item = |(index, item)| unknown(&schema["items"], item, &format!("{path}[{index}]"));
            items.iter().enumerate().flat_map(of_item).collect()
        }
        (Value::Object(fields), Some(known)) => {
            let of_field = |(name, value): (&String, &Value)| match known.get(name) {
                Some(schema) => unknown(schema, value, &format!("{path}.{name}")),
                None => {
                    let hint = hint(name, known.keys().map(String::as_str).collect());
                    vec![format!("{path}.{name}: unknown field; {hint}")]
                }
            };
            fields.iter().filter(|(_, value)| !value.is_null()).flat_map(of_field).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::{crd::SCHEMA, crds};

    /// In the form of the chart's table.
    fn outline(schema: &Value) -> Value {
        match (schema.get("items").map(outline), schema["properties"].as_object()) {
            (Some(item), _) if item.is_object() => json!([item]),
            (_, Some(fields)) => fields.iter().map(|(name, field)| (name.clone(), outline(field))).collect(),
            _ => json!("any"),
        }
    }

    #[test]
    fn the_admission_policy_knows_the_same_fields() {
        let table: Value = serde_saphyr::from_str(include_str!("../../charts/inferslo/files/pod-fields.yaml")).unwrap();
        assert_eq!(table, OPEN_PARTS.iter().map(|(part, schema)| (*part, outline(schema))).collect::<Value>());
    }

    #[test]
    fn every_part_that_a_crd_leaves_open_is_checked() {
        for crd in crds() {
            let parts = crd.pointer(&format!("{SCHEMA}/properties/spec/properties/pod/properties")).unwrap();
            let open = parts.as_object().unwrap().iter().filter(|(_, it)| it.to_string().contains("preserve-unknown"));
            assert!(open.map(|(part, _)| &**part).eq(OPEN_PARTS.iter().map(|(part, _)| *part)));
        }
    }

    #[test]
    fn the_keys_of_a_map_and_a_null_are_no_unknown_fields() {
        let term = json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {"any": "label"}}, "gone": null});
        let pod = json!({
            "resources": {"limits": {"example.com/device": 1}},
            "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        });
        assert_eq!(unknown_pod_fields(&pod), [""; 0]);
    }
}
