//! What the worker does by the clock. Nothing here may take long: work whose amount depends on the
//! data is done a slice at a time, with clients served in between.

use std::time::{Duration, Instant};

use super::{Server, Stall};
use crate::keyspace::Keyspace;
use crate::sys::clock::{Ticks, UnixMillis};
use crate::sys::cpu_time::ThreadClock;
use crate::sys::memory::slab;

const SLICE: Duration = Duration::from_micros(100);
/// Deadlines that lie closer together than this are handled in one sweep.
const SHORTEST_EXPIRY_PAUSE: Duration = Duration::from_millis(10);
/// A writable replica removes what has been due for this long.
const LEFT_TO_PRIMARY_MILLIS: i64 = 60_000;
const CHILD_POLL: Duration = Duration::from_millis(10);
const RETRY_POSTPONED: Duration = Duration::from_millis(2);
const CLIENTS_PER_TICK: usize = 1024;

pub struct Housekeeping {
    next_tick: Instant,
    next_expiry: Instant,
    next_persistence: Instant,
    next_retry: Instant,
    next_defrag: Instant,
    next_client_round: Instant,
    /// Where the search for idle clients goes on.
    next_client_id: u64,
    clock: ThreadClock,
    forks_seen: u64,
}

impl Housekeeping {
    pub fn new() -> Self {
        Self {
            next_tick: Instant::now(),
            next_expiry: Instant::now(),
            next_persistence: Instant::now(),
            next_retry: Instant::now(),
            next_defrag: Instant::now(),
            next_client_round: Instant::now(),
            next_client_id: 0,
            clock: ThreadClock::of_caller(),
            forks_seen: 0,
        }
    }

    /// Unlike the wall clock, it stands still while the kernel runs another thread.
    fn cpu_time(&self) -> Duration {
        self.clock.read().unwrap_or_default()
    }

    fn next_due(&self, server: &Server) -> Instant {
        let next = self.next_tick.min(self.next_expiry).min(self.next_persistence);
        let next =
            next.min(self.next_defrag).min(self.next_client_round).min(server.replication.next_due);
        let next = if server.postponed.is_empty() { next } else { next.min(self.next_retry) };
        let next = server.pause.deadline().map_or(next, |deadline| next.min(deadline));
        server.blocking.first_deadline().map_or(next, |(deadline, _)| next.min(deadline))
    }

    pub fn time_until_due(&self, server: &Server) -> Duration {
        self.next_due(server).saturating_duration_since(Instant::now())
    }

    pub fn run_due(&mut self, keyspace: &mut Keyspace, server: &mut Server) {
        let now = Instant::now();
        if std::mem::take(&mut server.wake_persistence) {
            self.next_persistence = now;
        }
        if server.client_memory.is_alarmed() {
            self.next_client_round = now;
        }
        let must_evict = server.must_evict(keyspace);
        if !must_evict && !server.tracks_too_many_keys() && now < self.next_due(server) {
            return;
        }
        let began = self.cpu_time();
        keyspace.set_now(UnixMillis::now());
        server.time_pause(keyspace, now);
        server.trim_tracking(keyspace, SLICE);
        // Clients go before keys.
        if now >= self.next_client_round {
            self.next_client_round = now + server.watch_client_memory();
        }
        if must_evict {
            server.timed(Stall::EvictionCycle, |server| server.evict_for(keyspace, SLICE));
        } else {
            server.memory_ceiling = 0;
        }
        if must_evict || now >= self.next_retry {
            self.next_retry = now + RETRY_POSTPONED;
            server.resumable.extend(server.postponed.drain(..));
        }
        let period = Duration::from_secs(1) / server.config.hz;
        while let Some((deadline, conn)) = server.blocking.first_deadline()
            && deadline <= now
        {
            server.unblock(conn, None);
        }
        if now >= self.next_expiry {
            self.next_expiry = now + expire(keyspace, server).min(period / 2);
        }
        if now >= self.next_defrag {
            let pause =
                server.timed(Stall::ActiveDefragCycle, |server| server.defragment(keyspace, SLICE));
            self.next_defrag = Instant::now() + pause;
        }
        if now >= self.next_tick {
            self.next_tick = now + period;
            self.drop_idle_clients(server, keyspace.now());
            server.stats.sample(now, server.totals());
            server.stats.note_memory();
            server.cores.sample(now);
            server.answer_scraper(keyspace);
            server.migration_link.take_if(|link| link.is_stale());
            slab::return_freed();
        }
        // A fork's pause is reported on its own.
        let worked = self.cpu_time().saturating_sub(began);
        server.stats.longest_slice = server.stats.longest_slice.max(worked);
        if now >= server.replication.next_due {
            server.advance_replication(keyspace, now);
        }
        if now >= self.next_persistence {
            if !server.is_reading_files() {
                server.advance_persistence(keyspace);
            }
            if std::mem::replace(&mut self.forks_seen, server.persistence.forks) < self.forks_seen {
                server.note_stall(Stall::Fork, server.persistence.last_fork_pause);
            }
            let has_child = server.persistence.has_child();
            self.next_persistence = now + if has_child { period.min(CHILD_POLL) } else { period };
        }
    }

    fn drop_idle_clients(&mut self, server: &mut Server, now: UnixMillis) {
        let timeout = Duration::from_secs(server.config.timeout.into());
        if timeout.is_zero() {
            return;
        }
        let some: Vec<_> =
            server.clients.ids_from(self.next_client_id).take(CLIENTS_PER_TICK).collect();
        self.next_client_id = some.get(CLIENTS_PER_TICK - 1).map_or(0, |(id, _)| id + 1);
        for (_, conn) in some {
            let Some(mut session) = server.clients.take(conn) else { continue };
            let client = &mut session.client;
            // A big request or reply that is still moving is activity too.
            let buffered = client.peer.input.get() + client.peer.output.get();
            if std::mem::replace(&mut client.buffered, buffered) != buffered {
                client.last_active = now;
            }
            let waits = client.is_replica
                || client.monitors
                || !client.parked.is_empty()
                || !client.subscriptions.is_empty();
            let idle = !waits && now.since(client.last_active) > timeout;
            server.clients.put_back(session);
            if idle {
                server.kill(conn);
            }
        }
    }
}

/// Runs one slice of active expiry, and returns how long there will be nothing more to do.
fn expire(keyspace: &mut Keyspace, server: &mut Server) -> Duration {
    if !server.active_expiry || server.loading.is_some() {
        return Duration::MAX;
    }
    server.listen_to(keyspace);
    let (now, slice) = (keyspace.now(), SLICE * server.config.active_expire_effort);
    // Nobody else will remove the keys that were written to a replica itself.
    if server.is_writable_replica() && !server.pause.is_on() {
        keyspace.keep_due(false);
        keyspace.restore_time(UnixMillis(now.0 - LEFT_TO_PRIMARY_MILLIS), now);
    }
    let start = Ticks::now();
    let finished = keyspace.expire_due(slice);
    keyspace.restore_time(now, now);
    server.update_expiry(keyspace);
    server.settle(keyspace);
    server.feed.end_unit();
    let took = start.elapsed();
    server.stats.expiry_time += took;
    server.note_stall(Stall::ExpireCycle, took);
    if !finished {
        return Duration::ZERO;
    }
    keyspace.earliest_deadline().since(keyspace.now()).max(SHORTEST_EXPIRY_PAUSE)
}
