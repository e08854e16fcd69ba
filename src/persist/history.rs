//! How the saves, or the rewrites, have gone so far.

use std::time::{Duration, Instant};

/// The pause before the first automatic retry. It doubles with each further failure.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 5;

#[derive(Default)]
pub struct History {
    pub successes: u64,
    /// Since the last success.
    pub failures: u32,
    pub last_duration: Option<Duration>,
    pub last_copied_bytes: u64,
    retry_after: Option<Instant>,
}

impl History {
    /// Logs and counts an outcome. Returns whether it was a success.
    pub(super) fn record(&mut self, what: &str, result: Result<(), String>) -> bool {
        match &result {
            Ok(()) => {
                tracing::info!("{what} finished");
                (self.successes, self.failures, self.retry_after) = (self.successes + 1, 0, None);
            }
            Err(reason) => {
                tracing::warn!("{what} failed: {reason}");
                let pause = FIRST_RETRY * (1 << self.failures.min(MOST_DOUBLINGS));
                (self.failures, self.retry_after) =
                    (self.failures + 1, Some(Instant::now() + pause));
            }
        }
        result.is_ok()
    }

    pub(super) fn may_retry(&self) -> bool {
        self.retry_after.is_none_or(|after| after <= Instant::now())
    }
}
