//! Runs a stream of writes, from the append-only file or from a primary, through the one call path.

use std::sync::Arc;

use super::client::Origin;
use super::{Call, Client, PREFETCH_WINDOW, Server, prefetch};
use crate::keyspace::Keyspace;
use crate::link::{ConnId, Peer, Request};
use crate::resp::{ArgBuffer, Cursor, Writer};
use crate::sys::clock::UnixMillis;

/// A client with no connection, which is in no table.
pub struct Replayer {
    pub client: Client,
    pub reply: Writer,
}

pub(super) struct Failure {
    /// Which of the requests it was. Those after it have not run.
    pub index: usize,
    pub error: String,
}

impl Replayer {
    pub(super) const CONN: ConnId = ConnId { core: u16::MAX, slot: 0, generation: 0 };

    pub(super) fn new(id: u64, peer: Peer) -> Box<Self> {
        let mut client = Client::new(id, Self::CONN, Arc::new(peer), UnixMillis::now());
        client.origin = Origin::Replay;
        Box::new(Self { client, reply: Writer::default() })
    }

    pub(super) fn of_files() -> Box<Self> {
        Self::new(0, Peer::without_socket(None))
    }

    pub(super) fn call<'a>(&'a mut self, db: &'a mut Keyspace, server: &'a mut Server) -> Call<'a> {
        let Self { client, reply } = self;
        Call { db, reply, client, server, nested: true, waiting: false }
    }

    pub(super) fn run(
        &mut self,
        keyspace: &mut Keyspace,
        server: &mut Server,
        args: &ArgBuffer,
        requests: &[Request],
    ) -> Result<(), Failure> {
        server.read_clock(keyspace);
        self.client.last_active = keyspace.now();
        keyspace.suspend_expiry();
        let outcome = requests.iter().enumerate().try_for_each(|(index, request)| {
            if index.is_multiple_of(PREFETCH_WINDOW) {
                let ahead = &requests[index..requests.len().min(index + PREFETCH_WINDOW)];
                prefetch(keyspace, std::iter::once((self.client.db, ahead)));
            }
            let errors = server.stats.error_replies;
            self.reply.rope.clear();
            self.call(keyspace, server).handle(args, request);
            if server.stats.error_replies == errors {
                return Ok(());
            }
            Err(Failure { index, error: first_error(self.reply.rope.slices(Cursor::default())) })
        });
        server.read_clock(keyspace);
        outcome
    }
}

/// A transaction's other replies are left out, as they may hold data.
fn first_error<'a>(reply: impl Iterator<Item = &'a [u8]>) -> String {
    let mut lines = reply.flat_map(|part| part.split(|&byte| byte == b'\n'));
    let is_error = |line: &&[u8]| matches!(line, [b'-', b'A'..=b'Z', ..]);
    let text = lines.find(is_error).unwrap_or(b"an error").trim_ascii_end();
    text[..text.len().min(300)].escape_ascii().to_string()
}
