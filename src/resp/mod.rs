//! The Redis protocol, with no I/O: an incremental request parser and a reply writer.

mod argv;
mod parser;
mod rope;
mod writer;

pub use argv::{ArgBuffer, Argv};
pub use parser::{Limits, ParseError, Parser};
pub use rope::{Cursor, Rope, RopePool};
pub use writer::{Aggregate, Protocol, Writer};
