//! Whatever happens to the link, primary and replica end up with the same data, and by a partial
//! sync where one can do.

use super::relay::Relay;
use super::{assert_same, catch_up, follow, pair, replica_of, syncs};
use crate::harness::{
    Data, SETUPS, Server, WRITES, assert_holds, bulk, commands, eventually, noise, run_all, state,
};

const RANDOM_SCRIPT: &str =
    "eval \"redis.call('sadd', 'r', math.random()) return redis.call('spop', 'r')\" 0";

#[test]
fn every_write_arrives_by_snapshot_and_by_stream() {
    for setup in SETUPS {
        let primary = Server::start(&setup);
        let early = replica_of(&primary, &setup);
        let chained = replica_of(&early, &[]);
        let target = Server::start(&[]);
        run_all(&mut primary.connect(), &WRITES.replace("PORT", &target.port.to_string()));
        let late = replica_of(&primary, &setup);
        let expected = state(&primary);
        for replica in [early, late, chained].iter() {
            catch_up(&primary, replica);
            assert_holds(replica, &expected);
        }
    }
}

#[test]
fn a_long_value_arrives_by_snapshot_and_by_stream() {
    let value = noise(6_000_000);
    for setup in SETUPS {
        let ([primary, early], [mut writer, _]) = pair(&setup, &setup);
        let chained = replica_of(&early, &[]);
        writer.store(b"long", &value);
        let late = replica_of(&primary, &setup);
        for replica in [early, late, chained].iter() {
            catch_up(&primary, replica);
            let mut reader = replica.connect();
            reader.send("get long");
            reader.expect_bytes(&bulk(&value));
        }
    }
}

#[test]
fn random_writes_with_expiry_and_eviction_survive_links_cut_at_random() {
    let mut rng = fastrand::Rng::with_seed(8);
    let writes: Vec<_> = commands(WRITES)
        .filter(|it| !it.starts_with(['m', 'b']) && !it.contains("flush") && !it.contains("block"))
        .collect();
    let primary =
        Server::start(&["--maxmemory-policy", "allkeys-random", "--repl-backlog-size", "1mb"]);
    let (relay, replica, mut client) =
        (Relay::to(primary.port), Server::start(&[]), primary.connect());
    follow(&replica, relay.port);
    let chained = replica_of(&replica, &[]);
    let limit = client.statistic("used_memory") + 4_000_000;
    client.run(&format!("config set maxmemory {limit}"));
    for round in 0..30 {
        relay.cut_after(rng.usize(..300_000));
        let mut script = Vec::new();
        for index in 0..40 {
            let is_transaction = rng.bool();
            script.extend(is_transaction.then(|| "multi".to_owned()));
            script.extend((0..4).map(|_| rng.choice(&writes).unwrap().clone()));
            script.push(format!("set brief:{} v px {}", rng.u8(..20), rng.u8(1..30)));
            script.push(RANDOM_SCRIPT.to_owned());
            script.extend(is_transaction.then(|| "exec".to_owned()));
            script.push(format!("setrange filler:{round}:{index} 0 {}", "x".repeat(6000)));
        }
        // On a busy machine each round trip takes milliseconds.
        for pipeline in script.chunks(64) {
            pipeline.iter().for_each(|command| client.send(command));
            pipeline.iter().for_each(|_| _ = client.reply());
        }
        if round % 3 == 0 {
            catch_up(&primary, &replica);
        }
    }
    relay.mend();
    client.run("config set maxmemory 0");
    eventually(|| client.run("keys brief:*") == "[]");
    assert!(client.statistic("evicted_keys") > 0 && relay.cuts() > 5 && syncs(&primary)[1] > 0);
    let expected = state(&primary);
    for replica in [&replica, &chained] {
        catch_up(&primary, replica);
        assert_holds(replica, &expected);
    }
}

#[test]
fn a_link_cut_inside_a_transaction_resumes_with_all_of_it_in_its_database() {
    let primary = Server::start(&[]);
    let (relay, replica, mut client) =
        (Relay::to(primary.port), Server::start(&[]), primary.connect());
    follow(&replica, relay.port);
    catch_up(&primary, &replica);
    run_all(&mut client, "select 3 ; incr n");
    catch_up(&primary, &replica);
    relay.cut_after(45);
    run_all(&mut client, "multi ; incr n ; incr n ; exec");
    assert_same(&primary, &replica);
    assert_eq!(syncs(&primary), [1, 1]);
}

