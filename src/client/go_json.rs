//! JSON as the gateway writes it, with Go's encoder, after reading it into untyped values.

use serde_json::Value;

/// Like ours it is compact, with sorted keys. But it escapes what matters to HTML, and a whole number has no point.
pub fn to_string(value: &Value) -> String {
    let mut value = value.clone();
    drop_points(&mut value);
    let escape = |text: String, it: char| text.replace(it, &format!("\\u{:04x}", u32::from(it)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(value.to_string(), escape)
}

fn drop_points(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_points),
        Value::Object(fields) => fields.values_mut().for_each(drop_points),
        _ => {
            if let Some(whole) = value.as_f64().filter(|number| (*number as i64) as f64 == *number) {
                *value = (whole as i64).into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_what_go_writes() {
        let tools = serde_json::json!([{"z": "a < b && \"é\"\n", "a": [1.0, 0.5, -3, null, true]}]);
        assert_eq!(super::to_string(&tools), r#"[{"a":[1,0.5,-3,null,true],"z":"a \u003c b \u0026\u0026 \"é\"\n"}]"#);
    }
}
