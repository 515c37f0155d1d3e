//! The files of a run.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail};

use super::{bucket::Upload, journal::Journal};
use crate::api::{BenchmarkRunSpec, Report};

pub const REPORT: &str = "report.json";
pub const RECORDS: &str = "records.jsonl";
const PAGE: &str = "report.html";
pub const SAMPLES: &str = "samples.jsonl";
/// The verdict goes first, and comes back last.
const FILES: [&str; 4] = [REPORT, PAGE, RECORDS, SAMPLES];
const LAST_PASS: &str = "last-pass.json";
/// Held from the start, so that a full disk shows before any load. Most reports fit in it.
const RESERVED_BYTES: usize = 32 << 10;
/// Longer than any record but one with many token gaps.
const TAIL_BYTES: u64 = 16 << 20;

/// An output directory, which one run holds at a time.
pub struct Output {
    directory: PathBuf,
    _lock: File,
}

impl Output {
    /// Fails now, before any load, if the directory cannot be written to.
    pub fn create(directory: &Path) -> anyhow::Result<Self> {
        let unwritable = || format!("cannot write to {}", directory.display());
        let lock = fs::create_dir_all(directory).and_then(|()| File::open(directory)).with_context(unwritable)?;
        // Some network file systems have no locks, and are of use all the same.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another run is writing to {}; wait for it, or choose another folder", directory.display());
        }
        let output = Self { directory: directory.to_owned(), _lock: lock };
        // Only the text is kept: a disk that is full already is a refusal, and one that fills up later is not.
        let reserved = fs::write(output.partial(REPORT), [b' '; RESERVED_BYTES]);
        reserved.map_err(|error| anyhow!("{}: {error}", unwritable()))?;
        Ok(output)
    }

    /// The load is about to start. An earlier run's files are set aside, so that its verdict cannot pass for this one's.
    pub fn begin(&self, spec: &BenchmarkRunSpec) -> io::Result<Journal> {
        // Files that are aside already are the last with any results in them.
        let keeps_older = self.previous(REPORT).exists();
        for name in FILES {
            let path = self.directory.join(name);
            unless_missing(if keeps_older { fs::remove_file(path) } else { fs::rename(path, self.previous(name)) })?;
        }
        let keeps_token_gaps = spec.output.iter().any(|output| output.token_gaps);
        Journal::start(File::create(self.partial(RECORDS))?, File::create(self.partial(SAMPLES))?, keeps_token_gaps)
    }

    /// Puts this run's files in place. With no journal it sent nothing, and then it replaces nothing.
    /// If the records are not whole, the report gains a warning.
    pub fn finish(
        &self,
        report: &mut Report,
        page: impl Fn(&Report) -> Option<String>,
        journal: Option<Journal>,
    ) -> anyhow::Result<()> {
        let journaled = match journal {
            Some(journal) => journal.finish(),
            None if !self.is_empty() => {
                tracing::warn!("nothing was sent, so {} still has an earlier run's results", self.directory.display());
                return Ok(());
            }
            None => [RECORDS, SAMPLES].into_iter().try_for_each(|name| fs::write(self.partial(name), "")),
        };
        let mut written = journaled.and_then(|()| self.write_report(report, &page));
        if let Err(error) = &written {
            report.warnings.push(format!("{RECORDS} and {SAMPLES} may lack their ends: {error}"));
            let room = 2 * (serde_json::to_string_pretty(report)?.len() + page(report).map_or(0, |page| page.len()));
            // The report is worth more than the last records.
            let made_room =
                |room| [RECORDS, SAMPLES].into_iter().try_for_each(|name| cut_lines(&self.partial(name), room));
            let retry = |room| made_room(room).and_then(|()| self.write_report(report, &page));
            written = retry(0).or_else(|_| retry(room as u64)).and(written);
        }
        let placed = FILES
            .into_iter()
            .rev()
            .try_for_each(|name| unless_missing(fs::rename(self.partial(name), self.directory.join(name))));
        let has_results = report.summary.iter().any(|summary| summary.requests.succeeded > 0);
        if has_results && written.is_ok() && placed.is_ok() {
            FILES.into_iter().try_for_each(|name| unless_missing(fs::remove_file(self.previous(name))))?;
        }
        written.and(placed).with_context(|| format!("cannot write to {}", self.directory.display()))
    }

    /// Sets an earlier run's further files aside, until [`Self::put`] has new ones.
    pub fn set_aside(&self, names: &[&str]) -> anyhow::Result<()> {
        let rename = |name: &&str| unless_missing(fs::rename(self.directory.join(name), self.previous(name)));
        names.iter().try_for_each(rename).with_context(|| format!("cannot write to {}", self.directory.display()))
    }

    /// Adds a further file, which is never seen half written.
    pub fn put(&self, name: &str, content: &[u8]) -> anyhow::Result<()> {
        let (partial, path) = (self.partial(name), self.directory.join(name));
        (fs::write(&partial, content).and_then(|()| fs::rename(&partial, &path)))
            .and_then(|()| unless_missing(fs::remove_file(self.previous(name))))
            .inspect_err(|_| _ = fs::remove_file(&partial))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// The finished files.
    /// Each of several workers has its own part of the records, and the first of them has the report.
    pub fn files(&self, worker: Option<usize>) -> Vec<Upload> {
        let part = |name: &str| worker.map_or(name.to_owned(), |worker| name.replace('.', &format!("-{worker}.")));
        let report = (worker.unwrap_or(0) == 0).then(|| (REPORT, REPORT.to_owned()));
        let files = [RECORDS, SAMPLES].map(|name| (name, part(name))).into_iter().chain(report);
        files.map(|(file, name)| Upload { path: self.directory.join(file), name, from: 0 }).collect()
    }

    pub fn is_empty(&self) -> bool {
        !FILES.iter().any(|name| self.directory.join(name).exists())
    }

    /// While the run lasts.
    pub fn records_so_far(&self) -> PathBuf {
        self.partial(RECORDS)
    }

    /// Neither file is left half written.
    fn write_report(&self, report: &Report, page: impl Fn(&Report) -> Option<String>) -> io::Result<()> {
        let write = |name, text: String| {
            fs::write(self.partial(name), text).inspect_err(|_| _ = fs::remove_file(self.partial(name)))
        };
        write(REPORT, serde_json::to_string_pretty(report)? + "\n")?;
        page(report).map_or(Ok(()), |page| write(PAGE, page))
    }

    fn partial(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}.partial"))
    }

    fn previous(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}.previous"))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        _ = fs::remove_file(self.partial(REPORT));
    }
}

