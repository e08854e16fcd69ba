//! What the keyspace needs to know of a value, whatever its type.

use std::any::Any;

use bytemuck::TransparentWrapper;

use super::table::Prefetch;
use super::{Entry, Str};
use crate::sys::clock::UnixMillis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    String,
    List,
    Set,
    SortedSet,
    Hash,
    Stream,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::String, Self::List, Self::Set, Self::SortedSet, Self::Hash, Self::Stream];

    /// The name that TYPE gives.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
        }
    }
}

/// A typed view of an [`Entry`]. It hides whether the value is packed or boxed.
pub trait Value: TransparentWrapper<Entry> + Sized {
    const KIND: Kind;

    /// A value with nothing in it yet.
    fn empty(key: &[u8]) -> Self;

    /// Whether the key should cease to exist, as a collection's does with its last element.
    fn is_spent(&self) -> bool;

    fn into_entry(self) -> Entry {
        Self::peel(self)
    }
}

/// A value too big to pack into its entry.
pub trait Object: Any + Send {
    /// Redis's name for the nearest form.
    fn encoding(&self) -> &'static str;

    /// The bytes it takes. May be an estimate, but must be quick at any size.
    fn footprint(&self) -> usize;

    fn duplicate(&self) -> Box<dyn Object>;

    /// Roughly how many blocks dropping it frees. Costly objects are dropped off the worker.
    fn drop_cost(&self) -> usize {
        1
    }

    /// Offers a few of its blocks for relocation. It starts from cursor 0, and returns the
    /// cursor to go on from unless it is through. Changes in between may make it skip some.
    fn relocate_some(&mut self, _cursor: usize) -> Option<usize> {
        None
    }

    /// One step of prefetching the member with this hash.
    fn prefetch(&self, _member: u64, _step: Prefetch) {}

    /// If members can expire on their own: a time no later than the first of their deadlines.
    fn member_deadline(&self) -> Option<UnixMillis> {
        None
    }

    /// Removes members that are due at `now`, doing a small bounded amount of work. Afterwards
    /// [`Object::member_deadline`] is before `now` only if there may be more to remove.
    /// `expired` is shown each one's name. Returns whether no member is left.
    fn expire_members(&mut self, _now: UnixMillis, _expired: &mut dyn FnMut(&[u8])) -> bool {
        false
    }
}

impl Entry {
    /// The value as a `T`, if it is one.
    #[inline]
    pub fn view<T: Value>(&self) -> Option<&T> {
        self.is(T::KIND).then(|| T::wrap_ref(self))
    }

    /// Whether members of the value have deadlines. One that was removed may count until it is due.
    #[inline]
    pub fn is_timed_inside(&self) -> bool {
        let first = || self.any_object().and_then(Object::member_deadline);
        self.is(Kind::Hash) && first().is_some_and(|deadline| deadline != UnixMillis::NEVER)
    }

    /// The name that OBJECT ENCODING gives. A packed set is marked while it holds only integers.
    pub fn encoding(&self) -> &'static str {
        match (self.any_object(), self.view::<Str>()) {
            (Some(object), _) => object.encoding(),
            (None, Some(string)) => string.packed_encoding(),
            (None, None) if self.is(Kind::Set) && self.is_marked() => "intset",
            (None, None) => "listpack",
        }
    }
}
