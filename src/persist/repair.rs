//! Finds the data files under a path, and cuts a damaged log back to its sound part.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::aof::{self, Fault, Location, Manifest};
use super::load::{Source, TornTail};
use super::{Claim, Patience};

/// The snapshots and logs that `path` is or holds. A part of a log stands for the whole log.
pub fn sources_at(path: &Path) -> io::Result<Vec<Source>> {
    let path = path.canonicalize()?;
    if let Some(directory) = path.parent().filter(|_| !path.is_dir()) {
        if has_extension(&path, "manifest") {
            return Ok(vec![log(&path)?]);
        }
        // Another log's manifest that cannot be read is no concern of this file's.
        let manifests =
            entries(directory).unwrap_or_default().into_iter().filter(|path| is_manifest(path));
        let mut logs = manifests.filter_map(|manifest| log(&manifest).ok());
        let whole = logs.find(|log| log.files().contains(&path));
        return Ok(vec![whole.unwrap_or_else(|| lone_file(path))]);
    }

    let mut sources = Vec::new();
    for entry in entries(&path)? {
        if has_extension(&entry, "rdb") || has_extension(&entry, "aof") {
            sources.extend((!aof::is_part(&name(&entry))).then(|| lone_file(entry)));
        } else if entry.is_dir() {
            // One that cannot be listed, such as lost+found, is not a log of this user's.
            sources.extend(logs_among(&entries(&entry).unwrap_or_default())?);
        }
    }
    sources.extend(logs_among(&entries(&path)?)?);
    if sources.is_empty() {
        return Err(io::Error::other("it holds no snapshot and no append-only file"));
    }
    Ok(sources)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn is_manifest(path: &Path) -> bool {
    has_extension(path, "manifest")
}

/// In order, and without the files that a server was still writing.
fn entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !name(path).starts_with("temp-"));
    paths.sort();
    Ok(paths)
}

fn logs_among(paths: &[PathBuf]) -> io::Result<Vec<Source>> {
    let manifests: Vec<_> = paths.iter().filter(|path| is_manifest(path)).collect();
    match paths.iter().find(|path| aof::is_part(&name(path))) {
        Some(part) if manifests.is_empty() => {
            Err(io::Error::other(format!("{} is there, but no manifest is", part.display())))
        }
        _ => manifests.into_iter().map(|manifest| log(manifest)).collect(),
    }
}

fn log(manifest: &Path) -> io::Result<Source> {
    let location = Location {
        directory: manifest.parent().expect("a file has a directory").to_owned(),
        name: name(&manifest.with_extension("")),
    };
    Ok(Source::Log(location, Manifest::read(manifest)?.ok_or(io::ErrorKind::NotFound)?))
}

/// A file of commands may start with a snapshot, so that form covers a snapshot of any name.
fn lone_file(path: PathBuf) -> Source {
    if has_extension(&path, "rdb") { Source::Snapshot(path) } else { Source::SingleLog(path) }
}

/// Keeps servers off a log while it is repaired. None writes to the other kinds of source in place.
pub fn claim(source: &Source) -> io::Result<Option<Claim>> {
    let Source::Log(location, _) = source else { return Ok(None) };
    Claim::new(&location.directory.join(&location.name), Patience::Brief).map(Some)
}

/// What has to go for the log to end before `fault`. The last file comes first, so that a repair
/// that is interrupted leaves no gap in the log.
pub fn tails_from(source: &Source, fault: &Fault) -> io::Result<Vec<TornTail>> {
    let mut tails = Vec::new();
    for file in source.files().into_iter().skip_while(|file| *file != fault.file) {
        let span = if file == fault.file { fault.sound_up_to } else { 0 }..file.metadata()?.len();
        if !span.is_empty() {
            tails.insert(0, TornTail { file, span });
        }
    }
    Ok(tails)
}
