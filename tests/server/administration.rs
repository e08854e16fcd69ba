//! INFO, CONFIG, COMMAND and the other commands about the server.

use crate::harness::{Client, check, each_setup, each_setup_with, eventually};

fn info_lines(client: &mut Client, sections: &str) -> Vec<String> {
    let text = client.run(&format!("INFO {sections}"));
    text.trim_matches('"').split(r"\r\n").map(str::to_owned).collect()
}

fn info_field(client: &mut Client, name: &str) -> Option<String> {
    let prefix = format!("{name}:");
    info_lines(client, "all").iter().find_map(|line| line.strip_prefix(&prefix)).map(str::to_owned)
}

#[test]
fn info_gives_each_named_section_once() {
    each_setup(|server| {
        let mut client = server.connect();
        let mut headings = |sections| {
            let lines = info_lines(&mut client, sections);
            lines.iter().filter_map(|line| line.strip_prefix("# ")).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(headings("cpu SERVER cpu nothing"), "Server CPU");
        assert_eq!(headings(""), headings("default"));
        assert!(!headings("").contains("Commandstats"));
        assert_eq!(headings("everything"), headings("default cores commandstats latencystats"));
    });
}

#[test]
fn statistics_count_until_they_are_reset() {
    each_setup(|server| {
        let mut client = server.connect();
        for command in ["SET a 1", "SET b 1 EX 100", "GET a", "GET c", "GET", "SET a 1 BOGUS"] {
            client.run(command);
        }
        let mut field = |name| info_field(&mut client, name).unwrap();
        assert_eq!([field("keyspace_hits"), field("keyspace_misses")], ["1", "1"]);
        assert_eq!(field("errorstat_ERR"), "count=2");
        assert!(field("cmdstat_get").ends_with("rejected_calls=1,failed_calls=0"));
        assert!(field("cmdstat_set").ends_with("rejected_calls=0,failed_calls=1"));
        assert!(field("db0").starts_with("keys=2,expires=1,avg_ttl="));

        client.check(&[("CONFIG RESETSTAT", "OK")]);
        assert_eq!(info_field(&mut client, "keyspace_hits").unwrap(), "0");
        assert_eq!(info_field(&mut client, "cmdstat_get"), None);
        assert_eq!(info_field(&mut client, "errorstat_ERR"), None);
    });
}

#[test]
fn config_set_makes_all_changes_or_none() {
    each_setup(|server| {
        let mut client = server.connect();
        assert!(client.run("CONFIG SET hz 20 timeout soon").starts_with("-ERR CONFIG SET failed"));
        assert!(client.run("CONFIG SET dir .").ends_with("can't set protected config"));
        client.check(&[
            ("CONFIG GET hz", r#"["hz", "10"]"#),
            ("CONFIG SET hz 20 timeout", "-ERR syntax error"),
            ("CONFIG SET hz 20 timeout 500", "OK"),
            ("CONFIG GET hz timeou?", r#"["timeout", "500", "hz", "20"]"#),
        ]);
    });
}

#[test]
fn command_finds_the_keys_in_a_request() {
    check(&[
        ("COMMAND GETKEYS MGET a b", r#"["a", "b"]"#),
        ("COMMAND GETKEYS memory usage a", r#"["a"]"#),
        ("COMMAND GETKEYSANDFLAGS GET a", r#"[["a", [RO, access]]]"#),
        ("COMMAND GETKEYS SPUBLISH a b", "-ERR The command has no key arguments"),
        ("COMMAND GETKEYS SINTERCARD 3 a", "-ERR Invalid arguments specified for command"),
        ("COMMAND GETKEYS EVAL script 0", "[]"),
        ("COMMAND GETKEYS GET", "-ERR Invalid number of arguments specified for command"),
        ("COMMAND GETKEYS BOGUS a", "-ERR Invalid command specified"),
    ]);
}

#[test]
fn command_describes_the_table() {
    check(&[
        ("COMMAND LIST FILTERBY PATTERN CONFIG|?et", r#"["config|get", "config|set"]"#),
        ("COMMAND INFO get|key", "[nil]"),
        (
            "COMMAND INFO Config|Get",
            "[[\"config|get\", -3, [admin, noscript, loading, stale], 0, 0, 0, \
             [@admin, @slow, @dangerous], [], [], []]]",
        ),
        (
            "COMMAND DOCS get bogus GET",
            "[\"get\", [\"summary\", \"Returns a string.\", \"group\", \"string\", \"arguments\", \
             [[\"name\", \"key\", \"type\", \"key\", \"display_text\", \"key\", \
             \"key_spec_index\", 0]]]]",
        ),
    ]);
}

#[test]
fn memory_usage_follows_the_value() {
    each_setup(|server| {
        let mut client = server.connect();
        client.check(&[("MEMORY USAGE k", "nil"), (&format!("SET k {}", "v".repeat(9000)), "OK")]);
        let bytes: usize = client.run("MEMORY USAGE k SAMPLES 0").parse().unwrap();
        assert!((9000..12_000).contains(&bytes), "{bytes}");
    });
}

#[test]
fn debug_is_locked_by_default() {
    each_setup(|server| {
        assert!(server.connect().run("DEBUG HELP").starts_with("-ERR DEBUG command not allowed"));
    });
}

#[test]
fn active_expiry_can_be_paused() {
    each_setup_with(&["--enable-debug-command", "local"], |server| {
        let mut client = server.connect();
        client.check(&[
            ("DEBUG SET-ACTIVE-EXPIRE 0", "OK"),
            ("SET k v PX 1", "OK"),
            ("DEBUG SLEEP 0.1", "OK"),
            ("DBSIZE", "1"),
            ("DEBUG SET-ACTIVE-EXPIRE 1", "OK"),
        ]);
        eventually(|| client.run("DBSIZE") == "0");
    });
}

#[test]
fn shutdown_exits_cleanly_unless_it_cannot_do_as_asked() {
    each_setup(|server| {
        let mut client = server.connect();
        std::fs::create_dir(server.dir.path().join("dump.rdb")).unwrap();
        assert!(client.run("SHUTDOWN SAVE").starts_with("-ERR Errors trying to SHUTDOWN."));
        client.check(&[
            ("SHUTDOWN ABORT", "-ERR No shutdown in progress."),
            ("SHUTDOWN SAVE NOSAVE", "-ERR syntax error"),
        ]);
        client.send("SHUTDOWN NOSAVE NOW");
        eventually(|| server.process.try_wait().unwrap().is_some());
        assert!(server.process.wait().unwrap().success());
    });
}
