//! The append-only file, in Redis 7's layout: a directory in which a manifest names one base
//! snapshot and the increments, files of commands, that follow it.

mod appender;
mod fault;
mod manifest;
mod reader;
mod store;

use std::path::PathBuf;
use std::{fs, io};

pub use appender::{Appender, Progress};
pub use fault::Fault;
pub use manifest::Manifest;
pub use reader::{Damage, Ending, Reader};
pub use store::Store;

use crate::config::Config;

/// Whether a file is named like a log's base or increment.
pub fn is_part(name: &str) -> bool {
    [".base.rdb", ".base.aof", ".incr.aof"].iter().any(|end| name.ends_with(end))
}

/// Where a log's files are.
#[derive(Clone)]
pub struct Location {
    pub directory: PathBuf,
    /// What the files' names start with.
    pub name: String,
}

impl Location {
    pub fn of(config: &Config) -> Self {
        Self {
            directory: config.dir.join(&config.appenddirname),
            name: config.appendfilename.clone(),
        }
    }

    pub fn manifest(&self) -> PathBuf {
        self.directory.join(format!("{}.manifest", self.name))
    }

    /// Tells a log that has no manifest yet from one that has lost it.
    fn unfinished_mark(&self) -> PathBuf {
        self.directory.join(format!(".{}.unfinished", self.name))
    }

    /// The next manifest while it is written.
    fn next_manifest(&self) -> PathBuf {
        self.directory.join(format!("temp-{}.manifest", self.name))
    }

    /// `None` if there is no log. Files that have lost their manifest are an error, or a new log
    /// would overwrite them.
    pub fn read_manifest(&self) -> io::Result<Option<Manifest>> {
        let manifest = Manifest::read(&self.manifest())?;
        let holds_data = |entry: &fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            is_part(&name)
                && name.starts_with(&format!("{}.", self.name))
                && entry.metadata().is_ok_and(|file| file.len() > 0)
        };
        if manifest.is_none()
            && !self.unfinished_mark().exists()
            && let Some(stray) =
                fs::read_dir(&self.directory).into_iter().flatten().flatten().find(holds_data)
        {
            let (stray, manifest) = (stray.path(), self.manifest());
            return Err(io::Error::other(format!(
                "{} is there, but {} is missing",
                stray.display(),
                manifest.display()
            )));
        }
        Ok(manifest)
    }
}
