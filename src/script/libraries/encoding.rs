//! What the JSON and MessagePack encoders share: bounded output, and walking tables.
//!
//! The order in which LuaJIT keeps a table's keys depends on when each string was last created.
//! Scripts store encoded tables as set members and compare them, so keys are written sorted: equal
//! tables always give equal bytes.

use std::cmp::Ordering;
use std::ops::Range;

use super::check_output;
use crate::sys::lua::{Item, Outcome, Stack};

/// The keys of a table that has only whole numbers from 1 up.
#[derive(Clone, Copy, Default)]
pub(super) struct Positions {
    pub count: i32,
    pub highest: i32,
}

impl Positions {
    /// Looks at the table on top.
    pub fn of(stack: &mut Stack<'_>) -> Option<Self> {
        let mut positions = Self::default();
        stack.push(Item::Nil);
        while stack.next_pair() {
            match stack.peek(1) {
                Item::Number(key) if key >= 1.0 && f64::from(key as i32) == key => {
                    positions.count += 1;
                    positions.highest = positions.highest.max(key as i32);
                }
                _ => {
                    stack.pop(2);
                    return None;
                }
            }
            stack.pop(1);
        }
        Some(positions)
    }
}

enum Key {
    Number(f64),
    /// A place in `Encoding::names`.
    Name(Range<usize>),
}

/// The bytes so far, and the keys of each table that is being written, outermost first.
pub(super) struct Encoding {
    pub bytes: Vec<u8>,
    keys: Vec<Key>,
    names: Vec<u8>,
}

impl Encoding {
    pub fn new() -> Self {
        Self { bytes: Vec::with_capacity(1024), keys: Vec::new(), names: Vec::new() }
    }

    /// Fails unless there is room for so many more bytes.
    #[inline]
    pub fn check_room(&self, more: usize) -> Outcome {
        let keys = self.keys.len() * size_of::<Key>() + self.names.len();
        check_output(self.bytes.len() + keys + more)
    }

    /// Starts a walk over the table on top: numbers in order, then strings in order.
    pub fn members(&mut self, stack: &mut Stack<'_>) -> Outcome<Members> {
        let (first, names_start) = (self.keys.len(), self.names.len());
        let mut count = 0;
        stack.push(Item::Nil);
        while stack.next_pair() {
            match stack.peek(1) {
                Item::Number(number) => self.keys.push(Key::Number(number)),
                Item::Text(name) => {
                    self.check_room(name.len())?;
                    self.keys.push(Key::Name(self.names.len()..self.names.len() + name.len()));
                    self.names.extend_from_slice(name);
                }
                _ => {}
            }
            count += 1;
            stack.pop(1);
        }
        let (keys, names) = (&mut self.keys[first..], &self.names);
        keys.sort_unstable_by(|left, right| match (left, right) {
            (Key::Name(left), Key::Name(right)) => names[left.clone()].cmp(&names[right.clone()]),
            (Key::Number(left), Key::Number(right)) => left.total_cmp(right),
            (Key::Number(_), Key::Name(_)) => Ordering::Less,
            (Key::Name(_), Key::Number(_)) => Ordering::Greater,
        });
        let sorted = (keys.len() == count).then_some(first..first + count);
        stack.push(Item::Nil);
        Ok(Members { count, sorted, first, names_start })
    }
}

/// A walk over a table. Between steps the last key lies above the table.
pub(super) struct Members {
    pub count: usize,
    /// The keys still to come. A table with a key that is neither a number nor a string has no
    /// order to keep, and is walked in Lua's.
    sorted: Option<Range<usize>>,
    first: usize,
    names_start: usize,
}

impl Members {
    /// Pushes the next key and its value, of which the caller pops the value. After the last
    /// member, leaves the table on top.
    #[inline]
    pub fn advance(&mut self, stack: &mut Stack<'_>, encoding: &mut Encoding) -> bool {
        let found = match &mut self.sorted {
            None => stack.next_pair(),
            Some(remaining) => {
                stack.pop(1);
                remaining.next().inspect(|&index| push_member(stack, encoding, index)).is_some()
            }
        };
        if !found {
            encoding.keys.truncate(self.first);
            encoding.names.truncate(self.names_start);
        }
        found
    }
}

#[inline]
fn push_member(stack: &mut Stack<'_>, encoding: &Encoding, index: usize) {
    stack.push(match &encoding.keys[index] {
        Key::Number(number) => Item::Number(*number),
        Key::Name(place) => Item::Text(&encoding.names[place.clone()]),
    });
    stack.push_copy(0);
    stack.get(2);
}
