//! Rows of named fields, from JSON lines or from a delimited table. They are streamed, and none is passed over.

use std::io::{self, BufRead, Read};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

const MAX_LINE_BYTES: usize = 16 << 20;
/// How far down the header may be, under a title and notes.
const MAX_HEADER_LINE: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";

pub struct Row {
    fields: Map<String, Value>,
    /// Whether a comma in a number can only be a decimal one.
    decimal_commas: bool,
}

impl Row {
    /// `None` for a field that is missing, null or blank.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.fields.get(name).filter(|value| !value.is_null() && *value != "")
    }

    pub fn number(&self, name: &str) -> anyhow::Result<Option<f64>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let number = match value.as_str() {
            Some(text) => {
                let could_group_thousands =
                    |(whole, rest): (&str, &str)| whole != "0" && whole.len() <= 3 && rest.len() == 3;
                let ambiguous = !self.decimal_commas && text.split_once(',').is_some_and(could_group_thousands);
                ensure!(!ambiguous, "{name} is {value}, whose comma could mark decimals or thousands");
                text.replacen(',', ".", 1).parse().ok()
            }
            None => value.as_f64(),
        };
        number
            .filter(|number: &f64| number.is_finite())
            .map(Some)
            .with_context(|| format!("{name} is {value}, not a number"))
    }
}

/// Calls `on_row` for each row. A table's header is the first line that names `key_column`. Errors name their line.
pub fn read_rows(
    source: impl Read,
    key_column: &str,
    mut on_row: impl FnMut(Row) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut lines = Lines { source: super::text(source)?, number: 0, after_carriage_return: false };
    let mut format = None;
    loop {
        let number = lines.number + 1;
        let mut step = || -> anyhow::Result<bool> {
            let Some(line) = lines.next()? else { return Ok(false) };
            let first = line.trim_ascii_start().first().copied();
            if format.is_none() && first == Some(b'{') {
                format = Some(Format::JsonLines);
            }
            match &format {
                _ if first.is_none() => {}
                Some(Format::JsonLines) => on_row(json_row(&line)?)?,
                Some(Format::Table(table)) => table.row(&line, &mut lines)?.map_or(Ok(()), &mut on_row)?,
                None if first == Some(b'[') => bail!("this is a JSON array; put one object on each line instead"),
                None => format = Table::from_header(&line, key_column)?.map(Format::Table),
            }
            Ok(format.is_some() || number < MAX_HEADER_LINE)
        };
        if !step().with_context(|| format!("line {number}"))? {
            ensure!(format.is_some(), "it is neither JSON lines nor a table with a column {key_column}");
            return Ok(());
        }
    }
}

enum Format {
    JsonLines,
    Table(Table),
}

fn json_row(line: &[u8]) -> anyhow::Result<Row> {
    let fields = serde_json::from_slice(line)
        .map_err(|error| anyhow!("not one JSON object (at character {})", error.column()))?;
    Ok(Row { fields, decimal_commas: false })
}

struct Table {
    delimiter: u8,
    columns: Vec<String>,
}

impl Table {
    fn from_header(line: &[u8], key_column: &str) -> anyhow::Result<Option<Self>> {
        let table = |delimiter| {
            let columns =
                cells(line, delimiter).iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
            Self { delimiter, columns }
        };
        let table = DELIMITERS.into_iter().map(table).find(|table| table.columns.iter().any(|name| name == key_column));
        let columns = table.as_ref().map_or(&[][..], |table| &table.columns);
        if let Some((_, name)) =
            columns.iter().enumerate().find(|(index, name)| !name.is_empty() && columns[..*index].contains(name))
        {
            bail!("the column {name} is there twice");
        }
        Ok(table)
    }

    /// `None` for a row of empty cells.
    fn row(&self, line: &[u8], lines: &mut Lines<impl BufRead>) -> anyhow::Result<Option<Row>> {
        let mut record = line.to_vec();
        let mut in_quotes = self.ends_in_quotes(line, false);
        while in_quotes {
            let more = lines.next()?.filter(|_| record.len() <= MAX_LINE_BYTES).context("a quote is never closed")?;
            in_quotes = self.ends_in_quotes(&more, true);
            record.push(b'\n');
            record.extend(more);
        }
        let cells = cells(&record, self.delimiter);
        let Some(last_filled) = cells.iter().rposition(|cell| !cell.is_empty()) else { return Ok(None) };
        let named = self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        ensure!(
            cells.len() >= named && last_filled < self.columns.len(),
            "it has {} cells, and the header has {named}",
            cells.len()
        );
        let fields = self.columns.iter().cloned().zip(cells.into_iter().map(Value::String)).collect();
        Ok(Some(Row { fields, decimal_commas: self.delimiter == b';' }))
    }

