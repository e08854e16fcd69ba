//! Snapshots and the append-only file, over restarts, kills, damage and failing disks.

mod check;
mod damage;
mod failing_disk;
mod kills;
mod log;
pub mod replay;
mod snapshots;
pub mod state;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, prlimit};
use tempfile::TempDir;

use crate::harness::{Client, Server, eventually};

const LOGGED: &[&str] = &["--appendonly", "yes"];
/// A save point that no test reaches.
const SAVED: &[&str] = &["--save", "3600 1"];
const MANIFEST: &str = "appendonlydir/appendonly.aof.manifest";
const FIRST_BASE: &str = "appendonlydir/appendonly.aof.1.base.rdb";
const FIRST_INCREMENT: &str = "appendonlydir/appendonly.aof.1.incr.aof";

/// A data directory that outlives its servers.
pub struct Data(TempDir);

impl Data {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a log whose one increment holds `bytes`.
    fn with_log(bytes: &[u8]) -> Self {
        let data = Self::new();
        data.write(MANIFEST, b"file appendonly.aof.1.incr.aof seq 1 type i\n");
        data.write(FIRST_INCREMENT, bytes);
        data
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_under(self.0.path())
    }

    fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }

    /// Dropping the server kills it with SIGKILL.
    pub fn start(&self, flags: &[&str]) -> Server {
        Server::start_with(|command| _ = command.arg("--dir").arg(self.0.path()).args(flags))
    }

    fn spawn(&self, flags: &[&str]) -> Server {
        Server::spawn(|command| _ = command.arg("--dir").arg(self.0.path()).args(flags))
    }

    /// Runs a script on a server of its own, and kills that.
    #[track_caller]
    pub fn check(&self, flags: &[&str], script: &[(&str, &str)]) {
        self.start(flags).connect().check(script);
    }

    /// Checks that a server says all of `words`, exits and leaves every file as it was.
    #[track_caller]
    fn refuses(&self, flags: &[&str], words: &[&str]) {
        let before = self.files();
        let mut server = self.spawn(flags);
        assert_eq!(server.wait_for_exit(), Some(1));
        words.iter().for_each(|word| assert!(server.log().contains(word), "no {word:?}"));
        assert!(self.files() == before, "a file has changed");
    }
}

/// All but the lock files, by their paths within `folder`.
fn files_under(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inner = files_under(&entry.path()).into_iter();
            files.extend(inner.map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        } else if !name.ends_with(".lock") {
            // A running server may have removed it since.
            files.extend(fs::read(entry.path()).map(|bytes| (name, bytes)));
        }
    }
    files
}

/// Commands as a log holds them.
pub fn resp(commands: &[&str]) -> Vec<u8> {
    let encode = |command: &&str| Client::encode(&command.split(' ').collect::<Vec<_>>());
    commands.iter().flat_map(encode).collect()
}

/// Waits until INFO has this line.
#[track_caller]
fn await_info(client: &mut Client, line: &str) {
    eventually(|| client.run("info persistence").contains(&format!("\\n{line}\\r")));
}

/// Rewrites the log, and waits until that is done.
#[track_caller]
fn rewrite(client: &mut Client) {
    let before = client.statistic("aof_rewrites");
    assert_eq!(client.run("bgrewriteaof"), "Background append only file rewriting started");
    await_info(client, &format!("aof_rewrites:{}", before + 1));
}

/// Starts a child by `command`, and stops it while it is still busy with a key that is gone since.
fn stalled_child(server: &Server, command: &str) -> Pid {
    let mut client = server.connect();
    let forks = client.statistic("total_forks");
    assert_eq!(client.run("setrange ballast 199999999 x"), "200000000");
    assert!(client.run(command).starts_with("Background") || command.starts_with("config"));
    let child = || {
        let log = server.log();
        let id = log.split(" in child ").nth(forks + 1)?.split_once(';')?.0;
        Pid::from_raw(id.parse().unwrap())
    };
    eventually(|| child().is_some());
    kill_process(child().unwrap(), Signal::STOP).unwrap();
    assert_eq!(client.run("del ballast"), "1");
    child().unwrap()
}

/// Lets no file of the server grow past `bytes`, which to the server is a full disk.
fn limit_files(server: &Server, bytes: Option<u64>) {
    let maximum = getrlimit(Resource::Fsize).maximum;
    let limit = Rlimit { current: bytes.or(maximum), maximum };
    prlimit(Some(Pid::from_child(&server.process)), Resource::Fsize, limit).unwrap();
}
