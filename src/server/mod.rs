//! Starts the threads, wires them together, and waits for the end.

mod event_loop;
mod layout;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use event_loop::EventLoop;
use layout::Layout;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::config::{Config, IoBackend};
use crate::engine::{Facts, Registry, Server, Worker, log, net_settings};
use crate::keyspace::{Keyspace, Reaper};
use crate::link::{Bell, link};
use crate::net::{self, Arrivals, Backend, ListenError, Listener, Parts};
use crate::sys::cpus::{self, Cpus, spawn};
use crate::sys::{limits, memory};

static COMMANDS: LazyLock<Registry> = LazyLock::new(|| Registry::new(crate::commands::FAMILIES));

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

    for thread in start_threads(config, &layout, backend, listeners, signals)? {
        thread.join().expect("a serving thread panicked")?;
    }
    tracing::info!("Stopped");
    Ok(())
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

/// Returns the serving threads, once all are ready.
fn start_threads(
    config: Config,
    layout: &Layout,
    backend: Backend,
    listeners: Vec<Listener>,
    mut signals: Signals,
) -> Result<Vec<JoinHandle<io::Result<()>>>, Error> {
    let addresses = listeners.iter().map(Listener::to_string).collect::<Vec<_>>().join(", ");
    let worker_bell = Arc::new(Bell::new()?);
    let net_bells = match layout.net.len() {
        0 => vec![worker_bell.clone()],
        cores => (0..cores).map(|_| Bell::new().map(Arc::new)).collect::<io::Result<_>>()?,
    };
    let (net_ends, worker_ends): (Vec<_>, Vec<_>) =
        net_bells.iter().map(|bell| link(bell, &worker_bell)).unzip();
    let traffic: Vec<_> = net_ends.iter().map(|end| end.traffic.clone()).collect();
    let cores: Vec<_> = net_bells.iter().cloned().zip(traffic.clone()).collect();
    let settings = net_settings(&config);
    let ends = net_ends.into_iter().zip(Arrivals::for_cores(listeners, &cores));
    let mut parts = ends.zip(net_bells).zip(0..).map(|(((link, arrivals), bell), index)| Parts {
        index,
        backend,
        bell,
        link,
        arrivals,
        directory: COMMANDS.directory.clone(),
        settings,
    });

    let (reaper, reap) = Reaper::new();
    spawn("free", reap)?;
    spawn("pages", || memory::tend_forever())?;
    let terminate = Arc::new(AtomicBool::new(false));
    let (flag, bell) = (terminate.clone(), worker_bell.clone());
    spawn("signals", move || {
        for signal in signals.forever() {
            tracing::info!(
                "Received {}, shutting down",
                if signal == SIGINT { "SIGINT" } else { "SIGTERM" }
            );
            flag.store(true, Ordering::Relaxed);
            bell.ring();
        }
    })?;

    let facts = Facts {
        started: Instant::now(),
        run_id: std::iter::repeat_with(|| fastrand::digit(16)).take(40).collect(),
        backend,
        net_cores: layout.net.len(),
        traffic,
        startup_memory: memory::used(),
        addresses,
    };
    let (inboxes, outboxes) =
        worker_ends.into_iter().map(|end| (end.requests, end.replies)).unzip();
    let keyspace = Keyspace::new(&config, reaper);
    let server = Server::new(config, facts, &COMMANDS, outboxes, &worker_bell)?;
    let worker = Worker::new(keyspace, server, inboxes);

    let serve = |name: &str, cpu: Option<usize>, bell, worker, parts: Option<Parts>| {
        let (spin, terminate) = (layout.spin, terminate.clone());
        let (report, outcome) = mpsc::channel();
        let thread = spawn(name, move || {
            let pinned =
                cpu.filter(|&cpu| !cpus::pin_to(cpu)).map_or(Ok(()), |cpu| Err(Error::Pin(cpu)));
            match pinned.and_then(|()| Ok(parts.map(net::Core::new).transpose()?)) {
                Ok(net) => {
                    drop(report);
                    EventLoop { worker, net, bell, spin, terminate }.run()
                }
                Err(error) => report.send(error).map_err(|_| io::ErrorKind::BrokenPipe.into()),
            }
        })?;
        outcome.recv().map_or(Ok(thread), Err)
    };
    let own_io = if layout.net.is_empty() { parts.next() } else { None };
    let mut threads = Vec::new();
    for (parts, &cpu) in parts.zip(&layout.net) {
        threads.push(serve(
            &format!("net-{}", parts.index),
            cpu,
            parts.bell.clone(),
            None,
            Some(parts),
        )?);
    }
    threads.push(serve("worker", layout.worker, worker_bell, Some(worker), own_io)?);
    Ok(threads)
}
