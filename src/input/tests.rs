use super::*;
use crate::{api::TimeUnit, base::gzip};

fn read(file: &[u8]) -> Result<Vec<[Option<f64>; 2]>, String> {
    let mut rows = Vec::new();
    let collect = |row: Row| {
        rows.push([row.number("a_b")?, row.number("c")?]);
        Ok(())
    };
    read_rows(file, &["a_b"], collect).map_err(|error| format!("{error:#}"))?;
    Ok(rows)
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = "a_b,c\n1.5,2\n,4\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "{\"a_b\": 1.5, \"c\": 2}\r\n\r\n{\"c\": \"4\", \"a_b\": null, \"more\": []}",
        "\u{feff}a_b,c\r\n1.5,2\r\n,4",
        "[\n  {\n    \"A B\": 1.5,\n    \"c\": 2\n  },{\"c\": 4, \"note\": \"}]\"}\n]\n",
        "[Export]\na_b,c\r1.5,2\r,4\r",
        "a_b;c\n1,500;2\n;\n;4\n",
        "a_b\tc\n1,500\t2\n\t4,0\n",
        "Exported samples\n\n C ,note, A B,\n2,\"two\n\"\"lines\"\", one cell\",\"1,5\",\n4,5\" disk,\n",
    ];
    for file in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16, gzip::compress(clean.as_bytes())])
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
        ("", "it is neither JSON nor a table with a column a_b"),
        ("x,y\n1,2\n", "it is neither JSON nor a table with a column a_b"),
        ("[{\"a_b\": 1},\r\n", "line 2: the array is never closed, so the file seems cut short"),
        ("[\"a\"]", "line 1: each row must be a JSON object"),
        ("{\"a_b\": 1}\r\r{\"a_b\": \n{}", "line 3: the object is never closed"),
        ("{}\r\n{\"a_b\": 1,}", "line 2: trailing comma at line 1 column 11 of the object"),
        ("a_b,c,C\n", "line 1: the column C is there twice"),
        ("a_b,c\r\n1,2\r\n1,5,2\r\n", "line 3: it has 3 cells, and the header has 2"),
        ("a_b,c\n1\n", "line 2: it has 1 cells, and the header has 2"),
        ("a_b,c\n1,\"2\n3,4\n", "line 2: a quote is never closed"),
        ("a_b,c\n1,NaN\n", "line 2: c is \"NaN\", not a number"),
        ("a_b,c\n\"1,500\",2\n", "line 2: a_b is \"1,500\", whose mark could be for decimals or thousands"),
        ("a_b;c\n1.500;2\n0,5;2\n", "line 2: a_b is \"1.500\", whose mark could be for decimals or thousands"),
        ("a_b;c\n900;2\n1.100;2\n", "line 3: a_b is \"1.100\", whose mark could be for decimals or thousands"),
        ("a_b;c\n0.5;1,500\n", "line 2: c is \"1,500\", whose mark could be for decimals or thousands"),
        ("c,a_b,note\n1,2,\"To be\n3,4,5\" disk\n", "line 2: a quoted cell goes on after its closing quote"),
        ("A B,\nc,a_b\n", "line 2: it has 2 cells, and the header has 1"),
    ] {
        assert_eq!(read(file.as_bytes()), Err(error.into()));
    }
}

#[test]
fn a_count_that_may_be_in_thousands_and_text_in_another_encoding_are_refused() {
    let refusal = |file: &[u8]| {
        let both = |row: Row| row.count("n").and(row.text("t")).map(drop);
        read_rows(file, &["n"], both).err().map(|error| format!("{error:#}"))
    };
    assert_eq!(refusal(b"n;t;note\n2000,0;a;caf\xe9"), None);
    assert_eq!(refusal(b"n;t\n1;caf\xe9").unwrap(), "line 2: t is not UTF-8; save the file as that");
    for count in ["2.000", "2,000"] {
        assert!(refusal(format!("n;t\n{count};a").as_bytes()).unwrap().contains("decimals or thousands"));
    }
}

