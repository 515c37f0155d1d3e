//! A column of times, in any common spelling. Only the whole column can tell whether 03/04 is in March or in April.

use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};
use jiff::{
    civil::{Date, Time},
    fmt::temporal::Pieces,
    tz::Offset,
};
use regex::Regex;

use super::row::Row;
use crate::api::TimeUnit;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// 2001 to 2096 in Unix seconds. No two units overlap within it.
pub const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4e9;

/// Nanoseconds from the Unix epoch, or for plain numbers from their own zero. A time with no zone is UTC.
pub struct Times {
    column: &'static str,
    /// Without one, a number must be a Unix time.
    unit: Option<TimeUnit>,
    /// With the month, the day and the year first, each until a row rules it out.
    readings: [Option<Vec<i64>>; 3],
    first: Option<(Spelling, usize)>,
    any_without_zone: bool,
    any_outside_utc: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Number,
    Date,
    /// Such as 03/04/2026.
    AnyOrder,
}

struct ParsedTime {
    spelling: Spelling,
    dates: [Option<Date>; 3],
    time: Time,
    offset: Option<Offset>,
}

impl Times {
    pub fn new(column: &'static str, unit: Option<TimeUnit>) -> Self {
        Self {
            column,
            unit,
            readings: [(); 3].map(|()| Some(Vec::new())),
            first: None,
            any_without_zone: false,
            any_outside_utc: false,
        }
    }

    pub fn push(&mut self, row: &Row) -> anyhow::Result<()> {
        let column = self.column;
        let value = row.get(column).with_context(|| format!("{column} is missing"))?;
        let not_a_time = || format!("{column} is {}, not a time such as 2026-01-31T09:30:00Z", value.clipped());
        let (spelling, nanos) =
            match value.as_str().map(str::trim).filter(|text| text.contains([':', '-'])).and_then(parse_time) {
                Some(ParsedTime { spelling, dates, time, offset }) => {
                    self.any_without_zone |= offset.is_none();
                    self.any_outside_utc |= offset.is_some_and(|offset| !offset.is_zero());
                    ensure!(
                        !(self.any_without_zone && self.any_outside_utc),
                        "{column} has times with a zone and times with none"
                    );
                    let instant = |date: Date| offset.unwrap_or(Offset::UTC).to_timestamp(date.to_datetime(time)).ok();
                    (spelling, dates.map(|date| instant(date?)?.as_nanosecond().try_into().ok()))
                }
                None => {
                    let is_number = |text: &str| text.replacen(',', ".", 1).trim().parse::<f64>().is_ok();
                    ensure!(!value.is_text() || value.as_str().is_some_and(is_number), not_a_time());
                    ensure!(
                        !value.as_str().is_some_and(is_rounded),
                        "{column} is {value}, which a spreadsheet has rounded"
                    );
                    (Spelling::Number, [row.number(column)?.and_then(|number| self.nanos(number)), None, None])
                }
            };
        ensure!(nanos != [None; 3], not_a_time());
        let (first_spelling, first_line) = *self.first.get_or_insert((spelling, row.line));
        ensure!(
            spelling == first_spelling,
            "{column} is {}, which is not spelt as on line {first_line}",
            value.clipped()
        );
        for (reading, nanos) in self.readings.iter_mut().zip(nanos) {
            match (reading.as_mut(), nanos) {
                (Some(times), Some(nanos)) => times.push(nanos),
                _ => *reading = None,
            }
        }
        let consistent = self.readings.iter().any(Option::is_some);
        ensure!(
            consistent,
            "{column} is {}, whose day and month are not in the order of earlier rows",
            value.clipped()
        );
        Ok(())
    }

