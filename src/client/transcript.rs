//! A reply's text, from events that hold either what is new or all so far. No field says which.

/// So many texts in a row that each extend the last are no accident.
const GROWTHS_OF_CUMULATIVE_TEXT: u32 = 4;

pub struct Transcript {
    joined: String,
    /// While the texts may be cumulative: the latest, and how many have grown.
    cumulative: Option<(String, u32)>,
}

impl Transcript {
    pub fn new(may_repeat: bool) -> Self {
        Self { joined: String::new(), cumulative: may_repeat.then(Default::default) }
    }

    pub fn push(&mut self, text: &str) {
        match &mut self.cumulative {
            _ if text.is_empty() => {}
            Some((latest, GROWTHS_OF_CUMULATIVE_TEXT)) => text.clone_into(latest),
            // A character that is not whole yet stands in as U+FFFD.
            Some((latest, growths)) if text.starts_with(latest.trim_end_matches('\u{fffd}')) => {
                *growths += u32::from(text.len() > latest.len());
                text.clone_into(latest);
                self.joined.push_str(text);
            }
            _ => {
                self.cumulative = None;
                self.joined.push_str(text);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.joined.len()
    }

    pub fn finish(self) -> String {
        self.cumulative.filter(|(_, growths)| *growths > 1).map_or(self.joined, |(latest, _)| latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cumulative_and_incremental_texts_give_the_same_reply() {
        for pieces in [&["a"][..], &["a", "b"], &[" a", " a", " a"], &["a", "", " b", " c", " d", " e", " f"]] {
            let so_far: Vec<_> = (1..=pieces.len()).map(|count| pieces[..count].concat()).collect();
            for texts in [pieces.to_vec(), so_far.iter().map(String::as_str).collect()] {
                let mut transcript = Transcript::new(true);
                texts.iter().for_each(|text| transcript.push(text));
                assert_eq!(transcript.finish(), pieces.concat(), "{texts:?}");
            }
        }
    }
}
