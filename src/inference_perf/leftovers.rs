//! A configuration from which each setting is taken as it is carried over, so that none is dropped unsaid.

use serde_json::Value;

pub struct Leftovers {
    config: Value,
    remarks: Vec<String>,
}

impl Leftovers {
    pub fn new(config: Value) -> Self {
        Self { config, remarks: Vec::new() }
    }

    /// `path` is like `load.stages.0.rate`. What is missing is null.
    pub fn peek(&self, path: &str) -> &Value {
        self.config.pointer(&pointer(path)).unwrap_or(&Value::Null)
    }

    pub fn take(&mut self, path: &str) -> Value {
        self.config.pointer_mut(&pointer(path)).map(Value::take).unwrap_or_default()
    }

    /// The first of `paths` that is set, or else `default`.
    pub fn take_or(&mut self, paths: &[&str], default: impl Into<Value>) -> Value {
        paths.iter().map(|path| self.take(path)).find(|value| !value.is_null()).unwrap_or(default.into())
    }

    pub fn take_text(&mut self, path: &str, default: &str) -> String {
        let value = self.take_or(&[path], default);
        value.as_str().map_or_else(|| value.to_string(), String::from)
    }

    pub fn remark(&mut self, remark: impl ToString) {
        self.remarks.push(remark.to_string());
    }

    /// The remarks, then the name of each setting that is left. No value is repeated, since one may be a key.
    pub fn into_remarks(mut self) -> Vec<String> {
        let mut left = Vec::new();
        list(&self.config, "", &mut left);
        self.remarks.dedup();
        self.remarks.into_iter().chain(left.iter().map(|path| format!("{}: not carried over", &path[1..]))).collect()
    }
}

fn pointer(path: &str) -> String {
    format!("/{}", path.replace('.', "/"))
}

fn list(value: &Value, path: &str, left: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.iter().for_each(|(name, value)| list(value, &format!("{path}.{name}"), left)),
        Value::Array(items) if items.iter().all(Value::is_object) => {
            items.iter().enumerate().for_each(|(index, item)| list(item, &format!("{path}.{index}"), left));
        }
        _ => left.push(path.into()),
    }
}
