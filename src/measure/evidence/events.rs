//! A stream as it arrived, before anything is concluded from it.

use std::time::Duration;

/// Every event that may have carried tokens. Times count from the send.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TokenEvents {
    first: Duration,
    last: Duration,
    /// For each event, the microseconds since the one before, and the fewest tokens that it holds: 0 if it is empty.
    events: Vec<[u32; 2]>,
    /// When the event with the finish reason came, if it was empty.
    pub empty_closer: Option<Duration>,
    pub shows_reasoning: bool,
}

#[derive(Clone, Copy)]
pub(super) struct TokenEvent {
    pub at: Duration,
    pub fewest_tokens: u32,
}

impl TokenEvents {
    pub fn push(&mut self, at: Duration, fewest_tokens: u32) {
        if self.events.is_empty() {
            (self.first, self.last) = (at, at);
        }
        self.events.push([gap_micros(self.last, at), fewest_tokens]);
        self.last = self.last.max(at);
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = TokenEvent> {
        self.events.iter().scan(self.first, |at, &[gap, fewest_tokens]| {
            *at += Duration::from_micros(gap.into());
            Some(TokenEvent { at: *at, fewest_tokens })
        })
    }
}

pub(super) fn gap_micros(from: Duration, to: Duration) -> u32 {
    u32::try_from(to.as_micros().saturating_sub(from.as_micros())).unwrap_or(u32::MAX)
}

/// The fewest tokens that any usual tokenizer makes of `text`. They all split it into words, numbers and runs of
/// punctuation first. Scripts with no spaces take about a token for every two characters.
pub fn fewest_tokens(text: &str) -> u32 {
    #[derive(Clone, Copy, PartialEq)]
    enum Piece {
        Space,
        Word,
        Digits(u8),
        Marks,
        /// One mark, which a word may take up, as in `.com` or `'s`.
        Mark,
        Glyph,
        TwoGlyphs,
    }
    use Piece::*;
    // Most events hold one plain word.
    if text.bytes().skip(1).all(|byte| byte.is_ascii_alphabetic()) {
        return u32::from(!text.is_empty());
    }
    let (mut pieces, mut before) = (0, Space);
    for it in text.chars() {
        let is_letter = it == '_' || (it.len_utf8() < 3 && it.is_alphanumeric());
        let (piece, is_new) = match before {
            _ if it.is_whitespace() => (Space, false),
            Word | Mark if is_letter => (Word, false),
            Digits(count @ ..3) if it.is_ascii_digit() => (Digits(count + 1), false),
            _ if it.is_ascii_digit() => (Digits(1), true),
            Digits(_) if is_letter => (Word, false),
            _ if is_letter => (Word, true),
            Glyph if it.len_utf8() >= 3 => (TwoGlyphs, false),
            _ if it.len_utf8() >= 3 => (Glyph, true),
            Mark | Marks => (Marks, false),
            _ => (Mark, true),
        };
        (pieces, before) = (pieces + u32::from(is_new), piece);
    }
    pieces.max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_split_where_every_tokenizer_splits_it() {
        for (text, tokens) in [
            ("", 0),
            ("\n\n", 1),
            (" token", 1),
            (" t12", 1),
            (".\n", 1),
            ("'s", 1),
            (" Größe", 1),
            (" one two, three", 4),
            ("foo(bar));", 3),
            ("1234567", 3),
            ("你好世界", 2),
        ] {
            assert_eq!(fewest_tokens(text), tokens, "{text:?}");
        }
    }
}
