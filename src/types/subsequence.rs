//! The longest common subsequence of two strings, 64 cells of the classic table at a time.
//!
//! Along a row of that table the length rises by zero or one at each cell, so a row fits in one bit
//! a cell, and the next row follows from it by one long addition.

const WORD: usize = u64::BITS as usize;

/// Bytes of the subsequence that are adjacent in both strings.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// Where it starts in the first string and in the second.
    pub starts: [usize; 2],
    pub len: usize,
}

/// A row for each byte of the first string and a column for each of the second, in strips of 64
/// columns. A bit is clear where the length rises.
struct Rises {
    strips: Vec<u64>,
    rows: usize,
}

impl Rises {
    fn new(first: &[u8], second: &[u8]) -> Self {
        let mut strips = Vec::with_capacity(first.len() * second.len().div_ceil(WORD));
        let mut carries = vec![false; first.len()];
        let mut columns_with = [0_u64; 256];
        for strip in second.chunks(WORD) {
            for (column, &byte) in strip.iter().enumerate() {
                columns_with[usize::from(byte)] |= 1 << column;
            }
            let mut row = u64::MAX;
            strips.extend(first.iter().zip(&mut carries).map(|(&byte, carry)| {
                let matches = columns_with[usize::from(byte)];
                let (sum, carried) = row.carrying_add(row & matches, *carry);
                *carry = carried;
                row = sum | row & !matches;
                row
            }));
            strip.iter().for_each(|&byte| columns_with[usize::from(byte)] = 0);
        }
        Self { strips, rows: first.len() }
    }

    fn at(&self, row: usize, column: usize) -> bool {
        self.strips[column / WORD * self.rows + row] >> (column % WORD) & 1 == 0
    }
}

/// The runs of a longest common subsequence, last first. Of several, it picks the one Redis does.
pub fn common_runs(first: &[u8], second: &[u8]) -> Vec<Run> {
    let rises = Rises::new(first, second);
    let mut runs = Vec::new();
    let (mut rows, mut columns) = (first.len(), second.len());
    while rows > 0 && columns > 0 {
        let backwards = first[..rows].iter().rev().zip(second[..columns].iter().rev());
        let len = backwards.take_while(|(left, right)| left == right).count();
        if len > 0 {
            (rows, columns) = (rows - len, columns - len);
            runs.push(Run { starts: [rows, columns], len });
        } else if rises.at(rows - 1, columns - 1) {
            rows -= 1;
        } else {
            columns -= 1;
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn length_by_plain_table(first: &[u8], second: &[u8]) -> usize {
        let mut above = vec![0; second.len() + 1];
        for left in first {
            let mut row = vec![0];
            for (column, right) in second.iter().enumerate() {
                let diagonal = above[column] + usize::from(left == right);
                row.push(diagonal.max(row[column]).max(above[column + 1]));
            }
            above = row;
        }
        above[second.len()]
    }

    #[test]
    fn the_runs_are_common_in_order_and_as_long_as_the_plain_table_says() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let letters = rng.u8(1..30);
            let [first, second]: [Vec<u8>; 2] =
                [(); 2].map(|()| (0..rng.usize(..200)).map(|_| rng.u8(..letters)).collect());
            let runs = common_runs(&first, &second);
            let mut ends = [first.len(), second.len()];
            for &Run { starts, len } in &runs {
                assert_eq!(first[starts[0]..ends[0]][..len], second[starts[1]..ends[1]][..len]);
                ends = starts;
            }
            let len: usize = runs.iter().map(|run| run.len).sum();
            assert_eq!(len, length_by_plain_table(&first, &second));
        }
    }
}
