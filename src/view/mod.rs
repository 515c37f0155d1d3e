//! Results for people. Each kind of result becomes a page, and each format draws any page.

mod chart;
mod comparison;
mod figures;
mod html;
mod model;
mod page;
mod plots;
mod run;
mod study;
#[cfg(test)]
mod tests;
mod text;

pub use comparison::Compared;
pub use page::Page;
