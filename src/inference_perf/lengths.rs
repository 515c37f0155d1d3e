//! That tool's distributions of lengths.

use serde_json::{Value, json};

use super::leftovers::Leftovers;

pub const DEFAULT_BOUNDS: [(&str, u32); 2] = [("min", 10), ("max", 1024)];

/// A number or a distribution, at the first of `paths` that has one.
pub fn length(config: &mut Leftovers, paths: &[&str], default: Option<u32>) -> Value {
    let path = paths.iter().find(|path| !config.peek(path).is_null()).unwrap_or(&paths[0]);
    if let (false, Some(default)) = (config.peek(path).is_object(), default) {
        return json!({"mean": config.take_or(&[path], default)});
    }
    let mut take = |name: &str, default: Value| config.take_or(&[&format!("{path}.{name}")], default);
    let from_variance = take("variance", Value::Null).as_f64().map_or(200.0, f64::sqrt);
    let [min, max] = DEFAULT_BOUNDS.map(|(bound, default)| take(bound, default.into()));
    let mean = take("mean", 512.into());
    let (mean, std_dev) =
        (mean.as_f64().map_or(mean, |mean| mean.round().into()), take("std_dev", from_variance.into()));
    let spread = |distribution: Option<&str>, std_dev: &Value| json!({"distribution": distribution, "min": min, "max": max, "mean": mean, "stdDev": std_dev});
    match take("type", "normal".into()).as_str().unwrap_or_default() {
        "normal" => {
            let [min, max, mean, deviation] = [&min, &max, &mean, &std_dev].map(|it| it.as_f64().unwrap_or_default());
            if (mean - min).min(max - mean) < 2.0 * deviation {
                config.remark(format!("{path}: a length past a bound is drawn again, where inference-perf takes the bound, so the means may differ"));
            }
            spread(None, &std_dev)
        }
        "lognormal" => {
            config.remark(format!(
                "{path}: the lognormal is not shifted by min, and a length past a bound is drawn again"
            ));
            spread(Some("LogNormal"), &std_dev)
        }
        "uniform" => json!({"distribution": "Uniform", "min": min, "max": max}),
        "fixed" => json!({"mean": mean}),
        other => {
            config.remark(format!("{path}.type: a normal distribution stands in for {other}"));
            spread(None, &if other == "poisson" { json!(mean.as_f64().map(f64::sqrt)) } else { std_dev })
        }
    }
}
