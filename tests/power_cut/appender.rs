//! What the log's thread reports, and when, on a disk that is slow, full or failing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ringkv::config::AppendFsync;
use ringkv::link::Bell;
use ringkv::persist::aof::{Appender, Progress};
use ringkv::resp::Rope;

use crate::disk::Faults;
use crate::{Machine, write};

fn start(policy: AppendFsync) -> (Machine, Appender) {
    let (machine, bell) = (Machine::new(0), Arc::new(Bell::new().unwrap()));
    let appender = Appender::start(machine.live_store(), policy, &bell, ()).unwrap();
    (machine, appender)
}

/// A write's number serves as its offset.
fn append(appender: &Appender, number: u64) {
    let mut rope = Rope::default();
    rope.share(write(number).into());
    appender.append(rope, number);
}

fn next_report(appender: &Appender) -> String {
    let start = Instant::now();
    loop {
        match appender.progress.take() {
            Some(Progress::Stored(offset, _)) => return format!("stored {offset}"),
            Some(Progress::Synced(offset)) => return format!("synced {offset}"),
            Some(Progress::Failing(_)) => return "failing".into(),
            Some(Progress::SyncFailed(_)) => return "sync failed".into(),
            Some(Progress::Installed(_)) => return "installed".into(),
            None => assert!(start.elapsed() < Duration::from_secs(30), "no report came"),
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn under_always_a_write_is_stored_only_once_synced_and_one_sync_serves_many() {
    let (machine, appender) = start(AppendFsync::Always);
    let (before, slow) = (machine.disk.syncs(), machine.disk.sync_gate.lock().unwrap());
    (1..=100).for_each(|number| append(&appender, number));
    std::thread::sleep(Duration::from_millis(50));
    assert!(!appender.progress.has_news());
    drop(slow);
    while next_report(&appender) != "stored 100" {}
    assert!(machine.disk.syncs() <= before + 2);
    assert_eq!(machine.count_after_power_cut(), 100);
}

#[test]
fn under_everysec_a_slow_sync_holds_up_no_write() {
    let (machine, appender) = start(AppendFsync::EverySecond);
    let slow = machine.disk.sync_gate.lock().unwrap();
    for number in 1..=13 {
        append(&appender, number);
        assert_eq!(next_report(&appender), format!("stored {number}"));
        std::thread::sleep(Duration::from_millis(100));
    }
    drop(slow);
    while next_report(&appender) != "synced 13" {}
    assert_eq!(machine.count_after_power_cut(), 13);
}

#[test]
fn a_commit_that_fails_is_written_again_and_only_then_reported() {
    let full = Faults { full: true, ..Faults::default() };
    for faults in [full, Faults { failing_syncs: usize::MAX, ..Faults::default() }] {
        let (machine, appender) = start(AppendFsync::Always);
        machine.disk.inject(faults);
        append(&appender, 1);
        assert_eq!(next_report(&appender), "failing");
        machine.disk.inject(Faults::default());
        assert_eq!(next_report(&appender), "stored 1");
        assert_eq!(machine.count_after_power_cut(), 1);
    }
}

#[test]
fn a_failed_sync_of_stored_writes_is_reported_whoever_made_it() {
    let causes: [fn(&Appender); 4] = [
        |appender| appender.set_policy(AppendFsync::EverySecond),
        |appender| appender.rotate(),
        |appender| assert!(appender.sync_now().is_err()),
        |appender| {
            appender.set_policy(AppendFsync::Always);
            append(appender, 2);
        },
    ];
    for cause in causes {
        let (machine, appender) = start(AppendFsync::No);
        append(&appender, 1);
        assert_eq!(next_report(&appender), "stored 1");
        machine.disk.inject(Faults { failing_syncs: 1, ..Faults::default() });
        cause(&appender);
        while next_report(&appender) != "sync failed" {}
    }
}
