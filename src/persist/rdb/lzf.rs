//! LZF, the format's compression. The `lzf` crate allocates a table or a result on every call.
//!
//! ```text
//! 000LLLLL bytes              L + 1 bytes as they are
//! LLLDDDDD DDDDDDDD           L + 2 bytes, copied from D + 1 bytes back
//! 111DDDDD LLLLLLLL DDDDDDDD  L + 9 bytes, likewise
//! ```

const MAX_LITERALS: usize = 32;
const MIN_MATCH: usize = 3;
const LONG_MATCH: usize = 9;
const MAX_MATCH: usize = LONG_MATCH + 255;
const MAX_DISTANCE: usize = 1 << 13;
/// No input byte yields more output than those of a longest match.
const MAX_RATIO: usize = MAX_MATCH / 3;

/// A short input uses only the start of the table, which then stays in the CPU's nearest cache.
const MAX_TABLE: usize = 1 << 15;
const POSITION_BITS: u32 = 40;
/// Shorter strings hardly ever shrink.
const MIN_INPUT: usize = 21;
/// What the longer header of a compressed string may cost.
const MIN_SAVING: usize = 4;
/// The search takes a longer stride after each so many places in a row without a match.
const MISSES_PER_STRIDE: usize = 128;
/// Short strings of one length tend to be of one kind. After `PATIENCE` of them in a row did not
/// shrink, only one in `SAMPLE` is tried, until one does.
const SHORT: usize = 512;
const PATIENCE: u32 = 64;
const SAMPLE: u32 = 16;

#[derive(Default)]
pub struct Compressor {
    /// By their hash, the last sighting of three bytes: those bytes, above their position. So the
    /// difference of two sightings is small only if it is the distance of a match.
    seen: Vec<u64>,
    /// The position after the last input. The next one starts out of reach of it, which spares
    /// clearing the table.
    position: u64,
    output: Vec<u8>,
    /// For each short length, the strings since one last shrank.
    failures: Vec<u32>,
}

/// Notes the first three of `bytes` at `position`, and returns how far back they were last seen, or
/// else a huge number. The table's length is a power of two.
#[inline(always)]
fn sight(table: &mut [u64], bytes: &[u8], position: u64) -> u64 {
    let word = u32::from_le_bytes(*bytes.first_chunk().expect("three bytes and one to spare"));
    let slot = ((word << 8).wrapping_mul(0x9e37_79b1) >> 17) as usize & (table.len() - 1);
    let sighting = u64::from(word) << POSITION_BITS | position;
    sighting.wrapping_sub(std::mem::replace(&mut table[slot], sighting))
}

#[inline]
fn common_prefix(earlier: &[u8], later: &[u8]) -> usize {
    let mut len = 0;
    for (&earlier, &later) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        let difference = u64::from_le_bytes(earlier) ^ u64::from_le_bytes(later);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len + earlier[len..].iter().zip(&later[len..]).take_while(|(a, b)| a == b).count()
}

#[inline]
fn write_literals(out: &mut Vec<u8>, literals: &[u8]) {
    for run in literals.chunks(MAX_LITERALS) {
        out.push(run.len() as u8 - 1);
        out.extend_from_slice(run);
    }
}

#[inline]
fn write_match(out: &mut Vec<u8>, len: usize, distance: usize) {
    let [high, low] = (distance as u16 - 1).to_be_bytes();
    match len.checked_sub(LONG_MATCH) {
        Some(extra) => out.extend_from_slice(&[0xe0 | high, extra as u8, low]),
        None => out.extend_from_slice(&[(len as u8 - 2) << 5 | high, low]),
    }
}

impl Compressor {
    /// Returns whether [`output`](Self::output) now holds a form of `input` that is worth storing.
    #[inline]
    pub fn compress(&mut self, input: &[u8]) -> bool {
        if input.len() < MIN_INPUT {
            return false;
        }
        if input.len() >= SHORT {
            return self.encode(input);
        }
        self.failures.resize(SHORT, 0);
        let failures = self.failures[input.len()];
        let shrank = (failures < PATIENCE || failures.is_multiple_of(SAMPLE)) && self.encode(input);
        self.failures[input.len()] = if shrank { 0 } else { failures.wrapping_add(1) };
        shrank
    }

    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// Gives the next input its positions, and returns the first.
    fn advance(&mut self, len: usize) -> u64 {
        let span = (MAX_DISTANCE + len) as u64;
        if (self.position + span) >> POSITION_BITS != 0 {
            self.seen.clear();
            self.position = 0;
        }
        self.position += span;
        self.position - len as u64 + 1
    }

