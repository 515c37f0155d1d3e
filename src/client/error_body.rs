//! What a server says when it refuses a request.

use serde_json::Value;

/// The message of an error body in any of its usual shapes, or else the body itself.
pub fn error_message(body: &[u8]) -> String {
    // Triton frames an error as an event, even under a failing status.
    let body = body.strip_prefix(b"data:").unwrap_or(body);
    let json = crate::base::json::parse(body).unwrap_or_default();
    let message = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]]
        .into_iter()
        .find_map(Value::as_str);
    message.map_or_else(|| String::from_utf8_lossy(body).into_owned(), str::to_owned)
}
