//! LuaJIT's C interface, made safe, for the paths that every script takes.
//!
//! `mlua` sets the interpreter up and serves whatever is rare. Under a memory limit it guards each
//! new string or table with a protected call of its own, and it copies arguments into handles,
//! which together cost more than a command does. Here one protected call covers a whole script, and
//! values are read where they lie. An error in Lua unwinds through Rust frames as a panic would.

mod arguments;
mod host;
mod native;
mod stack;
mod ticker;

use std::ffi::c_int;

pub use host::{Host, Raised, Return};
use mlua::{Function, Lua, RegistryKey, ffi};
pub use native::{Failure, Native, Outcome};
pub use stack::{Item, Stack};
pub use ticker::without_ticks;

type Work<'a> = &'a mut dyn FnMut(&mut Stack<'_>);

/// The argument of [`enter`] that is the message handler for calls.
const HANDLER: c_int = 2;

pub struct Vm {
    lua: Lua,
    state: *mut ffi::lua_State,
    enter: RegistryKey,
    locate: RegistryKey,
}

impl Vm {
    pub fn new(lua: Lua) -> mlua::Result<Self> {
        ticker::prepare()?;
        // SAFETY: only `protect` can reach these two, and it has them called as they expect.
        let keep =
            |function| lua.create_registry_value(unsafe { lua.create_c_function(function) }?);
        let (enter, locate) = (keep(enter)?, keep(host::locate)?);
        Ok(Self { state: lua.exec_raw_lua(|raw| raw.state()), lua, enter, locate })
    }

    pub fn lua(&self) -> &Lua {
        &self.lua
    }

    /// A function that runs [`Host::call`] with this `id`.
    pub fn host_function(&self, id: u8) -> mlua::Result<Function> {
        // SAFETY: it leaves one value on the stack: a closure with the upvalue that it reads.
        unsafe {
            self.lua.exec_raw((), |state| {
                ffi::lua_pushinteger(state, id.into());
                ffi::lua_pushcclosure(state, host::dispatch, 1);
            })
        }
    }

    /// A function that tells whether a script has used more of the thread's stack than it should.
    /// LuaJIT bounds its own stacks, but not recursion that passes through C.
    pub fn depth_probe(&self) -> mlua::Result<Function> {
        // SAFETY: the function reads no argument.
        unsafe { self.lua.create_c_function(host::is_too_deep) }
    }

    /// The bytes in use, garbage included.
    #[inline]
    pub fn used_memory(&self) -> usize {
        self.lua.used_memory()
    }

    /// Lends `work` an empty stack. `None` means that Lua's memory or stack ran out beneath it.
    #[inline]
    pub fn protect<R>(&self, work: impl FnOnce(&mut Stack<'_>) -> R) -> Option<R> {
        let (mut work, mut result) = (Some(work), None);
        let mut work: Work<'_> = &mut |stack| result = work.take().map(|work| work(stack));
        // SAFETY: the state lives as long as `lua`, and `work` outlives the call. Every frame has
        // spare slots, so the pushes cannot fail. The stack is left as it was.
        unsafe {
            ffi::lua_rawgeti_(self.state, ffi::LUA_REGISTRYINDEX, self.enter.id());
            ffi::lua_pushlightuserdata(self.state, (&raw mut work).cast());
            ffi::lua_rawgeti_(self.state, ffi::LUA_REGISTRYINDEX, self.locate.id());
            if ffi::lua_pcall(self.state, 2, 0, 0) != ffi::LUA_OK {
                ffi::lua_pop(self.state, 1);
            }
        }
        result
    }
}

/// # Safety
/// Its first argument must point to a [`Work`].
unsafe extern "C-unwind" fn enter(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: the caller vouches for the pointer, and this is a C function's own frame.
    unsafe {
        let work = ffi::lua_touserdata(state, 1).cast::<Work<'_>>();
        (*work)(&mut Stack::new(state, "?"));
    }
    0
}
