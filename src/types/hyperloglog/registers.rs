//! Registers at a byte each, for merging and counting many at once.

use multiversion::multiversion;

use super::dense::{self, GROUPS, Packed};
use super::estimate::{self, Histogram};
use super::{Body, Counter, Invalid, REGISTERS, sparse};

/// Plane `n` has register `n` of each dense group, which lets the loops below be vectorised.
type Planes = [[u8; GROUPS]; 4];

#[repr(align(64))]
pub struct Registers(Planes);

impl Default for Registers {
    fn default() -> Self {
        Self([[0; GROUPS]; 4])
    }
}

impl Registers {
    pub fn of(counter: Counter<'_>) -> Result<Self, Invalid> {
        let mut registers = Self::default();
        registers.merge(counter)?;
        Ok(registers)
    }

    /// Raises each register to at least the counter's.
    pub fn merge(&mut self, counter: Counter<'_>) -> Result<(), Invalid> {
        match counter.body {
            Body::Dense(packed) => merge_dense(&mut self.0, packed),
            Body::Sparse(body) => sparse::visit(body, |first, run| {
                for index in (first..first + run.len).take_while(|_| run.value > 0) {
                    let register = &mut self.0[index % 4][index / 4];
                    *register = run.value.max(*register);
                }
            })?,
        }
        Ok(())
    }

    pub fn estimate(&self) -> i64 {
        estimate::from_histogram(&histogram(self.0.as_flattened()))
    }

    pub fn in_order(&self) -> [u8; REGISTERS] {
        let mut values = [0; REGISTERS];
        for (index, group) in values.as_chunks_mut().0.iter_mut().enumerate() {
            *group = group_at(&self.0, index);
        }
        values
    }

    pub(super) fn pack(&self, packed: &mut Packed) {
        pack(&self.0, packed);
    }
}

#[inline(always)]
fn group_at(planes: &Planes, index: usize) -> [u8; 4] {
    [planes[0][index], planes[1][index], planes[2][index], planes[3][index]]
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vbmi", "x86_64+avx2"))]
fn merge_dense(planes: &mut Planes, packed: &Packed) {
    for (index, group) in packed.as_chunks().0.iter().enumerate() {
        let [first, second, third, fourth] = dense::split(group);
        planes[0][index] = planes[0][index].max(first);
        planes[1][index] = planes[1][index].max(second);
        planes[2][index] = planes[2][index].max(third);
        planes[3][index] = planes[3][index].max(fourth);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vbmi", "x86_64+avx2"))]
fn pack(planes: &Planes, packed: &mut Packed) {
    for (index, group) in packed.as_chunks_mut().0.iter_mut().enumerate() {
        dense::join(group, group_at(planes, index));
    }
}

/// Registers cluster on some twenty values, and a vectorised pass for each of those is quicker
/// than one pass that increments a count in memory.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn histogram(values: &[u8]) -> Histogram {
    /// With so many lanes, no lane's count overflows a byte.
    const LANES: usize = 128;
    let least = values.iter().fold(u8::MAX, |least, &value| least.min(value));
    let greatest = values.iter().fold(0, |greatest, &value| value.max(greatest));
    let mut histogram = estimate::EMPTY_HISTOGRAM;
    for wanted in least..=greatest {
        let mut counts = [0_u8; LANES];
        for row in values.as_chunks::<LANES>().0 {
            for (count, &value) in counts.iter_mut().zip(row) {
                *count += u8::from(value == wanted);
            }
        }
        histogram[usize::from(wanted)] = counts.iter().map(|&count| u32::from(count)).sum();
    }
    histogram
}
