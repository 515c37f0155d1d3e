//! Values kept on disk and read back in any order, so that memory does not follow the size of a file.

use std::{
    fs::File,
    io::{BufWriter, Write},
    marker::PhantomData,
    os::unix::fs::FileExt,
};

use anyhow::Context;
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::Xxh3;

use crate::input::scratch_file;

pub struct Spool<T> {
    file: BufWriter<File>,
    /// Where each value ends.
    ends: Vec<u64>,
    hasher: Box<Xxh3>,
    values: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self {
            file: BufWriter::new(scratch_file()?),
            ends: Vec::new(),
            hasher: Box::default(),
            values: PhantomData,
        })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, value: &T) -> anyhow::Result<()> {
        let json = serde_json::to_vec(value)?;
        self.file.write_all(&json).context("cannot write a scratch file")?;
        self.hasher.update(&json);
        self.ends.push(self.ends.last().unwrap_or(&0) + json.len() as u64);
        Ok(())
    }

    /// Stands for all the values, in their order.
    pub fn digest(&self) -> u64 {
        self.hasher.digest()
    }

    /// Values can be read only after this.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        self.file.flush().context("cannot write a scratch file")
    }

    pub fn get(&self, index: usize) -> anyhow::Result<T> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut json = vec![0; (self.ends[index] - start) as usize];
        self.file.get_ref().read_exact_at(&mut json, start).context("cannot read a scratch file")?;
        Ok(serde_json::from_slice(&json)?)
    }
}