#[test]
fn an_interrupted_full_sync_leaves_the_old_data_and_a_whole_one_replaces_it_on_disk_too() {
    let (primary, data) = (Server::start(&["--rdbcompression", "no"]), Data::new());
    primary.connect().store(b"new", &noise(100_000));
    let (relay, replica) = (Relay::to(primary.port), data.start(&["--appendonly", "yes"]));
    let mut watcher = replica.connect();
    run_all(&mut watcher, "set old 1 ; watch old");
    relay.always_cut_after(50_000);
    follow(&replica, relay.port);
    eventually(|| watcher.info("master_link_error").contains("snapshot"));
    watcher.check(&[("keys *", "[\"old\"]")]);

    relay.mend();
    assert_same(&primary, &replica);
    watcher.check(&[("multi", "OK"), ("exec", "nil")]);
    primary.connect().check(&[("set later 1", "OK"), ("waitaof 0 1 0", "[0, 1]")]);
    drop(replica);
    data.check(&["--appendonly", "yes"], &[("exists new later", "2"), ("exists old", "0")]);
}

#[test]
fn a_replica_that_is_behind_the_backlog_gets_a_full_sync() {
    let ([primary, replica], [mut writer, _]) = pair(&["--repl-backlog-size", "16kb"], &[]);
    replica.while_stopped(|| {
        writer.check(&[("client kill type replica", "1")]);
        (0..10).for_each(|_| writer.store(b"k", &noise(10_000)));
    });
    assert_same(&primary, &replica);
    assert_eq!(syncs(&primary), [2, 0]);
}

#[test]
fn after_a_promotion_the_sibling_and_the_old_primary_resume() {
    let ([old, new], [mut writer, mut promoted]) =
        pair(&["--repl-ping-replica-period", "900"], &[]);
    let sibling = replica_of(&old, &[]);
    run_all(&mut writer, "select 2 ; incr n");
    [&new, &sibling].iter().for_each(|replica| catch_up(&old, replica));
    run_all(&mut promoted, "replicaof no one ; incr n");
    for server in [old, sibling] {
        follow(&server, new.port);
        assert_same(&new, &server);
    }
    assert_eq!(syncs(&new), [0, 2]);
}

#[test]
fn an_old_primary_with_writes_of_its_own_loses_them_by_a_full_sync() {
    let ([old, new], [mut writer, mut promoted]) = pair(&[], &[]);
    run_all(&mut promoted, "replicaof no one ; set a 1 ; set b 2");
    run_all(&mut writer, "set c 3");
    follow(&old, new.port);
    assert_same(&new, &old);
    assert_eq!(syncs(&new), [1, 0]);
}

#[test]
fn either_side_resumes_after_a_clean_restart() {
    let (primary_data, replica_data) = (Data::new(), Data::new());
    let mut primary = primary_data.start(&[]);
    let (port, mut writer) = (primary.port.to_string(), primary.connect());
    let start_replica = || replica_data.start(&["--replicaof", "127.0.0.1", &port]);
    let mut replica = start_replica();
    catch_up(&primary, &replica);
    run_all(&mut writer, "select 5 ; incr n");
    catch_up(&primary, &replica);
    replica.connect().send("shutdown save");
    replica.wait_for_exit();
    run_all(&mut writer, "incr n");
    let replica = start_replica();
    assert_same(&primary, &replica);
    assert_eq!(syncs(&primary), [1, 1]);

    run_all(&mut writer, "set brief 1 px 50");
    writer.send("shutdown save");
    primary.wait_for_exit();
    let primary = primary_data.start(&[]);
    follow(&replica, primary.port);
    eventually(|| replica.connect().run("info keyspace").contains("db5:keys=1,"));
    assert_same(&primary, &replica);
    assert_eq!(syncs(&primary), [0, 1]);
}

#[test]
fn a_write_that_follows_replicaof_in_a_transaction_is_undone() {
    let ([old, new], [mut writer, mut promoted]) =
        pair(&["--repl-ping-replica-period", "900"], &[]);
    run_all(&mut promoted, "replicaof no one");
    run_all(&mut writer, &format!("multi ; replicaof 127.0.0.1 {} ; set k v ; exec", new.port));
    assert_same(&new, &old);
}

#[test]
fn a_promoted_replica_passes_on_the_writes_that_it_took_as_a_replica() {
    let ([old, new], [_, mut promoted]) =
        pair(&["--repl-ping-replica-period", "900"], &["--replica-read-only", "no"]);
    run_all(&mut promoted, "set local 1 ; replicaof no one");
    follow(&old, new.port);
    assert_same(&new, &old);
}

#[test]
fn reads_on_a_replica_do_not_cost_it_a_full_sync() {
    let ([primary, replica], [mut writer, mut reader]) =
        pair(&["--enable-debug-command", "yes"], &["--notify-keyspace-events", "KEAmn"]);
    let script = "debug set-active-expire 0 ; set k v px 5 ; hset h a 1 b 2 ; pfadd p a
        hpexpire h 5 fields 1 a ; wait 1 0 ; debug sleep 0.01";
    run_all(&mut writer, script);
    run_all(&mut reader, "get k ; get none ; hgetall h ; pfcount p ; client kill type master");
    catch_up(&primary, &replica);
    assert_eq!(syncs(&primary), [1, 1]);
}
