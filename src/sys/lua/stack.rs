//! The stack of one C function. Nothing here runs a metamethod.
//!
//! LuaJIT grows the stack as values are pushed, and reads a slot past the top as nil. What it does
//! not check, that a table is one and that there are values to pop, is asserted here.

use std::ffi::c_int;

use mlua::{RegistryKey, ffi};

/// A place on the stack, counted from 1. A function's arguments come first.
pub type Slot = c_int;

#[derive(Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    Table,
    Other,
}

pub struct Stack {
    pub(super) state: *mut ffi::lua_State,
}

impl Stack {
    /// # Safety
    /// `state` must be running a C function, which the result must not outlive.
    pub(super) unsafe fn new(state: *mut ffi::lua_State) -> Self {
        Self { state }
    }

    /// The slot of the last value, which is also the number of values.
    #[inline]
    pub fn top(&self) -> Slot {
        // SAFETY: the state is live.
        unsafe { ffi::lua_gettop(self.state) }
    }

    /// Drops the values from `slot` on.
    #[inline]
    pub fn drop_from(&mut self, slot: Slot) {
        assert!(slot > 0);
        // SAFETY: any height that is not negative is valid.
        unsafe { ffi::lua_settop(self.state, slot - 1) }
    }

    #[inline]
    fn kind(&self, slot: Slot) -> c_int {
        assert!(slot > 0);
        // SAFETY: any positive slot may be read.
        unsafe { ffi::lua_type(self.state, slot) }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value<'_> {
        // SAFETY: each value is read as the type that it has. A string never moves, and stays alive
        // while it is on the stack, which cannot change while it is borrowed.
        unsafe {
            match self.kind(slot) {
                ffi::LUA_TSTRING => {
                    let mut len = 0;
                    let start = ffi::lua_tolstring(self.state, slot, &mut len);
                    Value::String(std::slice::from_raw_parts(start.cast(), len))
                }
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(self.state, slot)),
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(self.state, slot) != 0),
                ffi::LUA_TTABLE => Value::Table,
                ffi::LUA_TNIL | ffi::LUA_TNONE => Value::Nil,
                _ => Value::Other,
            }
        }
    }

    #[inline]
    pub fn push_nil(&mut self) {
        // SAFETY: the stack grows as needed.
        unsafe { ffi::lua_pushnil(self.state) }
    }

    #[inline]
    pub fn push_boolean(&mut self, value: bool) {
        // SAFETY: the stack grows as needed.
        unsafe { ffi::lua_pushboolean(self.state, value.into()) }
    }

    #[inline]
    pub fn push_number(&mut self, value: f64) {
        // SAFETY: the stack grows as needed.
        unsafe { ffi::lua_pushnumber(self.state, value) }
    }

    #[inline]
    pub fn push_string(&mut self, value: &[u8]) {
        // SAFETY: the stack grows as needed, and Lua copies the bytes.
        unsafe { ffi::lua_pushlstring_(self.state, value.as_ptr().cast(), value.len()) }
    }

    /// Pushes a table with room for so many elements and other fields, and returns its slot.
    #[inline]
    pub fn push_table(&mut self, elements: usize, fields: usize) -> Slot {
        let room = |count: usize| count.min(1 << 24) as c_int;
        // SAFETY: the stack grows as needed.
        unsafe { ffi::lua_createtable(self.state, room(elements), room(fields)) };
        self.top()
    }

    /// Pushes a value that is kept in this interpreter's registry.
    #[inline]
    pub fn push_kept(&mut self, key: &RegistryKey) {
        // SAFETY: the registry is a table, and the stack grows as needed.
        unsafe { ffi::lua_rawgeti_(self.state, ffi::LUA_REGISTRYINDEX, key.id()) }
    }

    #[inline]
    pub fn push_copy(&mut self, slot: Slot) {
        assert!(slot > 0);
        // SAFETY: any positive slot may be read, and the stack grows as needed.
        unsafe { ffi::lua_pushvalue(self.state, slot) }
    }

    /// Pushes `table[index]`.
    #[inline]
    pub fn push_element(&mut self, table: Slot, index: c_int) {
        assert_eq!(self.kind(table), ffi::LUA_TTABLE);
        // SAFETY: it is a table, and the stack grows as needed.
        unsafe { ffi::lua_rawgeti_(self.state, table, index) }
    }

    /// Pushes `table[name]`.
    #[inline]
    pub fn push_field(&mut self, table: Slot, name: &str) {
        assert_eq!(self.kind(table), ffi::LUA_TTABLE);
        self.push_string(name.as_bytes());
        // SAFETY: it is a table, and a key is on top.
        unsafe { ffi::lua_rawget_(self.state, table) }
    }

    /// Pops a key, or nil to start, and pushes the next key and its value if there is one.
    pub fn next_pair(&mut self, table: Slot) -> bool {
        assert_eq!(self.kind(table), ffi::LUA_TTABLE);
        // SAFETY: it is a table, so the stack is not empty. A key that it lacks raises an error.
        unsafe { ffi::lua_next(self.state, table) != 0 }
    }

    /// Pops a value into `table[index]`.
    #[inline]
    pub fn set_element(&mut self, table: Slot, index: c_int) {
        assert_eq!(self.kind(table), ffi::LUA_TTABLE);
        // SAFETY: it is a table, so the stack is not empty.
        unsafe { ffi::lua_rawseti_(self.state, table, index) }
    }

    /// Pops a value, and the key beneath it, into `table`.
    #[inline]
    pub fn set_pair(&mut self, table: Slot) {
        assert!(self.kind(table) == ffi::LUA_TTABLE && self.top() >= 2);
        // SAFETY: it is a table, and there are two values to pop.
        unsafe { ffi::lua_rawset(self.state, table) }
    }
}
