//! The limit on open files, which bounds the number of clients.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Descriptors for listeners, files, links to other servers, and the worker's own.
const RESERVED: u64 = 32;
/// A ring or an epoll instance, and a bell.
const PER_NET_CORE: u64 = 2;

/// Raises the limit as far as it will go, and returns how many of `clients` then fit.
///
/// It goes all the way at once because an armed io_uring accept keeps the limit that it started
/// with, and because a refused client needs a descriptor too.
pub fn make_room_for_clients(clients: usize, net_cores: usize) -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // A refusal shows in the limit read back below.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    clients.min(clients_that_fit(limit, net_cores))
}

pub fn clients_that_fit(open_files: u64, net_cores: usize) -> usize {
    open_files.saturating_sub(RESERVED + PER_NET_CORE * net_cores as u64).max(1) as usize
}
