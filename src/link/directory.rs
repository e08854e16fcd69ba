//! Finds a command by name. Network cores use it to resolve requests and hash their keys, without
//! knowing anything else about commands.

use std::num::NonZeroU16;

/// A command's place in the command table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandId(NonZeroU16);

impl CommandId {
    pub fn new(index: usize) -> Self {
        Self(NonZeroU16::MIN.saturating_add(index as u16))
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0.get() - 1)
    }
}

#[derive(Clone, Copy)]
pub struct Route {
    /// In lower case.
    pub name: &'static str,
    pub command: CommandId,
    /// The argument that is the first key, and the one that is a member of that key; 0 for none.
    pub key: u8,
    pub member: u8,
}

const SLOT_BITS: u32 = 11;

/// Open addressing, kept sparse so that a name nearly always sits in its first slot.
pub struct Directory {
    slots: Box<[Option<Route>; 1 << SLOT_BITS]>,
}

/// Hashes the length and four of the letters, in any case.
#[inline]
fn first_slot(name: &[u8]) -> usize {
    let sample = match *name {
        [first, second, ..] => [first, second, name[name.len() / 2], name[name.len() - 1]],
        _ => [0; 4],
    };
    let mixed = (u32::from_le_bytes(sample) | 0x2020_2020).wrapping_add(name.len() as u32);
    (mixed.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

impl Directory {
    pub fn new(routes: impl Iterator<Item = Route>) -> Self {
        let mut slots = Box::new([None; 1 << SLOT_BITS]);
        for route in routes {
            let mut slot = first_slot(route.name.as_bytes());
            while slots[slot].is_some() {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = Some(route);
        }
        Self { slots }
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<&Route> {
        let mut slot = first_slot(name);
        loop {
            let route = self.slots[slot].as_ref()?;
            if route.name.as_bytes().eq_ignore_ascii_case(name) {
                return Some(route);
            }
            slot = (slot + 1) % self.slots.len();
        }
    }
}
