//! The dense form: six bits for each register, from the low end of each byte. Three bytes hold a
//! group of four registers.

use super::REGISTERS;

pub const GROUPS: usize = REGISTERS / 4;
pub const MAX_VALUE: u8 = 63;

pub type Packed = [u8; GROUPS * 3];

/// These two touch one byte at a time. A loop that moves three as a unit is not vectorised.
#[inline(always)]
pub fn split(group: &[u8; 3]) -> [u8; 4] {
    let (low, middle, high) = (group[0], group[1], group[2]);
    let (second, third) = (low >> 6 | middle << 2, middle >> 4 | high << 4);
    [low & MAX_VALUE, second & MAX_VALUE, third & MAX_VALUE, high >> 2]
}

#[inline(always)]
pub fn join(group: &mut [u8; 3], [first, second, third, fourth]: [u8; 4]) {
    group[0] = first | second << 6;
    group[1] = second >> 2 | third << 4;
    group[2] = third >> 4 | fourth << 2;
}

#[inline]
pub fn get(packed: &Packed, index: usize) -> u8 {
    split(&packed.as_chunks().0[index / 4])[index % 4]
}

#[inline]
pub fn set(packed: &mut [u8], index: usize, value: u8) {
    let group = &mut packed.as_chunks_mut().0[index / 4];
    let mut values = split(group);
    values[index % 4] = value;
    join(group, values);
}
