//! All the data of a server, as text that two servers can be compared by.

use super::{Client, Server};

/// The strings of a flat array, still quoted. None may hold `", "`.
fn elements(array: &str) -> Vec<String> {
    let inner = array.strip_prefix("[\"").and_then(|rest| rest.strip_suffix("\"]"));
    let elements = inner.into_iter().flat_map(|inner| inner.split("\", \""));
    let mut elements: Vec<_> = elements.map(|element| format!("\"{element}\"")).collect();
    elements.sort();
    elements
}

/// Less the times of consumers, which are not logged, and the numbers of blocks.
fn stream(client: &mut Client, key: &str) -> String {
    let full = client.run(&format!("xinfo stream {key} full count 0"));
    let parts = || full.split(", ");
    let is_unlogged = |name: &str| name.ends_with("-time\"") || name.starts_with("\"radix-tree");
    let values = parts().zip(parts().skip(1)).filter(|(name, _)| !is_unlogged(name));
    values.map(|(_, value)| value).collect()
}

fn value(client: &mut Client, key: &str) -> String {
    match &*client.run(&format!("type {key}")) {
        "string" => client.run(&format!("get {key}")),
        "list" => client.run(&format!("lrange {key} 0 -1")),
        "set" => elements(&client.run(&format!("smembers {key}"))).join(" "),
        "zset" => client.run(&format!("zrange {key} 0 -1 withscores")),
        "hash" => {
            let names = elements(&client.run(&format!("hkeys {key}")));
            let (count, names) = (names.len(), names.join(" "));
            let deadlines = client.run(&format!("hpexpiretime {key} fields {count} {names}"));
            format!("{names} {} {deadlines}", client.run(&format!("hmget {key} {names}")))
        }
        "stream" => stream(client, key),
        other => panic!("no way to read a {other}"),
    }
}

/// A line for the libraries of functions, and one for each key.
pub fn state(server: &Server) -> Vec<String> {
    let (mut client, mut lines) = (server.connect(), Vec::new());
    lines.push(client.run("function list withcode"));
    for db in 0..16 {
        assert_eq!(client.run(&format!("select {db}")), "OK");
        for key in elements(&client.run("keys *")) {
            let deadline = client.run(&format!("pexpiretime {key}"));
            lines.push(format!("db{db} {key} {deadline} {}", value(&mut client, &key)));
        }
    }
    lines
}

#[track_caller]
pub fn assert_holds(server: &Server, expected: &[String]) {
    let found = state(server);
    found.iter().zip(expected).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}
