//! A page as one file, which runs no script and asks for nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    chart::{Chart, Mark},
    page::{Mood, Page, Table},
};

impl Page {
    pub fn html(&self) -> String {
        let mood = match self.mood {
            Mood::Good => "good",
            Mood::Bad => "bad",
            Mood::Unsure => "unsure",
        };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.verdict) ": " (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header class=(mood) {
                        @if let Some(lead) = &self.lead { p.lead { (lead) } }
                        small { (self.title) } h1 { (self.verdict) } p { (self.cause) }
                    }
                    @if !self.facts.is_empty() { dl { @for (name, value) in &self.facts { dt { (name) } dd { (value) } } } }
                    @for (title, findings) in &self.diagnoses {
                        h2 { (title) }
                        ol { @for it in findings { li { b { (it.cause) } ": " (it.evidence) "." br; "Try: " (it.advice) "." } } }
                    }
                    @for main in self.tables.iter().take(1) { (table(main)) }
                    div.charts { @for chart in &self.charts { (figure(chart)) } }
                    @for other in self.tables.iter().skip(1) { (table(other)) }
                    @if !self.notes.is_empty() {
                        h2 { "Notes" }
                        ul { @for note in &self.notes { li { (note) } } }
                    }
                    @if !self.terms.is_empty() {
                        h2 { "Terms" }
                        dl { @for (term, meaning) in self.terms { dt { (term) } dd { (meaning) } } }
                    }
                }
            }
        };
        page.into_string()
    }
}

fn table(Table { title, header, rows }: &Table) -> Markup {
    html! {
        h2 { (title) }
        div.scrolls tabindex="0" {
            table {
                tr { @for cell in header { th { (cell) } } }
                @for row in rows { tr { @for cell in row { td { (cell) } } } }
            }
        }
    }
}

/// Names are in the legend and not in the drawing, where they could neither wrap nor be escaped by us.
fn figure(chart: &Chart) -> Markup {
    html! {
        @if let Some(svg) = chart.svg() {
            figure {
                figcaption { (chart.title) }
                (PreEscaped(svg))
                div.legend {
                    @for (series, colour) in chart.coloured().filter(|(series, _)| !series.name.is_empty()) {
                        span {
                            i.dashed[matches!(series.mark, Mark::Level | Mark::Upright | Mark::Diagonal)] style={"color:" (colour)} {}
                            (series.name)
                        }
                    }
                }
            }
        }
    }
}
