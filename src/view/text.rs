//! A page for a terminal, for a pull request, and for a spreadsheet.

use console::{Color, measure_text_width, pad_str, style};

use super::page::{ABSENT, Finding, Mood, Page, Table};

impl Page {
    /// The verdict comes last, where the eye is when a command ends.
    pub fn text(&self) -> String {
        let colour = match self.mood {
            Mood::Good => Color::Green,
            Mood::Bad => Color::Red,
            Mood::Unsure => Color::Yellow,
        };
        let notes: String = self.notes.iter().map(|note| format!("{note}\n")).collect();
        let verdict = format!("{}: {}\n", style(&self.verdict).fg(colour).bold(), self.cause);
        let facts = self.facts.iter().map(|(name, value)| format!("  {name:<9} {value}\n"));
        let opening = self.lead.iter().map(|lead| format!("{lead}\n")).chain(facts).collect();
        let diagnoses = self.diagnoses.iter().map(|(title, findings)| {
            let line = |(number, it): (u32, &Finding)| {
                format!("  {number}. {}: {}\n     Try: {}\n", it.cause, it.evidence, it.advice)
            };
            format!("{title}\n{}", (1..).zip(findings).map(line).collect::<String>())
        });
        let parts = [opening].into_iter().chain(self.tables.iter().map(aligned)).chain([notes]).chain(diagnoses);
        Vec::from_iter(parts.chain([verdict]).filter(|part| !part.is_empty())).join("\n")
    }

    pub fn markdown(&self) -> String {
        let mut parts =
            vec![format!("**{}** ({}): {}\n", escaped(&self.verdict), escaped(&self.title), escaped(&self.cause))];
        parts.extend(self.lead.iter().map(|lead| format!("{}\n", escaped(lead))));
        if !self.facts.is_empty() {
            parts.push(self.facts.iter().map(|(name, value)| format!("- {name}: {}\n", escaped(value))).collect());
        }
        for (title, findings) in &self.diagnoses {
            let line = |it: &Finding| {
                format!("1. **{}**: {}. Try: {}.\n", it.cause, escaped(&it.evidence), escaped(&it.advice))
            };
            parts.push(format!("{title}:\n\n{}", findings.iter().map(line).collect::<String>()));
        }
        for Table { header, rows, .. } in &self.tables {
            let line = |cells: &Vec<String>| {
                format!("| {} |\n", Vec::from_iter(cells.iter().map(|it| escaped(it))).join(" | "))
            };
            let rule = format!("| --- |{}\n", " ---: |".repeat(header.len() - 1));
            parts.push([line(header), rule].into_iter().chain(rows.iter().map(line)).collect());
        }
        parts.push(self.notes.iter().map(|note| format!("- {}\n", escaped(note))).collect());
        parts.join("\n")
    }

    pub fn csv(&self) -> String {
        let line = |cells: &Vec<String>| Vec::from_iter(cells.iter().map(|cell| csv_cell(cell))).join(",") + "\r\n";
        self.unrounded.iter().chain(&self.tables).take(1).flat_map(Table::lines).map(line).collect()
    }
}

fn aligned(table: &Table) -> String {
    let width = |column: usize| table.lines().map(|cells| measure_text_width(&cells[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..table.header.len()).map(width).collect();
    let line = |cells: &Vec<String>| {
        let side = |column| if column == 0 { console::Alignment::Left } else { console::Alignment::Right };
        let padded = cells.iter().enumerate().map(|(column, cell)| pad_str(cell, widths[column], side(column), None));
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    table.lines().map(line).collect()
}

/// Also keeps a name from mentioning somebody, or a message from becoming a link.
fn escaped(text: &str) -> String {
    let escape = |it: char| match it {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => format!("\\{it}"),
        '@' => "@\u{200b}".into(),
        _ => it.into(),
    };
    text.chars().map(escape).collect::<String>().replace("://", "\\://")
}

fn csv_cell(cell: &str) -> String {
    // A spreadsheet would run it as a formula.
    let is_risky = cell.starts_with(['=', '+', '-', '@']) && !cell.parse::<f64>().is_ok_and(f64::is_finite);
    match cell {
        ABSENT => String::new(),
        _ if is_risky || cell.contains([',', ';', '"']) => {
            format!("\"{}{}\"", if is_risky { "'" } else { "" }, cell.replace('"', "\"\""))
        }
        _ => cell.into(),
    }
}
