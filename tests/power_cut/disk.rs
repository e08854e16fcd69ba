//! A disk in memory that keeps only the promises that POSIX makes, and fails when told to.
//!
//! Until a directory is synced, each of its changes survives a power cut or not, independently.
//! Of a file's unsynced end any prefix survives, perhaps followed by zeros. As on Linux, a sync that
//! fails drops the pages that it was to write, and the next one does not notice.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, io};

use fastrand::Rng;
use ringkv::persist::disk::{Disk, DiskFile};

#[derive(Default)]
struct Inode {
    cached: Vec<u8>,
    durable: Vec<u8>,
    /// How much of `cached` the kernel takes to be written, and the parts of it that are not.
    clean: usize,
    dropped: Vec<Range<usize>>,
}

impl Inode {
    fn written_back(&self) -> Vec<u8> {
        let mut bytes = self.cached.clone();
        self.dropped.iter().for_each(|range| bytes[range.clone()].fill(0));
        bytes
    }

    fn after_power_cut(&self, rng: &mut Rng) -> Vec<u8> {
        let mut bytes = self.written_back();
        let same = bytes.iter().zip(&self.durable).take_while(|(new, old)| new == old).count();
        let kept = rng.usize(same..=bytes.len());
        match rng.u8(..4) {
            0 | 1 => return self.durable.clone(),
            2 => bytes.truncate(kept),
            _ => bytes[kept..].fill(0),
        }
        bytes
    }
}

/// One atomic change: each name comes to mean that inode, or nothing.
type Change = Vec<(PathBuf, Option<usize>)>;
type Names = BTreeMap<PathBuf, usize>;

fn apply(names: &mut Names, change: &Change) {
    for (path, inode) in change {
        match inode {
            Some(inode) => names.insert(path.clone(), *inode),
            None => names.remove(path),
        };
    }
}

#[derive(Default)]
pub struct Faults {
    /// After this many more operations the process is dead: none has any effect.
    pub dies_in: Option<usize>,
    /// The chance that an operation fails.
    pub rate: f64,
    pub full: bool,
    pub failing_syncs: usize,
}

struct State {
    inodes: Vec<Inode>,
    names: Names,
    durable_names: Names,
    unsynced: Vec<Change>,
    faults: Faults,
    syncs: usize,
    rng: Rng,
}

impl State {
    fn operate(&mut self) -> io::Result<()> {
        if self.faults.dies_in == Some(0) || self.rng.f64() < self.faults.rate {
            return Err(io::Error::other("an injected fault"));
        }
        self.faults.dies_in = self.faults.dies_in.map(|left| left - 1);
        Ok(())
    }

    fn change(&mut self, change: Change) {
        apply(&mut self.names, &change);
        self.unsynced.push(change);
    }

    fn inode(&self, path: &Path) -> io::Result<usize> {
        self.names.get(path).copied().ok_or(io::ErrorKind::NotFound.into())
    }
}

/// It has one directory.
#[derive(Clone)]
pub struct FaultyDisk {
    state: Arc<Mutex<State>>,
    /// While a test holds this, a sync does not return.
    pub sync_gate: Arc<Mutex<()>>,
}

impl FaultyDisk {
    pub fn new(seed: u64) -> Self {
        let (inodes, names, durable_names, unsynced, faults) = Default::default();
        let rng = Rng::with_seed(seed);
        let state = State { inodes, names, durable_names, unsynced, faults, syncs: 0, rng };
        Self { state: Arc::new(Mutex::new(state)), sync_gate: Arc::default() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn inject(&self, faults: Faults) {
        self.lock().faults = faults;
    }

    pub fn is_dead(&self) -> bool {
        self.lock().faults.dies_in == Some(0)
    }

    /// The number of times that a file has been synced.
    pub fn syncs(&self) -> usize {
        self.lock().syncs
    }

    pub fn cut_power(&self) {
        let State { inodes, names, durable_names, unsynced, rng, .. } = &mut *self.lock();
        unsynced.drain(..).filter(|_| rng.bool()).for_each(|change| apply(durable_names, &change));
        *names = durable_names.clone();
        for inode in inodes {
            let durable = inode.after_power_cut(rng);
            let (cached, clean) = (durable.clone(), durable.len());
            *inode = Inode { cached, durable, clean, dropped: Vec::new() };
        }
    }

    /// What a process would see.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let State { names, inodes, .. } = &*self.lock();
        names.iter().map(|(path, &inode)| (path.clone(), inodes[inode].cached.clone())).collect()
    }

    /// Makes the real `directory`, which all paths must be in, show the same.
    pub fn copy_to(&self, directory: &Path) {
        let _ = fs::remove_dir_all(directory);
        fs::create_dir(directory).unwrap();
        self.files().iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    }
}

pub struct FaultyFile {
    disk: FaultyDisk,
    inode: usize,
}

impl Disk for FaultyDisk {
    type File = FaultyFile;

    fn open(&self, path: &Path) -> io::Result<FaultyFile> {
        let mut state = self.lock();
        state.operate()?;
        let inode = state.inode(path).unwrap_or(state.inodes.len());
        if inode == state.inodes.len() {
            state.inodes.push(Inode::default());
            state.change(vec![(path.to_owned(), Some(inode))]);
        }
        Ok(FaultyFile { disk: self.clone(), inode })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.lock();
        let inode = state.operate().and(state.inode(from))?;
        state.change(vec![(from.to_owned(), None), (to.to_owned(), Some(inode))]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.lock();
        state.operate().and(state.inode(path))?;
        state.change(vec![(path.to_owned(), None)]);
        Ok(())
    }

    fn sync_directory(&self, _: &Path) -> io::Result<()> {
        let mut state = self.lock();
        state.operate()?;
        (state.durable_names, state.unsynced) = (state.names.clone(), Vec::new());
        Ok(())
    }
}

impl DiskFile for FaultyFile {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.disk.lock();
        let was_dead = state.faults.dies_in == Some(0);
        let outcome = match state.operate() {
            Ok(()) if state.faults.full => Err(io::ErrorKind::StorageFull.into()),
            Ok(()) if state.faults.dies_in == Some(0) => Err(io::Error::other("killed half way")),
            outcome => outcome,
        };
        let len = match outcome {
            Ok(()) => bytes.len(),
            Err(_) if was_dead => 0,
            Err(_) => state.rng.usize(..=bytes.len()),
        };
        state.inodes[self.inode].cached.extend(&bytes[..len]);
        outcome
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.lock().inodes[self.inode].cached.len() as u64)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        let (mut state, len) = (self.disk.lock(), len as usize);
        state.operate()?;
        let inode = &mut state.inodes[self.inode];
        inode.cached.truncate(len);
        inode.clean = inode.clean.min(len);
        inode
            .dropped
            .iter_mut()
            .for_each(|range| *range = range.start.min(len)..range.end.min(len));
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        drop(self.disk.sync_gate.lock().unwrap());
        let mut state = self.disk.lock();
        state.operate()?;
        let fails = state.faults.failing_syncs > 0;
        state.faults.failing_syncs -= usize::from(fails);
        state.syncs += 1;
        let inode = &mut state.inodes[self.inode];
        let dirty = std::mem::replace(&mut inode.clean, inode.cached.len())..inode.cached.len();
        if fails {
            inode.dropped.push(dirty);
            return Err(io::Error::other("an injected failure to sync"));
        }
        inode.durable = inode.written_back();
        Ok(())
    }
}
