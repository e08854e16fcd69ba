//! Client-side caching: telling clients when keys that they may hold a copy of have changed.
//!
//! A client hears either once of each key that it has read ([`readers`]), or of every change under
//! its prefixes ([`prefixes`]). As in Redis, keys are known by name alone, whatever their database.

mod delivery;
mod prefixes;
mod readers;

use std::collections::BTreeSet;
use std::time::Duration;

use ahash::AHashMap;
use prefixes::Prefixes;
use readers::Readers;

use super::clients::Clients;
use super::{Call, Categories, Client, Registered, Server, flags};
use crate::keyspace::{Change, Event, Keyspace};
use crate::link::ConnId;
use crate::resp::Argv;
use crate::sys::clock::Ticks;

/// Which keys a client hears of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TrackingMode {
    /// Those that it reads.
    #[default]
    Reads,
    /// Those that it reads right after CLIENT CACHING.
    OptIn,
    /// Those that it reads, except right after CLIENT CACHING.
    OptOut,
    /// All that start with one of its prefixes.
    Broadcast,
}

#[derive(Clone, Copy, Default)]
pub struct TrackingOptions {
    pub mode: TrackingMode,
    /// The id of the client that gets the messages in its place.
    pub redirect: Option<u64>,
    /// It is not told of its own writes.
    pub no_loop: bool,
}

/// A client that has tracking on.
pub struct Tracker {
    conn: ConnId,
    pub options: TrackingOptions,
    pub prefixes: BTreeSet<Box<[u8]>>,
    /// A message found that the client it redirects to has left.
    pub broken: bool,
    /// CLIENT CACHING has made an exception of the next command.
    pub excepted: bool,
}

#[derive(Default)]
pub struct Tracking {
    /// By client id.
    trackers: AHashMap<u64, Tracker>,
    readers: Readers,
    prefixes: Prefixes,
}

impl Tracking {
    #[inline]
    pub fn client_count(&self) -> usize {
        self.trackers.len()
    }

    pub fn key_count(&self) -> usize {
        self.readers.key_count()
    }

    /// The pairs of a key and a client that has read it.
    pub fn item_count(&self) -> usize {
        self.readers.item_count()
    }

    pub fn prefix_count(&self) -> usize {
        self.prefixes.len()
    }

    pub fn of(&self, client: &Client) -> Option<&Tracker> {
        self.trackers.get(&client.id)
    }

    /// Turns tracking on, or changes its options and adds to its prefixes.
    pub fn start(&mut self, client: &mut Client, options: TrackingOptions, prefixes: &[&[u8]]) {
        client.tracks = true;
        let own = self.trackers.remove(&client.id).map(|tracker| tracker.prefixes);
        let mut own = own.unwrap_or_default();
        for &prefix in prefixes {
            own.insert(prefix.into());
            self.prefixes.subscribe(prefix, client.id);
        }
        let tracker =
            Tracker { conn: client.conn, options, prefixes: own, broken: false, excepted: false };
        self.trackers.insert(client.id, tracker);
    }

    pub fn stop(&mut self, client: &mut Client) {
        if std::mem::take(&mut client.tracks)
            && let Some(tracker) = self.trackers.remove(&client.id)
        {
            tracker.prefixes.iter().for_each(|prefix| self.prefixes.unsubscribe(prefix, client.id));
        }
    }

    /// Makes an exception of the client's next command, or ends one.
    pub fn set_excepted(&mut self, client: &Client, excepted: bool) {
        if let Some(tracker) = self.trackers.get_mut(&client.id) {
            tracker.excepted = excepted;
        }
    }

    pub(super) fn invalidate(&mut self, clients: &mut Clients, change: &Change<'_>) {
        if self.trackers.is_empty() {
            return;
        }
        let is_write = !matches!(change.event, Event::Expired | Event::Hexpired | Event::Evicted);
        let writer = clients.running.filter(|_| is_write);
        self.prefixes.note(change.key, writer);
        self.readers.take(change.key, |id| {
            if let Some(tracker) = self.trackers.get_mut(&id) {
                tracker.tell_of_read_key(clients, change.key, writer);
            }
        });
    }

    /// Stops tracking some key. Its readers are told that it has changed, as it now may unseen.
    fn evict(&mut self, clients: &mut Clients, rng: &mut fastrand::Rng) {
        self.readers.take_random(rng, |key, id| {
            if let Some(tracker) = self.trackers.get_mut(&id) {
                tracker.tell_of_read_key(clients, key, None);
            }
        });
    }
}

impl Server {
    /// Tells all trackers that any key may have changed.
    pub fn invalidate_all(&mut self, keyspace: &mut Keyspace) {
        self.tracking.readers.clear(&mut keyspace.ledger.reaper);
        for tracker in self.tracking.trackers.values_mut() {
            tracker.tell(&mut self.clients, None);
        }
    }

    /// Sends what has changed under each prefix since the last call, in one message.
    #[inline]
    pub(super) fn broadcast_changes(&mut self) {
        // Nobody hears of a script's writes before it has ended.
        if self.tracking.prefixes.has_news() && self.long_run.is_none() {
            self.tracking.prefixes.drain(|id, changes| {
                if let Some(tracker) = self.tracking.trackers.get_mut(&id) {
                    tracker.tell_of_changes(&mut self.clients, changes);
                }
            });
        }
    }

    #[inline]
    pub(super) fn tracks_too_many_keys(&self) -> bool {
        let limit = self.config.tracking_table_max_keys;
        limit > 0 && self.tracking.key_count() > limit
    }

    /// Brings the table down to a limit that has been lowered, for about `slice` at most. Once the
    /// last tracker has gone, drops it whole.
    pub(super) fn trim_tracking(&mut self, keyspace: &mut Keyspace, slice: Duration) {
        if self.tracking.trackers.is_empty() {
            return self.tracking.readers.clear(&mut keyspace.ledger.reaper);
        }
        let start = Ticks::now();
        while self.tracks_too_many_keys() && start.elapsed() < slice {
            self.tracking.evict(&mut self.clients, &mut self.rng);
        }
    }
}

impl Call<'_> {
    /// Remembers the keys that a tracker's command has read.
    pub(super) fn track(&mut self, command: &Registered, argv: Argv<'_>) {
        let Some(tracker) = self.server.tracking.trackers.get_mut(&self.client.id) else { return };
        let wanted = match tracker.options.mode {
            TrackingMode::Reads => true,
            TrackingMode::OptIn => tracker.excepted,
            TrackingMode::OptOut => !tracker.excepted,
            TrackingMode::Broadcast => false,
        };
        // An exception covers a whole transaction or script, and outlasts CLIENT commands.
        let goes_on = self.nested || self.waiting || self.client.transaction.open;
        tracker.excepted &= goes_on || command.full_name.starts_with("client|");

        // Of a script's keys only those count that its commands read.
        let is_script = command.family.categories.contains(Categories::SCRIPTING);
        if wanted && command.spec.has(flags::READ_ONLY) && !is_script {
            let groups = command.spec.key_groups();
            for index in groups.filter_map(|(keys, _)| keys.positions(argv)).flatten() {
                self.remember(argv.get(index));
            }
        }
    }

    fn remember(&mut self, key: &[u8]) {
        let Tracking { trackers, readers, .. } = &mut self.server.tracking;
        readers.add(key, self.client.id, |id| trackers.contains_key(&id));
        if self.server.tracks_too_many_keys() {
            self.server.tracking.evict(&mut self.server.clients, &mut self.server.rng);
        }
    }
}
