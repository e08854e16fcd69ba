//! Where the memory goes, for INFO and MEMORY. Taking it costs the same at any number of keys.

use crate::commands::prelude::*;
use crate::sys::memory::{self, Census};

pub struct Tables {
    pub db: usize,
    pub main: usize,
    pub deadlines: usize,
}

pub struct Breakdown {
    pub used: usize,
    pub peak: usize,
    pub resident: Option<usize>,
    pub startup: usize,
    pub clients: usize,
    /// Writes on their way to the append-only file.
    pub log: usize,
    /// The stream that is kept for replicas.
    pub replication: usize,
    /// For each database that has keys.
    pub tables: Vec<Tables>,
    pub keys: usize,
    /// Free blocks in the slab's pages. They are not part of `used`.
    pub holes: usize,
}

impl Breakdown {
    pub fn of(cx: &Call<'_>) -> Self {
        let used = memory::used();
        let filled = cx.db.databases().iter().enumerate().filter(|(_, keys)| !keys.is_empty());
        let tables = filled.map(|(db, keys)| Tables {
            db,
            main: keys.footprint(),
            deadlines: keys.deadlines_footprint(),
        });
        Self {
            used,
            peak: cx.server.stats.peak_memory.max(used),
            resident: cx.server.facts.resident.bytes(),
            startup: cx.server.facts.startup_memory,
            clients: cx.server.client_memory.total,
            log: cx.server.log_backlog(),
            replication: cx.server.replication.backlog_len(),
            tables: tables.collect(),
            keys: cx.db.databases().iter().map(|keys| keys.len()).sum(),
            holes: Census::take().hole_bytes(),
        }
    }

    pub fn overhead(&self) -> usize {
        let tables: usize = self.tables.iter().map(|tables| tables.main + tables.deadlines).sum();
        (self.startup + self.clients + self.log + self.replication + tables).min(self.used)
    }

    pub fn dataset(&self) -> usize {
        self.used - self.overhead()
    }

    pub fn since_startup(&self) -> usize {
        self.used.saturating_sub(self.startup)
    }

    pub fn dataset_percent(&self) -> f64 {
        100.0 * self.dataset() as f64 / self.since_startup().max(1) as f64
    }

    pub fn peak_percent(&self) -> f64 {
        100.0 * self.used as f64 / self.peak.max(1) as f64
    }

    /// The resident size over the used one, and less the used one.
    pub fn fragmentation(&self) -> Option<(f64, i64)> {
        let resident = self.resident?;
        Some((resident as f64 / self.used.max(1) as f64, resident as i64 - self.used as i64))
    }
}
