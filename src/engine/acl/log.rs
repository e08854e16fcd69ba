//! ACL LOG: the latest refusals, with repeats counted in one entry.

use std::collections::VecDeque;
use std::time::Duration;

use crate::sys::clock::UnixMillis;

/// A refusal joins an entry that is like it, among this many of the latest and no older than this.
const GROUPED_AMONG: usize = 10;
const GROUPED_WITHIN: Duration = Duration::from_secs(60);
/// The most bytes kept of a name, which anyone who can connect may choose.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    Auth,
    Command,
    Key,
    Channel,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Context {
    Toplevel,
    Multi,
    Lua,
}

#[derive(PartialEq, Eq)]
pub struct Refusal {
    pub reason: Reason,
    pub context: Context,
    /// The command, key or channel.
    pub object: Box<[u8]>,
    pub username: Box<[u8]>,
}

impl Refusal {
    pub fn new(reason: Reason, context: Context, object: &[u8], username: &[u8]) -> Self {
        let [object, username] =
            [object, username].map(|name| name[..name.len().min(LONGEST_NAME)].into());
        Self { reason, context, object, username }
    }
}

pub struct Entry {
    pub id: u64,
    pub refusal: Refusal,
    pub count: u64,
    /// The latest such client's line in CLIENT LIST.
    pub client: String,
    pub created: UnixMillis,
    pub updated: UnixMillis,
}

#[derive(Default)]
pub struct Log {
    /// Latest first.
    pub entries: VecDeque<Entry>,
    next_id: u64,
}

impl Log {
    pub(super) fn add(&mut self, refusal: Refusal, client: String, now: UnixMillis, most: usize) {
        let is_alike =
            |entry: &Entry| entry.refusal == refusal && now.since(entry.updated) <= GROUPED_WITHIN;
        let place = self.entries.iter().take(GROUPED_AMONG).position(is_alike);
        let entry = match place.and_then(|place| self.entries.remove(place)) {
            Some(earlier) => Entry { count: earlier.count + 1, client, updated: now, ..earlier },
            None => {
                self.next_id += 1;
                Entry {
                    id: self.next_id - 1,
                    refusal,
                    count: 1,
                    client,
                    created: now,
                    updated: now,
                }
            }
        };
        self.entries.push_front(entry);
        self.entries.truncate(most);
    }
}
