//! A log's files, and the order of changes that keeps them loadable through a power cut.
//!
//! A rewrite is two steps. [`Store::rotate`] starts a new increment at the instant of the fork, and
//! [`Store::install`] swaps the child's snapshot in for all that came before. The manifest names a
//! file only once that is durable, and a file is removed only once the manifest no longer names it.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::manifest::Part;
use super::{Location, Manifest};
use crate::persist::disk::{Disk, DiskFile};

pub struct Store<D: Disk> {
    disk: D,
    location: Location,
    manifest: Manifest,
    /// Until a new log has its base, the manifest on disk, if any, is that of an older log.
    live: bool,
    file: Arc<D::File>,
    /// The length of the last increment. More than that is the remains of a failed commit.
    len: u64,
    ragged: bool,
    /// The first increment that the running rewrite does not cover.
    rewrite_from: Option<u64>,
}

fn next_increment(location: &Location, manifest: &Manifest) -> Part {
    let sequence = manifest.last_increment().unwrap_or(0) + 1;
    Part { name: format!("{}.{sequence}.incr.aof", location.name), sequence }
}

impl<D: Disk> Store<D> {
    /// Goes on with a log that has just been loaded.
    pub fn resume(disk: D, location: Location, manifest: Manifest) -> io::Result<Self> {
        let Some(last) = manifest.increments.last() else {
            let store = Self { live: true, ..Self::begin(disk, location, manifest)? };
            return store.save_manifest(&store.manifest).map(|()| store);
        };
        let file = Arc::new(disk.open(&location.directory.join(&last.name))?);
        let len = file.size()?;
        Ok(Self {
            disk,
            location,
            manifest,
            live: true,
            file,
            len,
            ragged: false,
            rewrite_from: None,
        })
    }

    /// Begins a new log. The `old` one stays as it is until the first rewrite is installed.
    pub fn begin(disk: D, location: Location, old: Manifest) -> io::Result<Self> {
        disk.create(&location.next_manifest())?;
        let (part, mut manifest) = (next_increment(&location, &old), old);
        let file = Arc::new(disk.create(&location.directory.join(&part.name))?);
        manifest.increments.push(part);
        Ok(Self {
            disk,
            location,
            manifest,
            live: false,
            file,
            len: 0,
            ragged: false,
            rewrite_from: None,
        })
    }

    /// The file being appended to, for syncing on another thread.
    pub fn file(&self) -> Arc<D::File> {
        self.file.clone()
    }

    /// Appends, and with `sync` makes all so far durable. After a failure, commit the same bytes
    /// again: they are cut off and written anew, because a failed sync may have dropped them.
    pub fn commit<'a>(
        &mut self,
        slices: impl Iterator<Item = &'a [u8]>,
        sync: bool,
    ) -> io::Result<()> {
        if std::mem::replace(&mut self.ragged, true) {
            self.file.truncate(self.len)?;
        }
        let mut len = self.len;
        for slice in slices {
            self.file.append(slice).inspect_err(|_| _ = self.file.truncate(self.len))?;
            len += slice.len() as u64;
        }
        if sync {
            self.file.sync()?;
        }
        (self.len, self.ragged) = (len, false);
        Ok(())
    }

    /// Marks the instant of a rewrite's fork. If it fails, appending goes on where it was.
    pub fn rotate(&mut self) -> io::Result<()> {
        self.rewrite_from = None;
        if self.len > 0 {
            // Only the last increment may ever have a torn end.
            self.file.sync()?;
            let (part, mut manifest) =
                (next_increment(&self.location, &self.manifest), self.manifest.clone());
            let file = self.disk.create(&self.location.directory.join(&part.name))?;
            manifest.increments.push(part);
            if self.live {
                // The new manifest may be in place though this fails, so put the old one back.
                self.save_manifest(&manifest)
                    .inspect_err(|_| _ = self.save_manifest(&self.manifest))?;
            }
            (self.manifest, self.file, self.len) = (manifest, Arc::new(file), 0);
        }
        self.rewrite_from = self.manifest.last_increment();
        Ok(())
    }

    /// Makes `snapshot`, a synced file in the log's directory, the new base.
    pub fn install(&mut self, snapshot: &Path) -> io::Result<()> {
        let Some(first_kept) = self.rewrite_from.take() else {
            let _ = self.disk.remove(snapshot);
            return Err(io::Error::other("no new increment could be started"));
        };
        let taken = self.manifest.base.iter().chain(&self.manifest.obsolete);
        let sequence = taken.map(|part| part.sequence).max().unwrap_or(0) + 1;
        let base = Part { name: format!("{}.{sequence}.base.rdb", self.location.name), sequence };
        self.disk.publish(snapshot, &self.location.directory.join(&base.name))?;

        let (increments, mut replaced): (_, Vec<_>) =
            self.manifest.increments.iter().cloned().partition(|part| part.sequence >= first_kept);
        let manifest = Manifest { base: Some(base.clone()), increments, obsolete: Vec::new() };
        // The new manifest may be in place though this fails, so its base's name stays taken.
        self.save_manifest(&manifest).inspect_err(|_| self.manifest.obsolete.push(base))?;
        let old = std::mem::replace(&mut self.manifest, manifest);
        self.live = true;

        replaced.extend(old.base.into_iter().chain(old.obsolete));
        for part in
            replaced.iter().filter(|part| self.manifest.parts().all(|kept| kept.name != part.name))
        {
            // A file left behind costs only space.
            let _ = self.disk.remove(&self.location.directory.join(&part.name));
        }
        Ok(())
    }

    fn save_manifest(&self, manifest: &Manifest) -> io::Result<()> {
        let temporary = self.location.next_manifest();
        self.disk.write_file(&temporary, |out| out.write_all(manifest.to_string().as_bytes()))?;
        self.disk.sync_directory(&self.location.directory)?;
        self.disk.publish(&temporary, &self.location.manifest())
    }
}
