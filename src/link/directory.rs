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
    /// Whether that key holds a collection.
    pub collection: bool,
}

const SLOT_BITS: u32 = 10;

/// Open addressing, kept sparse so that a name nearly always sits in its first slot.
pub struct Directory {
    slots: Box<[Option<Slot>; 1 << SLOT_BITS]>,
}

#[derive(Clone, Copy)]
struct Slot {
    route: Route,
    /// The name, packed, and the bits in it that tell upper case from lower.
    packed: u128,
    case_bits: u128,
}

/// Packs a name: all of one up to 16 bytes, and the two ends of a longer one.
#[inline(always)]
fn pack(name: &[u8]) -> u128 {
    if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) {
        return u128::from(u64::from_le_bytes(first)) << 64 | u128::from(u64::from_le_bytes(last));
    }
    match (name.first_chunk(), name.last_chunk(), name) {
        (Some(&first), Some(&last), _) => {
            u128::from(u32::from_le_bytes(first)) << 32 | u128::from(u32::from_le_bytes(last))
        }
        (_, _, &[first, second, third]) => u32::from_le_bytes([first, second, third, 0]).into(),
        _ => name.iter().fold(0, |packed, &byte| packed << 8 | u128::from(byte)),
    }
}

#[inline(always)]
fn first_slot(packed: u128) -> usize {
    let any_case = packed | u128::from_le_bytes([0x20; 16]);
    let folded = (any_case as u64).wrapping_add(((any_case >> 64) as u64) << 3);
    (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS)) as usize
}

impl Directory {
    pub fn new(routes: impl Iterator<Item = Route>) -> Self {
        let mut slots = Box::new([None; 1 << SLOT_BITS]);
        for route in routes {
            let packed = pack(route.name.as_bytes());
            let case_bits = packed ^ pack(route.name.to_ascii_uppercase().as_bytes());
            let mut index = first_slot(packed);
            while slots[index].is_some() {
                index = (index + 1) % slots.len();
            }
            slots[index] = Some(Slot { route, packed, case_bits });
        }
        Self { slots }
    }

    #[inline(always)]
    pub fn find(&self, name: &[u8]) -> Option<&Route> {
        let packed = pack(name);
        let mut index = first_slot(packed);
        loop {
            let slot = self.slots[index].as_ref()?;
            let known = slot.route.name.as_bytes();
            if packed | slot.case_bits == slot.packed
                && name.len() == known.len()
                && (name.len() <= size_of::<u128>() || name.eq_ignore_ascii_case(known))
            {
                return Some(&slot.route);
            }
            index = (index + 1) % self.slots.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_letter_case_may_differ() {
        let names = ["a", "do", "get", "sort_ro", "zrangebyscore", "georadiusbymember_ro"];
        let route = |(index, name)| Route {
            name,
            command: CommandId::new(index),
            key: 0,
            member: 0,
            collection: false,
        };
        let directory = Directory::new(names.into_iter().enumerate().map(route));
        for name in names {
            for place in 0..name.len() {
                for byte in 0..=u8::MAX {
                    let mut sent = name.to_uppercase().into_bytes();
                    sent[place] = byte;
                    let expected = sent.eq_ignore_ascii_case(name.as_bytes()).then_some(name);
                    assert_eq!(directory.find(&sent).map(|route| route.name), expected);
                }
            }
        }
    }
}
