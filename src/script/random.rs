//! `math.random`. Once seeded it gives Redis's sequence, which is that of POSIX's `lrand48`. A seed
//! lasts until the script ends, so no script can make another's numbers predictable.

const MULTIPLIER: u64 = 0x5_DEEC_E66D;
const INCREMENT: u64 = 0xB;

pub struct Random(u64);

impl Random {
    pub fn seeded(seed: i32) -> Self {
        Self((seed as u64) << 16 | 0x330E)
    }

    pub fn from_entropy(rng: &mut fastrand::Rng) -> Self {
        Self(rng.u64(..))
    }

    /// At least 0 and less than 1.
    pub fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        let drawn = (self.0 >> 17) as i32 & i32::MAX;
        f64::from(drawn % i32::MAX) / f64::from(i32::MAX)
    }
}
