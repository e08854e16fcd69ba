//! One pass of defragmentation: every block of every key is offered for relocation once.
//!
//! The data changes between steps, so a pass may miss a few blocks or offer them twice. That costs
//! only memory or time.

use super::Keyspace;
use crate::types::Key;
use crate::types::table::Item;

/// How far a pass has come.
#[derive(Default)]
pub struct DefragPass {
    db: usize,
    bucket: usize,
    /// The boxed values in the buckets last passed. Each takes steps of its own.
    objects: Vec<Unfinished>,
}

struct Unfinished {
    db: usize,
    /// Together these find the entry again, if it is still there.
    hash: u64,
    identity: usize,
    cursor: usize,
}

impl Keyspace {
    /// Does a few microseconds of the pass. Returns whether there is more to do.
    pub fn defragment_some(&mut self, pass: &mut DefragPass) -> bool {
        if let Some(unfinished) = pass.objects.pop() {
            let next = self.relocate_in(&unfinished);
            pass.objects.extend(next.map(|cursor| Unfinished { cursor, ..unfinished }));
            return true;
        }
        let db = pass.db;
        let Some(keys) = self.dbs.get_mut(db) else { return false };
        let next = keys.relocate_some(pass.bucket, |entry| {
            if entry.any_object().is_some() {
                let (hash, identity) = (Key::new(entry.key()).hash, entry.identity());
                pass.objects.push(Unfinished { db, hash, identity, cursor: 0 });
            }
        });
        (pass.db, pass.bucket) = next.map_or((db + 1, 0), |bucket| (db, bucket));
        true
    }

    fn relocate_in(&mut self, unfinished: &Unfinished) -> Option<usize> {
        let keys = &mut self.dbs[unfinished.db];
        let (position, _) = keys
            .items_in(keys.bucket_of(unfinished.hash))
            .find(|(_, entry)| entry.identity() == unfinished.identity)?;
        keys.at_mut(position).any_object_mut()?.relocate_some(unfinished.cursor)
    }
}
