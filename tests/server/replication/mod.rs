//! ringkv as primary and as replica. tests/interop has the peers, Sentinel and the proxy.

mod handover;
mod primary;
mod relay;
mod replica;
mod resync;

use crate::harness::{Client, Server, assert_holds, eventually, state};

/// Tells a server to follow whatever listens on `port`.
fn follow(replica: &Server, port: u16) {
    replica.connect().check(&[(&format!("replicaof 127.0.0.1 {port}"), "OK")]);
}

fn replica_of(primary: &Server, flags: &[&str]) -> Server {
    let replica = Server::start(flags);
    follow(&replica, primary.port);
    catch_up(primary, &replica);
    replica
}

/// A primary and its replica, and a client of each.
fn pair(primary_flags: &[&str], replica_flags: &[&str]) -> ([Server; 2], [Client; 2]) {
    let primary = Server::start(primary_flags);
    let replica = replica_of(&primary, replica_flags);
    let clients = [primary.connect(), replica.connect()];
    ([primary, replica], clients)
}

#[track_caller]
fn catch_up(primary: &Server, replica: &Server) {
    let (mut ahead, mut behind) = (primary.connect(), replica.connect());
    let position =
        |client: &mut Client| ["master_replid", "master_repl_offset"].map(|name| client.info(name));
    eventually(|| {
        behind.info("master_link_status") == "up"
            && position(&mut ahead) == position(&mut behind)
            && !ahead.run("info replication").contains("send_bulk")
    });
}

#[track_caller]
fn assert_same(primary: &Server, replica: &Server) {
    catch_up(primary, replica);
    assert_holds(replica, &state(primary));
}

/// The full and the partial syncs that a server has served.
fn syncs(server: &Server) -> [usize; 2] {
    ["sync_full", "sync_partial_ok"].map(|name| server.connect().statistic(name))
}