    fn encode(&mut self, input: &[u8]) -> bool {
        let start = self.advance(input.len());
        let slots = (input.len() * 16).next_power_of_two().min(MAX_TABLE);
        self.seen.resize(self.seen.len().max(slots), 0);
        let (table, out) = (&mut self.seen[..slots], &mut self.output);
        let mut sight_at = |at: usize| sight(table, &input[at..], start + at as u64);
        out.clear();
        let (mut at, mut written, mut misses) = (0, 0, 0);
        while at + MIN_MATCH < input.len() {
            let distance = sight_at(at) as usize;
            if !(1..=MAX_DISTANCE).contains(&distance) {
                misses += 1;
                at += 1 + misses / MISSES_PER_STRIDE;
                continue;
            }
            while at > written && at > distance && input[at - 1] == input[at - 1 - distance] {
                at -= 1;
            }
            let ahead = &input[at..input.len().min(at + MAX_MATCH)];
            let len = common_prefix(&input[at - distance..], ahead);
            write_literals(out, &input[written..at]);
            write_match(out, len, distance);
            at += len;
            (written, misses) = (at, 0);
            if at + MIN_MATCH < input.len() {
                sight_at(at - 2);
                sight_at(at - 1);
            }
        }
        let rest = &input[written..];
        let len = out.len() + rest.len() + rest.len().div_ceil(MAX_LITERALS);
        let shrank = len + MIN_SAVING <= input.len();
        if shrank {
            write_literals(out, rest);
        }
        shrank
    }
}

/// Appends what `input` stands for to `out`, provided that is exactly `len` bytes.
pub fn decompress(mut input: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
    if len.div_ceil(MAX_RATIO) > input.len() {
        return None;
    }
    let start = out.len();
    out.try_reserve(len).ok()?;
    while let Some(&control) = input.split_off_first() {
        let (done, control) = (out.len() - start, usize::from(control));
        if control < MAX_LITERALS {
            out.extend_from_slice(input.split_off(..=control).filter(|_| done + control < len)?);
            continue;
        }
        let mut count = (control >> 5) + 2;
        if count == LONG_MATCH {
            count += usize::from(*input.split_off_first()?);
        }
        let distance = ((control & 0x1f) << 8 | usize::from(*input.split_off_first()?)) + 1;
        if distance > done || done + count > len {
            return None;
        }
        let (from, end) = (out.len() - distance, out.len() + count);
        if distance == 1 {
            out.resize(end, out[from]);
        }
        // A match that overlaps its own output repeats, so each copy can be twice the last.
        while out.len() < end {
            out.extend_from_within(from..out.len().min(from + end - out.len()));
        }
    }
    (out.len() - start == len).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
        std::iter::repeat_with(|| rng.u8(..)).take(len).collect()
    }

    #[test]
    fn what_shrinks_reads_back() {
        let (mut rng, mut compressor) = (fastrand::Rng::with_seed(1), Compressor::default());
        let mut shrunk = 0;
        for _ in 0..400 {
            let (mut input, len) = (Vec::new(), rng.usize(..100_000) >> rng.u8(..12));
            while input.len() < len {
                let fresh = rng.usize(1..400) >> rng.u8(..8);
                input.extend(random(&mut rng, fresh + 1));
                let distance = 1 + (rng.usize(..input.len()) >> rng.u8(..12));
                (0..rng.usize(..600)).for_each(|_| input.push(input[input.len() - distance]));
            }
            if compressor.compress(&input) {
                let mut output = b"kept".to_vec();
                decompress(compressor.output(), input.len(), &mut output).unwrap();
                assert_eq!(output, [b"kept", &input[..]].concat());
                assert!(compressor.output().len() + MIN_SAVING <= input.len());
                shrunk += 1;
            }
        }
        assert!(shrunk > 300, "{shrunk}");
    }

    #[test]
    fn compression_resumes_after_a_run_of_random_strings() {
        let (mut rng, mut compressor) = (fastrand::Rng::with_seed(2), Compressor::default());
        assert!((0..2 * PATIENCE).all(|_| !compressor.compress(&random(&mut rng, 100))));
        let shrunk = (0..100).filter(|_| compressor.compress(&[b'a'; 100])).count();
        assert!(shrunk > 100 - SAMPLE as usize);
    }

    #[test]
    fn nothing_matches_an_earlier_input_when_positions_start_over() {
        let input = [&random(&mut fastrand::Rng::with_seed(3), 100)[..], &[0; 100]].concat();
        let mut compressor = Compressor::default();
        for position in [0, 1 << 20, (1 << POSITION_BITS) - 8500, (1 << POSITION_BITS) - 1] {
            compressor.position = position;
            let mut output = Vec::new();
            assert!(compressor.compress(&input));
            decompress(compressor.output(), input.len(), &mut output).unwrap();
            assert_eq!(output, input);
        }
    }

    #[test]
    fn a_wrong_length_or_a_match_before_the_start_is_refused() {
        let mut out = b"earlier".to_vec();
        assert!(decompress(&[0, b'a', 0x20, 0], 4, &mut out).is_some());
        for (input, len) in [
            (&[0, b'a', 0x20, 0][..], 3),
            (&[0, b'a', 0x20, 0], 5),
            (&[0, b'a', 0x20, 0], usize::MAX),
            (&[0, b'a', 0x20, 1], 4),
            (&[0, b'a', 0xe0, 1], 11),
            (&[1, b'a'], 2),
        ] {
            assert!(decompress(input, len, &mut out).is_none(), "{input:?} {len}");
        }
    }
}
