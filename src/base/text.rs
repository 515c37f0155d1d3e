//! Text that came from a server or a user, made fit for a status or a terminal.

use std::error::Error;

/// One line of at most `max_chars` characters, with no control characters.
pub fn clip(text: &str, max_chars: usize) -> String {
    // These would reverse the text that follows them, and so the figures beside a name.
    let turns_text =
        |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}' | '\u{61c}');
    let words =
        text.split(|c: char| c.is_control() || c.is_whitespace() || turns_text(c)).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// An error and its causes on one line. Libraries tend to keep the useful part for last.
pub fn with_causes(error: &dyn Error) -> String {
    let mut line = error.to_string();
    for cause in std::iter::successors(error.source(), |&error| error.source()).map(ToString::to_string) {
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipped_text_is_one_short_line() {
        for (text, clipped) in [
            ("a\r\n  b", "a b"),
            ("\x1b[2Jx", "[2Jx"),
            ("a\u{202e}b\u{2066}", "a b"),
            ("ééééé", "ééééé"),
            ("éééééé", "éééé…"),
        ] {
            assert_eq!(clip(text, 5), clipped);
        }
    }
}
