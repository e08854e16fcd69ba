//! The append-only file on a disk that is full, or that cannot sync.

use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Signal;

use super::{FIRST_INCREMENT, LOGGED, await_info, limit_files};
use crate::harness::{Client, Data, SETUPS, eventually, noise, with_calls_failing};

const REFUSED: &str = "-MISCONF Errors writing to the AOF file: ";

fn has_reply(client: &Client) -> bool {
    let socket = client.stream.get_ref().as_fd();
    poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&Timespec::default())).unwrap() > 0
}

#[test]
fn a_full_disk_refuses_writes_serves_reads_and_is_recovered_from() {
    for (setup, mode) in SETUPS.iter().zip(["always", "always", "everysec", "no"]) {
        let data = Data::new();
        let mut server = data.start(&[LOGGED, setup, &["--appendfsync", mode]].concat());
        let (mut caught, mut other) = (server.connect(), server.connect());
        caught.check(&[("set old v", "OK")]);
        // The server's own log is past this limit too.
        limit_files(&server, Some(data.read(FIRST_INCREMENT).len() as u64 + 10));
        caught.send("incr n");
        await_info(&mut other, "aof_last_write_status:err");
        assert!(other.run("incr n").starts_with(REFUSED));
        other.check(&[
            ("get old", "\"v\""),
            ("shutdown", "-ERR Errors trying to SHUTDOWN. Check logs."),
        ]);
        assert!(!has_reply(&caught));

        limit_files(&server, None);
        assert_eq!(caught.reply(), "1");
        other.check(&[("incr n", "2")]);
        server.send_signal(Signal::KILL);
        server.wait_for_exit();
        data.check(&[LOGGED, &["--aof-load-truncated", "no"]].concat(), &[("get n", "\"2\"")]);
    }
}

#[test]
fn a_rewrite_that_finds_the_disk_full_costs_nothing() {
    let data = Data::new();
    let server = data.start(LOGGED);
    let mut client = server.connect();
    client.store(b"big", &noise(100_000));
    limit_files(&server, Some(5000));
    client.check(&[("bgrewriteaof", "Background append only file rewriting started")]);
    await_info(&mut client, "aof_last_bgrewrite_status:err");
    client.check(&[("incr n", "1")]);
    eventually(|| data.names().len() == 4);
    drop(server);
    data.check(LOGGED, &[("strlen big", "100000"), ("get n", "\"1\"")]);
}

#[test]
fn a_disk_that_cannot_sync_is_noticed_in_both_modes_that_sync() {
    with_calls_failing(&[libc::SYS_fdatasync], libc::EIO, || {
        for mode in ["always", "everysec"] {
            let data = Data::new();
            let server = data.start(&["--appendfsync", mode]);
            let (mut writer, mut other) = (server.connect(), server.connect());
            other.check(&[("config set appendonly yes", "OK")]);
            writer.send("incr n");
            if mode == "everysec" {
                assert_eq!(writer.reply(), "1");
            }
            await_info(&mut other, "aof_last_write_status:err");
            assert!(other.run("incr n").starts_with(REFUSED));
            assert!(!has_reply(&writer));
        }
    });
}
