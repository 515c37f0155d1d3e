//! A row's tools and the form that it asks its reply in, as OpenAI's chat has them.

use anyhow::{Context, ensure};
use serde_json::{Map, Value, json};

use super::transcript::{any_of, listed, parsed};
use crate::input::Row;

pub const OPTION_COLUMNS: [&str; 5] = ["tools", "functions", "tool_choice", "response_format", "parallel_tool_calls"];

pub fn options(row: &Row) -> anyhow::Result<Map<String, Value>> {
    let value = |name| row.get(name).map(|field| parsed(&field.to_json()));
    let tools = listed(&value("tools").or_else(|| value("functions")).unwrap_or_default());
    let tools = tools.iter().map(tool).collect::<anyhow::Result<Vec<_>>>().context("tools")?;
    let format = value("response_format").or_else(|| Some(wrapped(value("text")?.get("format")?, "json_schema")));
    ensure!(format.iter().all(Value::is_object), "response_format is not a JSON object");
    let mut options = Map::from_iter(format.map(|format| ("response_format".into(), format)));
    // Servers refuse these without tools.
    if !tools.is_empty() {
        options.extend(value("tool_choice").map(|choice| ("tool_choice".into(), tool_choice(choice))));
        options.extend(row.flag("parallel_tool_calls")?.map(|flag| ("parallel_tool_calls".into(), flag.into())));
        options.insert("tools".into(), tools.into());
    }
    Ok(options)
}

fn tool(tool: &Value) -> anyhow::Result<Value> {
    let tool = parsed(tool);
    ensure!(tool.is_object(), "it is not a JSON list of objects");
    // A server's own tools have other types, and a form of their own.
    let is_servers = tool["type"].as_str().is_some_and(|kind| kind != "function") && tool["input_schema"].is_null();
    if tool["function"].is_object() || is_servers {
        return Ok(tool);
    }
    ensure!(tool["name"].is_string(), "a function has no name");
    let parameters = parsed(any_of(&tool, &["parameters", "input_schema"]));
    let fields = ["name", "description", "strict"].map(|name| (name, tool[name].clone()));
    let fields = fields.into_iter().chain([("parameters", parameters)]).filter(|(_, value)| !value.is_null());
    Ok(json!({"type": "function", "function": Value::from_iter(fields)}))
}

fn tool_choice(choice: Value) -> Value {
    match choice["type"].as_str() {
        Some("any") => "required".into(),
        Some(plain @ ("auto" | "none")) => plain.into(),
        Some("tool" | "function") if choice["name"].is_string() => {
            json!({"type": "function", "function": {"name": choice["name"]}})
        }
        _ => choice,
    }
}

/// The Responses API has beside a type what chat has under it.
fn wrapped(value: &Value, kind: &str) -> Value {
    let Some(mut fields) = value.as_object().filter(|_| value["type"] == kind).cloned() else { return value.clone() };
    fields.remove("type");
    json!({"type": kind, kind: fields})
}
