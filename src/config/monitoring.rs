//! Settings about what the server measures and shows.

use super::format::{Format, integer, words, yes_no};
use super::setting::Setting;
use crate::text::parse_float;

/// Each one is worked out for each command, by one INFO.
const MOST_PERCENTILES: usize = 32;

pub(super) fn settings() -> Vec<Setting> {
    let shown = "latency-tracking-info-percentiles";
    vec![
        Setting::new("metrics-port", |c| &mut c.metrics_port, integer(0, 65_535)).immutable().help(
            "Port for Prometheus, on the `bind` addresses. It asks for no password. 0 for none.",
        ),
        Setting::new("latency-tracking", |c| &mut c.latency_tracking, yes_no())
            .help("Keep histograms of each command's time, and of the time from receive to send."),
        Setting::new(shown, |c| &mut c.latency_tracking_info_percentiles, percentiles())
            .many_words()
            .help("The percentiles that INFO shows of those histograms, up to 32."),
        Setting::new(
            "latency-monitor-threshold",
            |c| &mut c.latency_monitor_threshold,
            integer(0, i64::MAX),
        )
        .help("Milliseconds from which LATENCY records a pause of the worker. 0 for none."),
    ]
}

fn percentiles() -> Format<Vec<f64>> {
    let parse_one = |word: &[u8]| match parse_float(word) {
        Some(percent @ 0.0..=100.0) => Ok(percent.abs()),
        Some(_) => {
            Err("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
        }
        None => Err("Invalid latency-tracking-info-percentiles parameters"),
    };
    Format::new(
        "PERCENT...",
        move |text, _| {
            let words = words(text);
            if words.len() > MOST_PERCENTILES {
                return Err(format!("at most {MOST_PERCENTILES} percentiles can be shown"));
            }
            Ok(words.into_iter().map(parse_one).collect::<Result<_, _>>()?)
        },
        |all: &Vec<f64>| all.iter().map(f64::to_string).collect::<Vec<_>>().join(" "),
    )
}
