//! Short hashes, for names and for telling values apart. They are stored, so they must never change.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

/// Eight hexadecimal digits that stand for `value`.
pub fn short_hash(value: &impl Serialize) -> String {
    format!("{:08x}", xxh3_64(serde_json::json!(value).to_string().as_bytes()) as u32)
}