/// The file to read for `baseline`. Where that is the report that this run will replace, it is a copy of the last
/// one that passed, so that a regression never becomes its own baseline.
pub fn lasting_baseline(baseline: PathBuf, directory: &Path) -> io::Result<PathBuf> {
    let (report, last_pass) = (directory.join(REPORT), directory.join(LAST_PASS));
    // A run that was killed leaves no report, so the file itself may be missing.
    let resolved = |path: &Path| {
        path.canonicalize().or_else(|_| {
            Ok::<_, io::Error>(
                std::path::absolute(path)?
                    .with_file_name("")
                    .canonicalize()?
                    .join(path.file_name().unwrap_or_default()),
            )
        })
    };
    if resolved(&baseline).ok().is_none_or(|baseline| resolved(&report).ok() != Some(baseline)) {
        return Ok(baseline);
    }
    if let Ok(text) = fs::read(&report) {
        let outcome = serde_json::from_slice::<Report>(&text).ok().filter(|it| it.forecast.is_none());
        let outcome = outcome.and_then(|report| report.outcome);
        if outcome.is_some_and(|outcome| outcome.exit_code() == 0 || (outcome.is_valid() && !last_pass.exists())) {
            fs::write(&last_pass, text)?;
        }
    }
    Ok(if last_pass.exists() { last_pass } else { baseline })
}

/// Takes at least `bytes` off the end of a file, and leaves it with whole lines.
fn cut_lines(path: &Path, bytes: u64) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let end = file.metadata()?.len().saturating_sub(bytes);
    let (start, mut tail) = (file.seek(SeekFrom::Start(end.saturating_sub(TAIL_BYTES)))?, Vec::new());
    file.by_ref().take(end - start).read_to_end(&mut tail)?;
    file.set_len(start + memchr::memrchr(b'\n', &tail).map_or(0, |newline| newline as u64 + 1))
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
