use crate::harness::{Client, check, each_setup};

const WRONG_TYPE: &str = "-WRONGTYPE Operation against a key holding the wrong kind of value";

#[test]
fn pushes_and_pops_work_at_both_ends() {
    check(&[
        ("lpushx l a", "0"),
        ("lpush l b a", "2"),
        ("rpush l c d e f", "6"),
        ("lpop l", r#""a""#),
        ("rpop l 2", r#"["f", "e"]"#),
        ("lpop l 0", "[]"),
        ("lpop l -1", "-ERR value is out of range, must be positive"),
        ("lmpop 2 missing l left count 9", r#"["l", ["b", "c", "d"]]"#),
        ("exists l", "0"),
        ("lmpop 0 l left", "-ERR numkeys should be greater than 0"),
        ("lmpop 9223372036854775807 l left", "-ERR syntax error"),
    ]);
}

#[test]
fn indexes_count_from_either_end_and_never_overflow() {
    check(&[
        ("rpush l a b c d", "4"),
        ("lindex l -4", r#""a""#),
        ("lindex l -9223372036854775808", "nil"),
        ("lset l -1 z", "OK"),
        ("lset l 4 z", "-ERR index out of range"),
        ("lset l 9223372036854775806 z", "-ERR index out of range"),
        ("lrange l -9223372036854775808 9223372036854775807", r#"["a", "b", "c", "z"]"#),
        ("lrange l 0 -5", "[]"),
        ("ltrim l 1 -2", "OK"),
        ("lrange l 0 -1", r#"["b", "c"]"#),
        ("ltrim l 1 0", "OK"),
        ("exists l", "0"),
    ]);
}

#[test]
fn searches_go_in_either_direction() {
    check(&[
        ("rpush l x a x b x", "5"),
        ("lpos l x rank 2", "2"),
        ("lpos l x rank -1 count 0", "[4, 2, 0]"),
        ("lpos l x rank -2 count 0 maxlen 3", "[2]"),
        ("lpos l y", "nil"),
        ("linsert l after x y", "6"),
        ("linsert l before missing y", "-1"),
        ("lrem l -2 x", "2"),
        ("lrange l 0 -1", r#"["x", "y", "a", "b"]"#),
    ]);
}

#[test]
fn a_refused_move_takes_nothing() {
    check(&[
        ("rpush l a", "1"),
        ("set s v", "OK"),
        ("lmove l s left left", WRONG_TYPE),
        ("rpoplpush missing s", "nil"),
        ("lrange l 0 -1", r#"["a"]"#),
    ]);
}

#[test]
fn rotating_a_single_element_keeps_the_key_and_its_deadline() {
    check(&[
        ("rpush l a", "1"),
        ("pexpireat l 99999999999999", "1"),
        ("rpoplpush l l", r#""a""#),
        ("lrange l 0 -1", r#"["a"]"#),
        ("pexpiretime l", "99999999999999"),
    ]);
}

#[test]
fn the_limit_decides_when_a_list_is_packed() {
    check(&[
        ("config set list-max-listpack-size 4", "OK"),
        ("rpush l a b c d", "4"),
        ("object encoding l", r#""listpack""#),
        ("rpush l e", "5"),
        ("object encoding l", r#""quicklist""#),
        ("ltrim l 1 2", "OK"),
        ("object encoding l", r#""listpack""#),
        ("lrange l 0 -1", r#"["b", "c"]"#),
    ]);
}

#[test]
fn elements_of_any_length_move_intact() {
    each_setup(|server| {
        let mut client = server.connect();
        for len in [0, 4095, 4096, 1 << 20] {
            let element = "e".repeat(len);
            client.write(&Client::encode(&["rpush", "from", &element]));
            assert_eq!(client.reply(), "1");
            let quoted = format!("\"{element}\"");
            client.check(&[("lmove from to left right", &quoted), ("lindex to -1", &quoted)]);
        }
    });
}
