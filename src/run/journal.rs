//! Writes records and samples on a thread of its own, where a slow disk delays no token.

use std::{
    cell::Cell,
    io::{self, BufWriter, Write},
    iter,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::{
    measure::{Record, Sample},
    process::spawn_background,
};

/// For what is not written yet: about two minutes of 500 requests a second.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// To be woken for each record costs more than to write it.
const PAUSE: Duration = Duration::from_millis(20);

/// A record, its sample, and their room in the queue.
type Lines = (Record, Option<Sample>, OwnedSemaphorePermit);

enum Entry {
    Write(Box<Lines>),
    /// Answered by dropping it.
    Flush(oneshot::Sender<()>),
}

pub struct Journal {
    keeps_token_gaps: bool,
    queue: mpsc::Sender<Entry>,
    /// Closed by the first record that finds it full, so that the files have an early end and no hole.
    room: Arc<Semaphore>,
    lost: Cell<u64>,
    writer: JoinHandle<io::Result<()>>,
}

impl Journal {
    pub(super) fn start<W: Write + Send + 'static>(records: W, samples: W, keeps_token_gaps: bool) -> io::Result<Self> {
        let (queue, queued) = mpsc::channel::<Entry>();
        let writer = spawn_background(move || {
            let (mut records, mut samples) = (BufWriter::new(records), BufWriter::new(samples));
            while let Ok(first) = queued.recv() {
                for entry in iter::once(first).chain(queued.try_iter()) {
                    match entry {
                        Entry::Write(lines) => {
                            write_line(&mut records, &lines.0)?;
                            lines.1.iter().try_for_each(|sample| write_line(&mut samples, sample))?;
                        }
                        Entry::Flush(_done) => records.flush()?,
                    }
                }
                thread::sleep(PAUSE);
            }
            records.flush().and(samples.flush())
        })?;
        Ok(Self {
            keeps_token_gaps,
            queue,
            room: Arc::new(Semaphore::new(MAX_QUEUED_BYTES)),
            lost: Cell::new(0),
            writer,
        })
    }

    /// Never waits. What goes wrong comes out at the finish.
    pub fn add(&self, mut record: Record, sample: Option<Sample>) {
        if !self.keeps_token_gaps {
            record.token_gaps_us = Vec::new();
        }
        let bytes = size_of::<Lines>() + size_of_val(record.token_gaps_us.as_slice());
        match Arc::clone(&self.room).try_acquire_many_owned(bytes.min(MAX_QUEUED_BYTES) as u32) {
            Ok(room) => _ = self.queue.send(Entry::Write(Box::new((record, sample, room)))),
            Err(_) => {
                self.room.close();
                if self.lost.replace(self.lost.get() + 1) == 0 {
                    tracing::warn!("the disk does not keep up, so no more records and samples are written");
                }
            }
        }
    }

    /// Resolves when all records so far are in their file, or never will be.
    pub async fn flushed(&self) {
        let (done, flushed) = oneshot::channel();
        _ = self.queue.send(Entry::Flush(done));
        _ = flushed.await;
    }

    pub(super) fn finish(self) -> io::Result<()> {
        drop(self.queue);
        self.writer.join().map_err(|_| io::Error::other("the writer of records crashed"))??;
        match self.lost.get() {
            0 => Ok(()),
            lost => Err(io::Error::other(format!(
                "the disk did not keep up, so the records and samples lack the last {lost} requests; the report is whole"
            ))),
        }
    }
}

fn write_line(file: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *file, value)?;
    file.write_all(b"\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{measure::read_records, testing::answered};

    #[test]
    fn a_disk_that_stalls_holds_up_no_sender_and_fails_the_write_with_the_count_of_what_is_missing() {
        // Nothing reads the pipe until all is added, so the writer stalls as soon as the pipe is full.
        let (stalled, disk) = io::pipe().unwrap();
        let journal = Journal::start(disk.try_clone().unwrap(), disk, true).unwrap();
        let large = Record { token_gaps_us: vec![0; MAX_QUEUED_BYTES / 4 / 16], ..answered(1) };
        (0..20).for_each(|position| journal.add(Record { position, ..large.clone() }, None));
        journal.add(Record { position: 20, ..answered(1) }, None);

        let reader = std::thread::spawn(|| {
            let mut positions = Vec::new();
            read_records(stalled, |record| positions.push(record.position)).map(|()| positions)
        });
        let error = journal.finish().unwrap_err().to_string();
        assert!(error.contains("lack the last 6 requests"), "{error}");
        assert_eq!(reader.join().unwrap().unwrap(), Vec::from_iter(0..15));
    }
}
