//! Users and their rights.

mod round_trip;

use std::fs;

use tempfile::TempDir;

use crate::harness::{Client, Server, eventually};

const NO_KEY: &str = "-NOPERM No permissions to access a key";
const NO_CHANNEL: &str = "-NOPERM No permissions to access a channel";
const WRONG_PASSWORD: &str = "-WRONGPASS invalid username-password pair or user is disabled.";
const NO_AUTH: &str = "-NOAUTH Authentication required.";

/// A server, an administrator, and a client logged in as `ann`, who has `rules`.
fn with_ann(rules: &str) -> (Server, Client, Client) {
    let server = Server::start(&[]);
    let (mut admin, mut ann) = (server.connect(), server.connect());
    admin.check(&[(&format!("ACL SETUSER ann on >secret {rules}"), "OK")]);
    ann.check(&[("AUTH ann secret", "OK")]);
    (server, admin, ann)
}

fn no_command(name: &str) -> String {
    format!("-NOPERM User ann has no permissions to run the '{name}' command")
}

/// A directory with one file in it, and that file's path.
fn file_with(text: &str) -> (TempDir, String) {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("file").to_str().unwrap().to_owned();
    fs::write(&path, text).unwrap();
    (dir, path)
}

fn is_gone(admin: &mut Client) -> bool {
    admin.run("CLIENT LIST USER ann") == r#""""#
}

