//! Times are measured in whole microseconds, and written in milliseconds.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serializer, de::Error};
use serde_with::{DeserializeAs, SerializeAs};

pub fn whole_micros(time: Duration) -> Duration {
    Duration::new(time.as_secs(), time.subsec_micros() * 1000)
}

/// A time in milliseconds, to the microsecond.
pub fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// A time's form in a file.
pub struct Millis;

impl SerializeAs<Duration> for Millis {
    fn serialize_as<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(millis(*time))
    }
}

impl<'de> DeserializeAs<'de, Duration> for Millis {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        match f64::deserialize(deserializer)? {
            ms @ 0.0.. => Ok(Duration::from_micros((ms * 1000.0).round() as u64)),
            ms => Err(D::Error::custom(format!("{ms} is not a time"))),
        }
    }
}
