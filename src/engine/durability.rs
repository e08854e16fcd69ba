//! Ties the append-only file to the clients: writes go to the log before their replies go out, and
//! the server stops only with its data on disk.

use std::io;

use super::clients::Gate;
use super::{Error, Server};
use crate::config::{AppendFsync, Config};
use crate::keyspace::Keyspace;
use crate::persist::{Failure, Log, Purpose};

/// With this much waiting for a disk that is slow but working, writers wait too.
const MAX_BACKLOG: u64 = 256 << 20;

const SNAPSHOT_FAILED: Error = Error::fixed(
    "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to \
     disk. Writes are refused until a save succeeds (see stop-writes-on-bgsave-error); the log \
     says why the last one failed.",
);

impl Server {
    /// The log, if writes go to it.
    fn fed_log(&self) -> Option<&Log> {
        self.persistence.log.as_ref().filter(|_| self.config.appendonly)
    }

    /// Call after the log has been opened or closed, or the history replaced, or the role changed.
    pub(super) fn connect_feed(&mut self, keyspace: &mut Keyspace) {
        self.hand_over_writes();
        self.feed.log.open = self.fed_log().is_some();
        self.feed.replicas.open = self.replication.records_writes();
        self.feed.replicas.drained = self.replication.history.offset;
        self.feed.log.reselect();
        self.feed.replicas.reselect();
        self.feed.active = self.feed.log.open || self.feed.replicas.open;
        keyspace.ledger.records_removals = self.feed.active;
    }

    /// Passes the writes that have ended to the log and to replicas. Call it before a snapshot.
    pub fn hand_over_writes(&mut self) {
        let log = self.persistence.log.as_mut().filter(|_| self.config.appendonly);
        self.feed.log.drain(|commands, offset| {
            if let Some(log) = log {
                log.append(commands, offset);
            }
        });
        self.hand_over_to_replicas();
    }

    /// How far the log's stream is on the disk, if there is a log.
    pub(super) fn synced_offset(&self) -> Option<u64> {
        self.fed_log().filter(|log| log.live && log.doubt.is_none()).map(|log| log.synced)
    }

    /// Call when all data has been replaced.
    pub(super) fn restart_log(&mut self) {
        self.hand_over_writes();
        if self.config.appendonly {
            self.persistence.restart_log();
            self.wake_persistence = true;
        }
    }

    /// Passes writes to the log, and to the network cores all output that need not wait for it.
    /// Returns whether they had room.
    pub(super) fn flush(&mut self) -> bool {
        self.broadcast_changes();
        self.hand_over_writes();
        if self.has_log_news() {
            self.persistence.read_news(&self.config);
            self.log_has_advanced();
        }
        let gate = self.fed_log().map_or(Gate::OPEN, |log| Gate {
            stored: log.stored,
            written: self.feed.offset(),
            // While the log fails, reads must go on.
            holds_readers: self.config.appendfsync == AppendFsync::Always && log.failure.is_none(),
        });
        self.clients.flush(gate)
    }

    pub(super) fn has_log_news(&self) -> bool {
        self.persistence.log.as_ref().is_some_and(Log::has_news)
    }

    pub(super) fn is_log_behind(&self) -> bool {
        self.fed_log().is_some_and(|log| log.backlog() > MAX_BACKLOG && log.failure.is_none())
    }

    pub(super) fn is_log_full(&self) -> bool {
        self.fed_log().is_some_and(|log| log.backlog() > MAX_BACKLOG)
    }

    /// Starts and collects children. Call it between requests.
    pub(super) fn advance_persistence(&mut self, keyspace: &Keyspace) {
        self.hand_over_writes();
        if self.persistence.advance(keyspace, &self.config) {
            self.feed.log.reselect();
        }
        self.log_has_advanced();
    }

    #[inline]
    pub(super) fn write_refusal(&self) -> Option<Error> {
        Some(match self.persistence.failure(&self.config)? {
            Failure::Snapshot => SNAPSHOT_FAILED,
            Failure::Log(reason) => {
                Error::new(format!("MISCONF Errors writing to the AOF file: {reason}"))
            }
        })
    }

    /// Turns the log on or off as `config`, which is about to take effect, asks.
    pub(super) fn switch_log(&mut self, config: &Config) -> io::Result<()> {
        if self.config.appendonly != config.appendonly {
            self.feed.split_unit();
            self.hand_over_writes();
        }
        match (self.config.appendonly, config.appendonly) {
            (false, true) => self.persistence.begin_log(config, self.feed.offset())?,
            (true, false) => self.persistence.close_log(),
            _ => self.persistence.configure(config),
        }
        self.wake_persistence = true;
        Ok(())
    }

    /// After FLUSHALL, keeps the old data from coming back out of the snapshot.
    pub fn forget_snapshot(&mut self) {
        if !self.config.save.is_empty() {
            self.persistence.abandon(Purpose::Snapshot);
            (self.persistence.snapshots.scheduled, self.wake_persistence) = (true, true);
        }
    }

    /// Stops the server if its data can be put on disk, or with `force`. `save` overrides whether
    /// to take a snapshot. Returns whether it is stopping.
    pub(super) fn shut_down(
        &mut self,
        keyspace: &Keyspace,
        save: Option<bool>,
        force: bool,
    ) -> bool {
        // Data that is only partly loaded must not replace the file it came from.
        let save = save.unwrap_or(!self.config.save.is_empty()) && !self.is_reading_files();
        self.hand_over_writes();
        let safe = self.persistence.prepare_to_exit(keyspace, &self.config, save).is_ok();
        self.feed.log.reselect();
        self.shutting_down = safe || force;
        if !self.shutting_down {
            tracing::warn!(
                "Not shutting down, as data would be lost. SHUTDOWN NOSAVE FORCE stops regardless."
            );
        }
        self.shutting_down
    }
}
