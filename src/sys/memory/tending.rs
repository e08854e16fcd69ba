//! All that the slab asks of the kernel, done on a thread of its own: faulting pages in ahead,
//! giving the surplus back, and looking after huge pages.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Condvar, MutexGuard};
use std::time::{Duration, Instant};

use rustix::mm::{self, Advice};

use super::heap;
use super::pages::{HUGE_PAGE, PAGE_SIZE, PAGES_PER_HUGE_PAGE, Pages, READY, SMALL_HEAP, lock};
use crate::sys::cpus;

const GIVE_BACK_EVERY: Duration = Duration::from_secs(1);
/// The worker waits if it touches the huge page being rebuilt, so they come with gaps between.
const COLLAPSE_PAUSE: Duration = Duration::from_millis(1);
/// Each costs up to two of the 65,530 mappings that a process may have.
const MOST_KEPT_SMALL: usize = 8192;

static WORK_TO_DO: Condvar = Condvar::new();

type Locked = MutexGuard<'static, Pages>;

#[derive(Default)]
pub(super) struct Chores {
    /// Where the rebuilding of huge pages goes on.
    collapse_from: Option<usize>,
    purge: bool,
    /// The first pages of the huge pages that the kernel has been told not to rebuild.
    kept_small: BTreeSet<usize>,
}

pub(super) fn wake() {
    WORK_TO_DO.notify_one();
}

/// Has all spare memory given back now, rather than within a few seconds. It does not wait.
pub fn purge() {
    lock().chores.purge = true;
    wake();
}

/// Starts or stops rebuilding huge pages. A write after a fork splits the huge page that it falls
/// in, and every split one makes the next fork slower. While a child lives, rebuilding one would
/// copy all of it.
pub fn rebuild_huge_pages(wanted: bool) {
    lock().chores.collapse_from = wanted.then_some(SMALL_HEAP);
    wake();
}

/// Run it on a thread of its own. Without it both allocators still work, but the slab faults on
/// first use, and neither shrinks while it is idle.
pub fn tend_forever() -> ! {
    cpus::take_short_turns();
    heap::purge_in_background();
    let mut last_given_back = Instant::now();
    let mut pages = lock();
    loop {
        pages = fault_in(pages);
        if pages.chores.collapse_from.is_some() {
            pages = collapse_next(pages);
        }
        if std::mem::take(&mut pages.chores.purge) {
            drop(give_back(pages, READY.start + PAGES_PER_HUGE_PAGE));
            heap::purge();
            pages = lock();
        } else if last_given_back.elapsed() >= GIVE_BACK_EVERY {
            pages = give_back(pages, READY.end);
            last_given_back = Instant::now();
        } else {
            let collapsing = pages.chores.collapse_from.is_some();
            let pause = if collapsing { COLLAPSE_PAUSE } else { GIVE_BACK_EVERY };
            (pages, _) = WORK_TO_DO.wait_timeout(pages, pause).expect("no panic under the lock");
        }
    }
}

fn fault_in(mut pages: Locked) -> Locked {
    while pages.running_low() {
        let run = pages.take_cold(PAGES_PER_HUGE_PAGE);
        pages = choose_page_size(pages, run.start);
        pages = advise(pages, &run, Advice::LinuxPopulateWrite);
        pages.ready.extend(run);
        pages = give_way(pages);
    }
    pages
}

fn give_back(mut pages: Locked, keep: usize) -> Locked {
    while pages.ready.len() > keep {
        let run = pages.take_last_ready();
        pages = advise(pages, &run, Advice::LinuxDontNeed);
        pages.cold.extend(run.clone());
        pages = give_way(choose_page_size(pages, run.start));
    }
    pages
}

fn give_way(pages: Locked) -> Locked {
    drop(pages);
    cpus::give_way();
    lock()
}

/// The huge page around a page.
fn surroundings(number: usize) -> Range<usize> {
    let first = number - number % PAGES_PER_HUGE_PAGE;
    first..first + PAGES_PER_HUGE_PAGE
}

/// Left alone, the kernel fills the gaps in a huge page that was partly given back, to make it
/// whole again. This forbids that around `number` for as long as there are gaps.
fn choose_page_size(mut pages: Locked, number: usize) -> Locked {
    let huge = surroundings(number);
    let has_gaps = (1..PAGES_PER_HUGE_PAGE).contains(&pages.cold.range(huge.clone()).count());
    let kept_small = &mut pages.chores.kept_small;
    if !has_gaps && kept_small.remove(&huge.start) {
        return advise(pages, &huge, Advice::LinuxHugepage);
    }
    let has_room = huge.start >= SMALL_HEAP && kept_small.len() < MOST_KEPT_SMALL;
    if has_gaps && has_room && kept_small.insert(huge.start) {
        return advise(pages, &huge, Advice::LinuxNoHugepage);
    }
    pages
}

fn collapse_next(mut pages: Locked) -> Locked {
    const MADV_COLLAPSE: i32 = 25;
    // Collapsing around a cold page would fault it back in.
    let starts = pages.chores.collapse_from.unwrap_or(usize::MAX)..pages.committed();
    let is_warm = |&first: &usize| pages.cold.range(surroundings(first)).next().is_none();
    let first = starts.step_by(PAGES_PER_HUGE_PAGE).find(is_warm);
    pages.chores.collapse_from = first.map(|first| first + PAGES_PER_HUGE_PAGE);
    let Some(first) = first else { return pages };
    let start = choose_page_size(pages, first).address(first);
    // SAFETY: the range is ours, and its contents stay as they are. Linux before 6.1 refuses.
    unsafe { libc::madvise(start.as_ptr().cast(), HUGE_PAGE, MADV_COLLAPSE) };
    lock()
}

/// Releases the lock meanwhile. For advice that discards contents, `run` must be on no list and
/// in no class, so that it is the caller's alone.
fn advise(pages: Locked, run: &Range<usize>, advice: Advice) -> Locked {
    let start = pages.address(run.start);
    drop(pages);
    // SAFETY: no data is discarded. Advice that is refused costs only speed or memory.
    let _ = unsafe { mm::madvise(start.as_ptr().cast(), run.len() * PAGE_SIZE, advice) };
    lock()
}
