//! What a request asks of the simulator, in any of its APIs. A word counts as a token.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

/// As in Qwen's vision models.
const PATCH_PIXELS: u32 = 28;
/// Of an image whose size cannot be read.
const IMAGE_TOKENS: u32 = 256;
const MOST_IMAGE_TOKENS: u32 = 32_768;
/// These say what a part is, and are no part of the prompt.
const LABELS: [&str; 7] = ["role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "detail"];

/// In the order in which a chat template lays them out.
pub fn words(body: &Value) -> Vec<Cow<'_, str>> {
    let mut words = Vec::new();
    for field in ["tools", "system", "instructions", "prompt", "messages", "input"] {
        add_words(&body[field], &mut words);
    }
    words
}

fn add_words<'a>(value: &'a Value, words: &mut Vec<Cow<'a, str>>) {
    match value {
        Value::String(text) => words.extend(text.split_whitespace().map(Cow::from)),
        Value::Array(items) => items.iter().for_each(|item| add_words(item, words)),
        Value::Object(_) if let Some(image) = image(value) => {
            let word = format!("{:x}", xxh3_64(image.as_bytes()));
            words.extend(std::iter::repeat_n(Cow::from(word), image_tokens(image) as usize));
        }
        Value::Object(fields) => {
            fields.iter().filter(|(name, _)| !LABELS.contains(&name.as_str())).for_each(|(_, it)| add_words(it, words));
        }
        _ => {}
    }
}

fn image(part: &Value) -> Option<&str> {
    let places = ["/image_url/url", "/image_url", "/source/data", "/source/url"];
    places
        .iter()
        .filter(|_| part.get("image_url").or(part.get("source")).is_some())
        .find_map(|it| part.pointer(it)?.as_str())
}

fn image_tokens(image: &str) -> u32 {
    let of_png = || {
        let base64 = image.split_once(";base64,").map_or(image, |(_, data)| data);
        let header = BASE64_STANDARD.decode(base64.get(..32)?).ok().filter(|header| header.starts_with(b"\x89PNG"))?;
        let [width, height] = [16, 20].map(|at| Some(u32::from_be_bytes(*header.get(at..)?.first_chunk()?)));
        Some(width?.div_ceil(PATCH_PIXELS).saturating_mul(height?.div_ceil(PATCH_PIXELS)))
    };
    of_png().unwrap_or(IMAGE_TOKENS).min(MOST_IMAGE_TOKENS)
}

/// The name of the tool that the reply must call.
pub fn required_tool(body: &Value) -> Option<&str> {
    fn name(tool: &Value) -> Option<&str> {
        tool["function"]["name"].as_str().or(tool["name"].as_str())
    }
    let choice = &body["tool_choice"];
    name(choice).or_else(|| name(&body["tools"][0]).filter(|_| *choice == "required" || choice["type"] == "any"))
}
