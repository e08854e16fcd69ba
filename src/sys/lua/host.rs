//! Calls into Lua, and from there back into whoever made the call.

use std::cell::Cell;
use std::ffi::c_int;
use std::{mem, ptr};

use mlua::ffi;

use super::{HANDLER, Item, Stack, Vm, ticker};

/// How much of the thread's stack a script may have used when it asks to go deeper.
const DEEPEST: usize = 2 << 20;
/// How many calls up to look for an error's line. Lua walks to each from the top, so looking at
/// all of a full stack would take seconds.
const LEVELS_SEARCHED: c_int = 100;

/// What a running script can reach.
pub trait Host {
    /// Runs the function that [`Vm::host_function`] made for `id`. Its arguments are on the stack.
    fn call(&mut self, id: u8, stack: &mut Stack<'_>) -> Return;

    /// Called every few milliseconds. While it says yes, every instruction raises an error, so no
    /// `pcall` can keep the script alive.
    fn must_stop(&mut self) -> bool;
}

pub enum Return {
    /// Whatever it has pushed.
    Pushed,
    /// Raises the value on top of the stack as an error.
    Raise,
}

/// A call has ended in an error.
pub struct Raised {
    /// Where it was raised, in the innermost chunk whose name starts with `@`.
    pub line: Option<c_int>,
    pub out_of_memory: bool,
}

/// The innermost [`Stack::call`] of this thread. It lives on the thread's stack.
struct Frame<'a> {
    /// Empty while the host is running.
    host: Cell<Option<&'a mut dyn Host>>,
    line: Cell<Option<c_int>>,
}

thread_local! {
    static FRAME: Cell<*const Frame<'static>> = const { Cell::new(ptr::null()) };
}

fn with_frame<R>(work: impl FnOnce(&Frame<'_>) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `call`, which owns the frame, is under way.
    unsafe { FRAME.get().as_ref() }.map(work)
}

#[inline]
fn with_host<R>(work: impl FnOnce(&mut dyn Host) -> R) -> Option<R> {
    /// Puts the host back even if an error in Lua unwinds through it.
    struct Loan<'f, 'a> {
        frame: &'f Frame<'a>,
        host: Option<&'a mut dyn Host>,
    }
    impl Drop for Loan<'_, '_> {
        fn drop(&mut self) {
            self.frame.host.set(self.host.take());
        }
    }
    with_frame(|frame| {
        let mut loan = Loan { frame, host: frame.host.take() };
        loan.host.as_mut().map(|host| work(*host))
    })?
}

impl Stack<'_> {
    /// On the stack that [`Vm::protect`] lends, calls the value beneath so many `arguments`. They
    /// are all replaced by its first result, or by the value that it raised.
    #[inline]
    pub fn call(&mut self, vm: &Vm, arguments: u8, host: &mut dyn Host) -> Result<(), Raised> {
        assert!(usize::from(arguments) < self.height && self.arguments == HANDLER as usize);
        assert!(self.state == vm.state);
        self.height -= usize::from(arguments);
        let frame = Frame { host: Cell::new(Some(host)), line: Cell::new(None) };
        let outer = (FRAME.replace((&raw const frame).cast()), ticker::watch(vm.state));
        // SAFETY: the slots are in use. Nothing here unwinds, so the frame and the state are
        // withdrawn before they can dangle.
        let status = unsafe { ffi::lua_pcall(self.state, arguments.into(), 1, HANDLER) };
        FRAME.set(outer.0);
        ticker::watch(outer.1);
        match status {
            ffi::LUA_OK => Ok(()),
            _ => Err(Raised { line: frame.line.get(), out_of_memory: status == ffi::LUA_ERRMEM }),
        }
    }
}

/// # Safety
/// Lua must call it, as a C function with an upvalue.
pub(super) unsafe extern "C-unwind" fn dispatch(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: this is a C function's own frame, and a result is taken only if there is one.
    unsafe {
        let id = ffi::lua_tointeger_(state, ffi::lua_upvalueindex(1)) as u8;
        let mut stack = Stack::new(state, "?");
        match with_host(|host| host.call(id, &mut stack)) {
            Some(Return::Raise) if stack.height > 0 => ffi::lua_error(state),
            _ => stack.height as c_int,
        }
    }
}

/// The message handler: notes the line, and passes the error on as it is.
///
/// # Safety
/// Lua must call it, with one argument.
pub(super) unsafe extern "C-unwind" fn locate(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: the record is plain data. Lua fills it in, with a source that ends in a zero byte.
    let line = unsafe {
        let (mut record, mut level) = (mem::zeroed::<ffi::lua_Debug>(), 0);
        loop {
            if level == LEVELS_SEARCHED || ffi::lua_getstack(state, level, &mut record) == 0 {
                break None;
            }
            ffi::lua_getinfo(state, c"Sl".as_ptr(), &mut record);
            if *record.source.cast::<u8>() == b'@' {
                break Some(record.currentline);
            }
            level += 1;
        }
    };
    with_frame(|frame| frame.line.set(line));
    1
}

/// # Safety
/// Lua must call it.
pub(super) unsafe extern "C-unwind" fn is_too_deep(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: this is a C function's own frame.
    let mut stack = unsafe { Stack::new(state, "?") };
    let depth = FRAME.get().addr().saturating_sub((&raw const stack).addr());
    stack.push(Item::Boolean(depth > DEEPEST));
    1
}

/// The hook that the ticker sets.
///
/// # Safety
/// Lua must call it, as a hook.
pub(super) unsafe extern "C-unwind" fn interrupt(
    state: *mut ffi::lua_State,
    _: *mut ffi::lua_Debug,
) {
    // A tick must not set the hook while it is being cleared.
    let watched = ticker::watch(ptr::null_mut());
    let stop = with_host(|host| host.must_stop()) == Some(true);
    // SAFETY: a hook may clear itself, push a value and raise it.
    unsafe {
        if !stop {
            ffi::lua_sethook(state, None, 0, 0);
        }
        ticker::watch(watched);
        if stop {
            ffi::lua_pushnil(state);
            ffi::lua_error(state);
        }
    }
}
