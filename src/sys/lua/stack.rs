//! The stack of one call: the arguments, which stay put, and above them what the function pushed.
//!
//! Pushed values are named by their depth, with 0 on top. Every position and every table is
//! checked before Lua sees it. Room is not: LuaJIT grows the stack on each push, or raises an error.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;

use bytemuck::Pod;
use mlua::{RegistryKey, ffi};

use super::native::{Native, STATE};

/// A value on the stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    Text(&'a [u8]),
    Table,
    /// The null pointer, which stands for JSON's null.
    Null,
    /// Anything else, by the name of its type.
    Other(&'static str),
}

impl Item<'_> {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) => "string",
            Self::Table => "table",
            Self::Null => "userdata",
            Self::Other(name) => name,
        }
    }
}

pub struct Stack<'call> {
    pub(super) state: *mut ffi::lua_State,
    pub(super) function: &'static str,
    pub(super) arguments: usize,
    pub(super) height: usize,
    call: PhantomData<&'call ()>,
}

impl Stack<'_> {
    /// # Safety
    ///
    /// `state` has just entered a native function, which does not return while the stack lives.
    pub(super) unsafe fn new(state: *mut ffi::lua_State, function: &'static str) -> Self {
        // SAFETY: the state is live.
        let arguments = unsafe { ffi::lua_gettop(state) } as usize;
        Self { state, function, arguments, height: 0, call: PhantomData }
    }

    /// How many values the function has pushed.
    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    #[inline]
    fn index(&self, depth: usize) -> c_int {
        assert!(depth < self.height);
        (self.arguments + self.height - depth) as c_int
    }

    #[inline]
    fn table_index(&self, depth: usize) -> c_int {
        let index = self.index(depth);
        // SAFETY: the index is valid.
        assert!(unsafe { ffi::lua_type(self.state, index) } == ffi::LUA_TTABLE);
        index
    }

    /// # Safety
    ///
    /// `index` is valid, and its value stays on the stack for `'a`.
    #[inline(always)]
    pub(super) unsafe fn item<'a>(&self, index: c_int) -> Item<'a> {
        let state = self.state;
        // SAFETY: each value is read as the type it has, and Lua never moves or changes a string.
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TNIL => Item::Nil,
                ffi::LUA_TBOOLEAN => Item::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TNUMBER => Item::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TSTRING => {
                    let mut len = 0;
                    let start = ffi::lua_tolstring(state, index, &mut len);
                    Item::Text(std::slice::from_raw_parts(start.cast(), len))
                }
                ffi::LUA_TTABLE => Item::Table,
                ffi::LUA_TLIGHTUSERDATA if ffi::lua_touserdata(state, index).is_null() => {
                    Item::Null
                }
                other => Item::Other(self.type_name(other)),
            }
        }
    }

    #[cold]
    fn type_name(&self, kind: c_int) -> &'static str {
        // SAFETY: `kind` comes from Lua, whose names for types are constants.
        unsafe { CStr::from_ptr(ffi::lua_typename(self.state, kind)) }.to_str().unwrap_or_default()
    }

    #[inline]
    pub fn peek(&self, depth: usize) -> Item<'_> {
        // SAFETY: the index is valid, and nothing is popped while `self` is borrowed.
        unsafe { self.item(self.index(depth)) }
    }

    /// Pushes a value: for a table an empty one, and nil for what cannot be made.
    #[inline(always)]
    pub fn push(&mut self, item: Item<'_>) {
        let state = self.state;
        // SAFETY: each call pushes one value, and Lua copies the text.
        unsafe {
            match item {
                Item::Nil | Item::Other(_) => ffi::lua_pushnil(state),
                Item::Boolean(value) => ffi::lua_pushboolean(state, value.into()),
                Item::Number(value) => ffi::lua_pushnumber(state, value),
                Item::Text(text) => ffi::lua_pushlstring_(state, text.as_ptr().cast(), text.len()),
                Item::Table => ffi::lua_createtable(state, 0, 0),
                Item::Null => ffi::lua_pushlightuserdata(state, std::ptr::null_mut()),
            }
        }
        self.height += 1;
    }

    /// Pushes a table with room for so many list elements and other fields.
    #[inline]
    pub fn push_table(&mut self, elements: u16, fields: u16) {
        // SAFETY: pushes one value.
        unsafe { ffi::lua_createtable(self.state, elements.into(), fields.into()) };
        self.height += 1;
    }

    #[inline]
    pub fn push_copy(&mut self, depth: usize) {
        // SAFETY: the index is valid.
        unsafe { ffi::lua_pushvalue(self.state, self.index(depth)) };
        self.height += 1;
    }

    /// Pushes a value that is kept in this interpreter's registry.
    #[inline]
    pub fn push_kept(&mut self, key: &RegistryKey) {
        // SAFETY: the registry is a table.
        unsafe { ffi::lua_rawgeti_(self.state, ffi::LUA_REGISTRYINDEX, key.id()) };
        self.height += 1;
    }

    /// Pushes an argument that is present, counting from 1.
    pub fn push_argument(&mut self, position: usize) {
        assert!((1..=self.arguments).contains(&position));
        // SAFETY: the index is valid.
        unsafe { ffi::lua_pushvalue(self.state, position as c_int) };
        self.height += 1;
    }

    #[inline]
    pub fn pop(&mut self, count: usize) {
        assert!(count <= self.height);
        self.height -= count;
        // SAFETY: the arguments stay.
        unsafe { ffi::lua_settop(self.state, (self.arguments + self.height) as c_int) };
    }

    /// Moves the top value beneath all the other pushed values.
    pub fn sink(&mut self) {
        // SAFETY: the index is valid, and above the arguments.
        unsafe { ffi::lua_insert(self.state, self.index(self.height.saturating_sub(1))) };
    }

    /// Replaces the key on top with its value in the table at `depth`. No metamethod runs, here or
    /// in any other table operation.
    #[inline]
    pub fn get(&mut self, depth: usize) {
        // SAFETY: the index is a table's, so there is a pushed value to take as the key.
        unsafe { ffi::lua_rawget_(self.state, self.table_index(depth)) };
    }

    /// Pushes an element of the table on top.
    #[inline]
    pub fn get_element(&mut self, position: i32) {
        // SAFETY: the index is a table's.
        unsafe { ffi::lua_rawgeti_(self.state, self.table_index(0), position) };
        self.height += 1;
    }

    /// What `#` gives for the table on top.
    pub fn list_len(&self) -> i32 {
        // SAFETY: the index is a table's.
        let len = unsafe { ffi::lua_objlen(self.state, self.table_index(0)) };
        len.try_into().unwrap_or(i32::MAX)
    }

    /// Pops a value and its key into the table beneath them.
    #[inline]
    pub fn set(&mut self) {
        // SAFETY: the index is a table's, with two values above it.
        unsafe { ffi::lua_rawset(self.state, self.table_index(2)) };
        self.height -= 2;
    }

    /// Pops a value into the table beneath it.
    #[inline]
    pub fn set_element(&mut self, position: i32) {
        // SAFETY: the index is a table's, with a value above it.
        unsafe { ffi::lua_rawseti_(self.state, self.table_index(1), position) };
        self.height -= 1;
    }

    /// Sets a field of the table on top.
    pub fn set_field(&mut self, name: &str, value: Item<'_>) {
        self.push(Item::Text(name.as_bytes()));
        self.push(value);
        self.set();
    }

    /// Pops a key of the table beneath it, or nil to start. Pushes the next key and its value,
    /// unless there are no more.
    #[inline]
    pub fn next_pair(&mut self) -> bool {
        // SAFETY: the index is a table's, with a value above it.
        let found = unsafe { ffi::lua_next(self.state, self.table_index(1)) } != 0;
        self.height = if found { self.height + 1 } else { self.height - 1 };
        found
    }

    /// Pushes the metatable of the table on top, if it has one.
    #[inline]
    pub fn get_metatable(&mut self) -> bool {
        // SAFETY: the index is valid.
        let found = unsafe { ffi::lua_getmetatable(self.state, self.table_index(0)) } != 0;
        self.height += usize::from(found);
        found
    }

    /// Pops a table, and makes it the metatable of the table beneath it.
    pub fn set_metatable(&mut self) {
        self.table_index(0);
        // SAFETY: both are tables.
        unsafe { ffi::lua_setmetatable(self.state, self.table_index(1)) };
        self.height -= 1;
    }

    /// Pushes a table of `functions`. If `state` is not empty, they share a copy of it.
    pub fn push_library(&mut self, functions: &'static [Native], state: &[u8]) {
        self.push(Item::Table);
        if state.is_empty() {
            self.push(Item::Nil);
        } else {
            // SAFETY: the new block is as long as `state`.
            unsafe {
                let block = ffi::lua_newuserdata(self.state, state.len());
                block.cast::<u8>().copy_from_nonoverlapping(state.as_ptr(), state.len());
            }
            self.height += 1;
        }
        for function in functions {
            self.push_copy(1);
            self.push(Item::Text(function.name.as_bytes()));
            self.push_copy(2);
            // SAFETY: a value has just been pushed.
            unsafe { function.close_over_top(self.state) };
            self.set();
            self.pop(1);
        }
        self.pop(1);
    }

    /// The state that this function shares with the rest of its library.
    pub fn library_state<T: Pod>(&mut self) -> Option<&mut T> {
        // SAFETY: the upvalue is nil or a block that `push_library` filled. It lives as long as the
        // function, and no other function runs while `self` is borrowed.
        let block = unsafe {
            let start = std::ptr::NonNull::new(ffi::lua_touserdata(self.state, STATE))?;
            let len = ffi::lua_objlen(self.state, STATE);
            std::slice::from_raw_parts_mut(start.as_ptr().cast(), len)
        };
        Some(bytemuck::from_bytes_mut(block))
    }
}
