//! The folders of `src` are layers, and each imports only from those before it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The folders of one line do not import each other.
const LAYERS: [&[&str]; 13] = [
    &["base"],
    &["cut"],
    &["aggregate"],
    &["config"],
    &["model"],
    &["lookup"],
    &["batch"],
    &["engine"],
    &["host"],
    &["catalog", "scan"],
    &["define"],
    &["view", "stream"],
    &["commands"],
];

/// The same within `stream`, whose own files come after all of these.
const STREAM_LAYERS: [&[&str]; 5] = [
    &["store", "delta"],
    &["sweeping"],
    &["capture"],
    &["compute"],
    &["publish"],
];

/// What `lib.rs` passes on from `base`.
const OF_BASE: [&str; 8] = [
    "Error",
    "ErrorKind",
    "Result",
    "Value",
    "Foreign",
    "ForeignType",
    "Spelled",
    "VERSION",
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each file of a module, and its code without comments and unit tests.
fn files(module: &Path) -> Vec<(PathBuf, String)> {
    if let Ok(entries) = fs::read_dir(module) {
        return entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect();
    }
    let file = module.with_extension("rs");
    let text = fs::read_to_string(&file).unwrap();
    let (text, _) = text.split_once("#[cfg(test)]\nmod").unwrap_or((&text, ""));
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    vec![(file, code.collect::<Vec<_>>().join("\n"))]
}

/// The names that follow a prefix, also those that start the items in braces after it.
fn named_after<'a>(prefix: &str, code: &'a str) -> BTreeSet<&'a str> {
    let word = |text: &'a str| {
        let mut words = text
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap_or_default()
    };
    let items = |rest: &'a str| match rest.strip_prefix('{') {
        Some(group) => group[..group.find('}').unwrap()]
            .split(',')
            .map(word)
            .collect(),
        None => vec![word(rest)],
    };
    let rests = code
        .match_indices(prefix)
        .map(|(at, _)| &code[at + prefix.len()..]);
    rests
        .flat_map(items)
        .filter(|name| !name.is_empty())
        .collect()
}

/// The imports of `root`'s modules that do not go to an earlier layer.
fn violations(root: &Path, prefix: &str, layers: &[&[&str]]) -> Vec<String> {
    let rank = |name: &str| layers.iter().position(|layer| layer.contains(&name));
    let mut found = Vec::new();
    for module in layers.concat() {
        for (file, code) in files(&root.join(module)) {
            let mut imports = named_after(prefix, &code);
            let depth = file.strip_prefix(root).unwrap().components().count();
            let to_root = "super::".repeat(depth - usize::from(file.ends_with("mod.rs")));
            imports.extend(named_after(&format!("use {to_root}"), &code));
            let is_allowed = |name: &&str| {
                *name == module
                    || OF_BASE.contains(name)
                    || rank(name).is_some_and(|at| Some(at) < rank(module))
            };
            let refused = imports.into_iter().filter(|name| !is_allowed(name));
            found.extend(refused.map(|name| format!("{} imports {name}", file.display())));
        }
    }
    found
}

#[test]
fn every_module_is_in_a_layer() {
    let entries = fs::read_dir(source())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let modules: BTreeSet<_> = entries
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    let listed = LAYERS
        .concat()
        .into_iter()
        .chain(["lib"])
        .map(str::to_owned);
    assert_eq!(modules, listed.collect());
}

#[test]
fn layers_import_one_way() {
    assert_eq!(violations(&source(), "crate::", &LAYERS), [""; 0]);
    assert_eq!(
        violations(&source().join("stream"), "crate::stream::", &STREAM_LAYERS),
        [""; 0]
    );
}

#[test]
fn an_import_the_other_way_is_found() {
    let upside_down = [&["commands"][..], &["base"]];
    assert!(!violations(&source(), "crate::", &upside_down).is_empty());
}

/// They are lent the database as `Reads`, so they could write only by naming a wider trait.
#[test]
fn a_scan_and_a_computation_cannot_write() {
    for module in ["scan", "stream/capture", "stream/compute", "stream/delta"] {
        for (file, code) in files(&source().join(module)) {
            let traits = named_after("dyn ", &code);
            assert!(
                !traits.contains("Host") && !traits.contains("Writes"),
                "{}",
                file.display()
            );
        }
    }
}
