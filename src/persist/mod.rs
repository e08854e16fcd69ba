//! Snapshots and the append-only file. `docs/persistence.md` says what each promises.
//!
//! [`Persistence`] is the part that lives on the worker. It decides when to fork, and leaves all
//! that takes time to the child and to the log's thread. There is one child at most.

pub mod aof;
mod child;
mod claim;
pub mod disk;
mod history;
pub mod load;
mod log;
mod position;
pub mod rdb;
pub mod repair;
mod snapshots;

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use child::Child;
pub use claim::{Claim, Patience};
pub use history::History;
use load::Source;
pub use log::{Log, Rewrite};
pub use position::{Id, Position};
pub use snapshots::Snapshots;

use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::link::Bell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Snapshot,
    Rewrite,
    /// A snapshot for replicas.
    Sync,
}

/// Why writes are refused.
pub enum Failure<'a> {
    Snapshot,
    Log(&'a str),
}

pub struct Persistence {
    pub snapshots: Snapshots,
    /// There is one while `appendonly` is on, and for the length of a BGREWRITEAOF without it.
    pub log: Option<Log>,
    pub rewrites: History,
    pub forks: u64,
    pub last_fork_pause: Duration,
    /// How the last child that wrote for replicas ended.
    pub sync_outcome: Option<Result<(), String>>,
    child: Option<(Purpose, Child)>,
    /// Held from the start until the log has been loaded.
    log_claim: Option<Claim>,
    closing_log: Option<JoinHandle<()>>,
    bell: Arc<Bell>,
}

impl Persistence {
    /// Claims the files that the settings will have it write. `bell` is the worker's.
    pub fn new(config: &Config, bell: Arc<Bell>) -> io::Result<Self> {
        let mut snapshots = Snapshots::new();
        if !config.save.is_empty() {
            match snapshots.claim(config, Patience::AtStart) {
                Ok(claim) => claim.remove_leftovers(),
                Err(error) if error.kind() == io::ErrorKind::ResourceBusy => return Err(error),
                Err(error) => {
                    tracing::warn!("Saving into {} will fail: {error}", config.dir.display())
                }
            }
        }
        let log_claim =
            config.appendonly.then(|| log::claim(config, Patience::AtStart)).transpose()?;
        log_claim.iter().for_each(Claim::remove_leftovers);
        log::warn_if_ignored(config);
        Ok(Self {
            snapshots,
            log: None,
            rewrites: History::default(),
            forks: 0,
            last_fork_pause: Duration::ZERO,
            sync_outcome: None,
            child: None,
            log_claim,
            closing_log: None,
            bell,
        })
    }

    /// Opens the log, if there is to be one, once `source` has been loaded.
    pub fn loaded(
        &mut self,
        source: Source,
        keyspace: &Keyspace,
        config: &Config,
    ) -> io::Result<()> {
        let Some(claim) = self.log_claim.take() else { return Ok(()) };
        let manifest = if let Source::Log(_, manifest) = source { Some(manifest) } else { None };
        let log = self.log.insert(Log::open(config, claim, manifest, 0, &self.bell)?);
        if !log.live && keyspace.databases().iter().all(|db| db.is_empty()) {
            log.complete(keyspace, config, &mut self.rewrites)?;
        }
        Ok(())
    }

    /// What the child is doing, and for how long it has been.
    pub fn child(&self) -> Option<(Purpose, Duration)> {
        self.child.as_ref().map(|(purpose, child)| (*purpose, child.started.elapsed()))
    }

    #[inline]
    pub fn has_child(&self) -> bool {
        self.child.is_some()
    }

