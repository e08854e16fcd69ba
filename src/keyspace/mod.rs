//! The databases. Lookups here remove what has expired, so no command ever sees it.
//!
//! Time stands still between calls to [`Keyspace::set_now`], and so within any one command or
//! transaction. Data changes only through a [`Slot`] or a [`Guard`].

mod defrag;
mod event;
mod eviction;
mod expiry;
mod guard;
mod journal;
mod ledger;
mod libraries;
mod reaper;
mod slot;
mod usage;

pub use defrag::DefragPass;
pub use event::Event;
pub use guard::Guard;
pub use journal::{Change, Journal};
pub use ledger::{KeyspaceStats, Ledger, Removal};
pub use libraries::Libraries;
pub use reaper::Reaper;
pub use slot::Slot;
pub use usage::Usage;

use crate::config::Config;
use crate::sys::clock::UnixMillis;
use crate::types::table::{Item, Prefetch};
use crate::types::{Dictionary, Entry, Key, Lookahead, Place, Value};

/// After this many random keys that are due, any key will do.
const MOST_DUE_PICKS: usize = 1000;

/// The key holds another type of value.
#[derive(Debug)]
pub struct WrongType;

pub struct Keyspace {
    dbs: Vec<Dictionary>,
    libraries: Libraries,
    selected: usize,
    now: UnixMillis,
    wall_clock: UnixMillis,
    usage: Usage,
    /// Whether lookups count as uses of their keys.
    pub touches: bool,
    evictor: eviction::Evictor,
    rng: fastrand::Rng,
    /// The database in which active expiry last worked.
    expiry_cursor: usize,
    keeps_due: bool,
    pub ledger: Ledger,
}

impl Keyspace {
    pub fn new(config: &Config, reaper: Reaper) -> Self {
        Self {
            dbs: std::iter::repeat_with(Dictionary::default).take(config.databases).collect(),
            libraries: Libraries::default(),
            selected: 0,
            now: UnixMillis::default(),
            wall_clock: UnixMillis::default(),
            usage: Usage::new(config, UnixMillis::now()),
            touches: true,
            evictor: Default::default(),
            rng: fastrand::Rng::new(),
            expiry_cursor: 0,
            keeps_due: false,
            ledger: Ledger::new(reaper),
        }
    }

