//! Rows from a Parquet file. Only a page of each column is held at a time.

use std::{
    cell::Cell,
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    panic::{self, AssertUnwindSafe},
    rc::Rc,
    sync::Once,
};

use anyhow::{Context, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use parquet::{
    file::reader::{FileReader, SerializedFileReader},
    record::{self, Field},
};
use serde_json::{Map, Value, json};

use super::{
    marks::DecimalMarks,
    row::{Fields, Row},
    source::scratch_file,
};

/// The format's mark, and the first byte of the header that follows it.
pub const OPENING: &[u8] = b"PAR1\x15";
const MAX_FILE_GIBIBYTES: u64 = 16;
const MAX_ROW_GROUP_MEBIBYTES: i64 = 1024;
const MAX_NESTING: usize = 32;
/// Of the schema, with those that only group others.
const MAX_FIELDS: u64 = 1000;
/// A value may be a whole image.
const VALUES_AT_A_TIME: usize = 16;

pub fn read(source: impl Read, mut on_row: impl FnMut(Row) -> anyhow::Result<()>) -> anyhow::Result<()> {
    // Its index is at its end, and the source may be a pipe or gzipped.
    let mut file = scratch_file()?;
    let size = io::copy(&mut source.take((MAX_FILE_GIBIBYTES << 30) + 1), &mut file)?;
    ensure!(size <= MAX_FILE_GIBIBYTES << 30, "it is over the limit of {MAX_FILE_GIBIBYTES} GiB");
    let fields = schema_fields(&file, size).context("it starts as Parquet, but seems cut short")?;
    ensure!(fields <= MAX_FIELDS, "its schema has {fields} fields, over the limit of {MAX_FIELDS}");
    let reader = guarded(|| SerializedFileReader::new(file))?;
    check_limits(&reader)?;

    let mut rows = guarded(|| reader.get_row_iter(None))?.with_batch_size(VALUES_AT_A_TIME);
    let marks = Rc::<DecimalMarks>::default();
    for number in 1.. {
        let place = || format!("row {number}");
        let Some(row) = guarded(|| rows.next().transpose()).with_context(place)? else { break };
        on_row(Row::new("row", number, Fields::Json(object(&row).collect()), &marks)).with_context(place)?;
    }
    marks.settle(false)
}

/// The library recurses once for each level of a schema, so its length is read first. It is the footer's second field.
fn schema_fields(file: &File, size: u64) -> Option<u64> {
    let (mut end, mut footer) = ([0; 8], [0; 10]);
    file.read_exact_at(&mut end, size.checked_sub(8)?).ok().filter(|()| end.ends_with(b"PAR1"))?;
    let length = u32::from_le_bytes(*end.first_chunk()?);
    file.read_exact_at(&mut footer, size.checked_sub(8 + u64::from(length))?).ok()?;
    let [0x15, _, 0x19, list, rest @ ..] = footer else { return None };
    let digits = &rest[..=rest.iter().position(|byte| *byte < 0x80).unwrap_or(rest.len() - 1)];
    let long = digits.iter().rfold(0, |count, digit| count << 7 | u64::from(digit & 0x7f));
    Some(if list >> 4 < 15 { (list >> 4).into() } else { long })
}

fn check_limits(reader: &SerializedFileReader<File>) -> anyhow::Result<()> {
    let columns = reader.metadata().file_metadata().schema_descr().columns();
    ensure!(
        columns.iter().all(|it| it.path().parts().len() <= MAX_NESTING),
        "a column is nested over {MAX_NESTING} deep"
    );
    for (number, group) in (1..).zip(reader.metadata().row_groups()) {
        ensure!(
            group.total_byte_size() <= MAX_ROW_GROUP_MEBIBYTES << 20,
            "row group {number} has over {MAX_ROW_GROUP_MEBIBYTES} MiB; save it with a smaller row_group_size"
        );
    }
    Ok(())
}

/// The library panics on some damaged files, and on types that it has no value for.
fn guarded<T>(read: impl FnOnce() -> parquet::errors::Result<T>) -> anyhow::Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    let panicked = |panic: Box<dyn std::any::Any + Send>| panic.downcast::<String>().map(|it| *it).unwrap_or_default();
    let result = result.map_err(panicked).and_then(|result| result.map_err(|error| error.to_string()));
    result.map_err(|cause| anyhow!("it is damaged, or is Parquet that cannot be read: {cause}"))
}

fn object(row: &record::Row) -> impl Iterator<Item = (String, Value)> {
    row.get_column_iter().map(|(name, field)| (name.clone(), value(field)))
}

fn value(field: &Field) -> Value {
    let text = |time: Result<Timestamp, _>| json!(time.ok());
    match field {
        Field::Null => Value::Null,
        Field::Bool(flag) => json!(flag),
        Field::Str(text) => json!(text),
        Field::Float(number) => json!(number),
        Field::Double(number) => json!(number),
        Field::Long(number) => json!(number),
        Field::ULong(number) => json!(number),
        Field::TimestampMillis(millis) => text(Timestamp::from_millisecond(*millis)),
        Field::TimestampMicros(micros) => text(Timestamp::from_microsecond(*micros)),
        Field::Date(days) => text(Timestamp::from_second(i64::from(*days) * 86_400)),
        Field::Bytes(bytes) => bytes.as_utf8().map_or_else(|_| BASE64_STANDARD.encode(bytes).into(), Value::from),
        // A struct has every field that any row has, with null for those that this one lacks.
        Field::Group(fields) => Map::from_iter(object(fields).filter(|(_, value)| !value.is_null())).into(),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        Field::MapInternal(map) => {
            let name = |key| value(key).as_str().map_or_else(|| value(key).to_string(), String::from);
            map.entries().iter().map(|(key, field)| (name(key), value(field))).collect()
        }
        // A decimal with no fraction is printed as `5.`.
        other => {
            serde_json::from_str(other.to_string().trim_end_matches('.')).unwrap_or_else(|_| other.to_string().into())
        }
    }
}
