//! The rules of `docs/internals/architecture.md`, held against every path that the source spells.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A folder imports only from the rows above its own.
const IMPORT_ORDER: [&[&str]; 20] = [
    &["api"],
    &["base"],
    &["input"],
    &["measure"],
    &["judge"],
    &["engine"],
    &["latency"],
    &["advisor"],
    &["plan"],
    &["process"],
    &["http"],
    &["workload"],
    &["client"],
    &["telemetry"],
    &["load"],
    &["run"],
    &["view", "inference_perf", "predictor", "sim"],
    &["pod"],
    &["operator"],
    &["cli", "fuzz"],
];

/// The core ends here. What it imports is held to its rule too.
const LAST_OF_THE_CORE: &str = "plan";
const NOT_IN_THE_CORE: [&str; 18] = [
    "tokio",
    "tokio_util",
    "clap",
    "axum",
    "reqwest",
    "object_store",
    "nix",
    "rustix",
    "std::net",
    "std::os::unix::net",
    "kube::Api",
    "kube::Client",
    "kube::client",
    "kube::runtime",
    "Instant",
    "SystemTime",
    "Timestamp::now",
    "Zoned::now",
];

/// Such as `["measure", "record", "Record"]`.
type Segments = Vec<String>;

/// Each module that has a file, and the paths that it spells outside its tests.
struct Source(BTreeMap<Segments, Vec<Segments>>);

impl Source {
    fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let module = |(name, text): (&str, &str)| {
            let (module, mut paths) = (name.trim_end_matches(".rs").trim_end_matches("/mod"), Vec::new());
            collect_paths(text.parse().unwrap(), &[], &mut paths);
            (module.split('/').map(String::from).collect::<Segments>(), paths)
        };
        Self(files.into_iter().map(module).filter(|(module, _)| !module.contains(&"tests".into())).collect())
    }

    fn faults(&self) -> BTreeSet<String> {
        let (mut faults, mut siblings) = (BTreeSet::new(), BTreeSet::new());
        for (module, paths) in &self.0 {
            let name = module.join("/");
            if ["lib", "main", "testing"].contains(&&*name) {
                continue;
            }
            let Some(row) = row_of(&module[0]) else {
                faults.insert(format!("{name} has no place in the import order"));
                continue;
            };
            for path in paths {
                let spelt = format!("::{}::", path.join("::"));
                let banned = NOT_IN_THE_CORE.iter().find(|banned| spelt.contains(&format!("::{banned}::")));
                let banned = banned.filter(|_| Some(row) <= row_of(LAST_OF_THE_CORE));
                faults.extend(banned.map(|banned| format!("{name} uses {banned}")));

                let Some(imported) = self.defining_module(module, path) else { continue };
                if imported[0] != module[0] {
                    let is_above = row_of(&imported[0]).is_some_and(|theirs| theirs < row);
                    faults.extend((!is_above).then(|| format!("{name} imports {}", imported[0])));
                // The resources refer to each other, and what is public cannot move.
                } else if imported != *module && module[0] != "api" {
                    let depth = 1 + module.iter().zip(&imported).take_while(|(ours, theirs)| ours == theirs).count();
                    siblings.insert([module, &imported].map(|it| it[..depth.min(it.len())].join("/")));
                }
            }
        }
        faults.extend(in_cycles(siblings).into_iter().map(|[from, to]| format!("{from} imports {to} in a cycle")));
        faults
    }

    /// Where `path` leads from `module`, through any re-export. `None` if it is not of this crate.
    fn defining_module(&self, module: &[String], path: &[String]) -> Option<Segments> {
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        let absolute = match &*path[0] {
            "crate" => path[1..].to_vec(),
            "super" => [&module[..module.len() - supers], &path[supers..]].concat(),
            _ if self.0.contains_key(&[module, &path[..1]].concat()) => [module, path].concat(),
            _ => return None,
        };
        let length = (1..=absolute.len()).rfind(|length| self.0.contains_key(&absolute[..*length]))?;
        let (found, item) = (&absolute[..length], absolute.get(length));
        let is_child = |name: &String| self.0.contains_key(&[found, std::slice::from_ref(name)].concat());
        match self.0[found].iter().find(|path| path.last() == item && is_child(&path[0])) {
            Some(re_export) => self.defining_module(found, re_export),
            None => Some(found.to_vec()),
        }
    }
}

