//! The values of flags.

use std::{str::FromStr, time::Duration};

use serde::de::DeserializeOwned;

use crate::api::Span;

const LEAST_BUDGET: Span = Span(Duration::from_secs(5));

pub fn as_in_a_manifest<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.into()).map_err(|error| error.to_string())
}

/// As in a manifest, or as flags are usually spelt.
pub fn named<T: FromStr + strum::VariantNames>(name: &str) -> Result<T, String> {
    name.replace(['-', '_'], "").parse().map_err(|_| format!("it must be one of {}", T::VARIANTS.join(", ")))
}

pub fn budget(text: &str) -> Result<Span, String> {
    let budget: Span = as_in_a_manifest(text)?;
    if budget.0 < LEAST_BUDGET.0 { Err(format!("it must be at least {LEAST_BUDGET}")) } else { Ok(budget) }
}

pub fn limit(text: &str) -> Result<Span, String> {
    Some(as_in_a_manifest::<Span>(text)?).filter(|limit| !limit.0.is_zero()).ok_or("it must be longer than zero".into())
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).ok_or("it must be a number from 0 to 100")
}

pub fn request_path(text: &str) -> Result<String, &'static str> {
    let is_sound =
        text.starts_with('/') && text.len() <= 2048 && text.bytes().all(|it| it.is_ascii_graphic() && it != b'#');
    is_sound.then(|| text.into()).ok_or("it must start with /, and be percent-encoded ASCII with no space or #")
}

pub fn price(text: &str) -> Result<f64, &'static str> {
    let price = text.parse().ok().filter(|price| (0.0..=1e9).contains(price));
    price.ok_or("it must be a plain number that is not negative, such as 2.5")
}
