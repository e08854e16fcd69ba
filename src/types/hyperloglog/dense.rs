//! The dense form: six bits for each register, from the low end of each byte. Three bytes hold a
//! group of four registers.

use super::REGISTERS;

pub const GROUPS: usize = REGISTERS / 4;
pub const MAX_VALUE: u8 = 63;

pub type Packed = [u8; GROUPS * 3];

#[inline(always)]
pub fn split([low, middle, high]: [u8; 3]) -> [u8; 4] {
    [low, low >> 6 | middle << 2, middle >> 4 | high << 4, high >> 2].map(|bits| bits & MAX_VALUE)
}

#[inline(always)]
pub fn join([first, second, third, fourth]: [u8; 4]) -> [u8; 3] {
    [first | second << 6, second >> 2 | third << 4, third >> 4 | fourth << 2]
}

#[inline]
pub fn get(packed: &Packed, index: usize) -> u8 {
    split(packed.as_chunks().0[index / 4])[index % 4]
}

#[inline]
pub fn set(packed: &mut [u8], index: usize, value: u8) {
    let group = &mut packed.as_chunks_mut().0[index / 4];
    let mut values = split(*group);
    values[index % 4] = value;
    *group = join(values);
}
