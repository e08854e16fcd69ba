//! The order of writes, syncs and renames, proved on a disk that loses whatever was not synced.
//!
//! The data is a count: write number `n` is a transaction that carries `n`, and a snapshot records
//! how many writes it covers. After a crash the real loader must find them all, in order.

mod appender;
mod disk;
mod store;

use std::io;
use std::path::PathBuf;

use disk::{Faults, FaultyDisk};
use ringkv::config::Config;
use ringkv::persist::aof::{Location, Store};
use ringkv::persist::disk::{Disk, DiskFile};
use ringkv::persist::load::{Piece, Source};
use ringkv::persist::rdb::{self, Snapshot};
use ringkv::text::parse_int;
use tempfile::TempDir;

fn write(number: u64) -> String {
    let digits = number.to_string().len();
    let set = format!("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n${digits}\r\n{number}\r\n");
    format!("*1\r\n$5\r\nMULTI\r\n{set}*1\r\n$4\r\nEXEC\r\n")
}

struct Machine {
    disk: FaultyDisk,
    config: Config,
    location: Location,
    _directory: TempDir,
}

impl Machine {
    fn new(seed: u64) -> Self {
        let directory = TempDir::new().unwrap();
        let config = Config { dir: directory.path().into(), appendonly: true, ..Config::default() };
        let location = Location::of(&config);
        Self { disk: FaultyDisk::new(seed), config, location, _directory: directory }
    }

    /// Does a child's part of a rewrite.
    fn write_base(&self, count: u64) -> io::Result<PathBuf> {
        let path = self.location.directory.join(format!(".base-{}", fastrand::u64(..)));
        let aux = [("count", count.to_string().into_bytes())];
        let snapshot =
            Snapshot { databases: &[], libraries: &[], aux: &aux, compress: false, valkey: false };
        self.disk.write_file(&path, |mut out| rdb::write(&mut out, &snapshot))?;
        Ok(path)
    }

    /// A new log with an empty base.
    fn live_store(&self) -> Store<FaultyDisk> {
        let (disk, location) = (self.disk.clone(), self.location.clone());
        let mut store = Store::begin(disk, location, Default::default()).unwrap();
        store.rotate().unwrap();
        store.install(&self.write_base(0).unwrap()).unwrap();
        store
    }

    /// Loads as a server would at start, and returns the number of writes that it finds.
    fn load(&self) -> (Source, u64) {
        self.disk.inject(Faults::default());
        self.disk.copy_to(&self.location.directory);
        let (source, mut count) = (Source::find(&self.config).unwrap(), 0);
        let number = |text: &[u8]| parse_int(text).unwrap() as u64;
        let mut queued = 0;
        let apply = |piece| {
            match piece {
                Piece::Snapshot(loaded) => count = number(&loaded.aux.last().unwrap().1),
                Piece::Commands(commands) => {
                    for argv in commands.list.into_iter().map(|(args, _)| commands.args.argv(args))
                    {
                        match argv.get(0) {
                            b"SET" => queued = number(argv.get(2)),
                            b"EXEC" => {
                                count += 1;
                                assert_eq!(queued, count, "a write is missing or repeated");
                            }
                            _ => {}
                        }
                    }
                }
            }
            Ok(())
        };
        if let Some(torn) = source.read(&self.config, &Default::default(), apply).unwrap() {
            let file = self.disk.open(&torn.file).unwrap();
            file.truncate(torn.span.start).and_then(|()| file.sync()).unwrap();
        }
        (source, count)
    }

    fn count_after_power_cut(&self) -> u64 {
        self.disk.cut_power();
        self.load().1
    }
}

#[test]
fn the_disk_does_lose_what_was_not_synced() {
    let survives = |seed, sync_file: bool, sync_directory: bool| {
        let (disk, path) = (FaultyDisk::new(seed), PathBuf::from("/file"));
        let file = disk.open(&path).unwrap();
        file.append(b"data").unwrap();
        sync_file.then(|| file.sync().unwrap());
        sync_directory.then(|| disk.sync_directory(&path).unwrap());
        disk.cut_power();
        disk.files().get(&path).is_some_and(|bytes| bytes == b"data")
    };
    assert!((0..20).all(|seed| survives(seed, true, true)));
    assert!((0..20).any(|seed| !survives(seed, true, false)));
    assert!((0..20).any(|seed| !survives(seed, false, true)));
}

#[test]
fn a_snapshot_is_the_old_one_or_the_new_one_wherever_the_power_fails() {
    let (path, temporary) = (PathBuf::from("/dump.rdb"), PathBuf::from("/temporary"));
    let mut outcomes = [0, 0];
    for seed in 0..400 {
        let disk = FaultyDisk::new(seed);
        disk.replace(&path, &temporary, |out| out.write_all(b"old")).unwrap();
        disk.inject(Faults { dies_in: Some(seed as usize % 8), ..Faults::default() });
        let saved = disk.replace(&path, &temporary, |out| out.write_all(b"new")).is_ok();
        disk.cut_power();
        let found = &disk.files()[&path];
        assert!(found == b"new" || found == b"old" && !saved, "seed {seed}");
        outcomes[usize::from(saved)] += 1;
    }
    assert!(!outcomes.contains(&0));
}
