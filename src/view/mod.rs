//! Results for people. Each kind of result becomes a page, and each format draws any page.

mod autoscaler;
mod chart;
mod comparison;
mod conversations;
mod figures;
mod history;
mod html;
mod kinds;
mod model;
mod opening;
mod overlay;
mod page;
mod plan;
mod plots;
mod run;
mod servers;
mod study;
#[cfg(test)]
mod tests;
mod text;

pub use autoscaler::{Autoscaler, Scaled};
pub use comparison::Compared;
pub use page::Page;
pub use plan::Priced;
