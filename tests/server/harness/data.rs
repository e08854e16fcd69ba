//! Data files that several servers use, one after another.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Server;

/// A data directory that outlives its servers.
pub struct Data(TempDir);

impl Data {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_under(self.0.path())
    }

    pub fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }

    /// Dropping the server kills it with SIGKILL.
    pub fn start(&self, flags: &[&str]) -> Server {
        Server::start_with(|command| _ = command.arg("--dir").arg(self.0.path()).args(flags))
    }

    pub fn spawn(&self, flags: &[&str]) -> Server {
        Server::spawn(|command| _ = command.arg("--dir").arg(self.0.path()).args(flags))
    }

    /// Runs a script on a server of its own, and kills that.
    #[track_caller]
    pub fn check(&self, flags: &[&str], script: &[(&str, &str)]) {
        self.start(flags).connect().check(script);
    }

    /// Checks that a server says all of `words`, exits and leaves every file as it was.
    #[track_caller]
    pub fn refuses(&self, flags: &[&str], words: &[&str]) {
        let before = self.files();
        let mut server = self.spawn(flags);
        assert_eq!(server.wait_for_exit(), Some(1));
        words.iter().for_each(|word| assert!(server.log().contains(word), "no {word:?}"));
        assert!(self.files() == before, "a file has changed");
    }
}

/// All but the lock files, by their paths within `folder`.
pub fn files_under(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inner = files_under(&entry.path()).into_iter();
            files.extend(inner.map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        } else if !name.ends_with(".lock") {
            // A running server may have removed it since.
            files.extend(fs::read(entry.path()).map(|bytes| (name, bytes)));
        }
    }
    files
}
