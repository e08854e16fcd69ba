//! Boolean operations on whole strings, in one pass over memory.
//!
//! The result is built a block at a time. The first two sources make the block, with no zeroing or
//! copying first, and the others are folded into it while it is still in the nearest cache.

use multiversion::multiversion;

const BLOCK: usize = 8 * 1024;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    And,
    Or,
    Xor,
    /// Of one source.
    Not,
}

/// The result is as long as the longest source. Shorter ones count as padded with zeros.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
pub fn combine(operation: Operation, sources: &[&[u8]]) -> Vec<u8> {
    match (operation, sources) {
        (_, []) => Vec::new(),
        (Operation::Not, &[source, ..]) => fold(source, source, &[], |byte, _| !byte),
        (_, [source]) => source.to_vec(),
        (Operation::And, [first, second, rest @ ..]) => fold(first, second, rest, |a, b| a & b),
        (Operation::Or, [first, second, rest @ ..]) => fold(first, second, rest, |a, b| a | b),
        (Operation::Xor, [first, second, rest @ ..]) => fold(first, second, rest, |a, b| a ^ b),
    }
}

/// `merge` is commutative, or the sources are equally long. The function is always inlined so that
/// it is compiled for the caller's instruction set.
#[inline(always)]
fn fold(first: &[u8], second: &[u8], rest: &[&[u8]], merge: impl Fn(u8, u8) -> u8) -> Vec<u8> {
    let (long, short) = if first.len() >= second.len() { (first, second) } else { (second, first) };
    let len = rest.iter().fold(long.len(), |len, source| len.max(source.len()));
    let mut result = Vec::with_capacity(len);
    for start in (0..len).step_by(BLOCK) {
        let (long, short) = (block_of(long, start), block_of(short, start));
        let (paired, unpaired) = long.split_at(short.len());
        append_merged(&mut result, paired, short, &merge);
        append_merged(&mut result, unpaired, unpaired, |byte, _| merge(byte, 0));
        result.resize(len.min(start + BLOCK), 0);

        for source in rest {
            let source = block_of(source, start);
            let (paired, unpaired) = result[start..].split_at_mut(source.len());
            for (byte, &other) in paired.iter_mut().zip(source) {
                *byte = merge(*byte, other);
            }
            for byte in unpaired {
                *byte = merge(*byte, 0);
            }
        }
    }
    result
}

/// The part of `source`, perhaps none, that lies in the block at `start`.
#[inline(always)]
fn block_of(source: &[u8], start: usize) -> &[u8] {
    source.get(start..source.len().min(start + BLOCK)).unwrap_or_default()
}

/// `Vec::extend` would do, but it is not always inlined, and then uses the baseline instructions.
#[inline(always)]
fn append_merged(result: &mut Vec<u8>, left: &[u8], right: &[u8], merge: impl Fn(u8, u8) -> u8) {
    let (room, right) = (&mut result.spare_capacity_mut()[..left.len()], &right[..left.len()]);
    for ((byte, &left), &right) in room.iter_mut().zip(left).zip(right) {
        byte.write(merge(left, right));
    }
    // SAFETY: the three slices are equally long, so the loop wrote that many bytes of spare room.
    unsafe { result.set_len(result.len() + left.len()) };
}
