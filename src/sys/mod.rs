//! What the server needs from the machine: memory, clocks, CPUs, descriptors and LuaJIT.

pub mod clock;
pub mod cpu_time;
pub mod cpus;
pub mod daemon;
pub mod durations;
pub mod files;
pub mod fork;
pub mod limits;
pub mod lua;
pub mod memory;
pub mod syslog;
