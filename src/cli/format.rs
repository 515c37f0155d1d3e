use serde::Serialize;

use super::exit::{Exit, print};
use crate::view::Page;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For a pull request
    Markdown,
    /// The main table
    Csv,
    /// One file, with charts
    Html,
}

impl Format {
    /// JSON is that of `result`, which `page` was made from.
    pub fn render(self, page: &Page, result: &impl Serialize) -> anyhow::Result<String> {
        Ok(match self {
            Self::Text => page.text(),
            Self::Json => serde_json::to_string_pretty(result)? + "\n",
            Self::Markdown => page.markdown(),
            Self::Csv => page.csv(),
            Self::Html => page.html(),
        })
    }

    pub fn print(self, page: &Page, result: &impl Serialize) -> Result<(), Exit> {
        print(self.render(page, result)?)
    }
}
