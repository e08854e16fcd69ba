//! The rules of the source tree: which folder may import which, and where `unsafe` may appear.

use std::fs;
use std::path::{Path, PathBuf};

const UNSAFE_FOLDERS: [&str; 3] = ["sys", "types", "net/uring"];

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The folders that `src/lib.rs` lists, lowest layer first.
fn layers() -> Vec<String> {
    let lib = fs::read_to_string(src().join("lib.rs")).unwrap();
    let name = |line: &str| {
        let declaration = line.trim_start_matches("pub ").strip_prefix("mod ")?;
        Some(declaration.strip_suffix(';')?.to_owned())
    };
    lib.lines().filter_map(name).collect()
}

/// Every Rust file under `folder`: its path within `src/`, and its code without comment lines.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code: Vec<_> = text.lines().filter(|line| !line.trim().starts_with("//")).collect();
            found.push((path.strip_prefix(src()).unwrap().to_owned(), code.join("\n")));
        }
    }
    found
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|char: char| !char.is_alphanumeric() && char != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that `rest` starts with: one, or several in braces.
fn first_names(rest: &str) -> Vec<&str> {
    if !rest.starts_with('{') {
        return words(rest).take(1).collect();
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, char) in rest.char_indices() {
        depth += i32::from(char == '{') - i32::from(char == '}');
        let next = rest[at + char.len_utf8()..].trim_start();
        match (char, depth) {
            (_, 0) => break,
            ('{' | ',', 1) if !next.starts_with('}') => names.extend(words(next).next()),
            _ => {}
        }
    }
    names
}

/// The top-level names that a file reaches, by `crate::` or by enough `super::`.
fn imports<'a>(path: &Path, code: &'a str) -> Vec<&'a str> {
    let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
    let roots = ["crate::".to_owned(), "super::".repeat(depth)];
    roots.iter().flat_map(|root| code.split(root.as_str()).skip(1)).flat_map(first_names).collect()
}

#[test]
fn imports_are_found_however_they_are_written() {
    let code = "use crate::{a::{x, y}, b,\n}; crate::c::f(); use super::super::d; use super::e;";
    assert_eq!(imports(Path::new("net/file.rs"), code), ["a", "b", "c", "d"]);
}

#[test]
fn a_folder_imports_only_folders_listed_above_it() {
    let layers = layers();
    assert!(layers.len() > 1);
    for (index, layer) in layers.iter().enumerate() {
        for (path, code) in sources(&src().join(layer)) {
            for name in imports(&path, &code) {
                let is_below = layers[index + 1..].iter().any(|later| later == name);
                assert!(!is_below, "{} imports {name}, which is listed below it", path.display());
            }
        }
    }
}

#[test]
fn unsafe_code_stays_in_its_folders() {
    let mut files = sources(&src());
    files.retain(|(_, code)| words(code).any(|word| word == "unsafe"));
    assert!(!files.is_empty());
    for (path, _) in files {
        let allowed = UNSAFE_FOLDERS.iter().any(|folder| path.starts_with(folder));
        assert!(allowed, "{} has unsafe code", path.display());
    }
}
