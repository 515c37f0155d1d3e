//! What a model expects of one latency of one request.

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub median: f64,
    pub quantile: f64,
}
