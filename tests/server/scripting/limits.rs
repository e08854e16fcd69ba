//! Memory, recursion, replies and the cache are bounded, and the server goes on afterwards.

use super::{RETURN_1, check_scripts};
use crate::harness::Server;

const NO_MEMORY: &str = "-ERR not enough memory for Lua, see lua-memory-limit";

#[test]
fn memory_is_limited_and_given_back() {
    let server = Server::start(&["--lua-memory-limit", "8mb"]);
    let mut client = server.connect();
    client.store(b"big", &vec![b'x'; 9 << 20]);
    for script in [
        "local all = {} for i = 1, 1e9 do all[i] = {} end",
        "return #('x'):rep(1e9)",
        "return #redis.call('get', 'big')",
    ] {
        assert!(client.eval(script).starts_with(NO_MEMORY), "{script}");
        assert!(client.statistic("used_memory_lua") < 1 << 20, "{script}");
    }
    client.check_scripts(&[(
        "return {pcall(redis.call, 'get', 'big'), redis.call('strlen', 'big')}",
        "[nil, 9437184]",
    )]);
    client.write(&super::Client::encode(&[&b"eval"[..], b"return 1", b"0", &vec![b'x'; 9 << 20]]));
    assert_eq!(client.reply(), NO_MEMORY);
    client.check(&[("config set lua-memory-limit 64mb", "OK")]);
    assert_eq!(client.eval("return #redis.call('get', 'big')"), "9437184");
    client.write(&super::Client::encode(&[&b"eval"[..], b"return 1", b"0", &vec![b'x'; 9 << 20]]));
    assert_eq!(client.reply(), "1");
    assert!(client.statistic("used_memory_lua") < 1 << 20);
}

#[test]
fn one_scripts_garbage_does_not_fail_the_next() {
    let server = Server::start(&["--lua-memory-limit", "2mb"]);
    let mut client = server.connect();
    let fill = "local all pcall(function() while true do all = {all} end end) return 1";
    client.eval(fill);
    assert_eq!(client.eval("return #('x'):rep(5e5)"), "500000");
}

#[test]
fn a_closure_that_memory_ran_out_for_is_freed_whole() {
    let server = Server::start(&["--lua-memory-limit", "1mb"]);
    let mut client = server.connect();
    let names = (0..59).map(|number| format!("v{number}")).collect::<Vec<_>>().join(", ");
    let script = format!(
        "local function link(last) local {names} return function() return last, {names} end end
         local function fill() local all while true do all = link(all) end end
         local ballast = {{}}
         while collectgarbage('count') < 820 do
           ballast[#ballast + 1] = ('x'):rep(1e4) .. #ballast
           collectgarbage()
         end
         for round = 1, 150 do coroutine.resume(coroutine.create(fill)) collectgarbage() end
         return #ballast > 0"
    );
    // Freed by the wrong size, it overlaps other objects, and the collector hangs or crashes.
    assert_eq!(client.eval(&script), "1");
}

#[test]
fn a_library_that_runs_out_of_memory_leaves_it_to_the_others() {
    let server = Server::start(&["--lua-memory-limit", "2mb"]);
    let mut client = server.connect();
    let modest = "redis.register_function('modest', function() return #('x'):rep(1e4) end)";
    let greedy = "local all redis.register_function('greedy', function() return all end)
                  while true do all = {all} end";
    client.load_library("modest", modest);
    assert!(client.load_library("greedy", greedy).starts_with("-ERR Error registering"));
    client.check(&[("fcall modest 0", "10000")]);
}

#[test]
fn endless_recursion_is_an_error() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    for body in [
        "return 1 + f()",
        "string.gsub('a', 'a', f)",
        "string.gsub('a', 'a', setmetatable({}, {__index = f}))",
        "table.sort({1, 2}, f)",
        "coroutine.wrap(f)()",
        "error(select(2, coroutine.resume(coroutine.create(f))), 0)",
        "string.format('%s', setmetatable({}, {__tostring = f}))",
        "load(f)",
        "loadstring('local function g() return 1 + g() end g()')()",
    ] {
        let reply = client.eval(&format!("local function f() {body} end f()"));
        assert!(reply.contains("stack overflow"), "{body} gave {reply}");
    }
}

#[test]
fn a_small_value_cannot_make_a_vast_reply_or_request() {
    const TOO_LARGE: &str = "-ERR the script's reply is too large";
    Server::start(&["--lua-memory-limit", "8mb", "--client-query-buffer-limit", "2mb"])
        .connect()
        .check_scripts(&[
            ("local t = {} for i = 1, 40 do t = {t, t, 1, 2, 3, 4, 5, 6, 7, 8} end return t", TOO_LARGE),
            ("local s = ('x'):rep(1e6) return {s, s, s, s, s, s, s, s, s}", TOO_LARGE),
            (
                "local s = ('x'):rep(1e6) return redis.call('rpush', 'list', s, s, s)",
                "-ERR Lua redis lib command arguments exceed proto-max-bulk-len or client-query-buffer-limit",
            ),
        ]);
}

#[test]
fn a_cycle_in_a_result_is_cut() {
    let expected = "[".repeat(1000) + "-ERR reached lua stack limit" + &"]".repeat(1000);
    check_scripts(&[("local t = {} t[1] = t return t", &expected)]);
}

#[test]
fn eval_keeps_the_latest_scripts_and_script_load_keeps_all() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.eval("return 0");
    let loaded = client.run("script load 'return 0'");
    for number in 1..=700 {
        client.eval(&format!("return {number}"));
        client.eval("return 1");
    }
    assert_eq!(client.statistic("number_of_cached_scripts"), 501);
    assert_eq!(client.statistic("evicted_scripts"), 200);
    let return_2 = "7f923f79fe76194c868d7e1d0820de36700eb649";
    client.check(&[(&format!("script exists {loaded} {RETURN_1} {return_2}"), "[1, 1, 0]")]);
}

#[test]
fn big_scripts_are_evicted_before_they_fill_memory() {
    let server = Server::start(&["--lua-memory-limit", "4mb"]);
    let mut client = server.connect();
    for number in 0..100 {
        let script = format!("return #'{number:03}{}'", "x".repeat(99_997));
        assert_eq!(client.eval(&script), "100000");
    }
}
