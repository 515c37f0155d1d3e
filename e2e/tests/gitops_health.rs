//! What Flux and Argo CD make of a resource.

use std::process::Command;

use serde_json::Value;

use crate::common::finish;

/// The rules of kstatus, in their order.
fn flux(object: &Value) -> &'static str {
    let status = &object["status"];
    let conditions = status["conditions"].as_array().cloned().unwrap_or_default();
    let is_behind = status.get("observedGeneration").is_some_and(|seen| *seen != object["metadata"]["generation"]);
    let abnormal = conditions.iter().filter(|it| it["status"] == "True").find_map(|it| match it["type"].as_str() {
        Some("Reconciling") => Some("InProgress"),
        Some("Stalled") => Some("Failed"),
        _ => None,
    });
    match abnormal {
        _ if is_behind => "InProgress",
        Some(abnormal) => abnormal,
        None if conditions.iter().any(|it| it["type"] == "Ready" && it["status"] != "True") => "InProgress",
        None => "Current",
    }
}

/// Runs the check that we ship as Argo CD does: with the global `obj`, and none of Lua's libraries.
pub fn argo_cd(object: &Value) -> String {
    let settings: Value = serde_saphyr::from_str(include_str!("../../config/argo-cd/argocd-cm.yaml")).unwrap();
    let key = format!("resource.customizations.health.inferslo.dev_{}", object["kind"].as_str().unwrap());
    let (check, object) = (settings["data"][key].as_str().unwrap(), lua(object));
    let script = format!("io.write(setfenv(function() {check} end, {{obj = {object}, ipairs = ipairs}})().status)");
    finish(Command::new("lua5.1").arg("-"), &script).succeeded()
}

fn lua(value: &Value) -> String {
    let text = |text: &str| format!("'{}'", text.bytes().map(|byte| format!("\\{byte:03}")).collect::<String>());
    let table = |fields: Vec<String>| format!("{{{}}}", fields.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::String(string) => text(string),
        Value::Array(items) => table(items.iter().map(lua).collect()),
        Value::Object(fields) => table(fields.iter().map(|(key, it)| format!("[{}]={}", text(key), lua(it))).collect()),
        plain => plain.to_string(),
    }
}

/// Flux's word for its health, on which Argo CD has to agree.
#[track_caller]
pub fn health(object: &Value) -> &'static str {
    let (flux, argo_cd) = (flux(object), argo_cd(object));
    let agreements = [("InProgress", "Progressing"), ("Current", "Healthy"), ("Failed", "Degraded")];
    assert!(agreements.contains(&(flux, &argo_cd)), "{flux} to Flux and {argo_cd} to Argo CD: {object}");
    flux
}

/// A gate is open on a pass, and on nothing else.
#[track_caller]
pub fn check_gate(object: &Value) {
    let (health, status) = (health(object), &object["status"]);
    if object["kind"] == "BenchmarkRun" && object["spec"]["mode"] != "Monitor" {
        let expected = match status["outcome"].as_str() {
            _ if status["observedGeneration"] != object["metadata"]["generation"] => "InProgress",
            None => "InProgress",
            Some("SloMet" | "Measured") => "Current",
            Some(_) => "Failed",
        };
        assert_eq!(health, expected, "{object}");
    }
}
