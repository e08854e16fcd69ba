//! Sets, in three forms: packed integers, which mark the entry; packed strings; and a table.
//!
//! A set moves on to a later form when a member does not fit its present one, and never back.

pub mod algebra;
mod big;
mod integers;
mod members;
mod strings;
#[cfg(test)]
mod tests;

use big::Big;
use bytemuck::TransparentWrapper;
use integers::Integers;
use members::Members;
pub use members::SetMember;
use strings::Strings;

use super::table::{Item, Prefetch, Table};
use super::{Entry, Key, Kind, Member, Value};
use crate::config::Config;
use crate::text::parse_int;

/// Whatever the settings say: every change to a packed set may copy all of it.
const MAX_INTEGERS: usize = 1 << 20;

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Set(Entry);

/// How big a set may grow and stay packed.
#[derive(Clone, Copy)]
pub struct SetLimits {
    integers: usize,
    strings: usize,
    string_length: usize,
}

impl SetLimits {
    #[inline]
    pub fn new(config: &Config) -> Self {
        Self {
            integers: config.set_max_intset_entries.min(MAX_INTEGERS),
            strings: config.set_max_listpack_entries.min(strings::MAX_COUNT),
            string_length: config.set_max_listpack_value.min(strings::MAX_LENGTH),
        }
    }

    /// Whether some set of `len` members could be packed.
    fn may_pack(self, len: usize) -> bool {
        len <= self.integers.max(self.strings)
    }

    /// Whether `member` can join `len` packed strings.
    fn admits_string(self, len: usize, member: &[u8]) -> bool {
        len < self.strings && member.len() <= self.string_length
    }
}

