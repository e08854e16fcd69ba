//! TLS on a client's connection. It does no I/O: it stands between the bytes that a driver moves
//! and the bytes of the protocol.
//!
//! Output stays plain, and so shared and counted like any other, until the socket is ready for it.

mod identities;

use std::io::{self, BufRead, IoSlice, Write};
use std::sync::Arc;

use arrayvec::ArrayVec;
pub use identities::{Identities, IdentityError};
use rustls::{ServerConfig, ServerConnection};

use super::outgoing::{MAX_SLICES, Outgoing};
use crate::resp::RopePool;

/// The most output that is encrypted ahead of the socket.
const SEAL_AT_ONCE: usize = 128 * 1024;
/// Room that an idle connection keeps for encrypted output.
const KEEP: usize = 4096;

pub struct Session {
    tls: ServerConnection,
    /// Records on their way out. They stay put until all are sent.
    sealed: Vec<u8>,
    sent: usize,
}

impl Session {
    pub fn new(config: Arc<ServerConfig>) -> Result<Self, rustls::Error> {
        let mut tls = ServerConnection::new(config)?;
        tls.set_buffer_limit(Some(SEAL_AT_ONCE));
        Ok(Self { tls, sealed: Vec::new(), sent: 0 })
    }

    pub fn is_handshaking(&self) -> bool {
        self.tls.is_handshaking()
    }

    /// Decrypts `input` onto the end of `plain`. Returns whether the client has said that it has
    /// no more. After an error, all that is left to send is the alert that explains it.
    pub fn open(&mut self, mut input: &[u8], plain: &mut Vec<u8>) -> io::Result<bool> {
        while !input.is_empty() && self.tls.read_tls(&mut input)? > 0 {
            let state = self.tls.process_new_packets().map_err(io::Error::other)?;
            let mut reader = self.tls.reader();
            while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
                plain.extend_from_slice(chunk);
                let len = chunk.len();
                reader.consume(len);
            }
            if state.peer_has_closed() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Encrypts some of `output`, unless earlier records are still being sent. With `closing`, the
    /// last of it is followed by a notice that there is no more.
    pub fn seal(&mut self, output: &mut Outgoing, pool: &mut RopePool, closing: bool) {
        if !self.sealed.is_empty() {
            return;
        }
        if !self.is_handshaking() {
            if output.len() > 0 {
                let slices: ArrayVec<_, MAX_SLICES> = output.slices().map(IoSlice::new).collect();
                let taken = self.tls.writer().write_vectored(&slices).unwrap_or(0);
                drop(slices);
                output.sent(taken, pool);
            }
            if closing && output.len() == 0 {
                self.tls.send_close_notify();
            }
        }
        while self.tls.wants_write() {
            self.tls.write_tls(&mut self.sealed).expect("a vector takes any write");
        }
    }

    /// The bytes to send next.
    pub fn unsent(&self) -> &[u8] {
        &self.sealed[self.sent..]
    }

    pub fn sent(&mut self, count: usize) {
        self.sent += count;
        if self.unsent().is_empty() {
            self.sent = 0;
            self.sealed.clear();
            self.sealed.shrink_to(KEEP);
        }
    }
}
