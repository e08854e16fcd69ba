//! The sending side of a full sync. A child writes the snapshot into a pipe, and the worker takes it
//! out as fast as the replicas read it.

use std::io::{self, ErrorKind, PipeReader, Write};

use bytes::Bytes;
use rustix::buffer::spare_capacity;

use super::{Id, Position};
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::persist::Persistence;
use crate::persist::rdb::{self, Snapshot};

/// Copying this much takes the worker some tens of microseconds.
const PIECE: usize = 256 * 1024;

/// What a replica has asked for. Replicas that agree on it can share a transfer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Format {
    /// It can find the snapshot's end by a mark, and so need not be told its length first.
    pub marked: bool,
    pub valkey: bool,
    pub without_keys: bool,
    pub without_functions: bool,
}

pub struct Transfer {
    pipe: PipeReader,
    pub has_begun: bool,
}

impl Transfer {
    /// Forks. No other child may be running.
    pub fn start(
        persistence: &mut Persistence,
        keyspace: &Keyspace,
        config: &Config,
        position: Position,
        format: Format,
    ) -> io::Result<Self> {
        let snapshot = Snapshot {
            databases: if format.without_keys { &[] } else { keyspace.databases() },
            libraries: if format.without_functions { &[] } else { keyspace.libraries().sources() },
            aux: &position.to_aux(),
            compress: config.rdbcompression,
            valkey: format.valkey,
        };
        let mark = Id::random();
        let pipe = persistence.start_sync(|mut out| {
            if format.marked {
                write!(out, "$EOF:{mark}\r\n")?;
                rdb::write(&mut out, &snapshot)?;
                return write!(out, "{mark}");
            }
            // Writing it twice spares the disk, and only old clients ask for this.
            let mut length = Length(0);
            rdb::write(&mut length, &snapshot)?;
            write!(out, "${}\r\n", length.0)?;
            rdb::write(&mut out, &snapshot)
        })?;
        Ok(Self { pipe, has_begun: false })
    }

    /// The next piece, if there is one yet. An empty one is the end.
    pub fn read(&mut self) -> io::Result<Option<Bytes>> {
        let mut piece = Vec::with_capacity(PIECE);
        match rustix::io::read(&self.pipe, spare_capacity(&mut piece)).map_err(io::Error::from) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            outcome => outcome?,
        };
        self.has_begun = true;
        piece.shrink_to_fit();
        Ok(Some(piece.into()))
    }
}

struct Length(usize);

impl Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
