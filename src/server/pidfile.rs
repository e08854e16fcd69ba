//! The file that tells init scripts which process to signal.

use std::fs;
use std::path::PathBuf;

use crate::config::Config;

/// Where Redis's init scripts look for a daemon that names no file.
const DEFAULT: &str = "/var/run/redis.pid";

/// Dropping it removes the file.
pub struct Pidfile(PathBuf);

impl Pidfile {
    /// As in Redis, a failure is only a warning: stock configurations name a place that only root
    /// can write to.
    pub fn write(config: &Config, is_daemon: bool) -> Option<Self> {
        let path = config.dir.join(config.pidfile.clone().or(is_daemon.then(|| DEFAULT.into()))?);
        let written = fs::write(&path, contents());
        written
            .inspect_err(|error| tracing::warn!("Cannot write pidfile {}: {error}", path.display()))
            .ok()?;
        Some(Self(path))
    }
}

fn contents() -> String {
    format!("{}\n", std::process::id())
}

impl Drop for Pidfile {
    fn drop(&mut self) {
        // Another server may have taken the file over.
        if fs::read_to_string(&self.0).is_ok_and(|text| text == contents()) {
            let _ = fs::remove_file(&self.0);
        }
    }
}