    /// Where all the orders that are left give the same gaps, it does not matter which is meant.
    pub fn finish(self) -> anyhow::Result<Vec<i64>> {
        let mut readings = self.readings.into_iter().flatten();
        let chosen = readings.next().unwrap_or_default();
        let gaps = |times: &[i64], index: usize| times[index].wrapping_sub(times[0]);
        if readings.any(|other| (0..chosen.len()).any(|index| gaps(&chosen, index) != gaps(&other, index))) {
            let line = self.first.map_or(0, |(_, line)| line);
            bail!("line {line}: no {} tells the order of day, month and year; write them as 2026-01-31", self.column);
        }
        Ok(chosen)
    }

    fn nanos(&self, number: f64) -> Option<i64> {
        let unix = || [1e9, 1e6, 1e3, 1.0].into_iter().find(|nanos| UNIX_SECONDS.contains(&(number * nanos / 1e9)));
        let nanos = (number * self.unit.map(TimeUnit::nanos).or_else(unix)?).round();
        (nanos.abs() < i64::MAX as f64).then_some(nanos as i64)
    }
}

/// Such as 1.70016E+12: a Unix time that has lost its last digits.
fn is_rounded(text: &str) -> bool {
    let Some((digits, exponent)) = text.trim().split_once("E+") else { return false };
    exponent.parse().is_ok_and(|exponent: usize| exponent >= 9 && digits.len() < exponent + 2)
}

fn parse_time(text: &str) -> Option<ParsedTime> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let clock = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)?\s*(?:([ap])\.?m\.?)?";
        let zone = r"(z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?(?: utc)?";
        Regex::new(&format!(r"^(.+?)[\s,t_]+{clock}\s*{zone}$")).expect("the pattern is valid")
    });
    if let Ok(iso) = Pieces::parse(text) {
        let (dates, time) = ([Some(iso.date()), None, None], iso.time().unwrap_or_default());
        return Some(ParsedTime { spelling: Spelling::Date, dates, time, offset: iso.to_numeric_offset() });
    }
    let text = text.to_lowercase();
    let parts = PARTS.captures(&text)?;
    let part = |index| parts.get(index).map(|part| part.as_str());
    let number = |index| part(index).and_then(|digits| digits.parse::<i8>().ok()).unwrap_or(0);
    let hour = match (number(2), part(6)) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + if half == "p" { 12 } else { 0 },
        _ => return None,
    };
    let nanos = format!("{:0<9.9}", part(5).unwrap_or_default()).parse().ok()?;
    let east = (i32::from(number(9)) * 60 + i32::from(number(10))) * if part(8) == Some("-") { -60 } else { 60 };
    let offset = part(7).or(part(8)).map(|_| Offset::from_seconds(east)).transpose().ok()?;
    let (spelling, dates) = possible_dates(part(1)?)?;
    Some(ParsedTime { spelling, dates, time: Time::new(hour, number(3), number(4), nanos).ok()?, offset })
}

fn possible_dates(text: &str) -> Option<(Spelling, [Option<Date>; 3])> {
    let is_weekday = |field: &str| WEEKDAYS.iter().any(|day| field.starts_with(day));
    let fields: Vec<_> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|field| !field.is_empty() && !is_weekday(field)).collect();
    let [first, second, third] = fields[..] else { return None };
    let named = |field: &str| (1..).zip(MONTHS).find(|(_, name)| field.starts_with(name)).map(|(month, _)| month);
    let date = |year: &str, month: &str, day: &str| {
        let year = year.parse::<i16>().ok()? + if year.len() == 2 { 2000 } else { 0 };
        Date::new(year, named(month).or(month.parse().ok())?, day.parse().ok()?).ok()
    };
    let only = |date| Some((Spelling::Date, [date, None, None]));
    if named(first).is_some() {
        only(date(third, first, second))
    } else if first.len() == 4 {
        only(date(first, second, third))
    } else if named(second).is_some() || text.contains('.') {
        // Nobody writes the month first with dots.
        only(date(third, second, first))
    } else {
        let year_first = date(first, second, third).filter(|_| first.len() == 2);
        Some((Spelling::AnyOrder, [date(third, first, second), date(third, second, first), year_first]))
    }
}
