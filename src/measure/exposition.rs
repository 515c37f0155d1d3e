//! Finds series on a Prometheus text page.

use std::{collections::BTreeMap, str::FromStr};

/// One line of a page.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub labels: &'a str,
    pub value: f64,
    /// In milliseconds, or 0 if the line has none.
    pub timestamp: i64,
}

impl<'a> Series<'a> {
    pub fn label(&self, name: &str) -> Option<&'a str> {
        let mut pairs = self.labels.split(',').filter_map(|pair| pair.split_once('='));
        Some(pairs.find(|(key, _)| key.trim() == name)?.1.trim_matches('"'))
    }

    pub fn number_label<T: FromStr>(&self, name: &str) -> Option<T> {
        self.label(name)?.parse().ok()
    }
}

/// Each series of `name`. Searching by name skips the histograms that fill the page.
pub fn series<'a>(page: &'a str, name: &'a str) -> impl Iterator<Item = Series<'a>> {
    let starts_line = |start: &usize| *start == 0 || page.as_bytes()[start - 1] == b'\n';
    memchr::memmem::find_iter(page.as_bytes(), name).filter(starts_line).filter_map(|start| {
        let rest = page[start + name.len()..].lines().next()?;
        let (labels, numbers) = match rest.strip_prefix('{') {
            Some(labelled) => labelled.rsplit_once('}')?,
            None => ("", rest.strip_prefix(' ')?),
        };
        let mut numbers = numbers.split_whitespace();
        let value: f64 = numbers.next()?.parse().ok()?;
        let timestamp = numbers.next().and_then(|time| time.parse().ok()).unwrap_or(0);
        (value.is_finite() && value >= 0.0).then_some(Series { labels, value, timestamp })
    })
}

/// How a server spreads one figure over series.
#[derive(Clone, Copy)]
pub enum Layout {
    /// Each series counts something that the others do not.
    Parts,
    /// As SGLang's schedulers do. The ranks of one `dp_rank` repeat its figure, and a `priority` is a part of that.
    Ranks,
}

impl Layout {
    /// The values that add up to the server's.
    pub fn parts<'a>(self, all: impl Iterator<Item = Series<'a>>) -> Vec<f64> {
        if let Self::Parts = self {
            return all.map(|series| series.value).collect();
        }
        let mut engines = BTreeMap::new();
        for series in all.filter(|series| series.label("priority").is_none_or(str::is_empty)) {
            let value = engines.entry(series.label("dp_rank")).or_default();
            *value = series.value.max(*value);
        }
        engines.into_values().collect()
    }
}
