//! The snapshot file: when it is due, and writing it in this process or in a child.

use std::io::{self, Write};
use std::path::Path;

use super::Position;
use super::child::{Child, Outcome};
use super::claim::{Claim, Patience};
use super::disk::{Disk, RealDisk};
use super::history::History;
use super::rdb::{self, Aux, Snapshot};
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::sys::clock::UnixMillis;

/// Writes all data as an RDB file.
pub(super) fn write(
    mut out: &mut dyn Write,
    keyspace: &Keyspace,
    config: &Config,
    aux: &Aux,
) -> io::Result<()> {
    let snapshot = Snapshot {
        databases: keyspace.databases(),
        libraries: keyspace.libraries().sources(),
        aux,
        valkey: false,
        compress: config.rdbcompression,
    };
    rdb::write(&mut out, &snapshot)
}

pub struct Snapshots {
    pub history: History,
    pub last_save: UnixMillis,
    /// BGSAVE was asked for at a time when it could not start.
    pub scheduled: bool,
    /// Where the data stands in the replication stream, for the next snapshot to record.
    pub position: Option<Position>,
    /// The keyspace's count of changes at the last save, and at the start of the running one.
    saved_changes: u64,
    saving_changes: u64,
    claim: Option<Claim>,
}

impl Snapshots {
    pub(super) fn new() -> Self {
        let (history, last_save) = (History::default(), UnixMillis::now());
        Self {
            history,
            last_save,
            scheduled: false,
            position: None,
            saved_changes: 0,
            saving_changes: 0,
            claim: None,
        }
    }

    pub fn unsaved_changes(&self, keyspace: &Keyspace) -> u64 {
        keyspace.ledger.changes - self.saved_changes
    }

    /// Takes the right to write the snapshot file, and keeps it.
    pub(super) fn claim(&mut self, config: &Config, patience: Patience) -> io::Result<&Claim> {
        let path = config.dir.join(&config.dbfilename);
        let claim = match self.claim.take_if(|claim| claim.path() == path) {
            Some(claim) => claim,
            None => Claim::new(&path, patience)?,
        };
        Ok(self.claim.insert(claim))
    }

    pub(super) fn is_due(&self, keyspace: &Keyspace, config: &Config) -> bool {
        let (changes, seconds) =
            (self.unsaved_changes(keyspace), UnixMillis::now().since(self.last_save).as_secs());
        let reached =
            config.save.iter().any(|point| changes >= point.changes && seconds >= point.seconds);
        // Refused writes can reach no save point, so a failure is reason enough to try again.
        let recovering = self.history.failures > 0 && !config.save.is_empty();
        self.scheduled || (reached || recovering) && self.history.may_retry()
    }

    /// Saves in this process.
    pub(super) fn save(&mut self, keyspace: &Keyspace, config: &Config) -> io::Result<()> {
        self.saving_changes = keyspace.ledger.changes;
        let aux = self.aux();
        let claim = self.claim(config, Patience::Brief);
        let saved = claim
            .and_then(|claim| replace(claim.path(), &claim.temporary(), keyspace, config, &aux));
        match &saved {
            Ok(()) => self.record("Saving", Ok(())),
            // The client is told, so there is no unseen failure to refuse writes for.
            Err(error) => tracing::warn!("Saving failed: {error}"),
        }
        saved
    }

    pub(super) fn start(&mut self, keyspace: &Keyspace, config: &Config) -> io::Result<Child> {
        (self.scheduled, self.saving_changes) = (false, keyspace.ledger.changes);
        let aux = self.aux();
        let child = self.claim(config, Patience::Brief).and_then(|claim| {
            Child::start(claim.temporary(), |temporary| {
                replace(claim.path(), temporary, keyspace, config, &aux)
            })
        });
        child.inspect_err(|error| self.record("Background saving", Err(error.to_string())))
    }

    pub(super) fn finish(&mut self, child: Child, outcome: Outcome) {
        self.history.last_duration = Some(child.started.elapsed());
        self.history.last_copied_bytes = outcome.copied_bytes;
        if outcome.result.is_err() {
            child.abandon();
        }
        self.record("Background saving", outcome.result);
    }

    fn aux(&self) -> Aux {
        self.position.map(Position::to_aux).unwrap_or_default()
    }

    fn record(&mut self, what: &str, result: Result<(), String>) {
        if self.history.record(what, result) {
            (self.last_save, self.saved_changes) = (UnixMillis::now(), self.saving_changes);
        }
    }
}

fn replace(
    path: &Path,
    temporary: &Path,
    keyspace: &Keyspace,
    config: &Config,
    aux: &Aux,
) -> io::Result<()> {
    RealDisk.replace(path, temporary, |out| write(out, keyspace, config, aux))
}
