//! What Python writes as JSON, though it is none.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::{Captures, Regex};

/// Strings, and numbers that are not finite.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|(NaN|-?Infinity|-?[\d.]+[eE]\+?\d{3,})"#).expect("the pattern is valid")
});
/// A pair of surrogates, half of one, or any other escape.
static ESCAPES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.").expect("the pattern is valid"));

/// `NaN` becomes `nan`, and other such numbers become text, so that a field which is used can be named.
/// Half a character, as from a text that was cut, becomes U+FFFD.
pub fn mended(json: &[u8], nan: &str) -> Vec<u8> {
    let token = |found: &Captures| match found.get(1).map(|number| number.as_bytes()) {
        Some(b"NaN") => nan.into(),
        Some(number) => [b"\"", number, b"\""].concat(),
        None => whole_characters(&found[0]).into_owned(),
    };
    TOKENS.replace_all(json, token).into_owned()
}

fn whole_characters(string: &[u8]) -> Cow<'_, [u8]> {
    ESCAPES.replace_all(
        string,
        |found: &Captures| if found.get(1).is_some() { br"\ufffd".into() } else { found[0].to_vec() },
    )
}
