//! The Prometheus endpoint. One background thread speaks HTTP and writes the page.
//!
//! The worker only hands it the raw figures, at its next round of housekeeping. Scrapes that come
//! close together share a page, so no rate of them can load the worker.

mod http;
mod page;
mod table;

use std::io;
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use crate::engine::{Scrape, Scrapers};
use crate::sys::cpus::spawn;

const PAGE_LIFETIME: Duration = Duration::from_millis(100);
/// Housekeeping comes at least once a second, unless a command or a script runs long.
const WORKER_PATIENCE: Duration = Duration::from_secs(3);

/// Starts the thread, if there are any listeners. The worker must answer what this returns.
pub fn start(listeners: Vec<TcpListener>) -> io::Result<Scrapers> {
    let (worker, scrapers) = mpsc::sync_channel(1);
    if !listeners.is_empty() {
        listeners.iter().try_for_each(|listener| listener.set_nonblocking(true))?;
        let mut source = Source { worker, latest: None };
        spawn("metrics", move || http::serve(&listeners, || source.page()))?;
    }
    Ok(scrapers)
}

struct Source {
    worker: mpsc::SyncSender<mpsc::Sender<Scrape>>,
    latest: Option<(Instant, Option<Arc<str>>)>,
}

impl Source {
    /// `None` while the worker does not answer.
    fn page(&mut self) -> Option<Arc<str>> {
        self.latest.take_if(|(made, _)| made.elapsed() > PAGE_LIFETIME);
        let fetch = || {
            let (way_back, answer) = mpsc::channel();
            self.worker.try_send(way_back).ok()?;
            Some(page::write(answer.recv_timeout(WORKER_PATIENCE).ok()?).into())
        };
        let renew = || {
            let page = fetch();
            (Instant::now(), page)
        };
        self.latest.get_or_insert_with(renew).1.clone()
    }
}
