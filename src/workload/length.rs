//! Drawing a length.

use rand::Rng;
use rand_distr::StandardNormal;

use crate::api::{Distribution, Length, MAX_TOKENS};

pub fn draw(length: &Length, rng: &mut impl Rng) -> u32 {
    let bounds = f64::from(length.min.unwrap_or(1))..=f64::from(length.max.unwrap_or(MAX_TOKENS));
    let mean = f64::from(length.mean.unwrap_or(1));
    let log_variance = (length.std_dev / mean).powi(2).ln_1p();
    let unbounded = || {
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        match length.distribution {
            Distribution::Normal => Some(mean + length.std_dev * normal()),
            Distribution::LogNormal => Some(mean * (log_variance.sqrt() * normal() - log_variance / 2.0).exp()),
            Distribution::Uniform => None,
        }
    };
    // Drawing again, unlike clamping, piles nothing up at the bounds. Only bounds far narrower than the
    // deviation use up the tries, and between such bounds the distribution is flat.
    let drawn = std::iter::from_fn(unbounded).map(f64::round).take(200).find(|tokens| bounds.contains(tokens));
    drawn.unwrap_or_else(|| bounds.start() + (rng.random::<f64>() * (bounds.end() - bounds.start() + 1.0)).floor())
        as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::base::Seed;

    #[test]
    fn lengths_have_the_mean_deviation_and_median_of_their_distribution() {
        for (length, expected) in [
            (json!({"mean": 500, "stdDev": 50}), [500.0, 50.0, 500.0]),
            (json!({"distribution": "LogNormal", "mean": 500, "stdDev": 375}), [500.0, 375.0, 400.0]),
            (json!({"distribution": "Uniform", "min": 100, "max": 900}), [500.0, 231.2, 500.0]),
        ] {
            let (length, mut rng) = (serde_json::from_value(length).unwrap(), Seed(3).rng());
            let mut drawn: Vec<_> = (0..40_000).map(|_| f64::from(draw(&length, &mut rng))).collect();
            drawn.sort_by(f64::total_cmp);
            let mean = drawn.iter().sum::<f64>() / 4e4;
            let deviation = (drawn.iter().map(|tokens| (tokens - mean).powi(2)).sum::<f64>() / 4e4).sqrt();
            for (found, expected) in [mean, deviation, drawn[20_000]].into_iter().zip(expected) {
                assert!((found / expected - 1.0).abs() < 0.03, "{length:?}: {found} for {expected}");
            }
        }
    }

    proptest! {
        #[test]
        fn lengths_stay_within_their_bounds(
            distribution in prop::sample::select(&[Distribution::Normal, Distribution::LogNormal, Distribution::Uniform][..]),
            seed: u64,
            min in 1..100u32,
            width in 0..50u32,
            std_dev in 0.0..1e6,
        ) {
            let length = Length { distribution, mean: Some(min), std_dev, min: Some(min), max: Some(min + width) };
            prop_assert!((min..=min + width).contains(&draw(&length, &mut Seed(seed).rng())));
        }
    }
}
