//! The manual's list of fields, from the same schemas as `kubectl explain`.

use serde_json::Value;

use crate::api;

pub fn markdown() -> String {
    let mut page = "# Fields\n\n`make crds` writes this page from the types. Required fields are in bold. \
        `kubectl explain` also describes each field of a status.\n"
        .to_owned();
    for crd in api::crds() {
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        page += &format!("\n## {}\n\n{}\n\n", text(&crd["spec"]["names"]["kind"]), text(&spec["description"]));
        page += "| Field | Takes | Meaning |\n| --- | --- | --- |\n";
        write_fields(spec, "", &mut Vec::new(), &mut page);
    }
    page
}

/// `listed` has the objects whose fields have been given, so that a file's or a length's stand once.
fn write_fields<'a>(schema: &'a Value, parent: &str, listed: &mut Vec<(&'a Value, String)>, page: &mut String) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let (inner, path) =
            field.get("items").map_or((field, format!("{parent}{name}")), |item| (item, format!("{parent}{name}[]")));
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
        let twin =
            listed.iter().find(|(fields, _)| inner.get("properties") == Some(*fields)).map(|(_, path)| path.clone());
        let takes = twin.as_ref().map_or_else(|| takes(inner), |twin| format!("as `{twin}`"));
        let default = field.get("default").filter(|it| !it.is_object()).map(|it| format!(" Default: `{}`.", text(it)));
        let (bold, meaning) = (if is_required { "**" } else { "" }, text(&field["description"]));
        *page += &format!("| {bold}`{path}`{bold} | {takes} | {meaning}{} |\n", default.unwrap_or_default());
        if twin.is_none() {
            listed.extend(inner.get("properties").map(|fields| (fields, path.clone())));
            write_fields(inner, &format!("{path}."), listed, page);
        }
    }
}

fn takes(field: &Value) -> String {
    match (field["enum"].as_array(), field["minimum"].as_f64(), field["maximum"].as_f64()) {
        (Some(choices), ..) => {
            Vec::from_iter(choices.iter().filter_map(Value::as_str).map(|it| format!("`{it}`"))).join(", ")
        }
        (_, Some(least), Some(most)) => format!("{least} to {most}"),
        (_, Some(least), None) => format!("{least} or more"),
        _ if field["pattern"].as_str().is_some_and(|pattern| pattern.contains("ms|")) => "duration".into(),
        _ => text(&field["type"]),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.replace('\n', " "))
}
