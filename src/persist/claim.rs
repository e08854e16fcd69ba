//! Keeps two servers from writing the same data file.
//!
//! The file itself is replaced by every save, so the lock is on a hidden one beside it. That one is
//! never removed, since another server could be about to lock it.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A server that was just killed holds its locks for a moment longer.
const PAUSE: Duration = Duration::from_millis(10);

/// How long to wait for another server to let go.
#[derive(Clone, Copy)]
pub enum Patience {
    /// For the worker, which has clients to serve.
    Brief = 3,
    AtStart = 100,
}

/// The right to write a data file, for as long as this lives.
pub struct Claim {
    path: PathBuf,
    _lock: File,
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.{suffix}"))
}

impl Claim {
    /// Fails with [`io::ErrorKind::ResourceBusy`] if another server has the claim.
    pub fn new(path: &Path, patience: Patience) -> io::Result<Self> {
        let lock = OpenOptions::new().append(true).create(true).open(beside(path, "lock"))?;
        for _ in 0..patience as u32 {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { path: path.to_owned(), _lock: lock }),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
            }
        }
        let message = format!("another running ringkv is using {}", path.display());
        Err(io::Error::new(io::ErrorKind::ResourceBusy, message))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A name under which to write the next version. It is never the same twice, so the removal of
    /// an abandoned one can be left to another thread.
    pub fn temporary(&self) -> PathBuf {
        beside(&self.path, &format!("tmp-{:016x}", fastrand::u64(..)))
    }

    /// Removes the temporary files of a server that was killed.
    pub fn remove_leftovers(&self) {
        let prefix = beside(&self.path, "tmp-");
        let siblings = self.path.parent().and_then(|directory| fs::read_dir(directory).ok());
        for path in siblings.into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.as_os_str().as_bytes().starts_with(prefix.as_os_str().as_bytes()) {
                let _ = fs::remove_file(path);
            }
        }
    }
}
