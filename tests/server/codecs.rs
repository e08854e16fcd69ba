//! The libraries that scripts have. Their finer points are tested beside them.

use crate::harness::check;

fn eval(script: &str) -> String {
    format!("eval \"{script}\" 0")
}

#[test]
fn a_document_passes_through_every_codec() {
    check(&[
        (r#"set job '{"tries": 1, "tags": ["a", null]}'"#, "OK"),
        (
            &eval(
                "local job = cjson.decode(redis.call('get', 'job')) \
                 job.tries = bit.lshift(job.tries, 4) \
                 local packed = cmsgpack.pack(job) \
                 local framed = struct.pack('>Hc0', #packed, packed) \
                 return cjson.encode(cmsgpack.unpack((struct.unpack('>Hc0', framed))))",
            ),
            r#""{\"tags\":[\"a\"],\"tries\":16}""#,
        ),
    ]);
}

#[test]
fn settings_end_with_the_script_and_errors_are_strings() {
    check(&[
        (&eval("cjson.encode_number_precision(2) return cjson.encode(1/3)"), r#""0.33""#),
        (&eval("return cjson.encode(1/3)"), r#""0.33333333333333""#),
        (
            &eval("return {pcall(cmsgpack.unpack, string.char(146))}"),
            r#"[nil, "Missing bytes in input."]"#,
        ),
    ]);
}
