//! A replica's link to its primary: one thread for each attempt, from dialling to the link's end.
//!
//! The thread does all that takes time. It builds a full sync's databases beside the old ones, and
//! parses the stream into batches, so the worker only swaps the first in and runs the second.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;

use rustls::ClientConfig;

use super::handshake::{self, Resync};
use super::wire::{Progress, Wire};
use super::{Batch, Id, Position, stream};
use crate::config::{Address, Config};
use crate::link::{Bell, Directory, Mailbox, Post, mailbox};
use crate::persist::rdb::Loaded;
use crate::sys::clock::UnixMillis;
use crate::sys::cpus;

pub struct Plan {
    pub primary: Address,
    pub config: Config,
    pub tls: Option<Arc<ClientConfig>>,
    pub directory: Arc<Directory>,
    /// Where the data stands, if it is known to stand anywhere.
    pub position: Option<Position>,
    /// Ask the other server, which has been our replica, to become the primary.
    pub failover: bool,
}

/// In the order in which they can come.
pub enum News {
    /// The remote and the local address.
    Connected(SocketAddr, SocketAddr),
    /// The stream goes on from the position that was planned, under this id.
    Resumed(Id),
    Syncing,
    Synced(Position, Box<Loaded>),
    Batch(Batch),
    Lost(io::Error),
}

/// Dropping it ends the thread.
pub struct Link {
    pub news: Mailbox<News>,
    progress: Arc<Progress>,
    thread: Thread,
}

impl Link {
    /// `bell` is the worker's.
    pub fn start(plan: Plan, bell: &Arc<Bell>) -> io::Result<Self> {
        let ((post, news), progress) =
            (mailbox(stream::QUEUE, bell), Arc::new(Progress::default()));
        let shared = progress.clone();
        let thread = cpus::spawn("replica", move || {
            let Err(error) = follow(&plan, &shared, &post);
            post.send(News::Lost(error));
        })?;
        Ok(Self { news, progress, thread: thread.thread().clone() })
    }

    /// Sets the offsets to acknowledge: how far the stream has been run, and is on this disk.
    pub fn report(&self, applied: u64, on_disk: u64) {
        self.progress.on_disk.store(on_disk, Relaxed);
        self.progress.applied.store(applied, Relaxed);
        self.thread.unpark();
    }

    pub fn last_heard(&self) -> UnixMillis {
        UnixMillis(self.progress.last_heard.load(Relaxed))
    }

    pub fn received_bytes(&self) -> u64 {
        self.progress.received_bytes.load(Relaxed)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.progress.cancelled.store(true, Relaxed);
    }
}

fn follow(
    plan: &Plan,
    progress: &Progress,
    post: &Post<News>,
) -> io::Result<std::convert::Infallible> {
    let tell = |news| post.send(news).then_some(()).ok_or(io::Error::other("nobody listens"));
    let mut wire = Wire::dial(plan, progress)?;
    let (remote, local) = wire.get_ref().addresses()?;
    tell(News::Connected(remote, local))?;
    let offset = match handshake::greet(&mut wire, plan)? {
        Resync::Partial(position) => {
            tell(News::Resumed(position.id))?;
            position.offset
        }
        Resync::Full(id, offset) => {
            tell(News::Syncing)?;
            let loaded = handshake::receive_snapshot(&mut wire, &plan.config)?;
            let db = Position::from_aux(&loaded.aux, plan.config.databases).map_or(0, |at| at.db);
            tell(News::Synced(Position { id, offset, db }, Box::new(loaded)))?;
            offset
        }
    };
    stream::read(wire, offset, &plan.directory, |batch| tell(News::Batch(batch)))
}
