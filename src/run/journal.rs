//! The files of a run.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::mpsc,
    thread::JoinHandle,
};

use anyhow::{Context, anyhow};
use serde::Serialize;

use crate::{
    api::Report,
    measure::{ModelSlo, Record, RecordLine},
    process::spawn_background,
};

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

    pub fn journal(&self, models: Vec<String>, slos: Vec<ModelSlo>) -> io::Result<Journal> {
        let mut records = BufWriter::new(File::create(self.partial(RECORDS))?);
        let mut samples = BufWriter::new(File::create(self.partial(SAMPLES))?);
        let (queue, queued) = mpsc::channel::<(usize, Record)>();
        let writer = spawn_background(move || {
            for (stage, record) in queued {
                write_line(&mut records, &RecordLine::new(stage, &record, &models[record.model], &slos[record.model]))?;
                if let Ok(Ok(sample)) = record.result.map(|success| success.sample) {
                    write_line(&mut samples, &sample)?;
                }
            }
            records.flush().and(samples.flush())
        })?;
        Ok(Journal { queue, writer })
    }

    /// Writes the report, and puts this run's files in place.
    pub fn finish(&self, report: &Report, journal: Option<Journal>) -> anyhow::Result<()> {
        let journaled = match journal {
            Some(Journal { queue, writer }) => {
                drop(queue);
                writer.join().map_err(|_| anyhow!("the writer of records crashed"))?
            }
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

/// Writes records and samples on a thread of its own, where a slow disk delays no token.
pub struct Journal {
    queue: mpsc::Sender<(usize, Record)>,
    writer: JoinHandle<io::Result<()>>,
}

impl Journal {
    pub fn add(&self, stage: usize, record: Record) {
        // A writer that has stopped gives its error at the finish.
        let _ = self.queue.send((stage, record));
    }
}

fn write_line(file: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *file, value)?;
    file.write_all(b"\n")
}
