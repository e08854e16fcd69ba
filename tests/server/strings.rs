use crate::harness::check;

#[test]
fn set_honours_its_conditions() {
    check(&[
        ("set k a xx", "nil"),
        ("set k a nx", "OK"),
        ("set k b nx get", r#""a""#),
        ("set k b ifeq x", "nil"),
        ("set k b ifeq a", "OK"),
        ("set k c ifeq b nx", "nil"),
        ("set k c xx ifeq b", "-ERR syntax error"),
        ("set k c nx xx", "-ERR syntax error"),
        ("mget k missing", r#"["b", nil]"#),
    ]);
}

#[test]
fn several_strings_are_set_all_or_none() {
    check(&[
        ("mset a 1 b", "-ERR wrong number of arguments for 'mset' command"),
        ("mset a 1 a 2", "OK"),
        ("msetnx b 1 a 3", "0"),
        ("msetex 2 a 3 b 1 xx", "0"),
        ("mget a b", r#"["2", nil]"#),
        ("msetex 2 a 4 b 5 exat 9000000000", "1"),
        ("msetex 1 b 6 keepttl", "1"),
        ("expiretime b", "9000000000"),
    ]);
}

#[test]
fn getex_and_getdel_return_the_value_they_change() {
    check(&[
        ("set k v", "OK"),
        ("getex k ex 0", "-ERR invalid expire time in 'getex' command"),
        ("getex k exat 9000000000", r#""v""#),
        ("getex k", r#""v""#),
        ("expiretime k", "9000000000"),
        ("getex k persist", r#""v""#),
        ("ttl k", "-1"),
        ("getdel k", r#""v""#),
        ("getdel k", "nil"),
    ]);
}

#[test]
fn a_counter_keeps_its_deadline_and_refuses_to_overflow() {
    check(&[
        ("set n 9223372036854775806 exat 9000000000", "OK"),
        ("incr n", "9223372036854775807"),
        ("incr n", "-ERR increment or decrement would overflow"),
        ("decrby n 9223372036854775807", "0"),
        ("incrbyfloat n 0.1", r#""0.1""#),
        ("incrbyfloat n 0.2", r#""0.3""#),
        ("decr n", "-ERR value is not an integer or out of range"),
        ("expiretime n", "9000000000"),
        ("incrbyfloat new inf", "-ERR increment would produce NaN or Infinity"),
        ("exists new", "0"),
    ]);
}

#[test]
fn parts_of_a_string_are_read_and_written() {
    check(&[
        (r#"setrange k 5 """#, "0"),
        ("setrange k 536870912 x", "-ERR string exceeds maximum allowed size (proto-max-bulk-len)"),
        ("exists k", "0"),
        ("setrange k 1 ab", "3"),
        ("append k c", "4"),
        ("getrange k -9223372036854775808 9223372036854775807", r#""\x00abc""#),
        ("getrange k -50 -100", r#""""#),
        ("setrange k 9999 z", "10000"),
        ("substr k -1 -1", r#""z""#),
    ]);
}

#[test]
fn lcs_lists_its_runs_and_refuses_strings_too_big() {
    check(&[
        ("mset a ringbuffer b stringoffer", "OK"),
        ("lcs a b", r#""ringffer""#),
        ("lcs a missing len", "0"),
        ("lcs a b idx", r#"["matches", [[[6, 9], [7, 10]], [[0, 3], [2, 5]]], "len", 8]"#),
        ("setrange a 20000 x", "20001"),
        (
            "lcs a a",
            "-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ),
    ]);
}
