//! Where connections come from. The first network core accepts them all and gives each to the core
//! that has the fewest; left to the kernel, whichever core was idle last would get nearly all.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use socket2::Socket;

use super::Listener;
use crate::link::{Bell, Receiver, Sender, Traffic, pipe};

/// How long to leave the listeners alone when out of descriptors or memory.
const BACK_OFF: Duration = Duration::from_millis(100);
const WARN_EVERY: Duration = Duration::from_secs(60);

pub struct Arrival {
    pub socket: Socket,
    /// Whether it came to the TLS port.
    pub secure: bool,
}

struct Destination {
    sockets: Sender<Vec<Arrival>>,
    traffic: Arc<Traffic>,
    given: usize,
}

pub struct Acceptor {
    listeners: Vec<Listener>,
    cores: Vec<Destination>,
    resting_until: Option<Instant>,
    warned: Option<Instant>,
}

/// One core's supply of new connections.
pub struct Arrivals {
    pub(super) sockets: Receiver<Vec<Arrival>>,
    /// Only the first core has one.
    pub(super) acceptor: Option<Acceptor>,
}

impl Arrivals {
    /// Makes one for each core, given that core's bell and totals.
    pub fn for_cores(listeners: Vec<Listener>, cores: &[(Arc<Bell>, Arc<Traffic>)]) -> Vec<Self> {
        let mut acceptor = Acceptor { listeners, cores: vec![], resting_until: None, warned: None };
        let mut arrivals = Vec::new();
        for (bell, traffic) in cores {
            let (sender, sockets) = pipe(&cores[0].0, bell);
            acceptor.cores.push(Destination {
                sockets: sender,
                traffic: traffic.clone(),
                given: 0,
            });
            arrivals.push(Self { sockets, acceptor: None });
        }
        arrivals[0].acceptor = Some(acceptor);
        arrivals
    }

    pub(super) fn listeners(&self) -> &[Listener] {
        self.acceptor.as_ref().map_or(&[], |acceptor| &acceptor.listeners)
    }

    /// Whether this core should be accepting now.
    pub(super) fn is_accepting(&self) -> bool {
        self.acceptor.as_ref().is_some_and(|acceptor| acceptor.resting_until.is_none())
    }

    pub(super) fn is_resting(&self) -> bool {
        self.acceptor.is_some() && !self.is_accepting()
    }

    /// Takes the outcome of an accept on the listener at `index`.
    pub(super) fn accepted(&mut self, index: usize, outcome: io::Result<Socket>) {
        let Some(acceptor) = &mut self.acceptor else { return };
        match outcome {
            Ok(socket) => {
                acceptor.assign(Arrival { socket, secure: acceptor.listeners[index].secure })
            }
            Err(error) if Errno::from_io_error(&error) == Some(Errno::CONNABORTED) => {}
            Err(error) => acceptor.rest(&error),
        }
    }

    /// Hands over what was accepted, and ends a rest that has lasted long enough.
    pub(super) fn flush(&mut self) {
        let Some(acceptor) = &mut self.acceptor else { return };
        for core in &mut acceptor.cores {
            core.sockets.flush();
        }
        acceptor.resting_until.take_if(|until| *until <= Instant::now());
    }

    pub(super) fn has_work(&self) -> bool {
        let mut cores = self.acceptor.iter().flat_map(|acceptor| &acceptor.cores);
        !self.sockets.is_empty() || cores.any(|core| core.sockets.can_flush())
    }
}

impl Acceptor {
    fn assign(&mut self, arrival: Arrival) {
        let open = |core: &&mut Destination| core.given - core.traffic.closed_connections.get();
        let core = self.cores.iter_mut().min_by_key(open).expect("at least one core");
        core.given += 1;
        core.sockets.batch.push(arrival);
    }

    fn rest(&mut self, error: &io::Error) {
        let now = Instant::now();
        self.resting_until = Some(now + BACK_OFF);
        // A listener that was shut down fails like this, and that is no news.
        let stopping = Errno::from_io_error(error) == Some(Errno::INVAL);
        if !stopping && self.warned.is_none_or(|warned| now - warned >= WARN_EVERY) {
            self.warned = Some(now);
            tracing::warn!("Cannot accept connections for now: {error}");
        }
    }
}
