//! The hash table and the value types. They know nothing of RESP, clients or databases.

pub mod bits;
mod deadlines;
mod dictionary;
mod entry;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
mod key;
mod list;
mod lookahead;
mod member;
pub mod packed;
mod place;
pub mod sample;
pub mod set;
pub mod sorted_set;
pub mod stream;
mod string;
pub mod subsequence;
pub mod table;
mod tags;
mod thin;
mod value;

pub use dictionary::Dictionary;
pub use entry::Entry;
pub use hash::Hash;
pub use key::Key;
pub use list::{End, List, ListLimit};
pub use lookahead::Lookahead;
pub use member::Member;
pub use place::Place;
pub use set::{Set, SetLimits, SetMember};
pub use sorted_set::SortedSet;
pub use stream::Stream;
pub use string::Str;
pub use value::{Kind, Object, Value};
