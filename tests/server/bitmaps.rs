use crate::harness::check;

#[test]
fn bits_are_set_counted_and_found_in_a_long_string() {
    check(&[
        ("setbit k 1000003 1", "0"),
        ("setbit k 1000003 1", "1"),
        ("setbit k 9 1", "0"),
        ("getbit k 4294967295", "0"),
        ("setbit k 4294967296 1", "-ERR bit offset is not an integer or out of range"),
        ("bitcount k", "2"),
        ("bitcount k 10 -1 bit", "1"),
        ("bitpos k 1 2", "1000003"),
        ("bitpos k 1 10 1000002 bit", "-1"),
    ]);
}

#[test]
fn a_search_for_a_clear_bit_passes_the_end_only_if_it_names_none() {
    check(&[(r#"set k "\xff""#, "OK"), ("bitpos k 0", "8"), ("bitpos k 0 0 -1", "-1")]);
}

#[test]
fn bitop_pads_short_sources_and_stores_no_empty_result() {
    check(&[
        ("mset a abc b C", "OK"),
        ("bitop and a a b", "3"),
        ("get a", r#""A\x00\x00""#),
        ("bitop not a missing", "0"),
        ("exists a", "0"),
    ]);
}

#[test]
fn bitfield_checks_every_step_before_it_runs_any() {
    check(&[
        ("bitfield k set u8 0 1 get u8", "-ERR syntax error"),
        (
            "bitfield k get i64 #288230376151711744",
            "-ERR bit offset is not an integer or out of range",
        ),
        ("bitfield_ro k set u8 0 1", "-ERR BITFIELD_RO only supports the GET subcommand"),
        ("exists k", "0"),
        ("bitfield k set u8 #1 250 incrby u8 8 10 overflow sat incrby i8 8 200", "[0, 4, 127]"),
        ("bitfield k overflow fail incrby i8 8 1 get u4 12", "[nil, 15]"),
        ("bitfield k overflow sat set i8 8 -9223372036854775808 get i8 8", "[127, -128]"),
    ]);
}
