use mlua::{Lua, LuaString};

use super::{install, reset};

fn lua() -> Lua {
    let lua = Lua::new();
    for (name, library) in install(&lua).unwrap() {
        lua.globals().set(name, library).unwrap();
    }
    lua
}

/// The values of a list of expressions with spaces between them, or the message of its error.
fn run(lua: &Lua, expressions: &str) -> String {
    let script = format!(
        "local function join(ok, ...)
            local parts = {{}}
            for i = 1, select('#', ...) do parts[i] = tostring((select(i, ...))) end
            return table.concat(parts, ' ')
        end
        return join(pcall(function() return select(1, {expressions}) end))"
    );
    let result: LuaString = lua.load(script).set_name("=test").eval().unwrap();
    let text = result.as_bytes().escape_ascii().to_string();
    text.replace(r#"\""#, "\"").replace(r"\'", "'").replace(r"\\", r"\").replace("test:6: ", "")
}

/// Each line holds expressions, ` => ` and their result.
fn check(cases: &str) {
    let lua = lua();
    for (expressions, expected) in cases.trim().lines().map(|line| line.split_once(" => ").unwrap())
    {
        assert_eq!(run(&lua, expressions), expected, "{expressions}");
        reset();
    }
}

#[test]
fn json_is_encoded_as_redis_encodes_it() {
    check(
        r#"
cjson.encode{1, nil, {}, cjson.null, true, 'a/\127\8"\255'} => [1,null,{},null,true,"a\/\u007f\b\"\xff"]
cjson.encode{1e14, 99999999999999, 123456789012345, 1/3, 2^53} => [1e+14,99999999999999,1.2345678901234e+14,0.33333333333333,9.007199254741e+15]
cjson.encode{-1.5, 1e-4, 1e-5, 1e300, 5e-324, 1 - 2^-53} => [-1.5,0.0001,1e-05,1e+300,4.9406564584125e-324,1]
cjson.encode_number_precision(3), cjson.encode{1234, 120, 99.99, 0.125} => 3 [1.23e+03,120,100,0.125]
cjson.encode{b = 1, a = {z = 1, y = 2}, [2^40] = 0, [-1.5] = 0} => {"-1.5":0,"1099511627776":0,"a":{"y":2,"z":1},"b":1}
cjson.encode{1, [20] = 2} => Cannot serialise table: excessively sparse array
cjson.encode_sparse_array(true), cjson.encode{1, [20] = 2} => true {"1":1,"20":2}
cjson.encode{[true] = 1} => Cannot serialise boolean: table key must be a number or string
cjson.encode(tostring) => Cannot serialise function: type not supported
cjson.encode(1/0) => Cannot serialise number: must not be NaN or Inf
cjson.encode_invalid_numbers('on'), cjson.encode{0/0, -1/0} => true [nan,-inf]
cjson.encode_invalid_numbers('null'), cjson.encode(0/0) => null null
cjson.encode() => bad argument #1 to 'encode' (expected 1 argument)
"#,
    );
}

#[test]
fn json_is_decoded_as_redis_decodes_it() {
    check(
        r#"
unpack(cjson.decode('[+1, 0x10, 01, 1., -.5, 2E+2, -Infinity, 1e999, false]')) => 1 16 1 1 -0.5 200 -inf inf false
cjson.decode([["a\n\u0000\ud83d\ude00\/b"]]), cjson.decode(12) => a\n\x00\xf0\x9f\x98\x80/b 12
cjson.decode('{"a":{"b":null}}').a.b == cjson.null => true
cjson.decode('') => Expected value but found T_END at character 1
cjson.decode('{a}') => Expected object key string but found invalid token at character 2
cjson.decode('{"a" 1}') => Expected colon but found T_NUMBER at character 6
cjson.decode('[1,]') => Expected value but found T_ARR_END at character 4
cjson.decode('[1 "a"]') => Expected comma or array end but found T_STRING at character 4
cjson.decode('1e') => Expected the end but found invalid token at character 2
cjson.decode('"abc') => Expected value but found unexpected end of string at character 5
cjson.decode([["ab\ud800x"]]) => Expected value but found invalid unicode escape code at character 4
cjson.decode_invalid_numbers(false), cjson.decode('01') => Expected value but found invalid number at character 1
cjson.decode_array_with_array_mt(true), cjson.encode(cjson.decode('[[],{}]')) => true [[],{}]
"#,
    );
}

#[test]
fn json_settings_belong_to_one_script_or_one_instance() {
    check(
        r#"
cjson.encode_max_depth(5), cjson.new().encode_max_depth(), cjson.encode_max_depth() => 5 1000 5
cjson.encode_max_depth(), cjson.encode_sparse_array() => 1000 false 2 10
rawset(_G, 'own', cjson.new()).own.encode_max_depth(1), cjson.encode{{1}} => 1 [[1]]
own.encode{{1}} => Cannot serialise, excessive nesting (2)
cjson.encode_number_precision(15) => bad argument #1 to 'encode_number_precision' (expected integer between 1 and 14)
cjson.encode_keep_buffer('null') => bad argument #1 to 'encode_keep_buffer' (invalid option 'null')
"#,
    );
}

#[test]
fn messagepack_takes_the_shortest_form_and_reads_it_back() {
    check(
        r#"
cmsgpack.pack(nil, -33, 200, 1.5, 2^63, {}, {[2] = 1}, tostring) => \xc0\xd0\xdf\xcc\xc8\xca?\xc0\x00\x00\xca_\x00\x00\x00\x90\x81\x02\x01\xc0
cmsgpack.pack{b = {true}, a = 'x'}, cmsgpack.pack{[false] = 1} => \x82\xa1a\xa1x\xa1b\x91\xc3 \x81\xc2\x01
cmsgpack.unpack(cmsgpack.pack(0.1, -2^40, 70000, -300, 'a', nil, false)) => 0.1 -1099511627776 70000 -300 a nil false
cmsgpack.unpack_one('\1\2\3', 1) => 2 2
cmsgpack.unpack_limit('\1\2', 5) => -1 1 2
cmsgpack.unpack_one('\1\2', 3) => Start offset 3 greater than input length 2.
cmsgpack.unpack('\196\1a') => Bad data format in input.
cmsgpack.unpack('\221\255\255\255\255') => Missing bytes in input.
cmsgpack.unpack('\129\192\1') => table index is nil
"#,
    );
}

#[test]
fn structs_follow_their_format() {
    check(
        r#"
struct.pack('>bH<i3 x sc2c0', -1, 2, -3, 'ab', 'cde', 'fg') => \xff\x00\x02\xfd\xff\xff\x00ab\x00cdfg
struct.pack('!bi3bi6', 1, 2, 3, 4) => \x01\x00\x00\x02\x00\x00\x03\x00\x04\x00\x00\x00\x00\x00
struct.unpack('>hI9fd', struct.pack('>hI9fd', -2, 2^63, 1.5, 0.1)) => -2 9.2233720368548e+18 1.5 0.1 24
struct.unpack('bc0s', '.\2abcd\0e', 2) => ab cd 8
struct.size('!bdc3x') => 20
struct.size('s') => bad argument #1 to 'size' (option 's' has no fixed size)
struct.unpack('bc0', '\255abcd') => bad argument #2 to 'unpack' (data string too short)
struct.unpack('c0', 'a') => format 'c0' needs a previous size
struct.pack('i99999999999', 1) => integral size overflow
struct.pack('bb', 1) => bad argument #3 to 'pack' (number expected, got nil)
struct.pack('!3b', 1) => alignment 3 is not a power of 2
"#,
    );
}

#[test]
fn bits_print_as_at_most_eight_digits() {
    check(
        "bit.tohex(65535, -2^31), bit.tohex(-1, 12), bit.tohex(255, -3), bit.bxor(1, 2) => 0000FFFF ffffffff 0FF 3",
    );
}

#[test]
fn depth_and_counts_are_bounded() {
    check(
        r#"
#cjson.encode(cjson.decode(('['):rep(1000) .. 1 .. (']'):rep(1000))) => 2001
cjson.decode_max_depth(1e9), cjson.decode(('['):rep(1e5)) => Found too many nested data structures (1001) at character 1001
cjson.encode_max_depth(1e9), cjson.encode((function(t) t.t = t return t end){}) => Cannot serialise, excessive nesting (1001)
#cmsgpack.pack((function(t) t[1] = t return t end){}) => 17
cmsgpack.unpack(('\145'):rep(1e5)) => stack overflow (too many nested tables in input)
select('#', cmsgpack.unpack(('\1'):rep(8000))) => 8000
struct.unpack(('b'):rep(9000), ('\1'):rep(9000)) => stack overflow (too many results)
"#,
    );
}

#[test]
fn running_out_of_memory_is_an_error_that_a_script_can_catch() {
    let lua = lua();
    lua.set_memory_limit(1 << 20).unwrap();
    let script = "local _, why = pcall(cjson.decode, ('[{},'):rep(500) .. ('{},'):rep(5e4))
        collectgarbage()
        return why";
    assert_eq!(lua.load(script).eval::<String>().unwrap(), "not enough memory");
    assert_eq!(run(&lua, "cjson.decode('[1]')[1]"), "1");
}

#[test]
fn json_numbers_have_the_digits_of_the_general_format() {
    let lua = lua();
    let both = "return function(n) return cjson.encode(n), ('%.14g'):format(n) end";
    let both: mlua::Function = lua.load(both).eval().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let anywhere = f64::from_bits(random.u64(..f64::INFINITY.to_bits()));
        let short = f64::from(random.i32(..)) / 10_f64.powi(random.i32(-8..16));
        for number in [anywhere, short] {
            let (encoded, formatted): (String, String) = both.call(number).unwrap();
            assert_eq!(encoded, formatted);
        }
    }
}
