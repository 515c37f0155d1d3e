//! The server's Prometheus counters.

use prometheus::{IntCounter, TextEncoder, core::Collector};

pub struct Counters {
    pub predictions: IntCounter,
    pub outside: IntCounter,
    pub samples: IntCounter,
    pub refused_models: IntCounter,
}

impl Default for Counters {
    fn default() -> Self {
        let counter = |name: &str, help: &str| IntCounter::new(name, help).expect("the name is valid");
        Self {
            predictions: counter("inferslo_predictor_predictions_total", "Rows that were predicted."),
            outside: counter(
                "inferslo_predictor_outside_range_total",
                "Predicted rows that were outside what the model knows.",
            ),
            samples: counter("inferslo_predictor_samples_total", "Training samples that were posted."),
            refused_models: counter("inferslo_predictor_refused_models_total", "Model files that were not usable."),
        }
    }
}

impl Counters {
    pub fn page(&self) -> prometheus::Result<String> {
        let families = [&self.predictions, &self.outside, &self.samples, &self.refused_models].map(Collector::collect);
        TextEncoder::new().encode_to_string(&families.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_counter_is_on_the_page_from_the_start() {
        let counters = Counters::default();
        counters.predictions.inc_by(3);
        let page = counters.page().unwrap();
        for (name, count) in [("predictions", 3), ("outside_range", 0), ("samples", 0), ("refused_models", 0)] {
            let name = format!("inferslo_predictor_{name}_total");
            assert!(page.contains(&format!("# TYPE {name} counter\n{name} {count}\n")), "{page}");
        }
    }
}
