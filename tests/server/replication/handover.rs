//! FAILOVER, and a shutdown that waits for replicas.

use rustix::process::Signal;

use super::{assert_same, pair, syncs};
use crate::harness::{eventually, run_all};

#[test]
fn failover_swaps_roles_and_loses_no_acknowledged_write() {
    let ([old, new], [mut admin, mut reader]) = pair(&[], &[]);
    let mut writer = old.connect();
    new.while_stopped(|| {
        run_all(&mut admin, &format!("incr n ; failover to 127.0.0.1 {}", new.port));
        assert_eq!(admin.info("master_failover_state"), "waiting-for-sync");
        writer.send("incr n");
    });
    assert!(writer.reply().starts_with("-READONLY"));
    reader.check(&[("incr n", "2")]);
    assert_same(&new, &old);
    assert_eq!(syncs(&new), [0, 1]);
}

#[test]
fn a_failover_that_times_out_or_is_aborted_lets_writes_go_on() {
    let ([_primary, replica], [mut admin, _]) = pair(&[], &[]);
    replica.while_stopped(|| {
        admin.check(&[("incr n", "1"), ("failover timeout 20", "OK"), ("incr n", "2")]);
        let forced = format!("failover to 127.0.0.1 {} timeout 1 force", replica.port);
        admin.check(&[(&forced, "OK"), ("failover", "-ERR FAILOVER already in progress.")]);
        eventually(|| admin.info("master_failover_state") == "failover-in-progress");
        admin.check(&[("failover abort", "OK"), ("incr n", "3")]);
    });
    admin.check(&[("failover abort", "-ERR No failover in progress.")]);
}

#[test]
fn a_shutdown_waits_for_a_replica_that_is_behind() {
    let ([mut primary, replica], [mut admin, mut reader]) =
        pair(&["--shutdown-timeout", "900"], &[]);
    let mut asker = primary.connect();
    replica.while_stopped(|| {
        admin.check(&[("incr n", "1")]);
        asker.send("shutdown");
        eventually(|| admin.run("shutdown abort") == "OK");
        assert_eq!(asker.reply(), "-ERR Errors trying to SHUTDOWN. Check logs.");
        admin.check(&[("incr n", "2")]);
        primary.send_signal(Signal::TERM);
        eventually(|| primary.log().matches("Waiting for replicas").count() == 2);
        admin.check(&[("get n", "\"2\"")]);
    });
    assert_eq!(primary.wait_for_exit(), Some(0));
    reader.check(&[("get n", "\"2\"")]);
}

#[test]
fn a_failover_waits_for_the_rest_of_its_transaction() {
    let ([old, new], [mut admin, mut reader]) = pair(&["--repl-ping-replica-period", "900"], &[]);
    admin.check(&[("incr n", "1"), ("wait 1 0", "1")]);
    new.while_stopped(|| {
        run_all(&mut admin, "multi ; failover ; incr n ; exec ; ping");
        assert_eq!(admin.info("master_failover_state"), "waiting-for-sync");
    });
    assert_same(&new, &old);
    reader.check(&[("get n", "\"2\"")]);
    assert_eq!(syncs(&new), [0, 1]);
}
