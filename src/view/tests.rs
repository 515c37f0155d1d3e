use proptest::prelude::*;

use super::{
    chart::{Chart, Mark},
    page::{Mood, Page},
};

fn page_with(text: &str) -> Page {
    let mut page = Page::new(text, "SloMet", text, Mood::Good);
    page.table("Table", &["name", "figure"], [vec![text.into(), "-1.5".into()]]);
    page.charts.push(Chart::new("Chart", ["x", "y"]).with(Mark::Line, text, [(1.0, 1.0)]));
    page.note(text);
    page.lead(text);
    page.fact("Fact", text);
    let diagnosis = serde_json::json!({"cause": "SlowPod", "stage": 1, "evidence": text, "try": text});
    page.diagnose("Why", &[serde_json::from_value(diagnosis).unwrap()]);
    page
}

#[test]
fn a_cell_is_never_a_formula_and_a_negative_figure_stays_a_number() {
    for (text, cell) in [
        ("=1+1", "\"'=1+1\""),
        ("\t@x", "\"'@x\""),
        ("-inf", "\"'-inf\""),
        ("a,\"b\"\nc", "\"a,\"\"b\"\" c\""),
        ("-", ""),
    ] {
        assert_eq!(page_with(text).csv(), format!("name,figure\r\n{cell},-1.5\r\n"));
    }
}

#[test]
fn markdown_gets_no_link_tag_column_or_mention_from_a_name() {
    let markdown = page_with("[a](http://b) <i>|@c").markdown();
    assert_eq!(markdown.matches("\\[a\\](http\\://b) \\<i\\>\\|@\u{200b}c").count(), 8, "{markdown}");
}

proptest! {
    #[test]
    fn any_text_stays_text(text in r#"(<script>|</td>|</svg>|"|&|\x1b\[2J|\r|\n|\PC){1,8}"#) {
        let (page, plain) = (page_with(&format!("a{text}")), page_with("a"));
        prop_assert_eq!(page.html().matches('<').count(), plain.html().matches('<').count());
        prop_assert!(!page.text().contains("\x1b[2J") && page.text().lines().count() == plain.text().lines().count());
    }

    #[test]
    fn any_numbers_are_drawn_or_left_out(points in prop::collection::vec(any::<(f64, f64)>(), 0..4)) {
        let marks = [Mark::Joined, Mark::Level, Mark::Upright, Mark::Diagonal];
        let chart = marks.into_iter().fold(Chart::new("", ["", ""]), |chart, mark| chart.with(mark, "", points.clone()));
        let has_one = points.iter().any(|(x, y)| x.abs() < 1e12 && y.abs() < 1e12);
        prop_assert_eq!(chart.svg().is_some_and(|svg| !svg.contains("NaN") && svg.len() < 100_000), has_one);
    }
}
