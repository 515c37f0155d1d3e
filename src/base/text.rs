//! Text that came from a server or a user, made fit for a status or a terminal.

use std::error::Error;

/// One line of at most `max_chars` characters, with no control characters.
pub fn clip(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_control() || c.is_whitespace()).filter(|word| !word.is_empty());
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
        for (text, clipped) in [("a\r\n  b", "a b"), ("\x1b[2Jx", "[2Jx"), ("ééééé", "ééééé"), ("éééééé", "éééé…")]
        {
            assert_eq!(clip(text, 5), clipped);
        }
    }
}
