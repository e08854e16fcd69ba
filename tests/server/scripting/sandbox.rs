//! What a script cannot reach, and cannot leave behind for another.

use super::check_scripts;
use crate::harness::Server;

#[test]
fn the_machine_is_out_of_reach() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    let missing =
        "io debug ffi jit package require module dofile loadfile print getfenv setfenv newproxy";
    for name in missing.split(' ') {
        let error = "Script attempted to access nonexistent global variable";
        assert_eq!(
            client.eval(&format!("return {name}")),
            format!("-ERR user_script:1: {error} '{name}'")
        );
    }
    client.check_scripts(&[
        ("local all = {} for name in pairs(os) do all[#all + 1] = name end return all", r#"["clock"]"#),
        ("return loadstring(string.dump(function() end)) == nil", "1"),
        ("local code = string.dump(function() end) return load(function() local c = code code = nil return c end) == nil", "1"),
        ("return loadstring('return 1LL') == nil and loadstring('#\"\\nreturn 2i') == nil", "1"),
        ("return {pcall(loadstring('return os.exit'))}", "[1]"),
    ]);
}

#[test]
fn no_script_changes_what_another_sees() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    for attempt in [
        "leak = 1",
        "tostring = nil",
        "redis.call = nil",
        "string.len = nil",
        "cjson.encode = nil",
        "rawset(_G, 'leak', 1)",
        "rawset(redis, 'call', 1)",
        "table.insert(math, 1)",
        "setmetatable(_G, nil)",
        "setmetatable(string, {})",
        "getmetatable(_G).__index = {}",
        "getmetatable('').__index = {}",
        "getmetatable('').__index.len = nil",
        "select(2, pairs(redis)).call = nil",
        "rawget(_G, 'redis').call = nil",
        "loadstring('leak = 1')()",
        "coroutine.wrap(function() leak = 1 end)()",
    ] {
        let reply = client.eval(attempt);
        assert!(reply.ends_with("Attempt to modify a readonly table"), "{attempt} gave {reply}");
    }
    client
        .check_scripts(&[("return {('ab'):len(), rawget(_G, 'leak') == nil, #math}", "[2, 1, 0]")]);
}

#[test]
fn settings_end_with_the_script() {
    check_scripts(&[
        ("cjson.encode_number_precision(2) return cjson.encode(1.2345)", r#""1.2""#),
        ("return cjson.encode(1.2345)", r#""1.2345""#),
        ("math.randomseed(10) KEYS[1] = 'left' collectgarbage('stop')", "nil"),
        ("return {#KEYS, math.random(1e6) == 878852 and math.random(1e6) == 795807}", "[0, nil]"),
        ("for i = 1, 1e5 do local garbage = {i} end return collectgarbage('count') < 2000", "1"),
    ]);
}

#[test]
fn keys_and_arguments_start_clean() {
    let look =
        "return {next(KEYS) == nil, next(ARGV) == nil, getmetatable(KEYS) == nil, ARGV.x == nil}";
    let server = Server::start(&[]);
    for meddling in [
        "KEYS[0], KEYS[1], KEYS.x, ARGV[9], ARGV[KEYS] = 1, 2, 3, 4, 5",
        "setmetatable(KEYS, {__metatable = false})",
        "setmetatable(ARGV, {__index = function() return 1 end})",
        "for i = 1, 1e6 do ARGV[i] = i end",
    ] {
        server.connect().check_scripts(&[(meddling, "nil"), (look, "[1, 1, 1, 1]")]);
    }
}

#[test]
fn a_message_for_the_log_stays_on_its_line() {
    let server = Server::start(&[]);
    server.connect().eval("redis.log(redis.LOG_WARNING, 'one\\ntwo', 3)");
    crate::harness::eventually(|| server.log().contains("one two 3\n"));
}