    /// A quote opens a cell only at its start; elsewhere, as in `5" disk`, it is text.
    fn ends_in_quotes(&self, line: &[u8], mut in_quotes: bool) -> bool {
        let mut may_open = true;
        for byte in line {
            let toggles = *byte == b'"' && (in_quotes || may_open);
            in_quotes ^= toggles;
            may_open = toggles || *byte == self.delimiter;
        }
        in_quotes
    }
}

fn cells(record: &[u8], delimiter: u8) -> Vec<String> {
    let mut parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
    let (mut rest, mut cell, mut cells) = (record, vec![0; record.len() + 1], Vec::new());
    let mut length = 0;
    loop {
        let (result, read, written) = parser.read_field(rest, &mut cell[length..]);
        (rest, length) = (&rest[read..], length + written);
        match result {
            csv_core::ReadFieldResult::InputEmpty => {}
            csv_core::ReadFieldResult::Field { .. } => {
                cells.push(String::from_utf8_lossy(&cell[..std::mem::take(&mut length)]).trim().to_owned());
            }
            _ => return cells,
        }
    }
}

struct Lines<R> {
    source: R,
    number: usize,
    after_carriage_return: bool,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        if std::mem::take(&mut self.after_carriage_return) && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        self.number += 1;
        let mut line = Vec::new();
        while line.len() <= MAX_LINE_BYTES {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok(Some(line).filter(|line| !line.is_empty()));
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let taken = end.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..taken]);
            self.after_carriage_return = buffer.get(taken) == Some(&b'\r');
            self.source.consume(taken + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(line));
            }
        }
        Err(io::Error::other(format!("it is over {} MiB", MAX_LINE_BYTES >> 20)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gzip;

    fn read(file: &[u8]) -> Result<Vec<[Option<f64>; 2]>, String> {
        let mut rows = Vec::new();
        let collect = |row: Row| {
            rows.push([row.number("a_b")?, row.number("c")?]);
            Ok(())
        };
        read_rows(file, "a_b", collect).map_err(|error| format!("{error:#}"))?;
        Ok(rows)
    }

    #[test]
    fn files_as_people_save_them_read_like_the_clean_one() {
        let clean = "a_b,c\n1.5,2\n,4\n";
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            "{\"a_b\": 1.5, \"c\": 2}\r\n\r\n{\"c\": \"4\", \"a_b\": null, \"more\": []}",
            "\u{feff}a_b,c\r\n1.5,2\r\n,4",
            "a_b,c\r1.5,2\r,4\r",
            "a_b;c\n1,500;2\n;\n;4\n",
            "a_b\tc\n1,5\t2\n\t4\n",
            "Exported samples\n\n C ,note, A B,\n2,\"two\n\"\"lines\"\", one cell\",\"1,5\",\n4,5\" disk,\n",
        ];
        for file in
            texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16, gzip::compress(clean.as_bytes())])
        {
            assert_eq!(
                read(&file),
                Ok(vec![[Some(1.5), Some(2.0)], [None, Some(4.0)]]),
                "{}",
                String::from_utf8_lossy(&file)
            );
        }
    }

    proptest::proptest! {
        #[test]
        fn any_jumble_gives_finite_numbers_or_names_its_line(body in r#"([0-9.,;"\r\n\t é{}e-]|""|1e999){0,30}"#) {
            match read(format!("a_b,c\n{body}").as_bytes()) {
                Ok(rows) => proptest::prop_assert!(rows.iter().flatten().flatten().all(|number| number.is_finite())),
                Err(error) => proptest::prop_assert!(error.starts_with("line "), "{error}"),
            }
        }
    }

    #[test]
    fn what_is_wrong_or_ambiguous_is_refused_with_its_line() {
        for (file, error) in [
            ("", "it is neither JSON lines nor a table with a column a_b"),
            ("x,y\n1,2\n", "it is neither JSON lines nor a table with a column a_b"),
            ("[{\"a_b\": 1}]", "line 1: this is a JSON array; put one object on each line instead"),
            ("{\"a_b\": 1}\n\n{\"a_b\": ", "line 3: not one JSON object (at character 8)"),
            ("a_b,c,C\n", "line 1: the column c is there twice"),
            ("a_b,c\r\n1,2\r\n1,5,2\r\n", "line 3: it has 3 cells, and the header has 2"),
            ("a_b,c\n1\n", "line 2: it has 1 cells, and the header has 2"),
            ("a_b,c\n1,\"2\n3,4\n", "line 2: a quote is never closed"),
            ("a_b,c\n1,NaN\n", "line 2: c is \"NaN\", not a number"),
            ("a_b,c\n\"1,500\",2\n", "line 2: a_b is \"1,500\", whose comma could mark decimals or thousands"),
        ] {
            assert_eq!(read(file.as_bytes()), Err(error.into()));
        }
    }
}
