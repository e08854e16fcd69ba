//! The log: plain lines on standard output or in `logfile`, and in syslog if asked, at a level
//! that can change at run time.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};

use tracing::{Level, Metadata};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriter};
use tracing_subscriber::prelude::*;

use crate::config::{Config, LogLevel};
use crate::sys::syslog;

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
        Some(path) => BoxMakeWriter::new(Mutex::new(Logfile::new(config.dir.join(path))?)),
        None => BoxMakeWriter::new(io::stdout),
    };
    let lines = tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false);
    // Colours would come on by themselves in any build where another crate enables that feature.
    let lines = lines.with_ansi(false).with_writer(writer);
    let to_syslog = config.syslog_enabled.then(|| {
        syslog::open(&config.syslog_ident, config.syslog_facility)?;
        let bare = tracing_subscriber::fmt::layer().without_time().with_level(false);
        io::Result::Ok(bare.with_target(false).with_ansi(false).with_writer(Syslog))
    });
    let filter = dynamic_filter_fn(|metadata, _| is_wanted(metadata));
    let outputs = lines.and_then(to_syslog.transpose()?);
    tracing_subscriber::registry().with(outputs.with_filter(filter)).init();
    Ok(())
}

/// Opened anew for each line, since Redis's logrotate rules move the file and send no signal.
struct Logfile {
    path: PathBuf,
    /// Serves when no file can be opened, as when descriptors have run out.
    latest: File,
}

impl Logfile {
    fn new(path: PathBuf) -> io::Result<Self> {
        Ok(Self { latest: Self::open(&path)?, path })
    }

    fn open(path: &Path) -> io::Result<File> {
        File::options().append(true).create(true).open(path)
    }
}

impl Write for Logfile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Ok(file) = Self::open(&self.path) {
            self.latest = file;
        }
        self.latest.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Syslog;

impl MakeWriter<'_> for Syslog {
    type Writer = syslog::Message;

    fn make_writer(&self) -> Self::Writer {
        syslog::Message(libc::LOG_NOTICE)
    }

    fn make_writer_for(&self, metadata: &Metadata<'_>) -> Self::Writer {
        syslog::Message(match *metadata.level() {
            Level::TRACE => libc::LOG_DEBUG,
            Level::DEBUG => libc::LOG_INFO,
            Level::INFO => libc::LOG_NOTICE,
            Level::WARN => libc::LOG_WARNING,
            Level::ERROR => libc::LOG_ERR,
        })
    }
}
