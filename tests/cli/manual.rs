//! The manual's links lead somewhere, and its index leads to every page.

use std::{
    collections::BTreeSet,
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
    let pages = files_under("docs").into_iter().filter(|path| is_page(path));
    pages.chain(["README.md".into(), "CONTRIBUTING.md".into()]).collect()
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// A page's text without its code blocks, in which nothing is a link or a heading.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives the headings. It numbers those that repeat.
fn anchors(prose: &str) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    for line in prose.lines().filter(|line| line.starts_with('#')) {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        let anchor = title.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "");
        let (mut unique, mut repeats) = (anchor.clone(), 0);
        while !anchors.insert(unique) {
            repeats += 1;
            unique = format!("{anchor}-{repeats}");
        }
    }
    anchors
}

/// The file and the anchor of each relative link or image.
fn links(page: &Path) -> Vec<(PathBuf, Option<String>)> {
    let prose = prose(page);
    let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', ' ']).next());
    let resolve = |target: &str| {
        let (file, anchor) = target.split_once('#').map_or((target, None), |(file, anchor)| (file, Some(anchor)));
        (if file.is_empty() { page.into() } else { page.with_file_name(file) }, anchor.map(String::from))
    };
    targets.filter(|target| !target.contains(':')).map(resolve).collect()
}

#[test]
fn headings_get_the_anchors_that_github_gives_them() {
    let found = anchors("# The pod's `report.json`\ntext\n## Set-up\n### Set-up\n");
    assert_eq!(Vec::from_iter(found), ["set-up", "set-up-1", "the-pods-reportjson"]);
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        for (file, anchor) in links(&page) {
            let has = |anchor: &String| is_page(&file) && anchors(&prose(&file)).contains(anchor);
            if !file.exists() || !anchor.iter().all(has) {
                broken.push(format!("{}: {}#{}", page.display(), file.display(), anchor.unwrap_or_default()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_page_is_reachable_from_the_index() {
    let (mut reached, mut to_visit) = (BTreeSet::new(), vec![PathBuf::from("docs/README.md")]);
    while let Some(file) = to_visit.pop() {
        let Ok(page) = file.canonicalize() else { continue };
        if is_page(&page) && reached.insert(page.clone()) {
            to_visit.extend(links(&page).into_iter().map(|(file, _)| file));
        }
    }
    let mut unreached = files_under("docs");
    unreached.retain(|file| is_page(file) && !reached.contains(&file.canonicalize().unwrap()));
    assert_eq!(unreached, Vec::<PathBuf>::new());
}
