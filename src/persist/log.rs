//! The worker's side of the append-only file: how much is stored, and when to rewrite.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::{fs, io};

use super::aof::{Appender, Location, Manifest, Progress, Store};
use super::child::{Child, Outcome};
use super::claim::{Claim, Patience};
use super::disk::{Disk, RealDisk};
use super::history::History;
use super::snapshots;
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::link::Bell;
use crate::resp::Rope;

pub(super) const REWRITING: &str = "Rewriting the append-only file";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rewrite {
    Idle,
    Wanted,
    /// The child is writing, or its file is being installed.
    Running,
}

pub struct Log {
    appender: Appender,
    claim: Arc<Claim>,
    /// Whether the files on disk hold the data. A new log's do only after its first rewrite.
    pub live: bool,
    pub rewrite: Rewrite,
    /// Offsets in the stream of writes: handed over, safe to acknowledge, and on the disk.
    appended: u64,
    pub stored: u64,
    pub synced: u64,
    /// Why nothing can be stored at present.
    pub failure: Option<String>,
    /// Why what was stored may not be on the disk. Only a rewrite mends that.
    pub doubt: Option<String>,
    /// A sync has failed since the running rewrite's fork, so that rewrite does not mend it.
    doubt_is_new: bool,
    /// All data has been replaced since the running rewrite's fork, so its base is of the old data.
    data_is_new: bool,
    /// The size of all files now, and after the last rewrite.
    pub size: u64,
    pub base_size: u64,
    /// `size` at the running rewrite's fork, and the size of its snapshot.
    size_at_fork: u64,
    snapshot_size: u64,
    spare: Option<Rope>,
}

/// Takes the right to write the log, making its directory if need be.
pub(super) fn claim(config: &Config, patience: Patience) -> io::Result<Claim> {
    let location = Location::of(config);
    fs::create_dir_all(&location.directory)?;
    Claim::new(&location.directory.join(&location.name), patience)
}

/// Warns of a log that a start without `appendonly` passes over, as it may hold the newest data.
pub(super) fn warn_if_ignored(config: &Config) {
    let location = Location::of(config);
    if !config.appendonly && location.manifest().exists() {
        let directory = location.directory.display();
        tracing::warn!("Not loading the append-only file in {directory}, as appendonly is no");
    }
}

impl Log {
    /// Goes on with the log that `loaded` describes, or begins a new one. The stream of writes
    /// stands at `offset`.
    pub(super) fn open(
        config: &Config,
        claim: Claim,
        loaded: Option<Manifest>,
        offset: u64,
        bell: &Arc<Bell>,
    ) -> io::Result<Self> {
        let (location, live) = (Location::of(config), loaded.is_some());
        let file_size =
            |name: &str| fs::metadata(location.directory.join(name)).map_or(0, |file| file.len());
        let size = loaded.iter().flat_map(Manifest::parts).map(|part| file_size(&part.name)).sum();
        let store = match loaded {
            Some(manifest) => Store::resume(RealDisk, location, manifest)?,
            None => Store::begin(
                RealDisk,
                location.clone(),
                location.read_manifest()?.unwrap_or_default(),
            )?,
        };
        let claim = Arc::new(claim);
        Ok(Self {
            appender: Appender::start(store, config.appendfsync, bell, claim.clone())?,
            claim,
            live,
            rewrite: if live { Rewrite::Idle } else { Rewrite::Wanted },
            appended: offset,
            stored: offset,
            synced: offset,
            failure: None,
            doubt: None,
            doubt_is_new: false,
            data_is_new: false,
            size,
            base_size: size,
            size_at_fork: 0,
            snapshot_size: 0,
            spare: None,
        })
    }

    /// Hands over the commands that end at `offset`, leaving an empty rope in their place.
    pub fn append(&mut self, commands: &mut Rope, offset: u64) {
        self.size += commands.len() as u64;
        self.appended = offset;
        let empty = self.spare.take().unwrap_or_default();
        self.appender.append(std::mem::replace(commands, empty), offset);
    }

    /// The bytes that have been handed over and are not yet stored.
    pub fn backlog(&self) -> u64 {
        self.appended - self.stored
    }

    pub fn has_news(&self) -> bool {
        self.appender.progress.has_news()
    }

