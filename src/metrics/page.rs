//! Turns a scrape into Prometheus's text format.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::table::{GROUPS, Metric, PLAIN};
use crate::engine::Scrape;
use crate::sys::durations::Durations;

const NANOS_PER_SECOND: f64 = 1e9;
const BUCKET_MICROS: [u64; 16] = [
    1, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 100_000, 250_000,
    1_000_000,
];

pub fn write(scrape: Scrape) -> String {
    let (mut registry, mut text) = (Registry::default(), String::new());
    registry.register_collector(Box::new(Page(scrape)));
    prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
    text
}

#[derive(Debug)]
struct Page(Scrape);

impl Collector for Page {
    fn encode(&self, mut page: DescriptorEncoder<'_>) -> fmt::Result {
        let Scrape { info, commands, cores } = &self.0;
        // Only a name can hold a user's text, so the last colon is the one before a list of pairs.
        let fields: Vec<_> = info.lines().filter_map(|line| line.rsplit_once(':')).collect();
        let field = |wanted| fields.iter().find(|(name, _)| *name == wanted).map(|field| field.1);

        let labels =
            [("version", "ringkv_version"), ("backend", "multiplexing_api"), ("role", "role")];
        let labels = labels.map(|(label, name)| (label, field(name).unwrap_or_default()));
        page.encode_descriptor("ringkv_info", "Always 1.", None, MetricType::Gauge)?
            .encode_family(&labels)?
            .encode_gauge(&1.0)?;

        for metric in PLAIN {
            if let Some(value) = field(metric.source).and_then(number) {
                metric.write(&mut metric.describe(&mut page)?, value)?;
            }
        }
        for group in GROUPS {
            for metric in group.metrics {
                let mut family = metric.describe(&mut page)?;
                for (name, pairs) in &fields {
                    let Some(label) = group.label_in(name) else { continue };
                    let mut pairs = pairs.split(',').filter_map(|pair| pair.split_once('='));
                    let text = pairs.find(|(key, _)| *key == metric.source).map(|pair| pair.1);
                    if let Some(value) = text.and_then(number) {
                        metric.write(&mut family.encode_family(&[(group.label, label)])?, value)?;
                    }
                }
            }
        }

        let help = "Time that commands took to run.";
        histograms(&mut page, ("ringkv_command_duration_seconds", help), "cmd", commands)?;
        let help = "Time from receiving requests to sending their replies, queueing included.";
        histograms(&mut page, ("ringkv_receive_to_send_seconds", help), "core", cores)
    }
}

fn number(text: &str) -> Option<f64> {
    match text {
        "ok" | "up" => Some(1.0),
        "err" | "down" => Some(0.0),
        _ => text.parse().ok(),
    }
}

impl Metric {
    fn counter_name(&self) -> Option<&'static str> {
        self.name.strip_suffix("_total")
    }

    fn describe<'a>(
        &self,
        page: &'a mut DescriptorEncoder<'_>,
    ) -> Result<MetricEncoder<'a>, fmt::Error> {
        let kind = self.counter_name().map_or(MetricType::Gauge, |_| MetricType::Counter);
        page.encode_descriptor(self.counter_name().unwrap_or(self.name), self.help, None, kind)
    }

    fn write(&self, encoder: &mut MetricEncoder<'_>, value: f64) -> fmt::Result {
        let value = value / self.divisor;
        match self.counter_name() {
            Some(_) => encoder.encode_counter::<NoLabelSet, _, f64>(&value, None),
            None => encoder.encode_gauge(&value),
        }
    }
}

fn histograms(
    page: &mut DescriptorEncoder<'_>,
    (name, help): (&str, &str),
    label: &str,
    all: &[(impl AsRef<str>, Durations)],
) -> fmt::Result {
    let mut family = page.encode_descriptor(name, help, None, MetricType::Histogram)?;
    let in_seconds = |(nanos, count)| match nanos {
        u64::MAX => (f64::INFINITY, count),
        _ => (nanos as f64 / NANOS_PER_SECOND, count),
    };
    for (value, durations) in all {
        let bounds = BUCKET_MICROS.iter().map(|micros| micros * 1000).chain([u64::MAX]);
        let buckets: Vec<_> = durations.between(bounds).into_iter().map(in_seconds).collect();
        let (sum, count) = (durations.total() / NANOS_PER_SECOND, durations.count());
        family
            .encode_family(&[(label, value.as_ref())])?
            .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_code_stays_within_its_label() {
        let info = "errorstat_A\"}:count=9,\\:count=2\r\n".into();
        let page = write(Scrape { info, commands: Vec::new(), cores: Vec::new() });
        assert!(page.contains(r#"redis_errors_total{err="A\"}:count=9,\\"} 2"#), "{page}");
    }
}
