//! Figures with no more digits than are known.

/// To six significant digits, which is more than any measurement has. `None` if it is not finite.
pub fn six_digits(figure: f64) -> Option<f64> {
    format!("{figure:.5e}").parse().ok().filter(|_| figure.is_finite())
}

/// So that a near miss never reads as the target.
pub fn down_to_a_tenth(percent: f64) -> f64 {
    (percent * 10.0).floor() / 10.0
}

/// The decimals that are worth showing of a figure that may be `margin` off. Tens and hundreds are negative.
pub fn decimals_known(margin: f64) -> i32 {
    // A margin that starts with 1 or 2 would be distorted by rounding to one digit.
    (-(margin / 3.0).log10().floor()).clamp(-9.0, 3.0) as i32
}

/// `round` is `f64::round`, `floor` or `ceil`. It keeps at least two digits of any figure.
pub fn rounded(figure: f64, decimals: i32, round: fn(f64) -> f64) -> String {
    let for_two_digits = if figure == 0.0 { 0 } else { 1 - figure.abs().log10().floor() as i32 };
    let decimals = decimals.max(for_two_digits.min(3));
    // In binary, 0.57 × 100 is just under 57.
    let scaled = (figure * 10f64.powi(decimals) * 1e6).round() / 1e6;
    format!("{:.*}", decimals.max(0) as usize, round(scaled) / 10f64.powi(decimals) + 0.0)
}

/// A share of `whole` requests, in percent. It is rounded down, so that a near miss never reads as the target.
pub fn percent_of(percent: f64, whole: u64) -> String {
    let decimals = (whole.saturating_sub(1).max(1).ilog10() as i32 - 1).clamp(0, 3);
    let text = rounded(percent, decimals, f64::floor);
    text.parse::<f64>().map_or(text, |plain| plain.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_cut_where_its_margin_starts() {
        for (figure, margin, shown) in [
            (203.46, 40.0, "200"),
            (203.46, 14.0, "203"),
            (203.46, 0.5, "203.5"),
            (203.46, 0.0, "203.460"),
            (1234.5, 5000.0, "1200"),
            (0.0421, 1.0, "0.042"),
            (0.0, 1.0, "0.0"),
        ] {
            assert_eq!(rounded(figure, decimals_known(margin), f64::round), shown);
        }
    }

    #[test]
    fn a_share_has_the_digits_of_its_count_and_is_never_rounded_up() {
        for (percent, whole, shown) in [
            (94.705, 510, "94.7"),
            (94.999, 100, "94"),
            (57.0, 100, "57"),
            (99.99, 10_000, "99.99"),
            (100.0, 5000, "100"),
        ] {
            assert_eq!(percent_of(percent, whole), shown);
        }
    }
}
