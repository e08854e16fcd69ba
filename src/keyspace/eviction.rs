//! Chooses keys to evict.
//!
//! A hand moves round each table, as in a clock. The order of buckets is random to begin with, so
//! that samples without ever picking a key twice, and its loads overlap. Each window of samples
//! yields a few victims, which are evicted one at a time as memory is needed.

use super::{Event, Keyspace, Usage};
use crate::config::{EvictionPolicy, Victim};
use crate::types::table::Position;
use crate::types::{Dictionary, Entry};

/// Victims chosen at a time.
const VICTIMS: usize = 16;
/// Buckets sampled in one database before the next is drawn.
const STRIDE: usize = 4;
/// The most strides in one window, for when few keys have a deadline.
const MAX_STRIDES: usize = 64;

#[derive(Clone, Copy)]
struct Candidate {
    /// Higher goes first.
    score: u64,
    db: usize,
    bucket: usize,
    /// Together these show whether it is still there and still unused.
    identity: usize,
    access: u32,
}

#[derive(Default)]
pub(super) struct Evictor {
    /// For each database, the next bucket to sample.
    hands: Vec<usize>,
    /// The best last.
    victims: Vec<Candidate>,
}

fn eligible_count(keys: &Dictionary, policy: EvictionPolicy) -> usize {
    match policy {
        EvictionPolicy::Never => 0,
        EvictionPolicy::AllKeys(_) => keys.len(),
        EvictionPolicy::Volatile(_) => keys.volatile(),
    }
}

#[inline]
fn is_eligible(entry: &Entry, policy: EvictionPolicy) -> bool {
    matches!(policy, EvictionPolicy::AllKeys(_)) || entry.deadline().is_some()
}

#[inline]
fn score(entry: &Entry, policy: EvictionPolicy, usage: &Usage, rng: &mut fastrand::Rng) -> u64 {
    let access = entry.access();
    match policy.victim() {
        Some(Victim::LeastRecent) => usage.idle_seconds(access).unwrap_or(0).into(),
        Some(Victim::LeastFrequent) => (!usage.counter(access).unwrap_or(0)).into(),
        Some(Victim::SoonestToExpire) => {
            entry.deadline().map_or(0, |deadline| i64::MAX.abs_diff(deadline.0))
        }
        _ => rng.u64(..),
    }
}

impl Keyspace {
    /// Whether the policy has any key left to evict.
    pub fn can_evict(&self, policy: EvictionPolicy) -> bool {
        self.dbs.iter().any(|keys| eligible_count(keys, policy) > 0)
    }

    /// Does a small, bounded amount of work that usually evicts one key. Returns `false` if there
    /// is none to evict.
    pub fn evict(&mut self, policy: EvictionPolicy, samples: usize) -> bool {
        if self.evictor.victims.is_empty() && !self.choose_victims(policy, samples) {
            return false;
        }
        if let Some(victim) = self.evictor.victims.pop()
            && let Some(position) = self.find_unused(victim, policy)
        {
            let entry = self.dbs[victim.db].remove_at(position);
            self.ledger.stats.evicted_keys += 1;
            self.ledger.remove(victim.db, entry, Event::Evicted);
        }
        true
    }

    fn find_unused(&self, victim: Candidate, policy: EvictionPolicy) -> Option<Position> {
        let keys = Some(&self.dbs[victim.db]).filter(|keys| victim.bucket < keys.buckets())?;
        let (position, entry) =
            keys.items_in(victim.bucket).find(|(_, entry)| entry.identity() == victim.identity)?;
        (entry.access() == victim.access && is_eligible(entry, policy)).then_some(position)
    }

    fn choose_victims(&mut self, policy: EvictionPolicy, samples: usize) -> bool {
        let total: usize = self.dbs.iter().map(|keys| eligible_count(keys, policy)).sum();
        if total == 0 {
            return false;
        }
        self.evictor.hands.resize(self.dbs.len(), 0);
        let wanted = (VICTIMS * samples).min(total);
        for _ in 0..MAX_STRIDES {
            // Each database is drawn in proportion to its keys.
            let mut ticket = self.rng.usize(..total);
            let drawn = |keys| {
                ticket.checked_sub(eligible_count(keys, policy)).map(|rest| ticket = rest).is_none()
            };
            let db = self.dbs.iter().position(drawn).expect("the ticket is below the total");
            self.sample(db, policy);
            if self.evictor.victims.len() >= wanted {
                break;
            }
        }

        let victims = &mut self.evictor.victims;
        // Evicting all that the hand passes would leave the table lopsided.
        let keep = victims.len().div_ceil(samples.max(2));
        let order = |victim: &Candidate| std::cmp::Reverse(victim.score);
        if keep < victims.len() {
            victims.select_nth_unstable_by_key(keep, order);
            victims.truncate(keep);
        }
        victims.sort_unstable_by_key(|victim| victim.score);
        true
    }

    fn sample(&mut self, db: usize, policy: EvictionPolicy) {
        let (keys, hand) = (&mut self.dbs[db], &mut self.evictor.hands[db]);
        let volatile_only = matches!(policy, EvictionPolicy::Volatile(_));
        for _ in 0..STRIDE.min(keys.buckets()) {
            let bucket = if volatile_only { keys.next_bucket_with_deadline(*hand) } else { *hand }
                % keys.buckets();
            *hand = bucket + 1;
            // By the time the hand gets there, these have arrived.
            keys.prefetch_bucket((bucket + 2 * STRIDE) % keys.buckets());
            let before = self.evictor.victims.len();
            for (_, entry) in keys.items_in(bucket).filter(|(_, entry)| is_eligible(entry, policy))
            {
                let score = score(entry, policy, &self.usage, &mut self.rng);
                self.evictor.victims.push(Candidate {
                    score,
                    db,
                    bucket,
                    identity: entry.identity(),
                    access: entry.access(),
                });
            }
            if volatile_only && self.evictor.victims.len() == before {
                keys.reindex(bucket);
            }
        }
    }
}
