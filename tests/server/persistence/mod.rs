//! Snapshots and the append-only file, over restarts, kills, damage and failing disks.

mod check;
mod damage;
mod failing_disk;
mod kills;
mod log;
mod replay;
mod snapshots;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, prlimit};

use crate::harness::{Client, Data, Server, eventually};

const LOGGED: &[&str] = &["--appendonly", "yes"];
/// A save point that no test reaches.
const SAVED: &[&str] = &["--save", "3600 1"];
const MANIFEST: &str = "appendonlydir/appendonly.aof.manifest";
const FIRST_BASE: &str = "appendonlydir/appendonly.aof.1.base.rdb";
const FIRST_INCREMENT: &str = "appendonlydir/appendonly.aof.1.incr.aof";

impl Data {
    /// With a log whose one increment holds `bytes`.
    fn with_log(bytes: &[u8]) -> Self {
        let data = Self::new();
        data.write(MANIFEST, b"file appendonly.aof.1.incr.aof seq 1 type i\n");
        data.write(FIRST_INCREMENT, bytes);
        data
    }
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
