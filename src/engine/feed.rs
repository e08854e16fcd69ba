//! The stream of writes: commands that, run again on the same data, give the same data.
//!
//! A command that changed something is recorded as it was sent, unless it supplies other commands
//! because its effect depends on the clock, on chance or on floating point. What expiry removes is
//! recorded as a deletion, since nothing expires during a replay. All that one request brings about
//! is wrapped in MULTI and EXEC, so that it is replayed whole or not at all.

use crate::keyspace::Ledger;
use crate::resp::{Argv, Cursor, Rope, Writer};

#[derive(Default)]
pub struct Feed {
    /// While nothing reads the stream, nothing is recorded.
    pub(super) active: bool,
    pending: Writer,
    /// The length of the stream before `pending`.
    drained: u64,
    /// The database that the stream has selected.
    db: Option<usize>,
    /// Where the current request's commands start, and their number.
    unit: (Cursor, usize),
    /// Whether a client's command is among them.
    unit_has_write: bool,
    /// What the running command has supplied, and the number of commands in that.
    substitute: (Writer, usize),
}

impl Feed {
    /// Records one command, which `write` writes as an array of bulk strings, in place of the
    /// running one. Call it again for more. It has no effect if the command changes nothing.
    #[inline]
    pub fn instead_with(&mut self, write: impl FnOnce(&mut Writer)) {
        if self.active {
            write(&mut self.substitute.0);
            self.substitute.1 += 1;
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

    /// The length of the stream so far.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.drained + self.pending.rope.len() as u64
    }

    /// Makes room for `commands` more, to run in `db`.
    fn begin(&mut self, db: usize, commands: usize) -> &mut Writer {
        if self.db.replace(db) != Some(db) {
            self.pending.bulks([&b"SELECT"[..], itoa::Buffer::new().format(db).as_bytes()].iter());
        }
        if self.unit.1 == 0 {
            self.unit.0 = self.pending.mark();
        }
        self.unit.1 += commands;
        &mut self.pending
    }

    /// Records what the keyspace has removed of its own accord.
    pub(super) fn record_removals(&mut self, ledger: &mut Ledger) {
        for removal in ledger.removals.drain(..) {
            let out = self.begin(removal.db, 1);
            out.array(2 + removal.members.len());
            out.bulk(if removal.members.is_empty() { "DEL" } else { "HDEL" });
            out.bulk(&removal.key);
            removal.members.iter().for_each(|member| out.bulk(member));
        }
    }

    /// Records the command that has just run, if it has `written` anything.
    pub(super) fn record_command(&mut self, db: usize, argv: Argv<'_>, written: bool) {
        self.unit_has_write |= written;
        match std::mem::take(&mut self.substitute.1) {
            0 if !written => return,
            0 => {
                let out = self.begin(db, 1);
                out.array(argv.len());
                return (0..argv.len()).for_each(|index| out.blob(argv.blob(index)));
            }
            commands if written => {
                self.begin(db, commands);
                self.pending.rope.append(&self.substitute.0.rope);
            }
            _ => {}
        }
        self.substitute.0.rope.recycle();
    }

    /// Ends what one request has brought about. If that includes a write of its own, returns the
    /// offset that must be stored before it is acknowledged.
    pub(super) fn end_unit(&mut self) -> Option<u64> {
        if std::mem::take(&mut self.unit.1) > 1 && self.unit_has_write {
            self.pending.insert_at(self.unit.0, |out| out.bulks(["MULTI"].iter()));
            self.pending.bulks(["EXEC"].iter());
        }
        std::mem::take(&mut self.unit_has_write).then(|| self.offset())
    }

    /// Between requests, passes on what has been recorded, with the offset at which it ends.
    pub(super) fn drain(&mut self, take: impl FnOnce(&mut Rope, u64)) {
        if !self.pending.rope.is_empty() {
            self.drained = self.offset();
            take(&mut self.pending.rope, self.drained);
            self.pending.rope.recycle();
        }
    }

    /// For a reader that starts here, and so does not know which database is selected.
    pub(super) fn reselect(&mut self) {
        self.db = None;
    }
}
