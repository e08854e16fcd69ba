//! Starting from files that are cut short or damaged.

use super::{FIRST_BASE, FIRST_INCREMENT, LOGGED, MANIFEST, SAVED};
use crate::harness::{Data, resp};

const SECOND_INCREMENT: &str = "appendonlydir/appendonly.aof.2.incr.aof";

#[test]
fn a_torn_tail_goes_to_a_side_file_and_later_writes_survive() {
    let (sound, command) = (resp(&["SET n 1"]), resp(&["INCR n"]));
    let open = resp(&["MULTI", "INCR n", "INCR n"]);
    for tail in [
        command[..9].to_vec(),
        open.clone(),
        [&open[..], b"*1\r\n$4\r\nEXEC\r"].concat(),
        [&command[..14], &[0; 5000]].concat(),
        vec![0; 5000],
    ] {
        let data = Data::with_log(&[&sound[..], &tail].concat());
        let at = format!("1.incr.aof: at byte {}", sound.len());
        data.refuses(&[LOGGED, &["--aof-load-truncated", "no"]].concat(), &[&at]);

        let server = data.start(LOGGED);
        let (name, kept) =
            data.files().into_iter().find(|(name, _)| name.contains(".cut-")).unwrap();
        assert_eq!(kept, tail);
        assert!(server.log().contains(&at) && server.log().contains(&name));
        server.connect().check(&[("incrby n 10", "11")]);
        drop(server);
        data.check(LOGGED, &[("get n", "\"11\"")]);
    }
}

#[test]
fn damage_in_mid_log_is_refused_by_file_and_offset() {
    let sound = resp(&["SET k v"]);
    for (damaged, reason) in [
        (b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9999\r\nv\r\n".to_vec(), "a length reaches past the end"),
        (b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2\r\nv\r\n".to_vec(), "a CRLF is missing"),
        (b"*9\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n".to_vec(), "expected '$'"),
        (vec![0; 100], "expected '*'"),
        (resp(&["EXEC"]), "MULTI and EXEC do not pair up"),
        (resp(&["SEX k v"]), "unknown command"),
        (resp(&["MULTI", "SET k w", "EXED"]), "unknown command"),
        (resp(&["MULTI", "LPUSH k a", "EXEC"]), "WRONGTYPE"),
        (resp(&["SELECT 16"]), "DB index is out of range"),
        (resp(&["CONFIG SET save 1"]), "no place in a stream of writes"),
    ] {
        let data = Data::with_log(&[&sound[..], &damaged, &sound, &sound].concat());
        let at = format!("1.incr.aof: at byte {}: ", sound.len());
        data.refuses(&[LOGGED, SAVED].concat(), &[&at, reason]);
    }
}

#[test]
fn only_the_last_increment_may_be_cut_short() {
    let torn = &resp(&["INCR n", "INCR n"])[..30];
    let data = Data::with_log(torn);
    let second = b"file appendonly.aof.2.incr.aof seq 2 type i\n";
    data.write(MANIFEST, &[&data.read(MANIFEST)[..], second].concat());
    data.refuses(LOGGED, &["2.incr.aof: No such file"]);
    data.write(SECOND_INCREMENT, &resp(&["INCR n"]));
    data.refuses(LOGGED, &["1.incr.aof: at byte 21: cut short"]);

    data.write(SECOND_INCREMENT, b"");
    data.write(MANIFEST, &[b"file appendonly.aof.1.incr.aof seq 1 type b\n", &second[..]].concat());
    data.refuses(LOGGED, &["1.incr.aof: at byte 21: cut short"]);
}

#[test]
fn a_lost_or_damaged_manifest_is_refused() {
    let data = Data::with_log(&resp(&["INCR n"]));
    data.write(MANIFEST, b"file appendonly.aof.1.in");
    data.refuses(LOGGED, &["appendonly.aof.manifest: line 1"]);
    std::fs::remove_file(data.path(MANIFEST)).unwrap();
    data.refuses(LOGGED, &["appendonly.aof.manifest is missing"]);
}

#[test]
fn a_damaged_snapshot_is_refused_by_file_and_offset() {
    let data = Data::new();
    data.check(&[], &[("set k value", "OK"), ("save", "OK")]);
    data.check(LOGGED, &[("dbsize", "1")]);
    for (name, flags) in [("dump.rdb", SAVED), (FIRST_BASE, LOGGED)] {
        let mut bytes = data.read(name);
        let end = bytes.len();
        bytes[end - 11] ^= 1;
        data.write(name, &bytes);
        data.refuses(flags, &[name, &format!("the checksum does not match, at offset {end}")]);
        for len in [end - 1, 20, 0] {
            data.write(name, &bytes[..len]);
            data.refuses(flags, &[name, "the data ends too soon"]);
        }
    }
    assert_eq!(data.read(FIRST_INCREMENT), b"");
}
