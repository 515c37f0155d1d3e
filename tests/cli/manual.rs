//! The manual's pages.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// Every file in a folder and in its subfolders.
pub fn files_under(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path] }).collect()
}

/// Every page of the manual, with the two at the top of the repository.
pub fn pages() -> Vec<PathBuf> {
    let pages = files_under("docs").into_iter().filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.chain(["README.md".into(), "CONTRIBUTING.md".into()]).collect()
}
