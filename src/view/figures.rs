//! A figure as text, with no more digits than its interval allows.

use super::page::or_dash;
use crate::{
    api::{Range, Summary},
    base::digits::{decimals_known, percent_of, rounded},
};

/// With no interval, it gets three digits.
pub fn figure(value: Option<f64>, range: Option<Range>) -> String {
    or_dash(value.map(|value| rounded(value, decimals(value, range), f64::round)))
}

/// It is rounded outwards.
pub fn interval(value: Option<f64>, range: Option<Range>) -> String {
    or_dash(value.zip(range).map(|(value, Range { low, high })| {
        let decimals = decimals(value, range);
        let low = rounded(low, decimals, f64::floor);
        high.map_or_else(|| format!("{low} or more"), |high| format!("{low} to {}", rounded(high, decimals, f64::ceil)))
    }))
}

/// Cents, or three digits of what is less.
pub fn money(amount: Option<f64>) -> String {
    or_dash(amount.map(|amount| {
        format!("{amount:.*}", if amount > 0.0 { (2.0 - amount.log10().floor()).clamp(2.0, 9.0) } else { 2.0 } as usize)
    }))
}

pub fn attainment(summary: &Summary) -> String {
    or_dash(summary.attainment_percent.map(|percent| percent_of(percent, summary.requests.sent)))
}

pub fn attainment_interval(summary: &Summary) -> String {
    or_dash(summary.attainment_interval.map(|interval| interval.in_words()))
}

fn decimals(value: f64, range: Option<Range>) -> i32 {
    let margin = |Range { low, high }| high.map_or(value - low, |high| (high - low) / 2.0);
    // Percentiles themselves are exact to a thousandth.
    decimals_known(range.map_or(value * 0.03, margin).max(value * 0.003)).min(2)
}
