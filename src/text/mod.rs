//! Text as Redis reads and writes it: numbers, glob patterns and quoted words.
//!
//! Everything here takes bytes from strangers, so nothing panics on any input.

mod blob;
mod extended;
mod float;
mod glob;
mod int;
mod numeral;
mod short;
mod stack_text;
mod words;

pub use blob::Blob;
pub use extended::Extended;
pub use float::{FloatText, parse_float};
pub use glob::Glob;
pub use int::parse_int;
pub use short::same;
pub use words::{UnbalancedQuotes, quote_word, split_words};
