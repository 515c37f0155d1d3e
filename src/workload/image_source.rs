//! A recorded image, as a URL that a server can read.

use serde_json::Value;

use super::message::Image;

/// Where APIs and datasets put an image, or what leads to it.
const PLACES: [&str; 10] = ["image_url", "image", "source", "bytes", "data", "content", "url", "uri", "value", "path"];
/// How each format's first bytes read in base64.
const OPENINGS: [(&str, &str); 4] = [("iVBORw0KGgo", "png"), ("/9j/", "jpeg"), ("R0lGOD", "gif"), ("UklGR", "webp")];

/// `None` for the name of a file, which neither a load pod nor the server has.
pub fn image(value: &Value) -> Option<Image> {
    let detail = value["detail"].as_str().or(value["image_url"]["detail"].as_str());
    Some(Image { url: url(value)?, detail: detail.map(String::from) })
}

fn url(value: &Value) -> Option<String> {
    let Some(text) = value.as_str().map(str::trim) else {
        return PLACES.iter().find_map(|place| url(value.get(place)?));
    };
    if ["data:", "http://", "https://", "file://"].iter().any(|scheme| text.starts_with(scheme)) {
        return Some(text.into());
    }
    let (_, format) = OPENINGS.iter().find(|(opening, _)| text.starts_with(opening))?;
    Some(format!("data:image/{format};base64,{text}"))
}