fn row_of(folder: &str) -> Option<usize> {
    IMPORT_ORDER.iter().position(|row| row.contains(&folder))
}

/// Reads `a::{b, c}` as two paths, and looks inside macros too.
fn collect_paths(tokens: TokenStream, prefix: &[String], paths: &mut Vec<Segments>) {
    let (mut tokens, mut path, mut colons) = (tokens.into_iter(), Segments::new(), 0);
    while let Some(token) = tokens.next() {
        let continues = colons == 2;
        colons = if token.to_string() == ":" { colons + 1 } else { 0 };
        if colons == 0 && !continues {
            paths.push(std::mem::replace(&mut path, prefix.to_vec()));
        }
        match token {
            TokenTree::Ident(name) => path.push(name.to_string()),
            TokenTree::Group(group) if group.to_string() == "[cfg (test)]" => _ = tokens.find(ends_an_item),
            TokenTree::Group(group) => collect_paths(group.stream(), &std::mem::take(&mut path), paths),
            _ => {}
        }
    }
    paths.push(path);
    // A lone name is a variable or a type, and a bare prefix comes of a comma.
    paths.retain(|path| path.len() > 1 && path != prefix);
}

fn ends_an_item(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace) || token.to_string() == ";"
}

/// What is left when imports that lead nowhere, or that nothing leads to, are taken away.
fn in_cycles(imports: BTreeSet<[String; 2]>) -> BTreeSet<[String; 2]> {
    let is_linked = |[from, to]: &&[String; 2]| {
        imports.iter().any(|[next, _]| next == to) && imports.iter().any(|[_, previous]| previous == from)
    };
    let linked: BTreeSet<_> = imports.iter().filter(is_linked).cloned().collect();
    if linked == imports { linked } else { in_cycles(linked) }
}

fn files_under(folder: &Path) -> Vec<(String, String)> {
    let read = |path: &Path| match path.is_dir() {
        true => files_under(path),
        false => vec![(path.strip_prefix("src").unwrap().display().to_string(), fs::read_to_string(path).unwrap())],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn imports_go_one_way_and_the_core_has_no_socket_or_clock() {
    let mut files = files_under(Path::new("src"));
    files.retain(|(name, _)| name.ends_with(".rs"));
    let top: BTreeSet<_> = files.iter().map(|(name, _)| &**name).filter(|name| !name.contains('/')).collect();
    assert_eq!(top, ["lib.rs", "main.rs", "testing.rs"].into());
    let faults = Source::new(files.iter().map(|(name, text)| (&**name, &**text))).faults();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_kind_of_fault_is_found_however_it_is_spelt() {
    let cycle = |other: &str| {
        vec![format!("judge/a imports {other} in a cycle"), format!("{other} imports judge/a in a cycle")]
    };
    let one = |fault: &str| vec![fault.to_owned()];
    for (text, expected) in [
        ("use crate::{measure::Record, base::{text::clip}};", vec![]),
        ("#[cfg(test)] mod tests { use crate::load::Sender; use tokio::time; }", vec![]),
        ("#[cfg(test)] use tokio::time; use clap::Args;", one("judge/a uses clap")),
        ("use crate::{measure::Record, load::{Sender}};", one("judge/a imports load")),
        ("fn f() { println!(\"{}\", crate::load::name()) }", one("judge/a imports load")),
        ("use super::super::load::*;", one("judge/a imports load")),
        ("use std::{io, time::{Duration, Instant as Clock}};", one("judge/a uses Instant")),
        ("fn f() -> jiff::Timestamp { jiff::Timestamp::now() }", one("judge/a uses Timestamp::now")),
        ("use kube::{Client, KubeSchema};", one("judge/a uses kube::Client")),
        ("use super::b::B;", cycle("judge/b")),
        ("use super::B;", cycle("judge/b")),
        ("use crate::judge::B;", cycle("judge/b")),
    ] {
        let files = [
            ("measure/mod.rs", ""),
            ("load/mod.rs", "use tokio::time::Instant; use crate::judge::B;"),
            ("judge/mod.rs", "mod a; mod b; pub use b::B;"),
            ("judge/b.rs", "use super::a::A;"),
            ("judge/a.rs", text),
        ];
        assert_eq!(Vec::from_iter(Source::new(files).faults()), expected, "{text}");
    }
    assert_eq!(
        Vec::from_iter(Source::new([("extra/mod.rs", "")]).faults()),
        one("extra has no place in the import order")
    );
}
