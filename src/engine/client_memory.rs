//! Adds up the memory that clients take, and drops the biggest while it is over `maxmemory-clients`.
//!
//! Buffers fill on the network cores, so the worker goes round and looks. A command pays nothing
//! for that, and the limit holds within the time between two rounds.

use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use super::client::Origin;
use super::{Client, Server, Session, Topic};
use crate::link::ConnId;
use crate::resp::Writer;
use crate::sys::memory;

const CLIENTS_PER_SLICE: usize = 256;
const DROPS_PER_SLICE: usize = 16;
/// The least time between rounds, with a limit and without one.
const WATCHFUL: Duration = Duration::from_millis(10);
const RELAXED: Duration = Duration::from_secs(1);
/// With many clients, the pause after a round is this many times as long as the round.
const REST_FACTOR: u32 = 50;
/// A round also starts once memory has grown by one part in this many of the limit.
const GROWTH_PART: usize = 16;
/// What a subscription, watch or prefix takes in tables, beside two copies of its name.
const REGISTRATION: usize = 160;

#[derive(Default)]
struct Round {
    next_id: u64,
    total: usize,
    /// The clients that may be dropped, with their sizes.
    candidates: BinaryHeap<(usize, ConnId)>,
    worked: Duration,
}

#[derive(Default)]
pub struct ClientMemory {
    /// As of the last round.
    pub total: usize,
    round: Round,
    /// The `used_memory` past which the next round should not wait.
    alarm_level: Option<usize>,
}

impl ClientMemory {
    /// Has a round start at once, as it should when the limit changes.
    pub(super) fn raise_alarm(&mut self) {
        self.alarm_level = Some(0);
    }

    #[inline]
    pub(super) fn is_alarmed(&self) -> bool {
        self.alarm_level.is_some_and(|level| memory::used() > level)
    }
}

/// Estimates from the first few names.
fn registrations<'a>(count: usize, names: impl Iterator<Item = &'a [u8]>) -> usize {
    const SAMPLE: usize = 8;
    let sampled: usize = names.take(SAMPLE).map(<[u8]>::len).sum();
    count * (REGISTRATION + 2 * sampled / count.clamp(1, SAMPLE))
}

impl Server {
    /// The bytes that a client takes. A long value counts in every reply that shares it.
    pub fn memory_of(&self, client: &Client, reply: &Writer) -> usize {
        let buffers = client.peer.input.get() + client.peer.output.get() + reply.rope.len();
        let labels = client.name.len() + client.library_name.len() + client.library_version.len();
        let subscribed = Topic::ALL.map(|topic| {
            registrations(client.subscriptions.count(topic), client.subscriptions.iter(topic))
        });
        let watched = self.watches.of(client.conn).map_or(0, |watcher| {
            registrations(watcher.keys.len(), watcher.keys.iter().map(|(_, key)| &**key))
        });
        let tracked = self.tracking.of(client).map_or(0, |tracker| {
            registrations(tracker.prefixes.len(), tracker.prefixes.iter().map(|prefix| &**prefix))
        });
        let own = size_of::<Session>() + labels + client.input_size();
        own + buffers + subscribed.iter().sum::<usize>() + watched + tracked
    }

    /// Does one slice of a round. Returns how long to wait before the next call.
    pub(super) fn watch_client_memory(&mut self) -> Duration {
        let start = Instant::now();
        let limit = self.config.maxmemory_clients.bytes(self.config.maxmemory);
        let mut round = std::mem::take(&mut self.client_memory.round);
        let finished = self.count_clients(&mut round, limit.is_some())
            && limit.is_none_or(|limit| self.drop_biggest(&mut round, limit));
        round.worked += start.elapsed();
        if !finished {
            self.client_memory.round = round;
            return Duration::ZERO;
        }
        self.client_memory.total = round.total;
        self.client_memory.alarm_level = limit.map(|limit| memory::used() + limit / GROWTH_PART);
        (round.worked * REST_FACTOR).max(if limit.is_some() { WATCHFUL } else { RELAXED })
    }

    /// Returns whether all clients have been counted.
    fn count_clients(&self, round: &mut Round, limited: bool) -> bool {
        for (id, conn) in self.clients.ids_from(round.next_id).take(CLIENTS_PER_SLICE) {
            round.next_id = id + 1;
            let Some(Session { client, reply, .. }) = self.clients.get(conn) else { continue };
            if client.origin == Origin::Network && !client.is_replica {
                let size = self.memory_of(client, reply);
                round.total += size;
                round.candidates.extend((limited && !client.no_evict).then_some((size, conn)));
            }
        }
        self.clients.ids_from(round.next_id).next().is_none()
    }

    /// Returns whether the total is within the limit, or as near as it can get.
    fn drop_biggest(&mut self, round: &mut Round, limit: usize) -> bool {
        for _ in 0..DROPS_PER_SLICE {
            let biggest = if round.total > limit { round.candidates.pop() } else { None };
            let Some((size, conn)) = biggest else { return true };
            round.total -= size;
            if let Some(Session { client, .. }) = self.clients.get(conn) {
                let id = client.id;
                tracing::warn!("Closing client {id}: at {size} bytes, it passed maxmemory-clients");
                self.stats.evicted_clients += 1;
                self.kill(conn);
            }
        }
        false
    }
}
