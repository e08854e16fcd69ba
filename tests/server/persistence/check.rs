//! `ringkv check`.

use std::process::Command;

use super::{FIRST_INCREMENT, LOGGED, MANIFEST};
use crate::harness::{Data, resp};

/// Checks the exit status, and that the output has all of `words`.
#[track_caller]
fn check(data: &Data, arguments: &[&str], status: i32, words: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ringkv"));
    let output = command.arg("check").args(arguments).current_dir(data.path("")).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    words.iter().for_each(|word| assert!(text.contains(word), "no {word:?} in {text}"));
}

#[test]
fn sound_files_are_summarised_by_any_path_to_them() {
    let data = Data::new();
    let script =
        [("select 70", "OK"), ("set k v ex 9999", "OK"), ("save", "OK"), ("sadd s a", "1")];
    data.check(&[LOGGED, &["--databases", "99"]].concat(), &script);
    let files = data.files();
    let snapshot = "db70: keys=1, expires=1, string=1\n  sound";
    let log = "commands: 3\n  db70: keys=2, expires=1, string=1, set=1\n  sound";
    check(&data, &["dump.rdb"], 0, &["snapshot: REDIS0011 by ringkv", snapshot]);
    for path in ["appendonlydir", MANIFEST, FIRST_INCREMENT] {
        check(&data, &[path], 0, &["1.base.rdb", log]);
    }
    check(&data, &[".", "--repair"], 0, &[snapshot, log]);
    assert_eq!(data.files(), files);
}

#[test]
fn a_repair_keeps_the_sound_part_and_sets_the_rest_aside() {
    let (sound, more) = (resp(&["INCR n"]), resp(&["INCR n", "INCR n"]));
    for tail in [
        resp(&["MULTI", "INCR n"]),
        [&resp(&["MULTI", "INCR n"])[..], b"*2\r\n$9999\r\n", &more].concat(),
        resp(&["MULTI", "INCR n", "LPUSH n a", "EXEC", "INCR n"]),
    ] {
        let data = Data::with_log(&[&sound[..], &tail].concat());
        data.write("appendonlydir/later", &more);
        data.write(MANIFEST, &[&data.read(MANIFEST)[..], b"file later seq 2 type i\n"].concat());
        let (files, lost) = (data.files(), format!("last {} bytes", tail.len() + more.len()));
        check(&data, &["."], 1, &["damaged: ", "1.incr.aof: at byte ", &lost]);
        assert_eq!(data.files(), files);

        check(&data, &[FIRST_INCREMENT, "--repair"], 0, &["moved ", "sound"]);
        let aside = data.files().into_iter().filter(|(name, _)| name.contains(".cut-"));
        assert_eq!(aside.map(|(_, bytes)| bytes).collect::<Vec<_>>(), [&tail[..], &more]);
        data.check(LOGGED, &[("incr n", "2")]);
    }
}

#[test]
fn a_single_file_with_a_torn_tail_is_repaired() {
    let data = Data::new();
    data.write("old", &resp(&["INCR n", "INCR n"])[..30]);
    check(&data, &["old"], 1, &["at byte 21: the last write is unfinished"]);
    check(&data, &["--repair", "old"], 0, &["moved 9 bytes"]);
    assert_eq!(data.read("old"), resp(&["INCR n"]));
}

#[test]
fn what_cannot_be_repaired_is_left_alone() {
    let data = Data::new();
    check(&data, &["missing"], 1, &["missing: No such file"]);
    check(&data, &["."], 1, &["no snapshot and no append-only file"]);
    data.write("dump.rdb", b"REDIS0011\x00");
    check(&data, &[".", "--repair"], 1, &["the data ends too soon", "restore this one"]);
    assert_eq!(data.read("dump.rdb"), b"REDIS0011\x00");

    let server = data.start(&[LOGGED, &["--dbfilename", "none"]].concat());
    check(&data, &["appendonlydir"], 0, &["sound"]);
    check(&data, &["appendonlydir", "--repair"], 1, &["another running ringkv is using"]);
    drop(server);
    std::fs::remove_file(data.path(MANIFEST)).unwrap();
    check(&data, &["appendonlydir", "--repair"], 1, &["no manifest"]);
}
