//! Most events of a stream differ from the one before only in their text. Those need no parsing.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::interface::{Choice, Event};

/// The bytes around the text of an event that says nothing else.
#[derive(Clone, Copy)]
pub struct Template {
    before: usize,
    after: usize,
    /// Of those bytes. A copy of them would have left the CPU's cache by the stream's next event.
    hash: u64,
    is_aside: bool,
}

impl Template {
    /// `event` is what `data` parsed to. `None` unless its text is one whole string of `data`, with no escapes.
    pub fn of(data: &[u8], event: &Event<'_>) -> Option<Self> {
        let Event { choice: Some(choice), usage: None, embeddings: None, done: false } = event else { return None };
        let Choice { text, aside, count: None, names_role: false, finishes: false, is_at_limit: false } = choice else {
            return None;
        };
        let (said, is_aside) = match (text.is_empty(), aside.is_empty()) {
            (false, true) => (text, false),
            (true, false) => (aside, true),
            _ => return None,
        };
        // Text that was copied lies outside of `data`.
        let start = said.as_ptr().addr().checked_sub(data.as_ptr().addr())?;
        let (before, after) = (data.get(..start)?, data.get(start + said.len()..)?);
        let is_whole_string = before.ends_with(b"\"") && after.starts_with(b"\"");
        is_whole_string.then(|| Self { before: before.len(), after: after.len(), hash: hash(before, after), is_aside })
    }

    /// What `data` would parse to, if it is this with other text.
    pub fn fill<'a>(&self, data: &'a [u8]) -> Option<Event<'a>> {
        let (before, rest) = data.split_at_checked(self.before)?;
        let (said, after) = rest.split_at(rest.len().checked_sub(self.after)?);
        let is_plain = !said.is_empty() && said.iter().all(|byte| *byte >= b' ' && !matches!(byte, b'"' | b'\\'));
        if !is_plain || hash(before, after) != self.hash {
            return None;
        }
        let said = str::from_utf8(said).ok()?;
        let (text, aside) = if self.is_aside { ("", said) } else { (said, "") };
        let choice = Choice { text: text.into(), aside: aside.into(), ..Choice::default() };
        Some(Event { choice: Some(choice), ..Event::default() })
    }
}

fn hash(before: &[u8], after: &[u8]) -> u64 {
    xxh3_64_with_seed(after, xxh3_64(before))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        api::Protocol::{self, *},
        client::protocol,
    };

    /// Each with `@` for its text.
    const REPEATED: [(Protocol, &str); 7] = [
        (OpenAICompletions, r#"{"created":17,"choices":[{"index":0,"text":"@","finish_reason":null}],"usage":null}"#),
        (OpenAIChat, r#"{"id":"c","choices":[{"delta":{"content":"@"},"finish_reason":null}]}"#),
        (OpenAIChat, r#"{"choices":[{"delta":{"reasoning":"@"}}]}"#),
        (OpenAIResponses, r#"{"type":"response.output_text.delta","delta":"@"}"#),
        (AnthropicMessages, r#"{"type":"content_block_delta","delta":{"type":"text_delta","text":"@"}}"#),
        (Triton, r#"{"text_output":"@"}"#),
        (JetStream, r#"{"text":"@"}"#),
    ];

    fn with_text(event: &str, text: &[u8]) -> Vec<u8> {
        let (before, after) = event.split_once('@').unwrap();
        [before.as_bytes(), text, after.as_bytes()].concat()
    }

    fn template(name: Protocol, event: &str) -> Option<Template> {
        let data = with_text(event, b"first");
        Template::of(&data, &protocol(name).parse(&data).unwrap())
    }

    #[test]
    fn an_event_with_other_plain_text_is_not_parsed() {
        for (name, event) in REPEATED {
            let next = with_text(event, " né".as_bytes());
            assert_eq!(template(name, event).expect(event).fill(&next), protocol(name).parse(&next).ok(), "{event}");
        }
    }

    #[test]
    fn an_event_that_says_more_than_its_text_is_no_template() {
        for event in [
            r#"{"choices":[{"text":"@","finish_reason":"stop"}]}"#,
            r#"{"choices":[{"text":"@"}],"usage":{"completion_tokens":1}}"#,
            r#"{"choices":[{"delta":{"role":"assistant","content":"@"}}]}"#,
            r#"{"choices":[{"delta":{"reasoning":"a","content":"@"}}]}"#,
            r#"{"choices":[{"text":"a","delta":{"content":"@"}}]}"#,
            r#"{"choices":[{"text":"@\n"}]}"#,
        ] {
            assert!(template(OpenAIChat, event).is_none(), "{event}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5000))]

        #[test]
        fn a_template_never_reads_an_event_otherwise_than_its_parser(
            (name, event) in prop::sample::select(&REPEATED[..]),
            text in prop::string::bytes_regex(r#"(?-u)([a "\\\n\x00\x7f\xc3\xa9]|","error":"|\\n){0,3}"#).unwrap(),
            slip in any::<Option<(prop::sample::Index, u8)>>(),
        ) {
            let mut data = with_text(event, &text);
            if let Some((place, byte)) = slip {
                *place.get_mut(&mut data) = byte;
            }
            if let Some(filled) = template(name, event).unwrap().fill(&data) {
                prop_assert_eq!(Some(filled), protocol(name).parse(&data).ok());
            }
        }
    }
}
