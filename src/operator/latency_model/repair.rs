//! Whether an object of ours has been edited. What others have only added to it, such as a sidecar, is no edit.

use serde_json::Value;

/// The parts of `found` that `wanted` speaks of, in its shape. They equal `wanted` unless one has been changed.
pub fn our_part(found: &Value, wanted: &Value) -> Value {
    match wanted {
        Value::Object(fields) => {
            // A further label in a selector selects other pods.
            let part = |name: &str, wanted| match name {
                "selector" => found[name].clone(),
                _ => our_part(&found[name], wanted),
            };
            fields.iter().map(|(name, wanted)| (name.clone(), part(name, wanted))).collect()
        }
        Value::Array(items) if items.iter().all(|item| item["name"].is_string()) => {
            let namesake = |item: &Value| found.as_array()?.iter().find(|it| it["name"] == item["name"]);
            items.iter().map(|item| our_part(namesake(item).unwrap_or(&Value::Null), item)).collect()
        }
        _ => found.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_or_a_removal_is_an_edit_and_an_addition_is_not() {
        let ours = json!({"name": "ours", "args": ["a"], "resources": {}});
        let wanted = json!({"selector": {"app": "a"}, "containers": [ours], "volumes": []});
        for (field, value, is_edit) in [
            ("volumes", json!(null), false),
            ("volumes", json!([{"name": "mesh"}]), false),
            ("paused", json!(false), false),
            ("containers", json!([{"name": "mesh"}, {"name": "ours", "args": ["a"], "tty": true}]), false),
            ("containers", json!([{"name": "ours", "args": ["a", "b"]}]), true),
            ("containers", json!([{"name": "ours"}]), true),
            ("containers", json!("nonsense"), true),
            ("selector", json!({"app": "b"}), true),
            ("selector", json!({"app": "a", "track": "none"}), true),
        ] {
            let mut found = wanted.clone();
            found[field] = value;
            assert_eq!(our_part(&found, &wanted) != wanted, is_edit, "{found}");
        }
    }
}
