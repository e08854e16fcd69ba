//! Seeded lives of a server: appends, rewrites and new logs, with failures, ended by a kill or a
//! power cut. `POWER_CUT_SEEDS` sets a longer run.

use std::io;
use std::path::PathBuf;

use fastrand::Rng;
use ringkv::persist::aof::Store;
use ringkv::persist::load::Source;

use crate::disk::{Faults, FaultyDisk};
use crate::{Machine, write};

/// Numbers of writes: made, promised to outlast the process, and promised to outlast the power.
#[derive(Clone, Copy, Debug, Default)]
struct Promises {
    made: u64,
    stored: u64,
    durable: u64,
}

struct Life<'a> {
    machine: &'a Machine,
    store: Store<FaultyDisk>,
    promises: &'a mut Promises,
    /// A new log promises nothing until it has its base.
    live: bool,
    /// The running rewrite's snapshot, and the writes that it covers.
    rewrite: Option<(PathBuf, u64)>,
}

impl<'a> Life<'a> {
    fn start(machine: &'a Machine, source: Source, promises: &'a mut Promises) -> io::Result<Self> {
        let (store, live) = match source {
            Source::Log(location, manifest) => {
                (Store::resume(machine.disk.clone(), location, manifest)?, true)
            }
            _ => (Self::new_log(machine)?, false),
        };
        if live {
            // Readers are about to see all that was loaded.
            promises.durable = promises.made;
        }
        Ok(Self { machine, store, promises, live, rewrite: None })
    }

    fn new_log(machine: &Machine) -> io::Result<Store<FaultyDisk>> {
        machine.disk.copy_to(&machine.location.directory);
        let old = machine.location.read_manifest().unwrap().unwrap_or_default();
        Store::begin(machine.disk.clone(), machine.location.clone(), old)
    }

    /// Like the log's thread, it goes on trying until the commit succeeds.
    fn append(&mut self, sync: bool) {
        self.promises.made += 1;
        let bytes = write(self.promises.made).into_bytes();
        while self.store.commit(bytes.chunks(30), sync).is_err() {
            if self.machine.disk.is_dead() {
                return;
            }
        }
        if self.live {
            self.promises.stored = self.promises.made;
            self.promises.durable = if sync { self.promises.made } else { self.promises.durable };
        }
    }

    fn advance_rewrite(&mut self) {
        let Some((snapshot, covered)) = self.rewrite.take() else {
            let (_, covered) = (self.store.rotate(), self.promises.made);
            self.rewrite = self.machine.write_base(covered).ok().map(|path| (path, covered));
            return;
        };
        if self.store.install(&snapshot).is_ok() {
            self.live = true;
            self.promises.stored = self.promises.made;
            self.promises.durable = self.promises.durable.max(covered);
        }
    }

    fn run(mut self, rng: &mut Rng) -> io::Result<()> {
        while !self.machine.disk.is_dead() {
            match rng.u8(..21) {
                0..12 => self.append(rng.bool()),
                12..18 => self.advance_rewrite(),
                // The child fails.
                18 => self.rewrite = None,
                // A full sync replaces the data, which counts as a write that is not logged.
                19 => {
                    self.promises.made += 1;
                    self.store.restart();
                    (self.live, self.rewrite) = (false, None);
                }
                // The log is turned off for one write.
                _ => {
                    self.promises.made += 1;
                    (self.store, self.live, self.rewrite) =
                        (Self::new_log(self.machine)?, false, None);
                }
            }
        }
        Ok(())
    }
}

#[test]
fn every_crash_leaves_a_log_that_loads_and_keeps_its_promises() {
    let seeds = std::env::var("POWER_CUT_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let mut kept = 0;
    for seed in 0..seeds {
        println!("seed {seed}");
        let (machine, mut rng) = (Machine::new(seed), Rng::with_seed(!seed));
        let (mut promises, mut source) = (Promises::default(), Source::Nothing);
        for _ in 0..6 {
            let rate = [0.0, 0.0, 0.03, 0.15][rng.usize(..4)];
            machine.disk.inject(Faults {
                dies_in: Some(rng.usize(..90)),
                rate,
                ..Faults::default()
            });
            let _ =
                Life::start(&machine, source, &mut promises).and_then(|life| life.run(&mut rng));

            let power_fails = rng.bool();
            power_fails.then(|| machine.disk.cut_power());
            let count;
            (source, count) = machine.load();
            let least = if power_fails { promises.durable } else { promises.stored };
            assert!((least..=promises.made).contains(&count), "{count} writes of {promises:?}");
            (promises.made, promises.stored) = (count, count);
            kept += promises.durable;
        }
    }
    assert!(kept > seeds, "the lives are too short to prove anything");
}

#[test]
fn the_files_that_a_rewrite_replaces_are_gone_by_the_next_start() {
    for steps in 0..16 {
        let machine = Machine::new(0);
        let mut store = machine.live_store();
        store.commit([write(1).as_bytes()].into_iter(), true).unwrap();
        store.rotate().unwrap();
        let snapshot = machine.write_base(1).unwrap();
        machine.disk.inject(Faults { dies_in: Some(steps), ..Faults::default() });
        let _ = store.install(&snapshot);

        let (Source::Log(location, manifest), 1) = machine.load() else { panic!("a lost write") };
        let is_installed = manifest.increments.len() == 1;
        Store::resume(machine.disk.clone(), location, manifest).unwrap();
        let first = |path: &PathBuf| path.to_string_lossy().contains("aof.1.");
        assert_eq!(machine.disk.files().keys().any(first), !is_installed);
    }
}
