//! Small pure helpers that know nothing of the product.

pub mod gzip;
pub mod hash;
pub mod json;
mod seed;
pub mod text;

pub use seed::Seed;
