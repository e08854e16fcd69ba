//! Scripts that run long: BUSY, the KILL commands, and stopping the server.

use rustix::process::Signal;

use crate::harness::{Client, Server, each_setup_with, eventually};

const IMPATIENT: [&str; 2] = ["--busy-reply-threshold", "1"];
const KILLED: &str = "-ERR Script killed by user with SCRIPT KILL...";

fn busy(family: &str) -> String {
    format!(
        "-BUSY Redis is busy running a script. You can only call {family} KILL or SHUTDOWN NOSAVE."
    )
}

/// Returns a new client that has been told BUSY.
fn wait_until_busy(server: &Server, family: &str) -> Client {
    let mut client = server.connect();
    eventually(|| client.run("ping") == busy(family));
    client
}

#[test]
fn a_script_that_has_not_written_can_be_killed_however_it_loops() {
    each_setup_with(&IMPATIENT, |server| {
        let mut runner = server.connect();
        for script in [
            "while true do end",
            "while true do redis.call('get', 'k') end",
            "local function spin() while true do end end while true do pcall(spin) end",
            "local function spin() while true do end end while true do xpcall(spin, spin) end",
            "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
            "local function again() return again() end again()",
            "table.sort({1, 2}, function() while true do end end)",
        ] {
            runner.send_script(script);
            let mut other = wait_until_busy(server, "SCRIPT");
            runner.send("echo behind");
            other.check(&[("function kill", &busy("SCRIPT")), ("script kill", "OK")]);
            assert!(runner.reply().starts_with(KILLED), "{script}");
            assert_eq!(runner.reply(), r#""behind""#);
            other.check(&[("script kill", "-NOTBUSY No scripts in execution right now.")]);
        }
        assert_eq!(runner.eval("return 1"), "1");
    });
}

#[test]
fn a_script_that_has_written_yields_only_to_shutdown_nosave() {
    let flags = [&IMPATIENT[..], &["--appendonly", "yes"]].concat();
    each_setup_with(&flags, |server| {
        let mut runner = server.connect();
        runner.check(&[("set whole 1", "OK")]);
        runner.send_script("redis.call('set', 'half', 1) while true do pcall(error) end");
        let mut other = wait_until_busy(server, "SCRIPT");
        assert!(other.run("script kill").starts_with("-UNKILLABLE"));
        other.check(&[("shutdown", &busy("SCRIPT"))]);
        other.send("shutdown nosave");
        assert_eq!(server.wait_for_exit(), Some(0));

        let dir = server.dir.path().to_str().unwrap();
        let restarted = Server::start(&["--appendonly", "yes", "--dir", dir]);
        restarted.connect().check(&[("keys *", r#"["whole"]"#)]);
    });
}

#[test]
fn a_signal_stops_a_script_that_can_be_stopped_and_then_the_server() {
    each_setup_with(&IMPATIENT, |server| {
        let mut runner = server.connect();
        runner.send_script("while true do end");
        wait_until_busy(server, "SCRIPT");
        server.send_signal(Signal::TERM);
        assert_eq!(server.wait_for_exit(), Some(0));
    });
}

#[test]
fn a_long_script_ends_as_usual_if_left_alone() {
    each_setup_with(&IMPATIENT, |server| {
        let script = "redis.call('set', 'brief', 'here', 'px', 1) local start = os.clock()
                      while os.clock() - start < 0.03 do end return redis.call('get', 'brief')";
        let mut client = server.connect();
        assert_eq!(client.eval(script), r#""here""#);
        client.check(&[("get brief", "nil")]);
    });
}

#[test]
fn another_clients_watch_expires_no_key_under_a_long_script() {
    let server = Server::start(&IMPATIENT);
    let mut runner = server.connect();
    runner.check(&[("multi", "OK"), ("set brief here px 1", "QUEUED")]);
    runner.send_script("while redis.call('get', 'brief') do end");
    assert_eq!(runner.reply(), "QUEUED");
    runner.send("exec");
    let mut other = wait_until_busy(&server, "SCRIPT");
    other.check(&[("watch brief", "OK"), ("ping", &busy("SCRIPT")), ("script kill", "OK")]);
    assert!(runner.reply().contains(KILLED));
}

#[test]
fn a_long_function_shows_in_the_statistics_and_has_its_own_kill() {
    each_setup_with(&IMPATIENT, |server| {
        let mut runner = server.connect();
        runner
            .load_library("slow", "redis.register_function('spin', function() while 1 do end end)");
        runner.send("fcall SPIN 1 key");
        let mut other = wait_until_busy(server, "FUNCTION");
        let running =
            r#"["running_script", ["name", "spin", "command", ["fcall", "SPIN", "1", "key"]"#;
        assert!(other.run("function stats").starts_with(running));
        other.check(&[("script kill", &busy("FUNCTION")), ("function kill", "OK")]);
        assert_eq!(runner.reply(), format!("{KILLED} script: spin, on @user_function:2."));
    });
}
