//! The JSON of predictions. Most of each is the same throughout a call, so that part is serialised once and copied.

use serde_json::Value;

/// The most that the two latencies and their names take.
const LATENCY_BYTES: usize = 72;

pub struct Answers {
    /// TTFT and TPOT, both finite.
    latencies: Vec<[f64; 2]>,
    ending: String,
}

impl Answers {
    /// `shared_fields` has the fields that every answer has.
    pub fn new(latencies: Vec<[f64; 2]>, shared_fields: &Value) -> Self {
        Self { latencies, ending: as_ending(shared_fields) }
    }

    /// The answer to a call of one row.
    pub fn single(&self) -> String {
        self.joined("", "")
    }

    /// The list `predictions`, and the fields of `totals`.
    pub fn bulk(&self, totals: &Value) -> String {
        self.joined(r#"{"predictions":["#, &format!("]{}", as_ending(totals)))
    }

    fn joined(&self, before: &str, after: &str) -> String {
        let mut json = String::with_capacity(
            before.len() + self.latencies.len() * (LATENCY_BYTES + self.ending.len()) + after.len(),
        );
        json += before;
        let mut digits = zmij::Buffer::new();
        for (index, [ttft, tpot]) in self.latencies.iter().enumerate() {
            json += if index == 0 { r#"{"ttft_ms":"# } else { r#",{"ttft_ms":"# };
            json += digits.format_finite(*ttft);
            json += r#","tpot_ms":"#;
            json += digits.format_finite(*tpot);
            json += &self.ending;
        }
        json + after
    }
}

/// An object of one field or more, as the rest of another.
fn as_ending(object: &Value) -> String {
    object.to_string().replacen('{', ",", 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn answers_read_back_as_the_objects_that_they_stand_for(
            latencies in prop::collection::vec([1e-3..1e12f64, 1e-3..1.0], 1..5),
            text: String,
        ) {
            let objects = latencies.iter().map(|[ttft, tpot]| json!({"ttft_ms": ttft, "tpot_ms": tpot, "text": {"is": text}}));
            let objects: Vec<_> = objects.collect();
            let answers = |latencies: &[_]| Answers::new(latencies.into(), &json!({"text": {"is": text}}));
            let read = |json: String| json.parse::<Value>().unwrap();
            prop_assert_eq!(&read(answers(&latencies[..1]).single()), &objects[0]);
            prop_assert_eq!(read(answers(&latencies).bulk(&json!({"total": 7}))), json!({"predictions": objects, "total": 7}));
        }
    }
}
