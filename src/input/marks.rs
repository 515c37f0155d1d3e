//! Whether `1,500` and `1.500` are one and a half. Only the file's other numbers can tell.

use std::cell::RefCell;

use anyhow::bail;

const MARKS: [char; 2] = ['.', ','];

/// By mark: whether a number has shown it to be the decimal one, and the first number that only assumed so.
#[derive(Default)]
pub struct DecimalMarks(RefCell<[(bool, Option<String>); 2]>);

impl DecimalMarks {
    /// Reads any mark as the decimal one, until [`Self::settle`] finds otherwise.
    pub fn parse(&self, text: &str, place: impl FnOnce() -> String) -> Option<f64> {
        let number = text.replacen(',', ".", 1).parse().ok()?;
        if let Some(index) = MARKS.iter().position(|mark| text.contains(*mark)) {
            let (is_shown, assumed) = &mut self.0.borrow_mut()[index];
            match could_group_thousands(text) {
                true => _ = assumed.get_or_insert_with(place),
                false => *is_shown = true,
            }
        }
        Some(number)
    }

    /// With nothing to go by, the decimal mark is the comma in a file that was `made_for_commas`, and else the point.
    pub fn settle(&self, made_for_commas: bool) -> anyhow::Result<()> {
        let [(points, assumed_point), (commas, assumed_comma)] = &*self.0.borrow();
        let comma_is_sound = *commas || (made_for_commas && !points && assumed_point.is_none());
        let point_is_sound = !commas && (*points || !made_for_commas);
        let doubtful =
            assumed_comma.as_ref().filter(|_| !comma_is_sound).or(assumed_point.as_ref().filter(|_| !point_is_sound));
        match doubtful {
            Some(place) => bail!("{place}, whose mark could be for decimals or thousands"),
            None => Ok(()),
        }
    }
}

pub fn could_group_thousands(text: &str) -> bool {
    text.split_once(MARKS)
        .is_some_and(|(whole, rest)| !["", "0"].contains(&whole) && whole.len() <= 3 && rest.len() == 3)
}
