//! A network core: it accepts, receives, parses and sends, and never touches the keyspace.
//!
//! [`Connections`] is the state machine and does no I/O. It says what each connection wants, and a
//! [`Driver`] makes it so with io_uring or epoll and reports what happened.

mod acceptor;
mod connection;
mod connections;
mod dial;
mod epoll;
mod listener;
mod outgoing;
mod tls;
mod uplink;
mod uring;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use acceptor::{Acceptor, Arrivals};
use connections::Connections;
pub use dial::{Dialled, dial};
pub use listener::{ListenError, Listener};
pub use tls::{Identities, IdentityError};

use crate::link::{Bell, Directory, NetEnd, NetSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Backend {
    #[strum(to_string = "io_uring")]
    Uring,
    #[strum(to_string = "epoll")]
    Epoll,
}

pub use uring::probe as probe_uring;

trait Driver {
    /// Starts what the changed connections, and the acceptor, now want.
    fn reconcile(&mut self, connections: &mut Connections);

    /// Whether there is I/O that [`Driver::poll`] could do without waiting.
    fn has_work(&self) -> bool;

    /// Waits up to `timeout` for I/O or the bell. Returns whether anything happened.
    fn poll(&mut self, connections: &mut Connections, timeout: Duration) -> bool;

    fn enable_napi(&self, _micros: u32) -> io::Result<()> {
        Err(io::Error::other("the backend is not io_uring"))
    }
}

/// All that a network core is made from. It can be sent to the thread that will run the core.
pub struct Parts {
    pub index: u16,
    pub backend: Backend,
    pub bell: Arc<Bell>,
    pub link: NetEnd,
    pub arrivals: Arrivals,
    pub directory: Arc<Directory>,
    pub settings: NetSettings,
}

pub struct Core {
    driver: Box<dyn Driver>,
    connections: Connections,
}

impl Core {
    /// Call on the thread that will run the core: an io_uring belongs to the thread that made it.
    pub fn new(parts: Parts) -> io::Result<Self> {
        let driver: Box<dyn Driver> = match parts.backend {
            Backend::Uring => Box::new(uring::Uring::new(parts.bell.clone())?),
            Backend::Epoll => Box::new(epoll::Epoll::new(&parts.bell, parts.arrivals.listeners())?),
        };
        Ok(Self { driver, connections: Connections::new(parts) })
    }

    /// Has the kernel poll the devices' receive queues for this long before the core sleeps.
    pub fn enable_napi(&self, micros: u32) -> io::Result<()> {
        self.driver.enable_napi(micros)
    }

    /// Takes the worker's replies and starts sending them. Returns whether there were any.
    pub fn transmit(&mut self) -> bool {
        let replied = self.connections.take_replies();
        self.driver.reconcile(&mut self.connections);
        replied
    }

    /// Waits up to `timeout` for input and passes it to the worker. Returns whether there was any.
    pub fn receive(&mut self, timeout: Duration) -> bool {
        let timeout = timeout.min(self.connections.patience());
        let resumed = self.connections.begin_turn();
        let timeout = if resumed { Duration::ZERO } else { timeout };
        let received = self.driver.poll(&mut self.connections, timeout);
        self.connections.end_turn();
        received || resumed
    }

    pub fn has_work(&self) -> bool {
        self.connections.has_work() || self.driver.has_work() || self.is_stopping()
    }

    /// Whether the worker has sent its last batch.
    pub fn is_stopping(&self) -> bool {
        self.connections.is_stopping()
    }

    /// Frees the ports, and sends what can be sent without waiting. The process should exit next.
    pub fn stop(&mut self) {
        self.connections.arrivals.listeners().iter().for_each(Listener::shut_down);
        self.driver.poll(&mut self.connections, Duration::ZERO);
    }
}
