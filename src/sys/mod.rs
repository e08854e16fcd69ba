//! What the server needs from the machine: memory, clocks, CPUs and signals.

pub mod clock;
pub mod memory;
