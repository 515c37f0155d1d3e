//! The setting that a server's refusal points to.

use reqwest::StatusCode;

const UNWANTED: [&str; 9] = [
    "unsupported",
    "not supported",
    "unknown",
    "unrecognized",
    "unexpected",
    "not permitted",
    "not allowed",
    "extra",
    "invalid parameter",
];

/// `message` is the server's, and `path` is where the request went.
pub fn advice(status: StatusCode, message: &str, path: &str) -> Option<String> {
    let message = message.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let names_a_limit = says(&["max_tokens", "max_completion_tokens"]);
    // A query may hold a key.
    let route = path.split('?').next().unwrap_or_default();
    match status.as_u16() {
        404 if says(&["model "]) && !says(&[route, "api-version"]) => None,
        404 | 405 => {
            Some(format!("if requests do not belong at {route}, set their whole path and query in target.path"))
        }
        400 | 422 if says(&["api-version", "api version", "query parameter"]) => {
            Some("set the whole path and query of requests in target.path".into())
        }
        400 | 422 if names_a_limit && (says(&UNWANTED) || says(&["required", "missing"])) && !says(&["context"]) => {
            Some(
                "set target.maxTokensField to the one that this server reads: max_tokens or max_completion_tokens"
                    .into(),
            )
        }
        400 | 422 if says(&["ignore_eos"]) && says(&UNWANTED) => Some("set target.ignoreEos: false".into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_setting_that_it_points_to_and_no_other() {
        for (status, message, setting) in [
            (404, "Not Found", Some("target.path")),
            (404, "", Some("target.path")),
            (405, "Method Not Allowed", Some("target.path")),
            (404, "The model `a` does not exist.", None),
            (400, "Missing required query parameter: api-version", Some("target.path")),
            (400, "Unrecognized request argument supplied: max_completion_tokens", Some("target.maxTokensField")),
            (400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'", Some("target.maxTokensField")),
            (422, r#"[{"type":"extra_forbidden","loc":["body","max_completion_tokens"]}]"#, Some("maxTokensField")),
            (400, "'max_tokens' is too large for the model's context length", None),
            (400, "Unknown parameter: 'ignore_eos'.", Some("target.ignoreEos")),
            (500, "unknown max_tokens", None),
        ] {
            let advice = advice(StatusCode::from_u16(status).unwrap(), message, "/v1/completions?key=secret");
            assert_eq!(advice.is_some(), setting.is_some(), "{message}");
            assert!(advice.iter().zip(setting).all(|(it, setting)| it.contains(setting) && !it.contains("secret")));
        }
    }
}
