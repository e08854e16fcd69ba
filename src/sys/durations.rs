//! A histogram of durations, in nanoseconds.
//!
//! Nearly every command takes under a microsecond, so those are counted in a plain array, to the
//! next 64 ns. Longer ones go to an HDR histogram, and are kept to within 1%.

use hdrhistogram::Histogram;

const BRIEF_STEP: u64 = 64;
const SIGNIFICANT_DIGITS: u8 = 2;

#[derive(Clone, Debug, Default)]
pub struct Durations {
    brief: [u64; 16],
    long: Option<Box<Histogram<u64>>>,
}

impl Durations {
    /// Records a duration if it is under about a microsecond, and returns whether it was.
    #[inline(always)]
    pub fn record_brief(&mut self, nanos: u64) -> bool {
        self.brief.get_mut((nanos / BRIEF_STEP) as usize).map(|count| *count += 1).is_some()
    }

    pub fn record(&mut self, nanos: u64, times: u64) {
        if let Some(count) = self.brief.get_mut((nanos / BRIEF_STEP) as usize) {
            return *count += times;
        }
        let new = || Box::new(Histogram::new(SIGNIFICANT_DIGITS).expect("a valid precision"));
        // It grows as needed, and fails only for a duration of centuries.
        _ = self.long.get_or_insert_with(new).record_n(nanos, times);
    }

    pub fn count(&self) -> u64 {
        self.brief.iter().sum::<u64>() + self.long.as_ref().map_or(0, |long| long.len())
    }

    /// The upper end of each step that has been hit, in rising order, and its count.
    fn steps(&self) -> impl Iterator<Item = (u64, u64)> {
        let long = self.long.iter().flat_map(|long| long.iter_recorded());
        let long = long.map(|step| (step.value_iterated_to(), step.count_at_value()));
        self.brief_steps().chain(long)
    }

    fn brief_steps(&self) -> impl Iterator<Item = (u64, u64)> + use<> {
        (1..).map(|step| step * BRIEF_STEP).zip(self.brief).filter(|&(_, count)| count > 0)
    }

    /// The duration that this share of all, from 0 to 100, did not exceed. Zero if there are none.
    pub fn percentile(&self, percent: f64) -> u64 {
        let mut wanted = percent * self.count() as f64 / 100.0;
        for (nanos, count) in self.brief_steps() {
            wanted -= count as f64;
            if wanted <= 0.0 {
                return nanos;
            }
        }
        self.long.as_ref().map_or(0, |long| long.value_at_quantile(wanted / long.len() as f64))
    }

    /// For each of the rising `bounds`, how many lie above the one before and not above it.
    pub fn between(&self, bounds: impl IntoIterator<Item = u64>) -> Vec<(u64, u64)> {
        let mut steps = self.steps().peekable();
        let count_up_to = |bound| {
            let within = std::iter::from_fn(|| steps.next_if(|&(nanos, _)| nanos <= bound));
            (bound, within.map(|(_, count)| count).sum())
        };
        bounds.into_iter().map(count_up_to).collect()
    }

    /// Their sum, with each taken at the upper end of its step.
    pub fn total(&self) -> f64 {
        self.steps().map(|(nanos, count)| nanos as f64 * count as f64).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_stay_close_to_those_of_the_sorted_values() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut values: Vec<_> = (0..1000).map(|_| rng.u64(..1 << 34) >> rng.u32(..32)).collect();
        let mut durations = Durations::default();
        for &nanos in &values {
            if !durations.record_brief(nanos) {
                durations.record(nanos, 1);
            }
        }
        values.sort_unstable();
        for (percent, place) in [(0.0, 0), (10.0, 99), (50.0, 499), (99.9, 998), (100.0, 999)] {
            let (exact, found) = (values[place], durations.percentile(percent));
            assert!((exact..=exact + BRIEF_STEP.max(exact / 100)).contains(&found), "{percent}");
        }
    }

    #[test]
    fn each_duration_falls_between_one_pair_of_bounds() {
        let mut durations = Durations::default();
        [(10, 2), (1000, 3), (5000, 4)]
            .into_iter()
            .for_each(|(at, times)| durations.record(at, times));
        assert_eq!(
            durations.between([1024, 2048, u64::MAX]),
            [(1024, 5), (2048, 0), (u64::MAX, 4)]
        );
        assert_eq!(durations.count(), 9);
    }
}
