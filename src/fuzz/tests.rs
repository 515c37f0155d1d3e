use std::{fs, path::PathBuf};

use proptest::{prelude::*, sample::Index};

use super::*;

/// Each with its parser. What the fuzzer has found is among them.
fn seeds() -> Vec<(String, PathBuf)> {
    let listed = |folder: &PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let named = |folder: PathBuf| {
        let name = folder.file_name().unwrap().to_str().unwrap().to_owned();
        listed(&folder).map(move |file| (name.clone(), file))
    };
    let mut seeds = Vec::from_iter(listed(&"tests/fixtures/fuzz".into()).flat_map(named));
    seeds.sort();
    seeds
}

#[test]
fn no_seed_or_finding_breaks_its_parser() {
    for (name, file) in seeds() {
        println!("{}", file.display());
        parser(&name).unwrap()(&fs::read(file).unwrap());
    }
}

proptest! {
    #[test]
    fn noise_in_a_seed_does_not_break_its_parser(
        (name, file) in prop::sample::select(seeds()),
        noise in prop::collection::vec((any::<Index>(), "[-0-9e.,\"\n]{0,3}|9{10,20}|e308|null|."), 1..4),
    ) {
        let mut bytes = fs::read(file).unwrap();
        for (place, text) in noise {
            let at = place.index(bytes.len());
            bytes.splice(at..at, text.bytes());
        }
        parser(&name).unwrap()(&bytes);
    }
}
