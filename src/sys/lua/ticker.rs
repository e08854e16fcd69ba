//! Interrupts a running script every few milliseconds, at no cost to its instructions.
//!
//! A hook that counts instructions slows them all. So a timer signals the thread instead, and the
//! handler sets a hook for the next instruction, which is the one thing that Lua allows a signal
//! handler to do. A script starts the timer if it is off, and a tick that finds no script stops it.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, compiler_fence};
use std::{io, mem, ptr};

use mlua::ffi;

const TICK_NANOS: libc::c_long = 4_000_000;
/// Nothing else sends it, and debuggers let it pass.
const SIGNAL: libc::c_int = libc::SIGURG;

thread_local! {
    static TIMER: Cell<Option<libc::timer_t>> = const { Cell::new(None) };
    static TICKING: AtomicBool = const { AtomicBool::new(false) };
    static WATCHED: AtomicPtr<ffi::lua_State> = const { AtomicPtr::new(ptr::null_mut()) };
}

/// Gives the calling thread its timer, unless it has one.
pub fn prepare() -> io::Result<()> {
    if TIMER.get().is_some() {
        return Ok(());
    }
    // SAFETY: the structures are plain data, and `tick` does only what a signal handler may.
    unsafe {
        signal_hook::low_level::register(SIGNAL, tick)?;
        let mut signals = mem::zeroed();
        libc::sigaddset(&mut signals, SIGNAL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());

        let (mut event, mut timer) = (mem::zeroed::<libc::sigevent>(), ptr::null_mut());
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = libc::gettid();
        event.sigev_signo = SIGNAL;
        if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) != 0 {
            return Err(io::Error::last_os_error());
        }
        TIMER.set(Some(timer));
    }
    Ok(())
}

/// Makes `state` the one to interrupt, or none if it is null, and returns the one before. The
/// caller must put that back while `state` is still alive.
#[inline]
pub(super) fn watch(state: *mut ffi::lua_State) -> *mut ffi::lua_State {
    let before = WATCHED.with(|watched| watched.load(Relaxed));
    WATCHED.with(|watched| watched.store(state, Relaxed));
    compiler_fence(SeqCst);
    if !state.is_null() && !TICKING.with(|ticking| ticking.load(Relaxed)) {
        set_ticking(true);
    }
    before
}

/// For waits on a socket, which a script may ask for. Each signal starts such a wait afresh, so
/// under a tick it would never time out.
pub fn without_ticks<R>(work: impl FnOnce() -> R) -> R {
    let watched = watch(ptr::null_mut());
    let result = work();
    watch(watched);
    result
}

fn set_ticking(on: bool) {
    let Some(timer) = TIMER.get() else { return };
    TICKING.with(|ticking| ticking.store(on, Relaxed));
    let period = libc::timespec { tv_sec: 0, tv_nsec: if on { TICK_NANOS } else { 0 } };
    let schedule = libc::itimerspec { it_interval: period, it_value: period };
    // SAFETY: the timer is never deleted.
    unsafe { libc::timer_settime(timer, 0, &schedule, ptr::null_mut()) };
}

fn tick() {
    let state = WATCHED.with(|watched| watched.load(Relaxed));
    if state.is_null() {
        return set_ticking(false);
    }
    // SAFETY: a watched state is alive, and belongs to the thread that this handler has stopped.
    unsafe { ffi::lua_sethook(state, Some(super::host::interrupt), ffi::LUA_MASKCOUNT, 1) };
}
