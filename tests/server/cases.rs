//! Command sequences with the very bytes that both Redis 8.8 and Valkey 9.1 reply.
//!
//! Each case starts with no keys, on a new connection. Strings in the files are Latin-1.

use serde_json::Value;

use crate::harness::{Client, each_setup};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn latin1(text: &Value) -> Vec<u8> {
    text.as_str().unwrap().chars().map(|char| u8::try_from(char).unwrap()).collect()
}

fn replay(json: &str) {
    let cases: Value = serde_json::from_str(json).unwrap();
    each_setup(|server| {
        for case in list(&cases) {
            println!("case {}", case["name"]);
            let (commands, replies) = (list(&case["commands"]), list(&case["replies"]));
            assert_eq!(commands.len(), replies.len());
            server.connect().check(&[("flushall", "OK")]);
            let mut client = server.connect();
            for (command, reply) in commands.iter().zip(replies) {
                let args: Vec<_> = list(command).iter().map(latin1).collect();
                client.write(&Client::encode(&args));
                client.expect_bytes(&latin1(reply));
            }
            client.check(&[("quit", "OK")]);
        }
    });
}

#[test]
fn everyday_uses_get_the_replies_of_redis() {
    replay(include_str!("cases/everyday.json"));
}

#[test]
fn edge_cases_get_the_replies_of_redis() {
    replay(include_str!("cases/edge-cases.json"));
}