fn times(unit: Option<TimeUnit>, texts: &[&str]) -> Result<Vec<i64>, String> {
    let (file, mut times) = (format!("t|\n{}", texts.join("\n")), Times::new("t", unit));
    let read = read_rows(file.as_bytes(), &["t"], |row| times.push(&row));
    let millis = |nanos: Vec<i64>| nanos.iter().map(|nanos| nanos / 1_000_000).collect();
    read.and_then(|()| times.finish()).map(millis).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_spelling_of_a_time_is_the_same_time() {
    for text in [
        "2023-11-16 18:05:06.5000000",
        "2023-11-16T18:05:06,5Z",
        "2023-11-16T19:05:06.5+01:00",
        "2023-11-16 18:05:06.5 UTC",
        "2023-11-16 16:35:06.500000000001 -0130",
        "2023/11/16 18:05:06.5",
        "11/16/2023 6:05:06.5 PM",
        "16/11/23 18:05:06.5",
        "16.11.2023, 18:05:06,5",
        "16-Nov-2023 18:05:06.5",
        "Thu, 16 Nov 2023 18:05:06.5 GMT",
        "November 16, 2023 6:05:06.5 p.m.",
        "1700157906.5",
        "1700157906500",
        "1.7001579065E+09",
    ] {
        assert_eq!(times(None, &[text]), Ok(vec![1_700_157_906_500]), "{text}");
    }
    assert_eq!(times(Some(TimeUnit::S), &["0", "1,5", "-2"]), Ok(vec![0, 1500, -2000]));
}

#[test]
fn the_whole_column_settles_the_order_of_day_and_month() {
    let hours = |texts| times(None, texts).map(|times| (times[1] - times[0]) / 3_600_000);
    assert_eq!(hours(&["12/11/2023 23:00", "13/11/2023 01:00"]), Ok(2));
    assert_eq!(hours(&["11/12/2023 11:00 PM", "11/13/2023 12:00 AM"]), Ok(1));
    assert_eq!(hours(&["03/04/2023 10:00", "03/04/2023 13:00"]), Ok(3));
}

#[test]
fn times_that_are_wrong_or_ambiguous_are_refused_with_their_line() {
    for (texts, error) in [
        (["03/04/2023 10:00", "04/04/2023 10:00"], "line 2: no t tells the order of day, month and year"),
        (["23/11/16 23:59", "23/11/17 00:00"], "no t tells the order"),
        (["1.70016E+12", ""], "which a spreadsheet has rounded"),
        (["13/04/2023 10:00", "04/13/2023 10:00"], "line 3: t is \"04/13/2023 10:00\", whose day and month"),
        (["2023-04-03 10:00", "04/03/2023 10:00"], "not spelt as on line 2"),
        (["2023-04-03 10:00", "2023-04-03 10:00+02:00"], "line 3: t has times with a zone and times with none"),
        (["2023-02-30 10:00", ""], "not a time"),
        (["15:46.7", ""], "not a time"),
        (["45246.76", ""], "not a time"),
    ] {
        let refusal = times(None, &texts).unwrap_err();
        assert!(refusal.contains(error), "{refusal}");
    }
}

proptest::proptest! {
    #[test]
    fn any_jumble_of_json_is_read_or_names_its_line(body in r#"([\[\]{},:"\\\r\n1é]|"a_b"|\{"c":2\}){0,12}"#) {
        let refusal = read(format!("{{}}{body}").as_bytes()).err();
        proptest::prop_assert!(refusal.is_none_or(|error| error.starts_with("line ")));
    }

    #[test]
    fn any_jumble_of_a_time_is_read_or_refused(text in r"[0-9]{1,5}[-/.][0-9a-z]{1,3}[-/.][0-9]{1,5}[ T][0-9:.,]{3,12}( ?PM|[-+][0-9]{2})?") {
        proptest::prop_assert!(times(None, &[&text]).map_or_else(|error| error.starts_with("line 2"), |times| times.len() == 1));
    }
}
