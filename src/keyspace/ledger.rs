//! What the keyspace notes down as data changes, for the engine to act on.

use super::{Journal, Reaper};

#[derive(Default)]
pub struct KeyspaceStats {
    pub hits: u64,
    pub misses: u64,
    pub expired_keys: u64,
    pub expired_members: u64,
    pub evicted_keys: u64,
}

/// All that a change touches apart from the data.
pub struct Ledger {
    pub journal: Journal,
    pub reaper: Reaper,
    pub stats: KeyspaceStats,
    /// What commands have changed since the server started, counted as Redis counts it for its
    /// save points: mostly in elements.
    pub changes: u64,
    /// How often they have written, even where that counts as no change.
    pub writes: u64,
    /// Whether a command has changed anything since this was last reset. Expiry does not count.
    pub written: bool,
    /// What the keyspace has removed of its own accord, if it `records_removals`.
    pub removals: Vec<Removal>,
    pub records_removals: bool,
}

pub struct Removal {
    pub db: usize,
    pub key: Box<[u8]>,
    /// Empty if the whole key is gone.
    pub members: Vec<Box<[u8]>>,
}

impl Ledger {
    pub(super) fn new(reaper: Reaper) -> Self {
        Self {
            journal: Journal::default(),
            reaper,
            stats: KeyspaceStats::default(),
            changes: 0,
            writes: 0,
            written: false,
            removals: Vec::new(),
            records_removals: false,
        }
    }

    /// Notes a command's write. It is logged and replicated even if it counts as no `changes`.
    #[inline]
    pub(super) fn wrote(&mut self, changes: usize) {
        self.written = true;
        self.writes += 1;
        self.changes += changes as u64;
    }
}
