//! Small pure helpers that know nothing of the product.

pub mod digits;
pub mod gzip;
pub mod hash;
pub mod json;
pub mod secret;
mod seed;
pub mod text;

pub use seed::Seed;
