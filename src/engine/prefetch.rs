//! Hides the cache misses of lookups behind the commands that run before them.
//!
//! A lookup is a chain of loads, each needing the last: bucket, entry, and for a big collection its
//! bucket and member. Requests move through those stages in groups. While one group runs, each of
//! the groups behind it takes one step, whichever connections its requests came from.

use crate::keyspace::Keyspace;
use crate::link::Request;
use crate::types::table::Prefetch;

pub const GROUP: usize = 8;

/// What to prefetch for one request.
#[derive(Clone, Copy, Default)]
struct Hint {
    db: usize,
    key: u64,
    member: u64,
}

#[derive(Default)]
pub struct Prefetcher {
    hints: Vec<Hint>,
    /// How many stages these requests need.
    stages: usize,
}

impl Prefetcher {
    /// Takes the requests about to run, each with its database, and leads the first groups in.
    pub fn start<'a>(
        &mut self,
        keyspace: &Keyspace,
        requests: impl Iterator<Item = Option<(usize, &'a Request)>>,
    ) {
        let mut members = false;
        self.hints.clear();
        self.hints.extend(requests.map(|request| {
            let Some((db, request)) = request else { return Hint::default() };
            members |= request.member_hash != 0;
            Hint { db, key: request.key_hash, member: request.member_hash }
        }));
        self.stages = match self.hints.len() {
            // A lone request has nothing to overlap with.
            0 | 1 => 0,
            _ => Prefetch::STEPS.len() * (1 + usize::from(members)),
        };
        (0..self.stages).for_each(|tick| self.advance(keyspace, tick));
    }

    /// Call before running the request at `index`.
    #[inline]
    pub fn before(&self, keyspace: &Keyspace, index: usize) {
        if index.is_multiple_of(GROUP) {
            self.advance(keyspace, index / GROUP + self.stages);
        }
    }

    /// Stage `n` works on group `tick - n`.
    fn advance(&self, keyspace: &Keyspace, tick: usize) {
        let databases = keyspace.databases();
        let group = |stage: usize| {
            let group = tick.checked_sub(stage).filter(|_| stage < self.stages);
            let hints = group.and_then(|group| self.hints.chunks(GROUP).nth(group));
            hints.unwrap_or_default().iter().filter(|hint| hint.key != 0)
        };
        for (stage, step) in Prefetch::STEPS.into_iter().enumerate() {
            group(stage).for_each(|hint| databases[hint.db].prefetch(hint.key, step));
        }
        for (stage, step) in Prefetch::STEPS.into_iter().enumerate() {
            for hint in group(Prefetch::STEPS.len() + stage).filter(|hint| hint.member != 0) {
                let entry = databases[hint.db].likely(hint.key);
                if let Some(object) = entry.and_then(|entry| entry.any_object()) {
                    object.prefetch(hint.member, step);
                }
            }
        }
    }
}