#[test]
fn later_command_rules_override_earlier_ones() {
    let (_server, _, mut ann) =
        with_ann("~* +@string -append +config -config|set +select|1 -@dangerous +config|get");
    ann.check(&[
        ("SET k v", "OK"),
        ("APPEND k v", &no_command("append")),
        ("LPUSH l v", &no_command("lpush")),
        ("CONFIG GET hz", r#"["hz", "10"]"#),
        ("CONFIG RESETSTAT", &no_command("config|resetstat")),
        ("SELECT 1", "OK"),
        ("SELECT 2", &no_command("select")),
    ]);
}

#[test]
fn a_key_needs_the_rights_for_what_the_request_does_with_it() {
    let (_server, _, mut ann) = with_ann("+@all %R~r* %W~w* ~both");
    ann.check(&[
        ("GET r", "nil"),
        ("SET r v", NO_KEY),
        ("SET w v", "OK"),
        ("SET w v GET", NO_KEY),
        ("STRLEN w", "1"),
        ("STRLEN other", NO_KEY),
        ("INCR w", NO_KEY),
        ("INCR both", "1"),
        ("BITFIELD r GET u8 0", "[0]"),
        ("BITFIELD r GET u8 0 SET u8 0 1", NO_KEY),
        ("COPY r w2", "0"),
        ("COPY w both", NO_KEY),
        ("MGET r both other", NO_KEY),
        ("ZUNIONSTORE w3 2 r other", NO_KEY),
        ("SORT r STORE other", NO_KEY),
    ]);
}

#[test]
fn a_request_must_fit_within_one_selector() {
    let (_server, _, mut ann) = with_ann("+mget ~a (+mget +set ~b)");
    ann.check(&[
        ("MGET a", "[nil]"),
        ("MGET b", "[nil]"),
        ("MGET a b", NO_KEY),
        ("SET a v", NO_KEY),
        ("SET b v", "OK"),
    ]);
}

#[test]
fn sort_patterns_need_the_right_to_read_every_key() {
    let (_server, mut admin, mut ann) = with_ann("+sort ~list ~w*");
    let denied =
        |name| format!("-ERR {name} option of SORT denied due to insufficient ACL permissions.");
    ann.check(&[
        ("SORT list BY nothing", "[]"),
        ("SORT list BY w*", &denied("BY")),
        ("SORT list GET w*", &denied("GET")),
    ]);
    admin.check(&[("ACL SETUSER ann (+get %R~*)", "OK")]);
    ann.check(&[("SORT list BY w*", &denied("BY"))]);
    admin.check(&[("ACL SETUSER ann %R~*", "OK")]);
    ann.check(&[("SORT list BY w* GET w*", "[]")]);
}

#[test]
fn a_subscriber_is_dropped_when_it_loses_a_channel() {
    let (_server, mut admin, mut ann) = with_ann("+@all &news.* &chat");
    ann.check(&[
        ("PUBLISH other m", NO_CHANNEL),
        ("SUBSCRIBE chat other", NO_CHANNEL),
        ("PSUBSCRIBE news.a*", NO_CHANNEL),
        ("PSUBSCRIBE news.*", r#"["psubscribe", "news.*", 1]"#),
    ]);
    admin.check(&[("ACL SETUSER ann resetchannels &news.*", "OK"), ("PUBLISH news.1 m", "1")]);
    admin.check(&[("ACL SETUSER ann resetchannels &chat", "OK"), ("PUBLISH news.1 m", "0")]);
    assert!(is_gone(&mut admin));
}

#[test]
fn a_change_reaches_queued_and_blocked_commands() {
    let (server, mut admin, mut ann) = with_ann("+@all ~* &*");
    let mut blocked = server.connect();
    blocked.check(&[("AUTH ann secret", "OK")]);
    blocked.send("BLPOP list 0");
    eventually(|| admin.run("INFO clients").contains("blocked_clients:1"));
    ann.check(&[("MULTI", "OK"), ("SET k v", "QUEUED"), ("PING", "QUEUED")]);
    admin.check(&[("ACL SETUSER ann resetkeys", "OK"), ("LPUSH list x", "1"), ("LLEN list", "1")]);
    assert_eq!(blocked.reply(), NO_KEY);
    assert!(ann.run("EXEC").ends_with("no permission to touch the specified keys, PONG]"));
    admin.check(&[("EXISTS k", "0")]);
}

#[test]
fn deleting_a_user_or_killing_by_name_closes_its_connections() {
    for command in ["ACL DELUSER ann nobody", "CLIENT KILL USER ann"] {
        let (_server, mut admin, _ann) = with_ann("+@all");
        assert!(!is_gone(&mut admin));
        admin.check(&[(command, "1")]);
        assert!(is_gone(&mut admin));
    }
}

#[test]
fn requirepass_is_the_default_users_password() {
    let server = Server::start(&["--requirepass", "one"]);
    server.connect().check(&[
        ("GET k", NO_AUTH),
        ("AUTH default one", "OK"),
        ("ACL SETUSER default >two", "OK"),
        ("AUTH two", "OK"),
        ("CONFIG SET requirepass three", "OK"),
        ("AUTH one", WRONG_PASSWORD),
        ("AUTH two", WRONG_PASSWORD),
        ("AUTH nobody three", WRONG_PASSWORD),
        ("ACL SETUSER default off nopass", "OK"),
        ("AUTH default three", WRONG_PASSWORD),
        ("RESET", "RESET"),
        ("GET k", NO_AUTH),
    ]);
}

#[test]
fn a_bad_rule_changes_nothing() {
    let (_server, mut admin, _) = with_ann("+get ~a");
    let before = admin.run("ACL LIST");
    for rule in ["+nothing", "'+select|a b'", "'(~a) +get)'", "(+get", "<other", "#00", "%X~a"] {
        assert!(admin.run(&format!("ACL SETUSER ann reset {rule}")).starts_with("-ERR"), "{rule}");
    }
    assert_eq!(admin.run("ACL LIST"), before);
}

#[test]
fn the_log_counts_repeats_in_one_entry_and_holds_no_password() {
    let (_server, mut admin, mut ann) = with_ann("+get");
    ann.check(&[("GET k", NO_KEY), ("AUTH ann hunter2", WRONG_PASSWORD), ("GET k", NO_KEY)]);
    let log = admin.run("ACL LOG");
    let latest =
        r#"[["count", 2, "reason", "key", "context", "toplevel", "object", "k", "username", "ann""#;
    assert!(log.starts_with(latest) && log.contains(r#""count", 1, "reason", "auth""#), "{log}");
    assert!(!log.contains("hunter2"));
    assert!(admin.run("INFO stats").contains("acl_access_denied_key:2"));
    admin.check(&[
        ("ACL DRYRUN ann GET k", r#""User ann has no permissions to access the \'k\' key""#),
        ("ACL LOG RESET", "OK"),
        ("ACL LOG", "[]"),
    ]);
}

#[test]
fn an_untidy_acl_file_loads_and_a_bad_one_changes_nothing() {
    let (_dir, path) =
        file_with("\u{feff}# users\r\n\r\nUSER\tann  ON >a'b ( +get ~k ) -module\r\n");
    let server = Server::start(&["--aclfile", &path, "--requirepass", "root"]);
    let mut admin = server.connect();
    admin.check(&[("PING", NO_AUTH), ("AUTH root", "OK"), ("ACL SETUSER bob +get", "OK")]);
    server.connect().check(&[("AUTH ann \"a'b\"", "OK"), ("GET k", "nil")]);
    let users = admin.run("ACL LIST");
    admin.check(&[("ACL SAVE", "OK"), ("ACL DELUSER bob", "1"), ("ACL LOAD", "OK")]);
    assert_eq!(admin.run("ACL LIST"), users);

    fs::write(&path, "user eve on\nuser ann on hunter2\n").unwrap();
    let error = admin.run("ACL LOAD");
    assert!(error.contains("file:2: bad rule for user 'ann'") && !error.contains("hunter2"));
    assert_eq!(admin.run("ACL LIST"), users);
}

#[test]
fn config_rewrite_writes_users_back_and_leaves_unchanged_ones_alone() {
    let (_dir, path) = file_with("user ann on >secret +get\nuser bob on +get\nuser eve on\n");
    let start = || Server::start_from(&path);
    let server = start();
    let mut admin = server.connect();
    admin.check(&[
        ("ACL SETUSER bob '~a\"b' (+set ~k)", "OK"),
        ("ACL DELUSER eve", "1"),
        ("CONFIG REWRITE", "OK"),
    ]);
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.starts_with("user ann on >secret +get\n") && !text.contains("user default"));
    assert_eq!(start().connect().run("ACL LIST"), admin.run("ACL LIST"));
}

#[test]
fn a_bad_user_stops_the_start_with_its_place() {
    for (text, expected) in [
        ("hz 5\nuser ann +gte", "file:2: bad rule '+gte' for user 'ann'"),
        ("user ann\nuser ann", "file:2: Duplicate user 'ann'"),
        ("user ann\naclfile users.acl", "not both"),
        ("aclfile missing.acl", "missing.acl': No such file"),
    ] {
        let (_dir, path) = file_with(text);
        let mut server = Server::spawn(|command| _ = command.args(["--include", &path]));
        assert!(!server.process.wait().unwrap().success());
        assert!(server.log().contains(expected), "{}", server.log());
    }
}

#[test]
fn scripts_are_held_to_their_callers_rules() {
    let (_server, mut admin, mut ann) = with_ann("+eval +@read +set +sort +publish ~mine");
    let mut call = |request: &str| ann.run(&format!("EVAL \"return redis.pcall({request})\" 0"));
    let failure = |reason: &str| reason.replace("-NOPERM", "-ERR ACL failure in script:");
    assert_eq!(call("'SET', 'mine', 1"), "OK");
    assert_eq!(call("'SET', 'other', 1"), failure(NO_KEY));
    assert_eq!(call("'PUBLISH', 'news', 1"), failure(NO_CHANNEL));
    assert_eq!(call("'DEL', 'mine'"), failure(&no_command("del")));
    assert!(call("'SORT', 'mine', 'GET', 'other*'").contains("GET option of SORT denied"));
    ann.check(&[("EVAL 'return 1' 1 other", NO_KEY), ("EVAL_RO '' 0", &no_command("eval_ro"))]);
    assert!(admin.run("ACL LOG").contains(r#""context", "lua", "object", "del""#));
}

#[test]
fn any_user_survives_being_saved() {
    const RULES: &str = "on off nopass resetpass reset >a >b <a clearselectors allkeys resetkeys ~* ~a \
        ~b* ~ ~a) %R~* %W~* %R~a %W~a %RW~* %W &* &a &[ab] & resetchannels allchannels +@all -@all \
        +@read -@read +@write -@slow +@slow -@admin +get -get +set +config -config +config|get \
        -config|get +select|a +select -select +get|1 -module +publish ( ( ) ) (~a +get) (+@all)";
    let rules: Vec<_> = RULES.split(' ').map(str::as_bytes).collect();
    let arguments = ["a", "b", "bb", "", "1", "get", "store", "*"].map(str::as_bytes);
    let mut rng = fastrand::Rng::with_seed(7);
    let mut draw = |words: &[&'static [u8]], most| -> Vec<_> {
        (0..rng.usize(1..most)).map(|_| words[rng.usize(..words.len())]).collect()
    };
    let accepted = (0..2000).filter(|_| round_trip::check(&draw(&rules, 12), &draw(&arguments, 5)));
    assert!(accepted.count() > 400);
}
