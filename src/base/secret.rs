//! Takes a key out of what a server said.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Less of a key than this gives nothing away, and could be any text.
const REVEALING_CHARS: usize = 8;
const STAND_IN: &str = "[key]";

/// Servers quote the key that they refuse: whole or in part, and escaped for JSON, a URL or HTML.
pub fn conceal(text: &str, key: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[^\s"'<>{}\[\],]+"#).expect("the pattern is valid"));
    let chars: Vec<_> = key.chars().collect();
    let parts: Vec<_> = chars.windows(REVEALING_CHARS.min(chars.len()).max(1)).map(String::from_iter).collect();
    let hide = |word: &Captures<'_>| {
        let once = unescaped(&word[0]);
        let readings = [&word[0], &once, &unescaped(&once)];
        let reveals = parts.iter().any(|part| readings.iter().any(|reading| reading.contains(part)));
        if reveals { STAND_IN.to_owned() } else { word[0].to_owned() }
    };
    let rest = text.split(key).map(|rest| WORD.replace_all(rest, hide));
    Vec::from_iter(rest).join(STAND_IN)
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
    fn a_short_key_goes_whole_and_other_words_stay() {
        assert_eq!(conceal("no a/b or a%2Fb at 100%, a", "a/b"), "no [key] or [key] at 100%, a");
    }
}
