//! Starts the threads and wires them together.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use super::Error;
use super::event_loop::EventLoop;
use super::layout::Layout;
use crate::config::Config;
use crate::engine::{
    Facts, Loading, Registry, Scrapers, Server, Thread, Wiring, Worker, net_settings,
};
use crate::keyspace::{Keyspace, Reaper};
use crate::link::{Bell, NetSettings, WorkerEnd, link};
use crate::net::{Arrivals, Backend, Core, Identities, Listener, Parts};
use crate::sys::cpus::{self, spawn};
use crate::sys::memory;

type Serving = JoinHandle<io::Result<()>>;

/// Returns the serving threads, once all are ready.
pub fn start(
    config: Config,
    tls: Identities,
    commands: &'static Registry,
    layout: &Layout,
    backend: Backend,
    listeners: Vec<Listener>,
    signals: Signals,
) -> Result<Vec<Serving>, Error> {
    let (bell, napi) = (Arc::new(Bell::new()?), config.napi_busy_poll_us);
    let (spin, net_spin) = (layout.spin, layout.net_spin);
    let addresses: Vec<_> = listeners.iter().map(Listener::to_string).collect();
    let net_bells = match layout.net.len() {
        0 => vec![bell.clone()],
        cores => (0..cores).map(|_| Bell::new().map(Arc::new)).collect::<io::Result<_>>()?,
    };
    let (mut cores, ends) =
        wire_network(net_settings(&config, &tls), commands, backend, listeners, &net_bells, &bell);
    let own_core = cores.pop_if(|_| layout.net.is_empty());

    let (reaper, reap) = Reaper::new();
    spawn("free", reap)?;
    spawn("pages", || memory::tend_forever())?;
    let terminate = relay_signals(signals, bell.clone())?;

    let scrapers = start_metrics(&config)?;

    let net =
        layout.net.iter().enumerate().map(|(index, &cpu)| Thread::new(format!("net-{index}"), cpu));
    let worker = Thread::new("worker".into(), layout.worker);
    let all: Vec<_> = net.chain([worker.clone()]).collect();
    let mut threads = Vec::new();
    for (parts, thread) in cores.into_iter().zip(&all) {
        threads.push(serve(thread.clone(), move || {
            Ok(EventLoop {
                worker: None,
                bell: parts.bell.clone(),
                net: Some(open_core(parts, napi)?),
                spin: net_spin,
            })
        })?);
    }
    let facts = Facts {
        started: Instant::now(),
        run_id: std::iter::repeat_with(|| fastrand::digit(16)).take(40).collect(),
        backend,
        net_cores: layout.net.len(),
        traffic: ends.iter().map(|end| end.traffic.clone()).collect(),
        threads: all,
        startup_memory: memory::used(),
        resident: memory::ResidentGauge::open(),
        addresses: addresses.join(", "),
        describe_client: crate::commands::describe_client,
    };
    threads.push(serve(worker, move || {
        let net = own_core.map(|parts| open_core(parts, napi)).transpose()?;
        let wiring =
            Wiring { ends, bell: bell.clone(), terminate, own_network: net.clone(), scrapers };
        let keyspace = Keyspace::new(&config, reaper);
        let mut server = Server::new(config, tls, facts, commands, wiring)?;
        server.loading = Some(Loading::start(&server.config, &bell)?);
        let worker = Worker::new(keyspace, server);
        Ok(EventLoop { worker: Some(worker), net, bell, spin })
    })?);
    Ok(threads)
}

/// Makes the parts of one network core for each of `bells`, and the worker's ends of their links.
fn wire_network(
    settings: NetSettings,
    commands: &Registry,
    backend: Backend,
    listeners: Vec<Listener>,
    bells: &[Arc<Bell>],
    worker: &Arc<Bell>,
) -> (Vec<Parts>, Vec<WorkerEnd>) {
    let (links, ends): (Vec<_>, Vec<_>) = bells.iter().map(|bell| link(bell, worker)).unzip();
    let cores: Vec<_> =
        bells.iter().cloned().zip(links.iter().map(|link| link.traffic.clone())).collect();
    let arrivals = Arrivals::for_cores(listeners, &cores);
    let parts = (0..).zip(links).zip(arrivals).map(|((index, link), arrivals)| Parts {
        index,
        backend,
        bell: bells[usize::from(index)].clone(),
        link,
        arrivals,
        directory: commands.directory.clone(),
        settings: settings.clone(),
    });
    (parts.collect(), ends)
}

fn start_metrics(config: &Config) -> Result<Scrapers, Error> {
    let listeners = Listener::open_port(config, config.metrics_port)?;
    listeners.iter().for_each(|address| tracing::info!("Metrics are at http://{address}/metrics"));
    Ok(crate::metrics::start(listeners.into_iter().map(|one| one.into_socket().into()).collect())?)
}

fn open_core(parts: Parts, napi_micros: u32) -> io::Result<Rc<RefCell<Core>>> {
    let (is_first, core) = (parts.index == 0, Core::new(parts)?);
    if napi_micros > 0
        && let Err(error) = core.enable_napi(napi_micros)
        && is_first
    {
        tracing::warn!("napi-busy-poll-us has no effect without io_uring and Linux 6.9: {error}");
    }
    Ok(Rc::new(RefCell::new(core)))
}

/// Returns where a signal's number is put before the worker's bell is rung.
fn relay_signals(mut signals: Signals, bell: Arc<Bell>) -> io::Result<Arc<AtomicI32>> {
    let terminate = Arc::new(AtomicI32::new(0));
    let flag = terminate.clone();
    spawn("signals", move || {
        for signal in signals.forever() {
            let name = if signal == SIGINT { "SIGINT" } else { "SIGTERM" };
            tracing::info!("Received {name}, shutting down");
            flag.store(signal, Ordering::Relaxed);
            bell.ring();
        }
    })?;
    Ok(terminate)
}

/// Starts a serving thread, and waits until it has pinned itself and built its loop.
fn serve(
    thread: Arc<Thread>,
    build: impl FnOnce() -> io::Result<EventLoop> + Send + 'static,
) -> Result<Serving, Error> {
    let (report, failure) = mpsc::channel();
    let handle = spawn(&thread.name.clone(), move || {
        let built = match thread.cpu {
            Some(cpu) if !cpus::pin_to(cpu) => Err(Error::Pin(cpu)),
            _ => build().map_err(Error::from),
        };
        let event_loop = built.map_err(|error| report.send(error));
        drop(report);
        event_loop.map_or(Ok(()), |event_loop| event_loop.run(&thread))
    })?;
    failure.recv().map_or(Ok(handle), Err)
}
