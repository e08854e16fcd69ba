//! What a replica does with its primary's snapshot and stream.

use super::LinkState;
use crate::engine::replay::{Failure, Replayer};
use crate::engine::{Server, clip};
use crate::keyspace::Keyspace;
use crate::persist::rdb::Loaded;
use crate::replication::{Batch, History, Position};
use crate::text::Blob;

/// Whether an error is about a command's form, and so would come whatever the data.
fn is_misread(error: &str) -> bool {
    ["-ERR syntax error", "-ERR wrong number of arguments"].iter().any(|it| error.starts_with(it))
}

/// Runs a batch, or says why the link must stop. If the data `may_differ` from the primary's,
/// commands that fail because of it are passed over.
fn run_batch(
    keyspace: &mut Keyspace,
    server: &mut Server,
    replayer: &mut Replayer,
    batch: &Batch,
    may_differ: bool,
) -> Result<(), String> {
    let mut rest = &batch.requests[..];
    while let Err(Failure { index, error }) = replayer.run(keyspace, server, &batch.args, rest) {
        if !may_differ || replayer.client.last_command.is_none() || is_misread(&error) {
            let name = clip(rest[index].argv(&batch.args).get(0), 64).escape_ascii();
            // What follows this in an error may be the primary's data.
            let error = error.split(", with args").next().unwrap_or_default();
            return Err(format!("its command {name} fails here: {error}"));
        }
        rest = &rest[index + 1..];
    }
    Ok(())
}

impl Server {
    /// Lends out the primary's client, in the database that the stream has selected.
    fn as_primary<T>(&mut self, work: impl FnOnce(&mut Self, &mut Replayer) -> T) -> Option<T> {
        let mut replayer = self.replication.upstream.as_mut()?.replayer.take()?;
        replayer.client.db = self.replication.stream_db;
        let outcome = work(self, &mut replayer);
        self.replication.stream_db = replayer.client.db;
        self.replication.upstream.as_mut()?.replayer = Some(replayer);
        Some(outcome)
    }

    /// Replaces all data by the primary's.
    pub(super) fn adopt(&mut self, keyspace: &mut Keyspace, position: Position, loaded: Loaded) {
        self.as_primary(|server, replayer| {
            for db in 0..loaded.databases.len() {
                replayer.call(keyspace, server).flush(db);
                server.watches.touch_where(db, |_| true);
            }
        });
        keyspace.replace_all(loaded.databases, loaded.libraries);
        self.invalidate_all(keyspace);
        keyspace.ledger.changes += loaded.keys;
        self.replication.followed_changes = keyspace.ledger.changes;
        keyspace.ledger.written = false;
        self.replication.stream_db = position.db;
        self.restart_log();
        self.replace_history(keyspace, History::starting_at(position));
    }

    pub(super) fn apply(&mut self, keyspace: &mut Keyspace, batch: &Batch) {
        // With its own writes or evictions, a replica's data may differ, and commands fail on it.
        let may_differ = self.is_meant_to_differ() || self.replication.has_own_changes(keyspace);
        let changes_before = keyspace.ledger.changes;
        let outcome = self.as_primary(|server, replayer| {
            run_batch(keyspace, server, replayer, batch, may_differ)
        });
        self.replication.followed_changes += keyspace.ledger.changes - changes_before;
        if let Some(Err(reason)) = outcome {
            return self.halt(keyspace, &reason);
        }
        let piece = self.replication.history.add(Blob::Shared(&batch.raw));
        self.replication.replicas.send(&mut self.clients, &piece);
        self.replication.trim_backlog(&self.config);
        self.report_progress();
    }

    /// Part of a batch has run, so the data stands at no offset, and only a full sync can mend it.
    fn halt(&mut self, keyspace: &mut Keyspace, reason: &str) {
        self.lose_link(format!("{reason}; stopped until REPLICAOF is sent again"));
        if let Some(upstream) = &mut self.replication.upstream {
            upstream.state = LinkState::Halted;
        }
        self.replace_history(keyspace, History::unknown(self.replication.history.offset));
        self.review_replication(keyspace);
    }
}
