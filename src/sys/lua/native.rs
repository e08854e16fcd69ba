//! Rust functions that work directly on LuaJIT's stack.

use std::ffi::c_int;

use mlua::{FromLuaMulti, Lua, ffi};

use super::Stack;

/// A function for scripts. It returns to Lua whatever its body leaves pushed.
pub struct Native {
    pub(super) name: &'static str,
    body: fn(&mut Stack<'_>) -> Outcome,
}

/// The message of a Lua error. The script's name and line go before it.
#[derive(Debug)]
pub struct Failure(Box<str>);

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    #[cold]
    pub fn new(message: impl Into<Box<str>>) -> Self {
        Self(message.into())
    }
}

/// The upvalues of every native function: its [`Native`], and its library's state or nil.
const DEFINITION: c_int = ffi::lua_upvalueindex(1);
pub(super) const STATE: c_int = ffi::lua_upvalueindex(2);

impl Native {
    pub const fn new(name: &'static str, body: fn(&mut Stack<'_>) -> Outcome) -> Self {
        Self { name, body }
    }

    /// Calls the function from Rust, with no arguments.
    pub fn call<R: FromLuaMulti>(&'static self, lua: &Lua) -> mlua::Result<R> {
        // SAFETY: the closure runs in a protected call, and owns nothing.
        unsafe {
            lua.exec_raw((), |state| {
                ffi::lua_pushnil(state);
                self.close_over_top(state);
                ffi::lua_call(state, 0, ffi::LUA_MULTRET);
            })
        }
    }

    /// Replaces the top value with this function, which keeps the value as its state.
    ///
    /// # Safety
    ///
    /// `state` is running a C function in a protected call, with a value on its stack.
    pub(super) unsafe fn close_over_top(&'static self, state: *mut ffi::lua_State) {
        // SAFETY: as the caller promises. Nothing writes through the pointer.
        unsafe {
            ffi::lua_pushlightuserdata(state, std::ptr::from_ref(self).cast_mut().cast());
            ffi::lua_insert(state, -2);
            ffi::lua_pushcclosure(state, enter, 2);
        }
    }
}

/// # Safety
///
/// Lua must call it, as a closure that [`Native::close_over_top`] has made.
unsafe extern "C-unwind" fn enter(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: only `close_over_top` makes closures of this function, and without the debug library
    // nothing can change their upvalues.
    let native = unsafe { &*ffi::lua_touserdata(state, DEFINITION).cast::<Native>() };
    // SAFETY: Lua has just called this function, and the stack does not outlive it.
    let mut stack = unsafe { Stack::new(state, native.name) };
    let Err(Failure(message)) = (native.body)(&mut stack) else {
        return stack.height() as c_int;
    };
    // SAFETY: the stack is not used again, and the error is the one value left on it.
    unsafe {
        ffi::lua_settop(state, 0);
        ffi::luaL_where(state, 1);
        ffi::lua_pushlstring_(state, message.as_ptr().cast(), message.len());
        drop(message);
        ffi::lua_concat(state, 2);
        ffi::lua_error(state)
    }
}