    pub(super) fn read_news(&mut self, history: &mut History) {
        while let Some(progress) = self.appender.progress.take() {
            match progress {
                Progress::Stored(offset, mut rope) => {
                    if self.failure.take().is_some() {
                        tracing::warn!("The append-only file can be written again");
                    }
                    self.stored = offset;
                    rope.recycle();
                    self.spare = Some(rope);
                }
                Progress::Synced(offset) => self.synced = self.synced.max(offset),
                Progress::Failing(error) => {
                    if self.failure.replace(error.to_string()).is_none() {
                        tracing::warn!(
                            "Refusing writes while the append-only file cannot be written: {error}"
                        );
                    }
                }
                Progress::SyncFailed(error) => {
                    self.doubt_is_new = true;
                    if self.doubt.replace(error.clone()).is_none() {
                        tracing::warn!(
                            "Refusing writes until the append-only file is rewritten: a sync failed: {error}"
                        );
                    }
                }
                Progress::Installed(result) => {
                    self.end_rewrite(history, result.map_err(|error| error.to_string()))
                }
            }
        }
    }

    pub(super) fn configure(&self, config: &Config) {
        self.appender.set_policy(config.appendfsync);
    }

    pub(super) fn is_rewrite_due(&self, config: &Config, history: &History) -> bool {
        let percentage = u64::from(config.auto_aof_rewrite_percentage);
        let has_grown = percentage > 0
            && self.size > config.auto_aof_rewrite_min_size as u64
            && self.size.saturating_sub(self.base_size)
                >= (self.base_size / 100).saturating_mul(percentage);
        let needed = has_grown || !self.live || self.doubt.is_some();
        match self.rewrite {
            Rewrite::Idle => needed && self.failure.is_none() && history.may_retry(),
            wanted => wanted == Rewrite::Wanted,
        }
    }

    /// Goes on as a new log. No child may be rewriting, but its base may be about to be installed.
    pub(super) fn restart(&mut self) {
        (self.live, self.data_is_new) = (false, true);
        if self.rewrite == Rewrite::Idle {
            self.rewrite = Rewrite::Wanted;
        }
        self.appender.restart();
    }

    /// Every write so far must have been handed over.
    fn begin_rewrite(&mut self) {
        (self.rewrite, self.size_at_fork) = (Rewrite::Running, self.size);
        (self.doubt_is_new, self.data_is_new) = (false, false);
        self.appender.rotate();
    }

    pub(super) fn start_rewrite(
        &mut self,
        keyspace: &Keyspace,
        config: &Config,
        history: &mut History,
    ) -> Option<Child> {
        self.begin_rewrite();
        let child = Child::start(self.claim.temporary(), |path| write_base(path, keyspace, config));
        child.map_err(|error| self.end_rewrite(history, Err(error.to_string()))).ok()
    }

    pub(super) fn finish_rewrite(&mut self, child: Child, outcome: Outcome, history: &mut History) {
        history.last_duration = Some(child.started.elapsed());
        history.last_copied_bytes = outcome.copied_bytes;
        if outcome.result.is_err() {
            child.abandon();
            return self.end_rewrite(history, outcome.result);
        }
        let snapshot = child.into_temporary();
        self.snapshot_size = fs::metadata(&snapshot).map_or(0, |file| file.len());
        self.appender.install(snapshot);
    }

    fn end_rewrite(&mut self, history: &mut History, result: Result<(), String>) {
        self.rewrite = Rewrite::Idle;
        if history.record(REWRITING, result) {
            self.size = self.size - self.size_at_fork + self.snapshot_size;
            (self.base_size, self.live) = (self.size, !self.data_is_new);
            self.doubt.take_if(|_| !self.doubt_is_new);
        }
    }

    /// Waits until the files on disk hold all the data. No child may be running.
    pub(super) fn complete(
        &mut self,
        keyspace: &Keyspace,
        config: &Config,
        history: &mut History,
    ) -> io::Result<()> {
        let synced = self.appender.sync_now();
        self.read_news(history);
        synced?;
        if self.live && self.doubt.is_none() {
            return Ok(());
        }
        self.begin_rewrite();
        let snapshot = self.claim.temporary();
        write_base(&snapshot, keyspace, config).inspect_err(|_| self.rewrite = Rewrite::Idle)?;
        self.snapshot_size = fs::metadata(&snapshot)?.len();
        self.appender.install(snapshot);
        self.appender.sync_now()?;
        self.read_news(history);
        if history.failures > 0 {
            Err(io::Error::other("its base could not be installed"))
        } else {
            Ok(())
        }
    }

    /// Returns the thread, which writes what is left and then gives up the claim.
    pub(super) fn close(self) -> JoinHandle<()> {
        self.appender.stop()
    }
}

fn write_base(path: &std::path::Path, keyspace: &Keyspace, config: &Config) -> io::Result<()> {
    RealDisk.write_file(path, |out| snapshots::write(out, keyspace, config, &Vec::new()))?;
    // The log's directory may be new.
    RealDisk.sync_directory(&config.dir)
}
