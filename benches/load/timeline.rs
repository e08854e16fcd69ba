//! The worst latency in each interval of a run.
//!
//! A request belongs to the interval in which it was due, so a stall shows from where it began.

use std::time::Duration;

pub struct Timeline {
    interval: Duration,
    worst: Vec<Duration>,
}

impl Timeline {
    pub fn new(interval: Duration) -> Self {
        Self { interval, worst: Vec::new() }
    }

    pub fn record(&mut self, due: Duration, latency: Duration) {
        self.raise((due.as_nanos() / self.interval.as_nanos()) as usize, latency);
    }

    pub fn add(&mut self, other: &Self) {
        for (index, &latency) in other.worst.iter().enumerate() {
            self.raise(index, latency);
        }
    }

    /// Zero for an interval in which no request was due.
    pub fn micros(&self) -> Vec<u128> {
        self.worst.iter().map(Duration::as_micros).collect()
    }

    fn raise(&mut self, index: usize, latency: Duration) {
        if index >= self.worst.len() {
            self.worst.resize(index + 1, Duration::ZERO);
        }
        self.worst[index] = self.worst[index].max(latency);
    }
}
