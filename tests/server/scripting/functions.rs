//! FUNCTION and FCALL.

use std::io::{BufRead, Read};

use crate::harness::{Client, Server, eventually};

const NOT_FOUND: &str = "-ERR Function not found";

impl Client {
    /// Loads or replaces a library.
    pub(super) fn load_library(&mut self, name: &str, code: &str) -> String {
        let source = format!("#!lua name={name}\n{code}");
        self.write(&Self::encode(&["function", "load", "replace", &source]));
        self.reply()
    }

    /// Loads a library of one function, which returns `result`.
    fn define(&mut self, library: &str, function: &str, result: &str) -> String {
        let body = format!("function(keys, args) return {result} end");
        self.load_library(library, &format!("redis.register_function('{function}', {body})"))
    }

    fn dump_libraries(&mut self) -> Vec<u8> {
        self.send("function dump");
        let mut header = String::new();
        self.stream.read_line(&mut header).unwrap();
        let mut payload = vec![0; header[1..].trim().parse().unwrap()];
        self.stream.read_exact(&mut payload).unwrap();
        self.expect_bytes(b"\r\n");
        payload
    }

    fn restore_libraries(&mut self, payload: &[u8], policy: &str) -> String {
        self.write(&Self::encode(&[&b"function"[..], b"restore", payload, policy.as_bytes()]));
        self.reply()
    }
}

#[test]
fn a_library_is_listed_called_and_deleted() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    let code = "local calls = 0
        redis.register_function('Count', function() calls = calls + 1 return calls end)
        redis.register_function{function_name = 'echo', description = 'Repeats.',
            flags = {'no-writes'}, callback = function(keys, args) return {keys, args} end}";
    assert_eq!(client.load_library("tools", code), r#""tools""#);
    client.check(&[
        ("fcall count 0", "1"),
        ("fcall COUNT 0", "2"),
        ("fcall_ro echo 1 k a", r#"[["k"], ["a"]]"#),
        ("fcall_ro count 0", "-ERR Can not execute a script with write flag using *_ro command."),
        ("flushall", "OK"),
        ("script flush", "OK"),
        (
            "function list libraryname T*",
            r#"[["library_name", "tools", "engine", "LUA", "functions", [["name", "Count", "description", nil, "flags", []], ["name", "echo", "description", "Repeats.", "flags", [no-writes]]]]]"#,
        ),
        ("function list libraryname other", "[]"),
        ("function delete tools", "OK"),
        ("function delete tools", "-ERR Library not found"),
        ("fcall count 0", NOT_FOUND),
    ]);
}

#[test]
fn a_load_that_fails_changes_nothing() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.define("mine", "one", "1");
    client.define("theirs", "two", "2");
    let register = |name| format!("redis.register_function('{name}', function() return 0 end) ");
    for (code, reason) in [
        (register("one") + "+", "Error compiling function: user_function:2: unexpected symbol"),
        (register("one") + "redis.call('ping')", "nonexistent global variable 'call'"),
        (register("one") + "leak = 1", "Attempt to modify a readonly table"),
        (register("one") + &register("ONE"), "Function already exists in the library"),
        (register("one") + &register("TWO"), "Function TWO already exists"),
        (register("one") + "while true do end", "FUNCTION LOAD timeout"),
        (register("a-b"), "can only contain letters"),
        (String::new(), "No functions registered"),
    ] {
        let reply = client.load_library("mine", &code);
        assert!(reply.starts_with("-ERR") && reply.contains(reason), "{code} gave {reply}");
        client.check(&[("fcall one 0", "1"), ("fcall two 0", "2")]);
    }
}

#[test]
fn a_dump_is_restored_by_each_policy() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.define("first", "one", "'old'");
    let payload = client.dump_libraries();
    client.define("first", "one", "'new'");
    client.define("second", "two", "2");
    assert_eq!(client.restore_libraries(&payload, "append"), "-ERR Library first already exists");
    assert_eq!(
        client.restore_libraries(&payload[1..], "flush"),
        "-ERR DUMP payload version or checksum are wrong"
    );
    client.check(&[("fcall one 0", r#""new""#)]);
    assert_eq!(client.restore_libraries(&payload, "replace"), "OK");
    client.check(&[("fcall one 0", r#""old""#), ("fcall two 0", "2")]);
    assert_eq!(client.restore_libraries(&payload, "flush"), "OK");
    client.check(&[("fcall two 0", NOT_FOUND)]);
    assert_eq!(client.dump_libraries(), payload);
}

#[test]
fn libraries_come_back_from_the_snapshot_and_from_the_log() {
    for (appendonly, stop) in [("no", "shutdown save"), ("yes", "shutdown nosave")] {
        let mut server = Server::start(&["--appendonly", appendonly]);
        let mut client = server.connect();
        client.define("flushed", "zero", "0");
        client.check(&[("function flush", "OK")]);
        client.define("kept", "add", "0");
        client.define("kept", "add", "redis.call('incrby', keys[1], args[1])");
        client.define("deleted", "gone", "0");
        client.check(&[("fcall add 1 n 5", "5"), ("function delete deleted", "OK")]);
        client.send(stop);
        assert_eq!(server.wait_for_exit(), Some(0));

        let dir = server.dir.path().to_str().unwrap();
        Server::start(&["--appendonly", appendonly, "--dir", dir]).connect().check(&[
            ("fcall add 1 n 2", "7"),
            ("fcall zero 0", NOT_FOUND),
            ("fcall gone 0", NOT_FOUND),
        ]);
    }
}

#[test]
fn a_replica_runs_its_masters_functions_in_place_of_its_own() {
    let (master, replica) = (Server::start(&[]), Server::start(&[]));
    let (mut master_client, mut client) = (master.connect(), replica.connect());
    let reader = |name: &str| {
        format!(
            "redis.register_function{{function_name = '{name}', flags = {{'no-writes'}},
                 callback = function() return redis.call('get', 'k') end}}"
        )
    };
    client.load_library("own", &reader("own"));
    master_client.load_library("early", &reader("early"));
    master_client.eval("redis.call('set', 'k', 'v')");
    client
        .check(&[("fcall own 0", "nil"), (&format!("replicaof 127.0.0.1 {}", master.port), "OK")]);
    eventually(|| client.run("fcall early 0") == r#""v""#);
    master_client.load_library("late", &reader("late"));
    master_client.eval("redis.call('set', 'k', 'w')");
    eventually(|| client.run("fcall late 0") == r#""w""#);
    client.check(&[("fcall own 0", NOT_FOUND)]);
    assert!(client.eval("return redis.call('del', 'k')").starts_with("-READONLY"));
}
