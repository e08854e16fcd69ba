//! The stream of writes: commands that, run again on the same data, give the same data.
//!
//! A command that changed something is recorded as it was sent, unless it supplies other commands
//! because its effect depends on the clock, on chance or on floating point. What expiry removes is
//! recorded as a deletion, since nothing expires during a replay. All that one request brings about
//! is wrapped in MULTI and EXEC, so that it is replayed whole or not at all.
//!
//! The log and the replicas each have a stream, as they begin at different times and only replicas
//! are told of what is published.

use crate::keyspace::Ledger;
use crate::resp::{Argv, Rope, Writer};
use crate::text::Blob;

/// What the current request has brought about so far.
#[derive(Default)]
pub(super) struct Unit {
    out: Writer,
    commands: usize,
    /// Whether a client's command is among them.
    has_write: bool,
    /// The database that the first runs in, and the one selected after the last.
    first_db: usize,
    last_db: usize,
    /// Commands for replicas alone.
    messages: Writer,
}

fn select(out: &mut Writer, db: usize) {
    out.bulks([&b"SELECT"[..], itoa::Buffer::new().format(db).as_bytes()].iter());
}

impl Unit {
    /// Makes room for `commands` more, to run in `db`.
    fn add(&mut self, db: usize, commands: usize) -> &mut Writer {
        if self.commands == 0 {
            self.first_db = db;
        } else if self.last_db != db {
            select(&mut self.out, db);
        }
        (self.last_db, self.commands) = (db, self.commands + commands);
        &mut self.out
    }
}

#[derive(Default)]
pub(super) struct Stream {
    pub open: bool,
    pending: Writer,
    /// The length of the stream before `pending`.
    pub drained: u64,
    /// The database that the stream has selected.
    pub db: Option<usize>,
}

impl Stream {
    /// The length of the stream so far.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.drained + self.pending.rope.len() as u64
    }

    #[inline]
    fn add(&mut self, unit: &Unit) {
        if !self.open {
            return;
        }
        if self.db.replace(unit.last_db) != Some(unit.first_db) {
            select(&mut self.pending, unit.first_db);
        }
        let is_transaction = unit.commands > 1 && unit.has_write;
        if is_transaction {
            self.pending.bulks(["MULTI"].iter());
        }
        self.pending.rope.append(&unit.out.rope);
        if is_transaction {
            self.pending.bulks(["EXEC"].iter());
        }
    }

    /// Adds a command that changes no data.
    pub fn add_aside(&mut self, words: &[&str]) {
        if self.open {
            self.pending.bulks(words.iter());
        }
    }

    /// Passes on the units that have ended, with the offset at which they end.
    #[inline]
    pub fn drain(&mut self, take: impl FnOnce(&mut Rope, u64)) {
        if !self.pending.rope.is_empty() {
            self.drained = self.offset();
            take(&mut self.pending.rope, self.drained);
            self.pending.rope.recycle();
        }
    }

    /// For a reader that starts here, and so does not know which database is selected.
    pub fn reselect(&mut self) {
        self.db = None;
    }
}

#[derive(Default)]
pub struct Feed {
    /// While no stream is open, nothing is recorded.
    pub(super) active: bool,
    pub(super) log: Stream,
    pub(super) replicas: Stream,
    unit: Unit,
    /// What the running command has supplied, and the number of commands in that.
    substitute: Writer,
    substitute_commands: usize,
}

impl Feed {
    /// Records one command, which `write` writes as an array of bulk strings, in place of the
    /// running one. Call it again for more. It has no effect if the command changes nothing.
    #[inline]
    pub fn instead_with(&mut self, write: impl FnOnce(&mut Writer)) {
        if self.active {
            write(&mut self.substitute);
            self.substitute_commands += 1;
        }
    }

    /// Records a command of these words in place of the running one.
    #[inline]
    pub fn instead(&mut self, words: &[&[u8]]) {
        self.instead_with(|out| out.bulks(words.iter()));
    }

    /// Whether it is worth working out a substitute.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.active
    }

    /// The length of the log's stream so far.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.log.offset()
    }

    /// Records a message for replicas to pass to their own subscribers. It follows the writes of
    /// its request.
    #[inline]
    pub fn publish(&mut self, command: &str, channel: &[u8], message: Blob<'_>) {
        if self.active && self.replicas.open {
            let out = &mut self.unit.messages;
            out.array(3);
            out.bulk(command);
            out.bulk(channel);
            out.blob(message);
        }
    }

    /// Whether the data is ahead of the streams, as it is inside a transaction.
    pub(super) fn is_amid_writes(&self) -> bool {
        self.unit.commands > 0
    }

    /// Records what the keyspace has removed of its own accord.
    pub(super) fn record_removals(&mut self, ledger: &mut Ledger) {
        for removal in ledger.removals.drain(..) {
            let out = self.unit.add(removal.db, 1);
            out.array(2 + removal.members.len());
            out.bulk(if removal.members.is_empty() { "DEL" } else { "HDEL" });
            out.bulk(&removal.key);
            removal.members.iter().for_each(|member| out.bulk(member));
        }
    }

    /// Records the command that has just run, if it has `written` anything. `name` replaces the
    /// one that it was sent with.
    pub(super) fn record_command(
        &mut self,
        db: usize,
        name: Option<&str>,
        argv: Argv<'_>,
        written: bool,
    ) {
        self.unit.has_write |= written;
        let commands = std::mem::take(&mut self.substitute_commands);
        if commands > 0 {
            if written {
                self.unit.add(db, commands).rope.append(&self.substitute.rope);
            }
            self.substitute.rope.recycle();
        } else if written {
            let out = self.unit.add(db, 1);
            out.array(argv.len());
            if let Some(name) = name {
                out.bulk(name);
            }
            for index in usize::from(name.is_some())..argv.len() {
                out.blob(argv.blob(index));
            }
        }
    }

    /// Ends what one request has brought about. Returns whether that includes a write or a message
    /// of its own.
    pub(super) fn end_unit(&mut self) -> bool {
        let Self { unit, log, replicas, .. } = self;
        if unit.commands > 0 {
            log.add(unit);
            replicas.add(unit);
            unit.commands = 0;
            unit.out.rope.recycle();
        }
        let has_messages = !unit.messages.rope.is_empty();
        if has_messages {
            replicas.pending.rope.append(&unit.messages.rope);
            unit.messages.rope.recycle();
        }
        std::mem::take(&mut unit.has_write) || has_messages
    }

    /// For the streams, ends a transaction at the running command. Its client still counts as having
    /// written when the request ends.
    pub(super) fn split_unit(&mut self) {
        self.unit.has_write = self.end_unit();
    }

    /// Sets a script's writes aside while other clients have a turn.
    pub(super) fn suspend_unit(&mut self) -> Unit {
        std::mem::take(&mut self.unit)
    }

    pub(super) fn resume_unit(&mut self, unit: Unit) {
        self.unit = unit;
    }
}
