//! Takes a key out of what a server said.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::{Captures, Regex};

/// Less of a key than this gives nothing away, and could be any text.
const REVEALING_CHARS: usize = 8;
const STAND_IN: &str = "[key]";

/// Servers quote the key that they refuse: whole or in part, in any case, in base64, or escaped for JSON, a URL or HTML.
pub fn conceal(text: &str, key: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[^\s"'<>{}\[\],]+"#).expect("the pattern is valid"));
    // Base64 takes three bytes at a time, so a key has three forms in it, by what comes before the key.
    let encoded = (0..3).filter_map(|skip| Some(BASE64_STANDARD.encode(key.as_bytes().get(skip..)?)));
    let mut parts = parts_of(key, REVEALING_CHARS.min(key.chars().count()).max(1));
    parts.extend(encoded.flat_map(|form| parts_of(&form, REVEALING_CHARS)));
    let hide = |word: &Captures<'_>| {
        let once = unescaped(&word[0]);
        let readings = [&word[0], &once, &unescaped(&once)].map(str::to_lowercase);
        let reveals = parts.iter().any(|part| readings.iter().any(|reading| reading.contains(part)));
        if reveals { STAND_IN.to_owned() } else { word[0].to_owned() }
    };
    let rest = text.split(key).map(|rest| WORD.replace_all(rest, hide));
    Vec::from_iter(rest).join(STAND_IN)
}

fn parts_of(text: &str, length: usize) -> Vec<String> {
    Vec::from_iter(text.to_lowercase().chars()).windows(length).map(String::from_iter).collect()
}

fn unescaped(word: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)(?:\\u00|\\x|%)([0-9a-f]{2})|&#x([0-9a-f]+);|&#([0-9]+);|&(amp|sol|plus|equals);|\\(.)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let plain = |escape: &Captures<'_>| {
        let code = |group, radix| char::from_u32(u32::from_str_radix(escape.get(group)?.as_str(), radix).ok()?);
        let named = [("amp", '&'), ("sol", '/'), ("plus", '+'), ("equals", '=')];
        let by_name =
            || Some(named.into_iter().find(|(name, _)| Some(*name) == escape.get(4).map(|it| it.as_str()))?.1);
        let itself = || escape.get(5)?.as_str().chars().next();
        String::from_iter(code(1, 16).or(code(2, 16)).or(code(3, 10)).or_else(by_name).or_else(itself))
    };
    ESCAPE.replace_all(word, plain).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_key_is_left_however_it_is_escaped_or_cut() {
        let key = "sk/Ab1+Cd2/Ef3+Gh4/Ij5=";
        type Escape = fn(char) -> String;
        let escapes: [Escape; 9] = [
            |it| it.into(),
            |it| format!("\\{it}"),
            |it| format!("\\\\\\{it}"),
            |it| format!("\\u{:04X}", it as u32),
            |it| format!("\\\\u{:04x}", it as u32),
            |it| format!("%{:02X}", it as u32),
            |it| format!("%25{:02x}", it as u32),
            |it| format!("&#{};", it as u32),
            |it| format!("&#x{:x};", it as u32),
        ];
        for escape in escapes {
            for part in [key, &key[..12], &key[9..]] {
                let quoted: String =
                    part.chars().map(|it| if it.is_alphanumeric() { it.into() } else { escape(it) }).collect();
                assert_eq!(
                    conceal(&format!(r#"{{"bad key": "{quoted}"}}"#), key),
                    r#"{"bad key": "[key]"}"#,
                    "{quoted}"
                );
            }
        }
    }

    #[test]
    fn a_key_goes_in_any_case_and_wherever_it_lies_in_base64() {
        let key = "sk-Zq81madeUp/Key+77";
        let encoded = ["", "Bearer ", "user:"].map(|before| BASE64_STANDARD.encode(format!("{before}{key}")));
        for form in [key.to_uppercase(), key.to_lowercase()].into_iter().chain(encoded) {
            assert_eq!(conceal(&format!("no {form} here"), key), "no [key] here");
        }
    }

    #[test]
    fn a_short_key_goes_whole_and_other_words_stay() {
        assert_eq!(conceal("no a/b or a%2Fb at 100%, a", "a/b"), "no [key] or [key] at 100%, a");
    }
}
