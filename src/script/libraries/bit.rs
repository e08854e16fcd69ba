//! `bit` is LuaJIT's own, but for `tohex`: LuaJIT's prints more than a 32-bit number's digits.

use mlua::{Function, Lua, Nil, StdLib, Table};

use crate::sys::lua::{Item, Native, Outcome, Stack};

const DIGITS: usize = 8;

static OPEN: Native = Native::new("bit", |stack| {
    stack.push_library(&REPLACEMENTS, &[]);
    Ok(())
});
static REPLACEMENTS: [Native; 1] = [Native::new("tohex", to_hex)];

pub(super) fn open(lua: &Lua) -> mlua::Result<Table> {
    lua.load_std_libs(StdLib::BIT)?;
    let library: Table = lua.globals().raw_get("bit")?;
    lua.globals().raw_set("bit", Nil)?;
    let replacements: Table = OPEN.call(lua)?;
    replacements.for_each(|name: String, function: Function| library.raw_set(name, function))?;
    Ok(library)
}

/// `tohex(number, digits)`. A negative count of digits asks for capitals.
fn to_hex(stack: &mut Stack<'_>) -> Outcome {
    let bits = to_bits(stack.number_argument(1)?);
    let digits = match stack.argument(2) {
        Some(_) => to_bits(stack.number_argument(2)?),
        None => DIGITS as i32,
    };
    let text = if digits < 0 { format!("{bits:08X}") } else { format!("{bits:08x}") };
    let skipped = DIGITS.saturating_sub(digits.unsigned_abs() as usize);
    stack.push(Item::Text(&text.as_bytes()[skipped..]));
    Ok(())
}

/// The low 32 bits of the nearest integer.
fn to_bits(number: f64) -> i32 {
    number.round_ties_even() as i64 as i32
}
