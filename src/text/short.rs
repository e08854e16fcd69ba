//! Comparing short byte strings. Most keys are a few words long, and for
//! those a call to `memcmp` costs more than the work. Two overlapping loads of a fixed
//! size cover any length up to twice that size.

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> Option<([u8; N], [u8; N])> {
    Some((*bytes.first_chunk()?, *bytes.last_chunk()?))
}

/// `left == right`.
#[inline(always)]
pub fn same(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len()
        && match left.len() {
            1 => left[0] == right[0],
            2..4 => ends::<2>(left) == ends(right),
            4..8 => ends::<4>(left) == ends(right),
            8..16 => ends::<8>(left) == ends(right),
            16..=32 => ends::<16>(left) == ends(right),
            _ => left == right,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_seen_at_every_place_and_length() {
        for len in 0..40 {
            let bytes: Vec<u8> = (0..len).collect();
            assert!(same(&bytes, &bytes.clone()) && !same(&bytes, &[&bytes[..], &[0]].concat()));
            for place in 0..bytes.len() {
                let mut other = bytes.clone();
                other[place] ^= 0x80;
                assert!(!same(&bytes, &other));
            }
        }
    }
}
