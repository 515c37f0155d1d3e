//! Files as people save them: gzipped or not, in UTF-8 or UTF-16, with any line ending.

mod checked_lines;
mod field;
mod field_lines;
mod header;
mod lines;
mod manifest;
mod marks;
mod nested;
mod objects;
mod parquet;
mod python_json;
mod row;
mod rows;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod times;

pub use field::Field;
pub use manifest::read_manifests;
pub use nested::read_nested;
pub use row::{Row, same_name};
pub use rows::read_rows;
pub use source::{open, scratch_file, whole_text};
pub use times::{Times, UNIX_SECONDS};
