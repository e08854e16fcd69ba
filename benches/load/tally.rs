//! What a thread measured, the sum over threads, and its JSON form.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::replies::ReplyCounts;
use crate::timeline::Timeline;

pub struct Tally {
    /// Requests that were answered.
    pub requests: u64,
    pub replies: ReplyCounts,
    pub subscriber_bytes: u64,
    pub elapsed: Duration,
    pub cpu_share: f64,
    pub longest_turn: Duration,
    latency_ns: Histogram<u64>,
    timeline: Option<Timeline>,
}

impl Tally {
    pub fn new(timeline_interval: Option<Duration>) -> Self {
        Self {
            requests: 0,
            replies: ReplyCounts::default(),
            subscriber_bytes: 0,
            elapsed: Duration::ZERO,
            cpu_share: 0.0,
            longest_turn: Duration::ZERO,
            latency_ns: Histogram::new_with_max(u64::MAX, 3).expect("the bounds are valid"),
            timeline: timeline_interval.map(Timeline::new),
        }
    }

    pub fn record(&mut self, requests: u64, due: Duration, latency: Duration) {
        self.requests += requests;
        self.latency_ns.saturating_record_n(latency.as_nanos() as u64, requests);
        if let Some(timeline) = &mut self.timeline {
            timeline.record(due, latency);
        }
    }

    pub fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.replies.errors += other.replies.errors;
        self.replies.nils += other.replies.nils;
        self.replies.first_error = self.replies.first_error.take().or(other.replies.first_error);
        self.subscriber_bytes += other.subscriber_bytes;
        self.elapsed = self.elapsed.max(other.elapsed);
        self.cpu_share = self.cpu_share.max(other.cpu_share);
        self.longest_turn = self.longest_turn.max(other.longest_turn);
        self.latency_ns += other.latency_ns;
        if let (Some(ours), Some(theirs)) = (&mut self.timeline, &other.timeline) {
            ours.add(theirs);
        }
    }

    pub fn to_json(&self) -> String {
        let seconds = self.elapsed.as_secs_f64();
        let micros = |quantile| self.latency_ns.value_at_quantile(quantile) as f64 / 1e3;
        let timeline = self.timeline.as_ref().map(Timeline::micros).unwrap_or_default();
        let fields = [
            format!(r#""requests":{}"#, self.requests),
            format!(r#""seconds":{seconds:.6}"#),
            format!(r#""requests_per_second":{:.1}"#, self.requests as f64 / seconds),
            format!(r#""p50_us":{:.1}"#, micros(0.5)),
            format!(r#""p99_us":{:.1}"#, micros(0.99)),
            format!(r#""p999_us":{:.1}"#, micros(0.999)),
            format!(r#""max_us":{:.1}"#, micros(1.0)),
            format!(r#""errors":{}"#, self.replies.errors),
            format!(r#""nils":{}"#, self.replies.nils),
            format!(r#""subscriber_bytes":{}"#, self.subscriber_bytes),
            format!(r#""cpu_share":{:.3}"#, self.cpu_share),
            format!(r#""longest_turn_us":{}"#, self.longest_turn.as_micros()),
            format!(r#""timeline_us":{timeline:?}"#),
        ];
        format!("{{{}}}", fields.join(","))
    }
}
