//! The connection that MIGRATE keeps open, since tools move keys one command at a time.

use std::io::BufReader;
use std::time::{Duration, Instant};

use crate::net::Dialled;

const KEPT_FOR: Duration = Duration::from_secs(10);

pub struct MigrationLink {
    pub connection: BufReader<Dialled>,
    /// The arguments that it was opened with. It serves only a request that has the same.
    pub target: Vec<Vec<u8>>,
    pub last_used: Instant,
}

impl MigrationLink {
    pub(super) fn is_stale(&self) -> bool {
        self.last_used.elapsed() > KEPT_FOR
    }
}
