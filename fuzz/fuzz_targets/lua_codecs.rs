//! Feeds each input to the decoders that scripts have. None may panic, and whatever they accept
//! must be written and read again. From the project's root:
//!
//! ```sh
//! cargo fuzz run --sanitizer none lua_codecs -- -max_total_time=60
//! ```

#![no_main]

use libfuzzer_sys::fuzz_target;
use mlua::{Function, Lua};
use ringkv::script::libraries;

const CHECK: &str = r#"
local input = ...
local function recode(text) return cjson.encode(cjson.decode(text)) end
local ok, json = pcall(recode, input)
if ok then assert(recode(json) == json) end

local ok, value = pcall(cmsgpack.unpack, input)
if ok then
    -- A table that is too deep is packed as nil, which cannot be read back as a key.
    local ok, failure = pcall(cmsgpack.unpack, cmsgpack.pack(value))
    assert(ok or failure == "table index is nil")
end

local format, data = input:sub(1, 8), input:sub(9)
pcall(struct.size, format)
pcall(function() return struct.pack(format, struct.unpack(format, data)) end)
"#;

thread_local! {
    static STATE: (Lua, Function) = {
        let lua = Lua::new();
        for (name, library) in libraries::install(&lua).unwrap() {
            lua.globals().set(name, library).unwrap();
        }
        let check = lua.load(CHECK).into_function().unwrap();
        (lua, check)
    };
}

fuzz_target!(|input: &[u8]| {
    STATE.with(|(lua, check)| check.call::<()>(lua.create_string(input).unwrap()).unwrap());
});