    /// The time that deadlines are compared with.
    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.now
    }

    /// The time that relative deadlines count from. It differs from `now` only in a replay.
    #[inline]
    pub fn wall_clock(&self) -> UnixMillis {
        self.wall_clock
    }

    /// Lets nothing expire until the time is next set. A replayed command must find the keys that
    /// it found when it first ran.
    pub fn suspend_expiry(&mut self) {
        self.now = UnixMillis(0);
    }

    /// While this is on, keys and members that are due are hidden but not removed, unless a write
    /// takes their place.
    pub fn keep_due(&mut self, keep: bool) {
        self.keeps_due = keep;
    }

    pub fn set_now(&mut self, now: UnixMillis) {
        (self.now, self.wall_clock) = (now, now);
        self.usage.set_now(now);
    }

    /// Puts both clocks back, for a script that has let others run.
    pub fn restore_time(&mut self, now: UnixMillis, wall_clock: UnixMillis) {
        (self.now, self.wall_clock) = (now, wall_clock);
    }

    /// Tells what entries' access bits mean.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Applies changed settings.
    pub fn configure(&mut self, config: &Config) {
        self.usage = Usage::new(config, self.wall_clock);
        self.evictor = Default::default();
    }

    /// Makes `db` the database that lookups use, until the end of the command.
    #[inline]
    pub fn select(&mut self, db: usize) {
        self.selected = db;
    }

    #[inline]
    pub fn selected(&self) -> usize {
        self.selected
    }

    /// All databases as they are, expired keys included.
    #[inline]
    pub fn databases(&self) -> &[Dictionary] {
        &self.dbs
    }

    /// The selected database as it is, expired keys included.
    #[inline(always)]
    pub fn current(&self) -> &Dictionary {
        &self.dbs[self.selected]
    }

    #[inline]
    pub fn prefetch(&self, hash: u64, step: Prefetch) {
        self.current().prefetch(hash, step);
    }

    /// Finds a live key, and with `touch` counts that as a use of it.
    #[inline(always)]
    fn locate<'a>(&'a mut self, key: Key<'a>, touch: bool) -> Slot<'a> {
        let Self { selected: db, now, keeps_due, usage, .. } = *self;
        let (place, ledger) = (Place::of(&mut self.dbs[db], key), &mut self.ledger);
        let mut slot = Slot { place, ledger, key, db, now, fresh: usage.fresh(), keeps_due };
        match slot.place.entry_mut() {
            Some(entry) if entry.is_due(now) && keeps_due => _ = slot.place.forget(),
            Some(entry) if entry.is_due(now) => slot.expire(),
            Some(entry) if touch => {
                let access = self.usage.touched(entry.access(), &mut self.rng);
                // Writing only on a change keeps most reads from dirtying memory.
                if access != entry.access() && self.touches {
                    entry.set_access(access);
                }
            }
            _ => {}
        }
        slot
    }

    /// Finds a live key for a client to read, which counts as a hit or a miss.
    #[inline(always)]
    fn look_up<'a>(&'a mut self, key: Key<'a>, touch: bool) -> Slot<'a> {
        let mut slot = self.locate(key, touch);
        if slot.exists() {
            slot.ledger.stats.hits += 1;
        } else {
            slot.ledger.stats.misses += 1;
            slot.announce(Event::KeyMiss);
        }
        slot
    }

    /// Whether the key exists. It leaves no trace in the statistics or the key's idle time.
    pub fn contains(&mut self, key: Key<'_>) -> bool {
        self.locate(key, false).exists()
    }

    /// Reads what is known about a key, as TYPE and TTL do, which is not a use of it.
    #[inline]
    pub fn inspect<'a>(&'a mut self, key: Key<'a>) -> Option<&'a Entry> {
        self.look_up(key, false).place.into_entry()
    }

    /// As [`Keyspace::inspect`], but nobody is notified of a miss.
    pub fn inspect_quietly<'a>(&'a mut self, key: Key<'a>) -> Option<&'a Entry> {
        if self.contains(key) {
            return self.inspect(key);
        }
        self.ledger.stats.misses += 1;
        None
    }

    /// Reads a value of any type.
    #[inline(always)]
    pub fn read_entry<'a>(&'a mut self, key: Key<'a>) -> Option<&'a Entry> {
        self.look_up(key, true).place.into_entry()
    }

    #[inline(always)]
    pub fn read<'a, T: Value>(&'a mut self, key: Key<'a>) -> Result<Option<&'a T>, WrongType> {
        self.read_entry(key).map(|entry| entry.view().ok_or(WrongType)).transpose()
    }

    /// Reads several values that are needed at the same time, up to the first that does not `fit`.
    pub fn read_entries<'k>(
        &mut self,
        names: impl Iterator<Item = &'k [u8]>,
        fits: impl Fn(&Entry) -> bool,
    ) -> Result<Vec<Option<&Entry>>, WrongType> {
        let mut keys = Vec::with_capacity(names.size_hint().0);
        let mut names = Lookahead::new(names);
        while let Some(key) = names.next(|hash, step| self.prefetch(hash, step)) {
            match self.read_entry(key) {
                Some(entry) if !fits(entry) => return Err(WrongType),
                found => keys.push(found.map(|_| key)),
            }
        }
        // Expiring one key may have moved another, so only now are their places certain.
        Ok(keys.into_iter().map(|key| self.current().get(key?)).collect())
    }

    /// Reads several values of one type that are needed at the same time.
    pub fn read_all<'k, T: Value>(
        &mut self,
        names: impl Iterator<Item = &'k [u8]>,
    ) -> Result<Vec<Option<&T>>, WrongType> {
        let entries = self.read_entries(names, |entry| entry.view::<T>().is_some())?;
        Ok(entries.into_iter().map(|entry| entry?.view()).collect())
    }

    #[inline(always)]
    pub fn slot<'a>(&'a mut self, key: Key<'a>) -> Slot<'a> {
        self.locate(key, true)
    }

    /// A slot for a command that also returns the value, and so counts as a hit or a miss.
    #[inline(always)]
    pub fn read_slot<'a>(&'a mut self, key: Key<'a>) -> Slot<'a> {
        self.look_up(key, true)
    }

    #[inline(always)]
    pub fn write<'a, T: Value>(
        &'a mut self,
        key: Key<'a>,
    ) -> Result<Option<Guard<'a, T>>, WrongType> {
        Guard::existing(self.slot(key))
    }

    /// A guard for a read that may have to remove expired members. It counts as a hit or a miss.
    #[inline(always)]
    pub fn read_mut<'a, T: Value>(
        &'a mut self,
        key: Key<'a>,
    ) -> Result<Option<Guard<'a, T>>, WrongType> {
        Guard::existing(self.read_slot(key))
    }

    #[inline(always)]
    pub fn write_or_create<'a, T: Value>(
        &'a mut self,
        key: Key<'a>,
    ) -> Result<Guard<'a, T>, WrongType> {
        Guard::or_created(self.slot(key))
    }

    /// A live key, each with the same chance. Among very many keys of which nearly all are past their
    /// deadlines, it settles for one of those rather than go through them all.
    pub fn random_key(&mut self, rng: &mut fastrand::Rng) -> Option<&[u8]> {
        let keys = &mut self.dbs[self.selected];
        for _ in 0..MOST_DUE_PICKS {
            let position = keys.random(rng)?;
            if !keys.at(position).is_due(self.now) {
                return Some(keys.at(position).key());
            }
            if !self.keeps_due {
                self.ledger.expire(self.selected, keys, position, self.now);
            }
        }
        let live = keys.iter().take(MOST_DUE_PICKS).find(|entry| !entry.is_due(self.now));
        live.or_else(|| keys.iter().nth(MOST_DUE_PICKS)).map(Item::key)
    }

    /// Empties a database. The journal does not list its keys: use `Call::flush`.
    pub fn flush(&mut self, db: usize) {
        let keys = std::mem::take(&mut self.dbs[db]);
        self.ledger.wrote(keys.len());
        self.ledger.reaper.discard_all(keys);
    }

    /// Exchanges two databases. The journal does not list their keys: use `Call::swap`.
    pub fn swap(&mut self, first: usize, second: usize) {
        self.dbs.swap(first, second);
        self.ledger.wrote(1);
    }

    /// Takes over data that was loaded. That counts as no change.
    pub fn replace_all(&mut self, databases: Vec<Dictionary>, libraries: Libraries) {
        self.libraries = libraries;
        for old in std::mem::replace(&mut self.dbs, databases) {
            self.ledger.reaper.discard_all(old);
        }
    }
}
