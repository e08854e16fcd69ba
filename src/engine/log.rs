//! The log: plain lines on standard output or in `logfile`, at a level that can change at run time.

use std::fs::OpenOptions;
use std::io;
use std::sync::atomic::{AtomicU8, Ordering};

use tracing::{Level, Metadata};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use crate::config::{Config, LogLevel};

static THRESHOLD: AtomicU8 = AtomicU8::new(LogLevel::Notice as u8);

pub fn set_level(level: LogLevel) {
    THRESHOLD.store(level as u8, Ordering::Relaxed);
}

fn is_wanted(metadata: &Metadata<'_>) -> bool {
    let level = match *metadata.level() {
        Level::TRACE => LogLevel::Debug,
        Level::DEBUG => LogLevel::Verbose,
        Level::INFO => LogLevel::Notice,
        Level::WARN | Level::ERROR => LogLevel::Warning,
    };
    level as u8 >= THRESHOLD.load(Ordering::Relaxed)
}

pub fn start(config: &Config) -> io::Result<()> {
    set_level(config.loglevel);
    let writer = match &config.logfile {
        Some(path) => BoxMakeWriter::new(OpenOptions::new().append(true).create(true).open(path)?),
        None => BoxMakeWriter::new(io::stdout),
    };
    let lines = tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false);
    // Colours would come on by themselves in any build where another crate enables that feature.
    let lines = lines.with_ansi(false);
    let filter = dynamic_filter_fn(|metadata, _| is_wanted(metadata));
    tracing_subscriber::registry().with(lines.with_writer(writer).with_filter(filter)).init();
    Ok(())
}
