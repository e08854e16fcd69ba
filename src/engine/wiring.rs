//! What the worker is given at start, and what it tells the network cores of the settings.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::time::Instant;

use super::{Call, Scrapers, Thread};
use crate::config::Config;
use crate::link::{Bell, NetSettings, Traffic, WorkerEnd};
use crate::net::{Backend, Core, Identities};
use crate::resp::Limits;
use crate::sys::memory::ResidentGauge;

/// What was settled at start.
pub struct Facts {
    pub started: Instant,
    pub run_id: String,
    pub backend: Backend,
    /// Zero when the worker does its own I/O.
    pub net_cores: usize,
    /// One for each network loop.
    pub traffic: Vec<Arc<Traffic>>,
    /// The network cores in order, then the worker.
    pub threads: Vec<Arc<Thread>>,
    pub startup_memory: usize,
    pub resident: ResidentGauge,
    /// Where the server listens, as a list for the log.
    pub addresses: String,
    /// Gives the running client's line of CLIENT LIST.
    pub describe_client: fn(&Call<'_>) -> String,
}

/// How the worker is connected to the other threads.
pub struct Wiring {
    pub ends: Vec<WorkerEnd>,
    pub bell: Arc<Bell>,
    /// Zero, or the number of a signal to stop, after which the bell is rung.
    pub terminate: Arc<AtomicI32>,
    /// The network core that shares the worker's thread, if there is one.
    pub own_network: Option<Rc<RefCell<Core>>>,
    pub scrapers: Scrapers,
}

pub fn net_settings(config: &Config, tls: &Identities) -> NetSettings {
    NetSettings {
        limits: Limits {
            bulk: config.proto_max_bulk_len,
            request: config.client_query_buffer_limit,
        },
        keepalive_seconds: config.tcp_keepalive,
        tls: tls.server.clone(),
    }
}
