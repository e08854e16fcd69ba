//! Overlaps the cache misses of many requests, whichever connections they came from.
//!
//! A lookup is a chain of loads, each needing the last: bucket, entry, and the rest of a packed
//! collection or a big one's own bucket and member. Each link is started for all requests before the
//! next is for any, so the commands then find their data in the cache.

use arrayvec::ArrayVec;

use crate::keyspace::Keyspace;
use crate::link::{Request, Requests};
use crate::types::table::Prefetch;

/// The most requests that one call takes.
pub const PREFETCH_WINDOW: usize = Requests::MAX_REQUESTS;

/// Takes runs of requests, each with its database.
pub fn prefetch<'a>(keyspace: &Keyspace, runs: impl Iterator<Item = (usize, &'a [Request])>) {
    let mut probes = ArrayVec::<_, PREFETCH_WINDOW>::new();
    let mut collections = ArrayVec::<_, PREFETCH_WINDOW>::new();
    for (db, requests) in runs {
        let keys = &keyspace.databases()[db];
        for request in requests.iter().filter(|request| request.key_hash != 0) {
            probes.push(keys.probe(request.key_hash));
            if request.is_for_collection {
                collections.push((keys, request));
            }
            // It takes a third argument to set a deadline.
            if request.args.len() > 2 && keys.volatile() > 0 {
                keys.prefetch_deadline(request.key_hash);
            }
        }
    }
    while !probes.is_empty() {
        probes.retain(|probe| probe.step().map(|next| *probe = next).is_some());
    }

    let mut members = ArrayVec::<_, PREFETCH_WINDOW>::new();
    for (keys, request) in &collections {
        let Some(entry) = keys.likely(request.key_hash) else { continue };
        match entry.any_object() {
            Some(object) if request.member_hash != 0 => members.push((object, request.member_hash)),
            Some(_) => {}
            None => entry.prefetch_payload(),
        }
    }
    for step in Prefetch::STEPS {
        members.iter().for_each(|(object, member)| object.prefetch(*member, step));
    }
}
