//! Each layer may name only the layers that `src/lib.rs` lists after it. Test modules may name any.

use std::fs;
use std::path::{Path, PathBuf};

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The layers from the top down: the line of the crate's documentation that holds nothing but quoted names.
fn layers() -> Vec<String> {
    let text = fs::read_to_string(sources().join("lib.rs")).unwrap();
    let line = text.lines().find(|line| line.starts_with("//! `ffi`, ")).expect("src/lib.rs lists the layers");
    line.split('`').skip(1).step_by(2).map(String::from).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() { entries(&path).flat_map(files_under).collect() } else { vec![path] }
}

fn is_test_attribute(line: &str) -> bool {
    ["#[cfg(test)]", "#[cfg(all(test,", "#[cfg(all(loom, test"].iter().any(|start| line.starts_with(start))
}

/// Whether this file or folder is the body of a `mod NAME;` that is compiled only for tests.
fn is_test_module(file: &Path) -> bool {
    let declaration = format!("mod {};", file.file_stem().unwrap().display());
    let read = |name| fs::read_to_string(file.with_file_name(name));
    let parent = read("mod.rs").or_else(|_| read("lib.rs")).unwrap_or_default();
    parent
        .lines()
        .zip(parent.lines().skip(1))
        .any(|(line, next)| is_test_attribute(line) && next.ends_with(&declaration))
}

/// The numbered lines outside comments and test modules. It relies on rustfmt's indentation.
fn product_lines(text: &str) -> Vec<(usize, &str)> {
    let mut kept = Vec::new();
    let (mut previous, mut in_tests) = ("", false);
    for (index, line) in text.lines().enumerate() {
        in_tests |= is_test_attribute(previous) && line.ends_with('{');
        if !in_tests && !line.trim_start().starts_with("//") {
            kept.push((index + 1, line));
        }
        in_tests &= line != "}";
        previous = line;
    }
    kept
}

/// The lines that reach the crate's root other than to name one of `allowed`. `depth` counts the `super`s to the root.
fn offending_lines(text: &str, depth: usize, allowed: &[String]) -> Vec<usize> {
    let offends = |line: &str| {
        ["crate::", &"super::".repeat(depth)].iter().flat_map(|root| line.split(root).skip(1)).any(|path| {
            let first = path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
            !allowed.iter().any(|layer| Some(layer.as_str()) == first)
        })
    };
    product_lines(text).into_iter().filter(|(_, line)| offends(line)).map(|(number, _)| number).collect()
}

#[test]
fn every_module_is_a_listed_layer() {
    let stem = |path: PathBuf| path.file_stem().unwrap().display().to_string();
    let modules = entries(&sources()).filter(|path| !is_test_module(path));
    let mut found: Vec<_> = modules.map(stem).filter(|name| name != "lib").collect();
    let mut listed = layers();
    found.sort();
    listed.sort();
    assert_eq!(found, listed);
}

#[test]
fn imports_point_down_the_layers() {
    let layers = layers();
    let mut offences = Vec::new();
    for (rank, layer) in layers.iter().enumerate() {
        for file in files_under(sources().join(layer)).into_iter().filter(|file| !is_test_module(file)) {
            let depth = file.strip_prefix(sources()).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
            let lines = offending_lines(&fs::read_to_string(&file).unwrap(), depth, &layers[rank..]);
            offences.extend(lines.iter().map(|line| format!("{}:{line}", file.display())));
        }
    }
    assert!(offences.is_empty(), "these lines must name one lower layer each:\n{}", offences.join("\n"));
}

#[test]
fn upward_paths_are_found_outside_tests_and_comments() {
    let text = "use crate::os::Mapping;
use crate::trace::Marker;
use crate::{os, trace};
use super::super::trace;
use super::Heap;
/// See [`crate::trace`].
#[cfg(test)]
mod tests {
    use crate::trace::Marker;
}
fn after() { crate::os::run(crate::trace::mark) }";
    assert_eq!(offending_lines(text, 2, &["heap".into(), "os".into()]), [2, 3, 4, 11]);
}
