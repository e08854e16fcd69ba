//! A log's files, and the order of changes that keeps them loadable through a power cut.
//!
//! A rewrite is two steps. [`Store::rotate`] starts a new increment at the instant of the fork, and
//! [`Store::install`] swaps the child's snapshot in for all that came before. The manifest names a
//! file only once that is durable, and a file is removed only once the manifest calls it obsolete.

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
    /// [`Store::restart`] has been called, and the new log has no increment yet.
    restarting: bool,
    file: Arc<D::File>,
    /// The length of the last increment. More than that is the remains of a failed commit.
    len: u64,
    ragged: bool,
    /// The first increment that the running rewrite does not cover.
    rewrite_from: Option<u64>,
    sync_failure: Option<String>,
}

fn next_increment(location: &Location, manifest: &Manifest) -> Part {
    let sequence = manifest.last_increment().unwrap_or(0) + 1;
    Part { name: format!("{}.{sequence}.incr.aof", location.name), sequence }
}

impl<D: Disk> Store<D> {
    fn new(disk: D, location: Location, manifest: Manifest, file: D::File) -> io::Result<Self> {
        Ok(Self {
            disk,
            location,
            manifest,
            live: false,
            restarting: false,
            len: file.size()?,
            file: Arc::new(file),
            ragged: false,
            rewrite_from: None,
            sync_failure: None,
        })
    }

    /// Goes on with a log that has just been loaded. A process that was killed may have left
    /// changes that are not durable yet, and nothing may be built on those.
    pub fn resume(disk: D, location: Location, manifest: Manifest) -> io::Result<Self> {
        let mut store = match manifest.increments.last() {
            Some(last) => {
                for part in &manifest.increments {
                    disk.open(&location.directory.join(&part.name))?.sync()?;
                }
                disk.sync_directory(&location.directory)?;
                let file = disk.open(&location.directory.join(&last.name))?;
                Self::new(disk, location, manifest, file)?
            }
            None => {
                let store = Self::begin(disk, location, manifest)?;
                store.save_manifest(&store.manifest)?;
                store
            }
        };
        store.go_live();
        Ok(store)
    }

    /// Begins a new log. The `old` one stays as it is until the first rewrite is installed.
    pub fn begin(disk: D, location: Location, old: Manifest) -> io::Result<Self> {
        disk.create(&location.unfinished_mark())?;
        let (part, mut manifest) = (next_increment(&location, &old), old);
        let file = disk.create(&location.directory.join(&part.name))?;
        manifest.increments.push(part);
        Self::new(disk, location, manifest, file)
    }

    /// Turns this log into a new one, as all data has been replaced. The files so far stay as they
    /// are until the next rewrite is installed.
    pub fn restart(&mut self) {
        (self.restarting, self.rewrite_from) = (true, None);
    }

    /// Does what must come before a new log's first data. If it fails, nothing may be written.
    fn prepare_new_log(&mut self) -> io::Result<()> {
        if self.restarting {
            if self.live {
                // A failed rotation may have left a manifest that names the next increment.
                self.save_manifest(&self.manifest)?;
                self.live = false;
            }
            self.start_increment()?;
            self.restarting = false;
        }
        if self.live || self.len > 0 {
            return Ok(());
        }
        // `begin` runs on the worker, so it has not made the mark durable.
        self.disk.sync_directory(&self.location.directory)
    }

    /// Call once the manifest is durable. A file that cannot be removed costs only space.
    fn go_live(&mut self) {
        self.live = true;
        let _ = self.disk.remove(&self.location.unfinished_mark());
        let obsolete = std::mem::take(&mut self.manifest.obsolete);
        for part in &obsolete {
            if self.manifest.parts().all(|kept| kept.name != part.name) {
                let _ = self.disk.discard(&self.location.directory.join(&part.name));
            }
        }
        if !obsolete.is_empty() {
            let _ = self.save_manifest(&self.manifest);
        }
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.file.sync().inspect_err(|error| self.sync_failure = Some(error.to_string()))
    }

    /// Why a sync has failed since the last call. The kernel tells of lost pages only once, so a
    /// later sync that succeeds proves nothing about them.
    pub fn take_sync_failure(&mut self) -> Option<String> {
        self.sync_failure.take()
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
        self.prepare_new_log()?;
        if std::mem::replace(&mut self.ragged, true) {
            self.file.truncate(self.len)?;
        }
        let mut len = self.len;
        for slice in slices {
            self.file.append(slice).inspect_err(|_| _ = self.file.truncate(self.len))?;
            len += slice.len() as u64;
        }
        if sync {
            self.sync()?;
        }
        (self.len, self.ragged) = (len, false);
        Ok(())
    }

    /// Marks the instant of a rewrite's fork. If it fails, appending goes on where it was.
    pub fn rotate(&mut self) -> io::Result<()> {
        self.rewrite_from = None;
        self.prepare_new_log()?;
        if self.len > 0 {
            self.start_increment()?;
        }
        self.rewrite_from = self.manifest.last_increment();
        Ok(())
    }

    fn start_increment(&mut self) -> io::Result<()> {
        // Only the last increment may ever have a torn end.
        self.sync()?;
        let part = next_increment(&self.location, &self.manifest);
        let file = self.disk.create(&self.location.directory.join(&part.name))?;
        let mut manifest = self.manifest.clone();
        manifest.increments.push(part);
        if self.live {
            // The new manifest may be in place though this fails, so put the old one back.
            self.save_manifest(&manifest)
                .inspect_err(|_| _ = self.save_manifest(&self.manifest))?;
        }
        (self.manifest, self.file, self.len) = (manifest, Arc::new(file), 0);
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

        let old = self.manifest.clone();
        let (increments, mut obsolete): (_, Vec<_>) =
            old.increments.into_iter().partition(|part| part.sequence >= first_kept);
        // Listing them lets the next start remove what a crash leaves behind.
        obsolete.extend(old.base.into_iter().chain(old.obsolete));
        let manifest = Manifest { base: Some(base.clone()), increments, obsolete };
        // The new manifest may be in place though this fails, so its base's name stays taken.
        self.save_manifest(&manifest).inspect_err(|_| self.manifest.obsolete.push(base))?;
        self.manifest = manifest;
        self.go_live();
        Ok(())
    }

    fn save_manifest(&self, manifest: &Manifest) -> io::Result<()> {
        let temporary = self.location.next_manifest();
        self.disk.write_file(&temporary, |out| out.write_all(manifest.to_string().as_bytes()))?;
        self.disk.sync_directory(&self.location.directory)?;
        self.disk.publish(&temporary, &self.location.manifest())
    }
}
