//! Decides when to defragment, and how fast.
//!
//! A pass starts once holes have stayed above the threshold for a moment, since those that a cache
//! is about to fill again are best left alone. It goes flat out while no commands come, and
//! otherwise leaves pauses between its slices.

use std::time::Duration;

use super::Server;
use crate::keyspace::{DefragPass, Keyspace};
use crate::sys::clock::Ticks;
use crate::sys::memory::{self, Census, runs};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A pass that closes less than one part in this many of the holes has achieved nothing.
const WORTHWHILE_PART: usize = 8;

struct Running {
    pass: DefragPass,
    holes_at_start: usize,
    /// The server's count of commands at the last slice.
    commands_run: u64,
}

#[derive(Default)]
pub struct Defrag {
    running: Option<Running>,
    /// Whether the last look found too many holes.
    suspected: bool,
    /// Bytes in holes that a pass has failed to close. They do not count towards the next.
    stubborn: usize,
}

impl Defrag {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }
}

impl Server {
    /// Works for about `slice` if there is a need. Returns how long to wait before the next call.
    pub(super) fn defragment(&mut self, keyspace: &mut Keyspace, slice: Duration) -> Duration {
        if !self.config.activedefrag {
            self.defrag = Defrag::default();
            return LOOK_EVERY;
        }
        // Moving data under a child would copy it, and what is being freed is about to be holes.
        let bad_time = self.loading.is_some()
            || self.persistence.has_child()
            || !self.defrag.is_running()
                && keyspace.ledger.reaper.pending_bytes() > memory::used() / 8;
        if bad_time {
            return LOOK_EVERY;
        }
        let before = Census::take();
        let Some(running) = &mut self.defrag.running else {
            return self.look_for_holes(before.hole_bytes() + runs::hole_bytes());
        };

        let start = Ticks::now();
        let mut unfinished = true;
        while unfinished && start.elapsed() < slice {
            unfinished = keyspace.defragment_some(&mut running.pass);
        }
        let after = Census::take();
        self.stats.defrag_hits += after.moved_blocks - before.moved_blocks;
        if !unfinished {
            runs::forget_holes();
            let (found, left) = (running.holes_at_start, after.hole_bytes());
            let failed = left > found - found / WORTHWHILE_PART;
            self.defrag =
                Defrag { stubborn: if failed { left.min(found) } else { 0 }, ..Defrag::default() };
            return LOOK_EVERY;
        }
        let commands_run = self.stats.commands_run;
        if std::mem::replace(&mut running.commands_run, commands_run) == commands_run {
            return Duration::ZERO;
        }
        let share = self.config.active_defrag_cycle_max;
        start.elapsed() * (100 - share) / share
    }

    fn look_for_holes(&mut self, holes: usize) -> Duration {
        let (config, defrag) = (&self.config, &mut self.defrag);
        defrag.stubborn = defrag.stubborn.min(holes);
        let share = memory::used() / 100 * config.active_defrag_threshold_lower;
        let too_many = holes - defrag.stubborn >= share.max(config.active_defrag_ignore_bytes);
        if !std::mem::replace(&mut defrag.suspected, too_many) || !too_many {
            return LOOK_EVERY;
        }
        let pass = DefragPass::default();
        defrag.running = Some(Running { pass, holes_at_start: holes, commands_run: 0 });
        Duration::ZERO
    }
}
