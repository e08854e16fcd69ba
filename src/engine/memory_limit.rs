//! Keeps memory under `maxmemory` without ever stalling.
//!
//! A write first evicts a few keys if it must. Whatever more is needed, after a big write or a
//! lowered limit, is evicted in slices between batches. If writes outrun those, writers wait and
//! readers go on.

use std::time::Duration;

use super::{Error, Server};
use crate::keyspace::Keyspace;
use crate::sys::clock::Ticks;
use crate::sys::memory;

/// The most steps of eviction that one write pays for.
const STEPS_PER_WRITE: usize = 8;
/// Writers wait once memory is this share of the limit above where it should be.
const SLACK_SHARE: usize = 32;

pub const OUT_OF_MEMORY: Error =
    Error::fixed("OOM command not allowed when used memory > 'maxmemory'.");

#[derive(PartialEq, Eq)]
pub enum Room {
    Enough,
    /// Eviction has to catch up first.
    NotYet,
    None,
}

impl Server {
    /// Memory that is in use but does not count towards the limit: evicting for it would be in vain,
    /// or, for the log and for replicas, would only add to it.
    pub fn uncounted_memory(&self, keyspace: &Keyspace) -> usize {
        keyspace.ledger.reaper.pending_bytes()
            + self.log_backlog()
            + self.replication.excess_memory()
    }

    /// The bytes of writes that are on their way to the append-only file.
    pub fn log_backlog(&self) -> usize {
        self.persistence.log.as_ref().map_or(0, |log| log.backlog() as usize)
    }

    #[inline]
    pub(super) fn counted_memory(&self, keyspace: &Keyspace) -> usize {
        memory::used().saturating_sub(self.uncounted_memory(keyspace))
    }

    /// Evicts until memory is down to `target`, or `go_on` says no more. Returns what is in use then,
    /// or `None` if it has run out of keys.
    fn evict_down_to(
        &mut self,
        keyspace: &mut Keyspace,
        target: usize,
        mut go_on: impl FnMut(usize) -> bool,
    ) -> Option<usize> {
        let (policy, samples) = (self.config.maxmemory_policy, self.config.maxmemory_samples);
        let (mut used, mut steps) = (self.counted_memory(keyspace), 0);
        while used > target && go_on(steps) {
            self.listen_to(keyspace);
            if !keyspace.evict(policy, samples) {
                return None;
            }
            self.settle(keyspace);
            (used, steps) = (self.counted_memory(keyspace), steps + 1);
        }
        Some(used)
    }

    /// Call before a command that may use more memory, when there is a limit.
    pub fn make_room(&mut self, keyspace: &mut Keyspace) -> Room {
        let (limit, policy) = (self.config.maxmemory, self.config.maxmemory_policy);
        let ceiling = self.memory_ceiling.max(limit);
        match self.evict_down_to(keyspace, ceiling, |steps| steps < STEPS_PER_WRITE) {
            Some(used) if used <= limit => Room::Enough,
            Some(_) if !keyspace.can_evict(policy) => Room::None,
            Some(used) if used <= ceiling + limit / SLACK_SHARE => Room::Enough,
            Some(_) => Room::NotYet,
            None => Room::None,
        }
    }

    /// Whether the limit is this server's to keep at present.
    #[inline]
    pub(super) fn may_evict(&self) -> bool {
        self.loading.is_none() && !self.pause.is_on() && !self.replication.leaves_eviction
    }

    /// Whether there is eviction to do between batches.
    pub(super) fn must_evict(&self, keyspace: &Keyspace) -> bool {
        self.config.maxmemory > 0
            && self.may_evict()
            && self.counted_memory(keyspace) > self.config.maxmemory
            && keyspace.can_evict(self.config.maxmemory_policy)
    }

    pub(super) fn evict_for(&mut self, keyspace: &mut Keyspace, slice: Duration) {
        let start = Ticks::now();
        let has_time =
            |steps: usize| !steps.is_multiple_of(STEPS_PER_WRITE) || start.elapsed() < slice;
        let used = self.evict_down_to(keyspace, self.config.maxmemory, has_time);
        self.memory_ceiling = self.memory_ceiling.min(used.unwrap_or(0));
        self.feed.end_unit();
    }
}