#[derive(Clone, Copy)]
enum Form<'a> {
    Integers(Integers<'a>),
    Strings(Strings<'a>),
    Big(&'a Table<Member>),
}

impl Set {
    #[inline(always)]
    fn form(&self) -> Form<'_> {
        match self.table() {
            Some(table) => Form::Big(table),
            None if self.0.is_marked() => Form::Integers(Integers::new(self.0.payload())),
            None => Form::Strings(Strings::new(self.0.payload())),
        }
    }

    /// The members of a set that is too big to pack.
    #[inline]
    pub fn table(&self) -> Option<&Table<Member>> {
        self.0.object().map(|Big(table)| table)
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self.form() {
            Form::Integers(integers) => integers.len(),
            Form::Strings(strings) => strings.len(),
            Form::Big(table) => table.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The index of a member of a packed set.
    #[inline]
    fn find_packed(&self, member: Key<'_>) -> Option<usize> {
        if self.0.is_marked() {
            Integers::new(self.0.payload()).search(parse_int(member.bytes)?).ok()
        } else {
            Strings::new(self.0.payload()).find(member)
        }
    }

    #[inline]
    pub fn contains(&self, member: Key<'_>) -> bool {
        match self.table() {
            Some(table) => table.get(member).is_some(),
            None => self.find_packed(member).is_some(),
        }
    }

    /// One step of prefetching the member with this hash.
    #[inline]
    pub fn prefetch(&self, hash: u64, step: Prefetch) {
        if let Some(table) = self.table() {
            table.prefetch(hash, step);
        }
    }

    /// Packed integers come in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = SetMember<'_>> {
        match self.form() {
            Form::Integers(integers) => Members::Integers(integers, 0..integers.len()),
            Form::Strings(strings) => Members::Strings(strings),
            Form::Big(table) => Members::Big(table.iter().map(Member::key)),
        }
    }

    /// As [`Table::scan`]. A packed set is visited whole.
    pub fn scan(&self, cursor: u64, count: usize, mut visit: impl FnMut(&[u8])) -> u64 {
        if let Some(table) = self.table() {
            return table.scan(cursor, count, |member| visit(member.key()));
        }
        self.iter().for_each(|member| visit(&member));
        0
    }

    /// Returns whether the member is new.
    #[inline]
    pub fn insert(&mut self, member: Key<'_>, limits: SetLimits) -> bool {
        if let Form::Integers(packed) = self.form()
            && packed.len() < limits.integers
            && let Some(number) = parse_int(member.bytes)
        {
            let vacancy = packed.search(number).err();
            return vacancy.map(|index| integers::insert_at(&mut self.0, index, number)).is_some();
        }
        if self.contains(member) {
            return false;
        }
        self.make_room_for(member.bytes, limits);
        match self.0.object_mut::<Big>() {
            Some(big) => big.insert_new(member),
            None => strings::push(&mut self.0, member),
        }
        true
    }

    /// Gives an empty set all of `members` at once, if they are ascending integers or strings that
    /// it can hold packed, and returns whether it did. Strings are not checked for repeats.
    pub fn fill_packed<'a>(
        &mut self,
        members: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
        limits: SetLimits,
    ) -> bool {
        if !self.is_empty() {
            return false;
        }
        let numbers = members.clone().map_while(parse_int);
        let are_integers = numbers.clone().count() == members.len();
        let fits = if are_integers {
            members.len() <= limits.integers && numbers.clone().is_sorted_by(|a, b| a < b)
        } else {
            members.clone().enumerate().all(|(len, member)| limits.admits_string(len, member))
        };
        match (fits, are_integers) {
            (false, _) => return false,
            (true, true) => integers::fill(&mut self.0, members.len(), numbers),
            (true, false) => strings::fill(&mut self.0, members),
        }
        self.0.set_marked(are_integers);
        true
    }

    /// The width of a set of packed integers, and all of them, ascending and little-endian.
    pub fn packed_integers(&self) -> Option<(usize, &[u8])> {
        match self.form() {
            Form::Integers(Integers { width, bytes }) => Some((width, bytes)),
            _ => None,
        }
    }

    /// Leaves the set in a form that can take `member` as a string.
    #[inline]
    fn make_room_for(&mut self, member: &[u8], limits: SetLimits) {
        match self.form() {
            Form::Big(_) => {}
            Form::Strings(packed) if limits.admits_string(packed.len(), member) => {}
            Form::Integers(packed)
                if limits.admits_string(packed.len(), member)
                    && self.iter().all(|digits| digits.len() <= limits.string_length) =>
            {
                let numbers: Vec<_> = packed.iter().collect();
                self.0.set_payload(strings::EMPTY);
                self.0.set_marked(false);
                for digits in numbers.into_iter().map(SetMember::from) {
                    strings::push(&mut self.0, Key::new(&digits));
                }
            }
            _ => self.unpack(),
        }
    }

    #[cold]
    fn unpack(&mut self) {
        let mut big = Big::default();
        self.iter().for_each(|member| big.insert_new(Key::new(&member)));
        self.0.set_object(big);
        self.0.set_marked(false);
    }

    /// Returns whether the member was there.
    #[inline]
    pub fn remove(&mut self, member: Key<'_>) -> bool {
        match self.0.object_mut() {
            Some(Big(table)) => table.remove(member).is_some(),
            None => self.find_packed(member).map(|index| self.remove_packed(index)).is_some(),
        }
    }

    #[inline]
    fn remove_packed(&mut self, index: usize) {
        if self.0.is_marked() {
            integers::remove_at(&mut self.0, index);
        } else {
            strings::remove_at(&mut self.0, index);
        }
    }

    /// Removes a random member, if there is any, and shows it to `visit`.
    #[inline]
    pub fn pop(&mut self, rng: &mut fastrand::Rng, visit: impl FnOnce(&[u8])) {
        if let Some(Big(table)) = self.0.object_mut() {
            if let Some(position) = table.random(rng) {
                visit(table.remove_at(position).key());
            }
        } else if let Some(index) = rng.choice(0..self.len()) {
            visit(&self.iter().nth(index).expect("an index below the length"));
            self.remove_packed(index);
        }
    }
}

impl Value for Set {
    const KIND: Kind = Kind::Set;

    fn empty(key: &[u8]) -> Self {
        let mut entry = Entry::new(key, Kind::Set, integers::EMPTY, None);
        entry.set_marked(true);
        Self(entry)
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }
}
