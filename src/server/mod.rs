//! Prepares the process, starts the threads, and waits for the end.

mod event_loop;
mod layout;
mod threads;

use std::io;
use std::path::PathBuf;

use layout::Layout;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::config::{Config, IoBackend};
use crate::engine::log;
use crate::net::{self, Backend, ListenError, Listener};
use crate::sys::cpus::Cpus;
use crate::sys::limits;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {what} {}: {source}", path.display())]
    Path { what: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Layout(#[from] layout::Mismatch),
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error("io_uring is unavailable: {0}; use --io-backend auto or epoll")]
    Uring(String),
    #[error("cannot pin a thread to CPU {0}: it is offline or outside this process's cpuset")]
    Pin(usize),
    #[error("cannot start: {0}")]
    Io(#[from] io::Error),
}

/// Serves until SHUTDOWN, SIGTERM or SIGINT. The process should exit when it returns.
pub fn run(mut config: Config) -> Result<(), Error> {
    abort_on_panic();
    let failed = |what, path: PathBuf| move |source| Error::Path { what, path, source };
    std::env::set_current_dir(&config.dir).map_err(failed("dir", config.dir.clone()))?;
    config.dir = std::env::current_dir()?;
    log::start(&config).map_err(failed("logfile", config.logfile.clone().unwrap_or_default()))?;
    tracing::info!("ringkv {} starting, pid {}", env!("CARGO_PKG_VERSION"), std::process::id());

    let allowed = limits::make_room_for_clients(config.maxclients);
    if allowed < config.maxclients {
        tracing::warn!("maxclients is lowered to {allowed} to fit the open-file limit (ulimit -n)");
        config.maxclients = allowed;
    }
    let cpus = Cpus::detect();
    let layout = Layout::plan(&config, &cpus)?;
    cpus.set_aside(
        &layout.net.iter().chain([&layout.worker]).flatten().copied().collect::<Vec<_>>(),
    );
    let backend = choose_backend(config.io_backend)?;
    let signals = Signals::new([SIGTERM, SIGINT])?;
    let listeners = Listener::open_all(&config)?;
    tracing::info!("Using {backend}: {layout}");

    for thread in threads::start(config, &layout, backend, listeners, signals)? {
        thread.join().expect("a serving thread panicked")?;
    }
    tracing::info!("Stopped");
    Ok(())
}

/// A server that has lost a thread, or half of a command, must not go on.
fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
}

fn choose_backend(wanted: IoBackend) -> Result<Backend, Error> {
    if wanted == IoBackend::Epoll {
        return Ok(Backend::Epoll);
    }
    let Err(error) = net::probe_uring() else { return Ok(Backend::Uring) };
    let reason = match error.kind() {
        io::ErrorKind::PermissionDenied => "a seccomp filter or kernel.io_uring_disabled denies it",
        io::ErrorKind::Unsupported => "the kernel lacks it, or a seccomp filter hides it",
        io::ErrorKind::InvalidInput => "it lacks features that came with Linux 6.1",
        io::ErrorKind::OutOfMemory => "the locked-memory limit (ulimit -l) is too low",
        _ => "it could not be set up",
    };
    if wanted == IoBackend::Uring {
        return Err(Error::Uring(format!("{reason} ({error})")));
    }
    tracing::info!("Falling back from io_uring to epoll: {reason} ({error})");
    Ok(Backend::Epoll)
}