    #[inline]
    pub fn failure(&self, config: &Config) -> Option<Failure<'_>> {
        if self.snapshots.history.failures > 0
            && config.stop_writes_on_bgsave_error
            && !config.save.is_empty()
        {
            return Some(Failure::Snapshot);
        }
        let log = self.log.as_ref()?;
        log.failure.as_deref().or(log.doubt.as_deref()).map(Failure::Log)
    }

    /// Saves in this process. No child may be saving.
    pub fn save(&mut self, keyspace: &Keyspace, config: &Config) -> io::Result<()> {
        self.snapshots.save(keyspace, config)
    }

    /// Forks a child to save. No other may be running.
    pub fn start_saving(&mut self, keyspace: &Keyspace, config: &Config) -> io::Result<()> {
        let child = self.snapshots.start(keyspace, config)?;
        self.adopt(Purpose::Snapshot, child);
        Ok(())
    }

    /// Forks a child to write for replicas, and returns the end to read from, which never blocks.
    /// No other may be running.
    pub fn start_sync(
        &mut self,
        job: impl FnOnce(&PipeWriter) -> io::Result<()>,
    ) -> io::Result<PipeReader> {
        let (child, output) = Child::start_piped(job)?;
        self.sync_outcome = None;
        self.adopt(Purpose::Sync, child);
        Ok(output)
    }

    fn adopt(&mut self, purpose: Purpose, child: Child) {
        let what = match purpose {
            Purpose::Snapshot => "Saving",
            Purpose::Rewrite => log::REWRITING,
            Purpose::Sync => "Sending a snapshot to replicas",
        };
        tracing::info!("{what} in child {}; the fork took {:.1?}", child.id(), child.pause);
        (self.forks, self.last_fork_pause) = (self.forks + 1, child.pause);
        self.child = Some((purpose, child));
    }

    /// Kills the child if it has this purpose. Returns the thread that cleans up after it.
    pub fn abandon(&mut self, purpose: Purpose) -> Option<JoinHandle<()>> {
        let (_, child) = self.child.take_if(|(running, _)| *running == purpose)?;
        if let (Purpose::Rewrite, Some(log)) = (purpose, &mut self.log) {
            log.rewrite = Rewrite::Idle;
        }
        crate::sys::memory::rebuild_huge_pages(true);
        child.abandon()
    }

    /// Begins a new log, of which the next rewrite makes the base. The stream of writes stands at
    /// `offset`.
    pub fn begin_log(&mut self, config: &Config, offset: u64) -> io::Result<()> {
        self.close_log();
        if let Some(thread) = self.closing_log.take() {
            thread.join().expect("the log's thread does not panic");
        }
        let claim = log::claim(config, Patience::Brief)?;
        self.log = Some(Log::open(config, claim, None, offset, &self.bell)?);
        Ok(())
    }

    /// Begins the log afresh, as all data has been replaced. Until it has its base, the files of
    /// the old data stay. Every write to that data must have been handed to the log.
    pub fn restart_log(&mut self) {
        self.abandon(Purpose::Rewrite);
        if let Some(log) = &mut self.log {
            log.restart();
        }
    }

    pub fn close_log(&mut self) {
        self.abandon(Purpose::Rewrite);
        if let Some(log) = self.log.take() {
            self.closing_log = Some(log.close());
        }
    }

    /// Applies changed settings, other than `appendonly`.
    pub fn configure(&self, config: &Config) {
        if let Some(log) = &self.log {
            log.configure(config);
        }
    }

    /// Takes in what the log's thread has reported.
    pub fn read_news(&mut self, config: &Config) {
        let Some(log) = &mut self.log else { return };
        log.read_news(&mut self.rewrites);
        if !config.appendonly && log.rewrite == Rewrite::Idle {
            self.close_log();
        }
    }

    fn collect_child(&mut self) {
        let outcome = self.child.as_mut().and_then(|(_, child)| child.try_finish());
        let Some(outcome) = outcome else { return };
        let Some((purpose, child)) = self.child.take() else { return };
        match (purpose, &mut self.log) {
            (Purpose::Snapshot, _) => self.snapshots.finish(child, outcome),
            (Purpose::Rewrite, Some(log)) => log.finish_rewrite(child, outcome, &mut self.rewrites),
            (Purpose::Rewrite, None) => {}
            (Purpose::Sync, _) => self.sync_outcome = Some(outcome.result),
        }
    }

    /// Collects a child that has ended, and starts one if it is due. Every write so far must have
    /// been handed to the log. Returns whether a rewrite has started, and with it a new increment.
    pub fn advance(&mut self, keyspace: &Keyspace, config: &Config) -> bool {
        self.collect_child();
        self.read_news(config);
        if self.child.is_some() {
            return false;
        }
        if let Some(log) =
            self.log.as_mut().filter(|log| log.is_rewrite_due(config, &self.rewrites))
        {
            if let Some(child) = log.start_rewrite(keyspace, config, &mut self.rewrites) {
                self.adopt(Purpose::Rewrite, child);
            }
            return true;
        }
        if self.snapshots.is_due(keyspace, config) {
            // A failure is logged, and refuses writes.
            let _ = self.start_saving(keyspace, config);
        }
        false
    }

    /// Puts all data on disk, the snapshot only with `save`. Every write so far must have been
    /// handed to the log.
    pub fn prepare_to_exit(
        &mut self,
        keyspace: &Keyspace,
        config: &Config,
        save: bool,
    ) -> io::Result<()> {
        let cleanups = [
            self.abandon(Purpose::Snapshot),
            self.abandon(Purpose::Rewrite),
            self.closing_log.take(),
        ];
        for thread in cleanups.into_iter().flatten() {
            thread.join().expect("cleaning up does not panic");
        }
        let log = self.log.as_mut().filter(|_| config.appendonly);
        let logged = log.map_or(Ok(()), |log| log.complete(keyspace, config, &mut self.rewrites));
        let logged = logged
            .inspect_err(|error| tracing::warn!("The append-only file is incomplete: {error}"));
        logged.and(if save { self.save(keyspace, config) } else { Ok(()) })
    }
}
