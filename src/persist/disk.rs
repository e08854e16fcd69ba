//! The few file operations on whose order durability depends. Tests swap in a disk that loses
//! whatever was not synced.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{Advice, fadvise};

use crate::sys::cpus;

/// A file written in one go is pushed towards the disk in steps of this size, so that the final
/// sync does not hold up the append-only file's.
const WRITE_BACK_STEP: u64 = 8 << 20;

pub trait Disk: Send + 'static {
    type File: DiskFile;

    /// Opens a file for appending, creating it if need be.
    fn open(&self, path: &Path) -> io::Result<Self::File>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Makes the creations, renames and removals in a directory durable.
    fn sync_directory(&self, path: &Path) -> io::Result<()>;

    /// Opens an empty file. One that is in the way is replaced rather than truncated, as a power cut
    /// could undo a truncation.
    fn create(&self, path: &Path) -> io::Result<Self::File> {
        let file = self.open(path)?;
        if file.size()? == 0 {
            return Ok(file);
        }
        self.remove(path)?;
        self.open(path)
    }

    /// Removes a file that may be big, and does not wait until its blocks are free.
    fn discard(&self, path: &Path) -> io::Result<()> {
        self.remove(path)
    }

    /// Writes a whole file and syncs it. On failure nothing is left of it.
    fn write_file(
        &self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = self.create(path)?;
        let written = write(&mut Streaming { file: &file, len: 0 }).and_then(|()| file.sync());
        written.inspect_err(|_| _ = self.remove(path))
    }

    /// Gives a synced file its final name, durably.
    fn publish(&self, temporary: &Path, path: &Path) -> io::Result<()> {
        self.rename(temporary, path).inspect_err(|_| _ = self.remove(temporary))?;
        self.sync_directory(path.parent().expect("data files have absolute paths"))
    }

    /// Writes a new version of a file. Whatever happens, `path` holds one version, whole.
    fn replace(
        &self,
        path: &Path,
        temporary: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.write_file(temporary, write)?;
        self.publish(temporary, path)
    }
}

pub trait DiskFile: Send + Sync + 'static {
    /// On failure, any part of `bytes` may have been written.
    fn append(&self, bytes: &[u8]) -> io::Result<()>;
    fn size(&self) -> io::Result<u64>;
    fn truncate(&self, len: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// Starts writing back what is there, and does not wait.
    fn write_back(&self) {}
}

struct Streaming<'a, F> {
    file: &'a F,
    len: u64,
}

impl<F: DiskFile> Write for Streaming<'_, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.append(bytes)?;
        let steps = self.len / WRITE_BACK_STEP;
        self.len += bytes.len() as u64;
        if self.len / WRITE_BACK_STEP > steps {
            self.file.write_back();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct RealDisk;

impl Disk for RealDisk {
    type File = File;

    fn open(&self, path: &Path) -> io::Result<File> {
        OpenOptions::new().append(true).create(true).open(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    /// It is the last close that frees the blocks.
    fn discard(&self, path: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        self.remove(path)?;
        cpus::spawn("cleanup", move || drop(file)).map(drop)
    }

    fn sync_directory(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }
}

impl DiskFile for File {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        (&*self).write_all(bytes)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    /// This advice starts the write-back of dirty pages and frees the clean ones, so that the next
    /// step can reuse their memory.
    fn write_back(&self) {
        let _ = fadvise(self, 0, None, Advice::DontNeed);
    }
}
