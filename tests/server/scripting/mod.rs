//! EVAL and FCALL: values, errors, flags and the cache.

mod busy;
mod functions;
mod limits;
mod sandbox;

use crate::harness::{Client, Server, check, each_setup};

impl Client {
    fn send_script(&mut self, script: &str) {
        self.write(&Self::encode(&["eval", script, "0"]));
    }

    /// Runs a script. An error loses the part that names the script.
    fn eval(&mut self, script: &str) -> String {
        self.send_script(script);
        let reply = self.reply();
        reply.rsplit_once(" script: ").map_or(&*reply, |(error, _)| error).to_owned()
    }

    #[track_caller]
    fn check_scripts(&mut self, scripts: &[(&str, &str)]) {
        for (script, expected) in scripts {
            assert_eq!(self.eval(script), *expected, "in reply to {script}");
        }
    }
}

/// For what does not depend on how the server does its I/O.
#[track_caller]
fn check_scripts(scripts: &[(&str, &str)]) {
    Server::start(&[]).connect().check_scripts(scripts);
}

const RETURN_1: &str = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";

#[test]
fn a_script_gets_its_keys_and_arguments() {
    check(&[
        (r#"eval "return {KEYS, ARGV}" 2 a b c "\x00\xff""#, r#"[["a", "b"], ["c", "\x00\xff"]]"#),
        (r#"eval "return {#KEYS, #ARGV}" 0"#, "[0, 0]"),
        (r#"eval "return 1" 2 a"#, "-ERR Number of keys can't be greater than number of args"),
        (r#"eval "return 1" -1"#, "-ERR Number of keys can't be negative"),
    ]);
}

#[test]
fn numbers_reach_commands_with_all_their_digits() {
    check_scripts(&[
        ("return redis.call('echo', 7205759403792793)", r#""7205759403792793""#),
        ("return redis.call('echo', 2^60)", r#""1152921504606846976""#),
        ("return redis.call('echo', 1/3)", r#""0.3333333333333333""#),
        ("return tostring(7205759403792793)", r#""7.2057594037928e+15""#),
        ("return redis.call('decrby', 'n', 2^53)", "-9007199254740992"),
    ]);
}

#[test]
fn long_values_pass_through_whole() {
    check_scripts(&[
        ("return redis.call('mset', 'a', ('a'):rep(5e4), 'b', 'b', 'c', ('c'):rep(7e4))", "OK"),
        (
            "local got = redis.call('mget', 'a', 'none', 'b', 'c')
             return {got[1] == ('a'):rep(5e4), got[2], got[3], got[4] == ('c'):rep(7e4)}",
            r#"[1, nil, "b", 1]"#,
        ),
        (
            "for i = 1, 70000 do redis.call('rpush', 'list', i) end
             local all = redis.call('lrange', 'list', 0, -1) return {#all, all[70000]}",
            r#"[70000, "70000"]"#,
        ),
    ]);
}

#[test]
fn typed_tables_become_the_types_of_resp3() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    let script = "redis.setresp(3) return {true, false, {double = 1.5}, {map = {a = 1}}, \
                  {set = {b = true}}, {big_number = '1\\r\\n2'}, \
                  {verbatim_string = {format = 'md', string = 'x'}}}";
    assert_eq!(client.eval(script), r#"[1, 0, "1.5", ["a", 1], ["b"], "1  2", "x"]"#);
    client.run("hello 3");
    client.send_script(script);
    client.expect_bytes(
        b"*7\r\n#t\r\n#f\r\n,1.5\r\n%1\r\n$1\r\na\r\n:1\r\n~1\r\n$1\r\nb\r\n(1  2\r\n=5\r\nmd :x\r\n",
    );
    // The choice of protocol ends with the script.
    assert_eq!(client.eval("return redis.call('get', 'none') == false"), "1");
}

#[test]
fn an_error_names_the_script_and_the_line() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    for (script, error) in [
        ("\n\nreturn redis.call('nope')", "ERR Unknown Redis command called from script"),
        ("#!lua\n\nerror('boom')", "ERR user_script:3: boom"),
        ("local function f()\n\nerror({err = 'MINE no'})\nend\nf()", "MINE no"),
    ] {
        client.write(&Client::encode(&["script", "load", script]));
        let sha1 = client.reply().replace('"', "");
        let expected = format!("-{error} script: {sha1}, on @user_script:3.");
        assert_eq!(client.run(&format!("evalsha {sha1} 0")), expected);
    }
}

#[test]
fn errors_can_be_caught_and_cannot_forge_replies() {
    check_scripts(&[
        (
            "return redis.pcall('incr').err",
            r#""ERR Wrong number of args calling Redis command from script""#,
        ),
        (
            "return {pcall(redis.call, 'multi')}",
            r#"[nil, "ERR This Redis command is not allowed from script"]"#,
        ),
        (
            "return {xpcall(function() error({code = 7}) end, function(e) return e.code end)}",
            "[nil, 7]",
        ),
        (
            "return redis.call('get', {})",
            "-ERR Lua redis lib command arguments must be strings or integers",
        ),
        ("return redis.error_reply('alone')", "-ERR alone"),
        ("error({err = 'A\\r\\n+OK'})", "-A  +OK"),
        ("return redis.status_reply('a\\r\\n+OK')", "a  +OK"),
        ("error({})", "-ERR unknown error"),
    ]);
}

#[test]
fn an_error_is_counted_once_and_codes_are_bounded() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.eval("return redis.call('select', 99)");
    client.eval("return redis.pcall('select', 99)");
    assert_eq!(client.statistic("total_error_replies"), 2);
    assert!(client.run("info commandstats").contains("failed_calls=2\\r\\ncmdstat_"));
    for code in 0..300 {
        client.eval(&format!("return {{err = 'CODE{code} text'}}"));
    }
    assert_eq!(client.run("info errorstats").matches("errorstat_").count(), 128);
}

#[test]
fn source_is_read_as_lua_5_1() {
    check_scripts(&[
        (r"return '\.\x41\065\z'", r#"".x41Az""#),
        ("local goto = 1 return goto", "1"),
        ("return {math.mod(7, 4), table.getn({1, 2}), ('ab'):gfind('b')()}", r#"[3, 2, "b"]"#),
        ("return 'return redis.call()' -- it's\n", r#""return redis.call()""#),
        ("return redis.call('exists', 'a') == 1 or 5, 6", "5"),
        ("return select('#', (function() return cjson.encode_sparse_array() end)())", "3"),
        (
            "local function error(text) return 1, text end
             return {(function() return error('why') end)()}",
            r#"[1, "why"]"#,
        ),
        ("math.randomseed(10) return {math.random(1e6), math.random(1, 1e6)}", "[878852, 795807]"),
    ]);
}

#[test]
fn select_and_time_are_the_scripts_own() {
    check_scripts(&[
        ("redis.call('select', 3) return redis.call('set', 'k', 'v')", "OK"),
        ("return redis.call('exists', 'k')", "0"),
        (
            "local first, start = redis.call('time'), os.clock()
             while os.clock() - start < 0.002 do end
             return first[2] == redis.call('time')[2]",
            "1",
        ),
    ]);
}

#[test]
fn waiters_wake_after_the_script() {
    each_setup(|server| {
        let (mut waiter, mut client) = (server.connect(), server.connect());
        waiter.send("blpop jobs 0");
        crate::harness::eventually(|| client.statistic("blocked_clients") == 1);
        let script = "redis.call('lpush', 'jobs', 1) redis.call('lpush', 'jobs', 2)
                      return {redis.call('llen', 'jobs'), redis.call('blpop', 'other', 0)}";
        assert_eq!(client.eval(script), "[2, nil]");
        assert_eq!(waiter.reply(), r#"["jobs", "2"]"#);
    });
}

#[test]
fn flags_decide_what_may_run_when_memory_is_full() {
    const OOM: &str = "-OOM command not allowed when used memory > 'maxmemory'.";
    Server::start(&["--maxmemory", "1"]).connect().check_scripts(&[
        ("return redis.call('get', 'k')", "nil"),
        ("return redis.call('set', 'k', 1)", OOM),
        ("#!lua\nreturn 1", OOM),
        ("#!lua flags=no-writes\r\nreturn 1", "1"),
        ("#!lua flags=allow-oom\nreturn redis.call('set', 'k', 1)", "OK"),
        // Half of a script must not remain.
        ("redis.call('del', 'k') return redis.call('set', 'k', 2)", "OK"),
    ]);
}

#[test]
fn read_only_scripts_cannot_write() {
    const REFUSED: &str = "-ERR Write commands are not allowed from read-only scripts.";
    check(&[
        (r#"eval_ro "return redis.pcall('del', 'k')" 0"#, REFUSED),
        (r#"eval_ro "return redis.pcall('publish', 'news', 1)" 0"#, REFUSED),
        (r##"eval "#!lua flags=no-writes\nreturn redis.pcall('del', 'k')" 0"##, REFUSED),
        (
            r##"eval_ro "#!lua\nreturn 1" 0"##,
            "-ERR Can not execute a script with write flag using *_ro command.",
        ),
        (
            r##"eval "#!lua flags=fast\nreturn 1" 0"##,
            "-ERR Unexpected flag in script shebang: fast",
        ),
    ]);
}

#[test]
fn a_pause_of_writes_lets_only_declared_readers_through() {
    let server = Server::start(&[]);
    let (mut writer, mut reader) = (server.connect(), server.connect());
    reader.check(&[("client pause 600000 write", "OK")]);
    writer.send_script("return redis.call('incr', 'n')");
    crate::harness::eventually(|| reader.statistic("blocked_clients") == 1);
    assert_eq!(reader.eval("#!lua flags=no-writes\nreturn redis.call('exists', 'n')"), "0");
    reader.check(&[("client unpause", "OK")]);
    assert_eq!(writer.reply(), "1");
}

#[test]
fn scripts_are_cached_until_a_flush() {
    check(&[
        (&format!("evalsha {RETURN_1} 0"), "-NOSCRIPT No matching script. Please use EVAL."),
        (r#"eval "return 1" 0"#, "1"),
        (&format!("evalsha_ro {} 0", RETURN_1.to_uppercase()), "1"),
        (&format!("script exists {RETURN_1} other"), "[1, 0]"),
        ("script flush async", "OK"),
        (&format!("script exists {RETURN_1}"), "[0]"),
    ]);
}

#[test]
fn the_log_gets_a_scripts_effects_as_one_transaction() {
    let server = Server::start(&["--appendonly", "yes", "--appendfsync", "always"]);
    server.connect().eval(
        "redis.call('sadd', 'set', 'only') redis.call('spop', 'set')
         redis.set_repl(redis.REPL_NONE) redis.call('set', 'unlogged', 1)
         redis.set_repl(redis.REPL_ALL) redis.call('incr', 'n') error('late')",
    );
    let log = std::fs::read_dir(server.dir.path().join("appendonlydir")).unwrap();
    let log = log.map(|file| file.unwrap().path()).find(|path| path.extension().unwrap() == "aof");
    let log = std::fs::read_to_string(log.unwrap()).unwrap().to_lowercase();
    let words: Vec<_> = log.lines().filter(|line| !line.starts_with(['*', '$'])).collect();
    assert_eq!(words.join(" "), "select 0 multi sadd set only srem set only incr n exec");
}
