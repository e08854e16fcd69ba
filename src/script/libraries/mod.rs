//! The libraries that Redis adds to Lua: `cjson`, `cmsgpack`, `struct` and `bit`.
//!
//! Their results and error messages are those that scripts written for Redis expect. They recurse
//! at most [`MAX_DEPTH`] levels, and build at most [`MAX_OUTPUT`] bytes outside Lua's own memory.

mod bit;
mod encoding;
mod json;
mod msgpack;
mod structs;
#[cfg(test)]
mod tests;

pub use json::reset;
use mlua::{Lua, Table};

use crate::sys::lua::{Failure, Outcome, Stack};

const MAX_DEPTH: usize = 1000;
const MAX_OUTPUT: usize = 512 << 20;
/// As many values as a function of Lua 5.1 can return.
const MAX_RESULTS: usize = 8000;

/// Makes the libraries, each with the name of its global. Call it before the globals are locked.
pub fn install(lua: &Lua) -> mlua::Result<Vec<(&'static str, Table)>> {
    Ok(vec![
        ("cjson", json::OPEN.call(lua)?),
        ("cmsgpack", msgpack::OPEN.call(lua)?),
        ("struct", structs::OPEN.call(lua)?),
        ("bit", bit::open(lua)?),
    ])
}

#[inline]
fn check_output(len: usize) -> Outcome {
    if len > MAX_OUTPUT {
        return Err(Failure::new(format!("encoded value is larger than {} MB", MAX_OUTPUT >> 20)));
    }
    Ok(())
}

fn check_room_for_result(stack: &Stack<'_>, advice: &str) -> Outcome {
    if stack.height() >= MAX_RESULTS {
        return Err(Failure::new(format!("stack overflow ({advice})")));
    }
    Ok(())
}
