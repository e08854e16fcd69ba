//! Prepares the process, starts the threads, and waits for the end.

pub mod check;
mod event_loop;
mod layout;
mod pidfile;
mod threads;

use std::io;
use std::path::PathBuf;

use layout::Layout;
pub use layout::{MOST_AUTOMATIC_NET_CORES, automatic_net_cores};
use pidfile::Pidfile;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::config::{Config, IoBackend, Supervision};
use crate::engine::{Registry, RenameError, log};
use crate::net::{self, Backend, Identities, IdentityError, ListenError, Listener};
use crate::sys::cpus::Cpus;
use crate::sys::daemon::{self, Launcher, Phase};
use crate::sys::limits;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {what} {}: {source}", path.display())]
    Path { what: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Layout(#[from] layout::Mismatch),
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error(transparent)]
    Rename(#[from] RenameError),
    #[error(transparent)]
    Tls(#[from] IdentityError),
    #[error("io_uring is unavailable: {0}; use --io-backend auto or epoll")]
    Uring(String),
    #[error("cannot pin a thread to CPU {0}: it is offline or outside this process's cpuset")]
    Pin(usize),
    #[error("cannot start: {0}")]
    Io(#[from] io::Error),
}

/// Serves until SHUTDOWN, SIGTERM or SIGINT. The process should exit when it returns.
pub fn run(mut config: Config) -> Result<(), Error> {
    let failed = |what, path: PathBuf| move |source| Error::Path { what, path, source };
    std::env::set_current_dir(&config.dir).map_err(failed("dir", config.dir.clone()))?;
    config.dir = std::env::current_dir()?;
    log::start(&config).map_err(failed("logfile", config.logfile.clone().unwrap_or_default()))?;
    announce(&config);

    let wants_systemd = matches!(config.supervised, Supervision::Systemd | Supervision::Auto);
    let supervised = wants_systemd && daemon::accept_supervision();
    if config.supervised == Supervision::Systemd && !supervised {
        tracing::warn!("supervised is systemd, but NOTIFY_SOCKET is not set");
    }
    daemon::ignore_hangups();
    let launcher = (config.daemonize && !supervised).then(daemon::detach).transpose()?;

    // The caller reports the error on standard error, which the operator may not be watching.
    let logs_elsewhere = config.logfile.is_some() || config.syslog_enabled;
    abort_on_panic(logs_elsewhere);
    serve(config, launcher).inspect_err(|error| {
        if logs_elsewhere {
            tracing::error!("{error}");
        }
    })
}

fn announce(config: &Config) {
    let source = match &config.config_file {
        Some(path) => format!("settings from {}", path.display()),
        None => "no configuration file".to_owned(),
    };
    let (version, dir) = (env!("CARGO_PKG_VERSION"), config.dir.display());
    tracing::info!("ringkv {version} starting in {dir}, with {source}");
    let ignored = config.ignored_settings();
    if !ignored.is_empty() {
        tracing::info!("These settings have no effect: {}", ignored.join(", "));
    }
}

fn serve(mut config: Config, launcher: Option<Launcher>) -> Result<(), Error> {
    let commands = Registry::new(crate::commands::FAMILIES).renamed(&config.renames)?;
    let commands = Box::leak(Box::new(commands));
    let cpus = Cpus::detect();
    let layout = Layout::plan(&config, &cpus)?;
    let allowed = limits::make_room_for_clients(config.maxclients, layout.net.len());
    if allowed < config.maxclients {
        tracing::warn!("maxclients is lowered to {allowed} to fit the open-file limit (ulimit -n)");
        config.maxclients = allowed;
    }
    cpus.set_aside(
        &layout.net.iter().chain([&layout.worker]).flatten().copied().collect::<Vec<_>>(),
    );
    let backend = choose_backend(config.io_backend)?;
    let signals = Signals::new([SIGTERM, SIGINT])?;
    // With a handler, a write past `ulimit -f` fails like any other instead of ending the process.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())?;
    let tls = Identities::load(&config.tls)?;
    let listeners = Listener::open_all(&config)?;
    // Only now, as a server that finds its port taken must leave the owner's file alone.
    let _pidfile = Pidfile::write(&config, launcher.is_some());
    tracing::info!("Using {backend} in process {}: {layout}", std::process::id());

    daemon::notify(Phase::Loading);
    let threads = threads::start(config, tls, commands, &layout, backend, listeners, signals)?;
    launcher.map(Launcher::release).transpose()?;
    for thread in threads {
        thread.join().expect("a serving thread panicked")?;
    }
    daemon::notify(Phase::Stopping);
    tracing::info!("Stopped");
    Ok(())
}

/// A server that has lost a thread, or half of a command, must not go on.
fn abort_on_panic(log_it: bool) {
    let (report, server) = (std::panic::take_hook(), std::process::id());
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        // A forked child may have inherited the log's lock.
        if log_it && std::process::id() == server {
            tracing::error!("{panic}");
        }
        std::process::abort();
    }));
}

fn choose_backend(wanted: IoBackend) -> Result<Backend, Error> {
    if wanted == IoBackend::Epoll {
        return Ok(Backend::Epoll);
    }
    let Some(obstacle) = uring_obstacle() else { return Ok(Backend::Uring) };
    if wanted == IoBackend::Uring {
        return Err(Error::Uring(obstacle));
    }
    tracing::info!("Falling back from io_uring to epoll: {obstacle}");
    Ok(Backend::Epoll)
}

/// Why this process cannot use io_uring, if it cannot.
pub fn uring_obstacle() -> Option<String> {
    let error = net::probe_uring().err()?;
    let reason = match error.kind() {
        io::ErrorKind::PermissionDenied => "a seccomp filter or kernel.io_uring_disabled denies it",
        io::ErrorKind::Unsupported => "the kernel lacks it, or a seccomp filter hides it",
        io::ErrorKind::InvalidInput => "it lacks features that came with Linux 6.1",
        io::ErrorKind::OutOfMemory => "the locked-memory limit (ulimit -l) is too low",
        _ => "it could not be set up",
    };
    Some(format!("{reason} ({error})"))
}
