//! Small pure helpers that know nothing of the product.

pub mod digits;
pub mod gzip;
pub mod hash;
pub mod json;
mod least_squares;
pub mod secret;
mod seed;
pub mod text;

pub use least_squares::{LeastSquares, dot};
pub use seed::Seed;
