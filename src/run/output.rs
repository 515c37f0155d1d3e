//! The files of a run.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::journal::Journal;
use crate::api::{BenchmarkRunSpec, Report};

pub const REPORT: &str = "report.json";
pub const RECORDS: &str = "records.jsonl";
const SAMPLES: &str = "samples.jsonl";

/// An output directory. A run's files take the place of the last run's only once it has some of its own.
pub struct Output {
    directory: PathBuf,
}

impl Output {
    /// Fails now, before any load, if the directory cannot be written to.
    pub fn create(directory: &Path) -> anyhow::Result<Self> {
        let output = Self { directory: directory.to_owned() };
        let probe = output.partial(REPORT);
        let writable =
            fs::create_dir_all(directory).and_then(|()| File::create(&probe)).and_then(|_| fs::remove_file(&probe));
        writable.with_context(|| format!("cannot write to {}", directory.display()))?;
        Ok(output)
    }

    pub fn journal(&self, spec: &BenchmarkRunSpec) -> io::Result<Journal> {
        let keeps_token_gaps = spec.output.iter().any(|output| output.token_gaps);
        Journal::start(File::create(self.partial(RECORDS))?, File::create(self.partial(SAMPLES))?, keeps_token_gaps)
    }

    /// Writes the report, and puts this run's files in place.
    pub fn finish(&self, report: &Report, journal: Option<Journal>) -> anyhow::Result<()> {
        let journaled = match journal {
            Some(journal) => journal.finish(),
            None => [RECORDS, SAMPLES].into_iter().try_for_each(|name| fs::write(self.partial(name), "")),
        };
        // The report is worth keeping even if the records did not fit.
        let reported = fs::write(self.partial(REPORT), serde_json::to_string_pretty(report)? + "\n");
        let place = |name| fs::rename(self.partial(name), self.directory.join(name));
        let placed = reported.and_then(|()| [RECORDS, SAMPLES, REPORT].into_iter().try_for_each(place));
        placed.and(journaled).with_context(|| format!("cannot write to {}", self.directory.display()))
    }

    /// The finished files and their names.
    /// Each of several workers has its own part of the records, and the first of them has the report.
    pub fn files(&self, worker: Option<usize>) -> Vec<(PathBuf, String)> {
        let part = |name: &str| worker.map_or(name.to_owned(), |worker| name.replace('.', &format!("-{worker}.")));
        let report = (worker.unwrap_or(0) == 0).then(|| (REPORT, REPORT.to_owned()));
        let files = [RECORDS, SAMPLES].map(|name| (name, part(name))).into_iter().chain(report);
        files.map(|(file, name)| (self.directory.join(file), name)).collect()
    }

    fn partial(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}.partial"))
    }
}
