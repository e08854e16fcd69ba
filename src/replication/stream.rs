//! Cuts the primary's stream into batches for the worker.
//!
//! A batch never ends inside a transaction. So whenever the link drops, or the replica saves or
//! serves a full sync of its own, its data stands exactly at an offset of the stream.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, BufRead, BufReader};

use bytes::{Bytes, BytesMut};

use super::wire::Wire;
use crate::link::{Directory, Request, Requests};
use crate::resp::{ArgBuffer, Limits, Parser};

/// The primary has accepted these commands, so the replica's own limits do not apply.
const NO_LIMITS: Limits = Limits { bulk: usize::MAX, request: usize::MAX };

/// The batches that may wait for the worker. Beyond them the primary is left to buffer.
pub const QUEUE: usize = 32;

/// After a batch of this size the buffer is not used again, so that it goes with the batch.
const HUGE: usize = 1 << 20;

#[derive(Default)]
pub struct Batch {
    pub args: ArgBuffer,
    pub requests: Vec<Request>,
    /// The bytes as they came, for the backlog and for this replica's own replicas.
    pub raw: Bytes,
}

#[derive(Default)]
struct Cutter {
    parser: Parser,
    batch: Batch,
    /// What has been parsed since the last batch, of which the first `whole` bytes could be one.
    raw: BytesMut,
    whole: usize,
    in_transaction: bool,
    wants_acknowledgement: bool,
}

impl Cutter {
    /// Parses until `input` is used up or the batch should go.
    fn parse(&mut self, input: &mut &[u8], directory: &Directory) -> io::Result<()> {
        let all = *input;
        while (self.in_transaction
            || !self.wants_acknowledgement && self.batch.requests.len() < Requests::MAX_REQUESTS)
            && let Some(args) = self
                .parser
                .next(input, &mut self.batch.args, NO_LIMITS)
                .map_err(|error| io::Error::other(error.message().escape_ascii().to_string()))?
        {
            let request = Request::resolve(&self.batch.args, args.clone(), directory);
            let name = self.batch.args.argv(args).get(0);
            let is = |word: &str| name.eq_ignore_ascii_case(word.as_bytes());
            self.in_transaction = is("multi") || self.in_transaction && !is("exec");
            if is("replconf") {
                self.wants_acknowledgement = true;
            } else {
                self.batch.requests.push(request);
            }
            self.whole = self.raw.len() + all.len() - input.len();
        }
        self.raw.extend_from_slice(&all[..all.len() - input.len()]);
        Ok(())
    }

    fn take_batch(&mut self) -> Option<Batch> {
        if self.in_transaction || self.whole == 0 {
            return None;
        }
        let raw = self.raw.split_to(std::mem::take(&mut self.whole)).freeze();
        if raw.len() >= HUGE {
            self.raw = BytesMut::from(&self.raw[..]);
        }
        Some(Batch { raw, ..std::mem::take(&mut self.batch) })
    }
}

/// Passes on the stream, which starts after `offset`, until the link fails.
pub fn read(
    mut wire: BufReader<Wire<'_>>,
    mut offset: u64,
    directory: &Directory,
    pass_on: impl Fn(Batch) -> io::Result<()>,
) -> io::Result<Infallible> {
    let mut cutter = Cutter::default();
    // Where the latest batches end.
    let mut ends = VecDeque::new();
    wire.get_mut().acknowledge_at(offset)?;
    loop {
        let mut input = wire.fill_buf()?;
        let available = input.len();
        cutter.parse(&mut input, directory)?;
        let used = available - input.len();
        wire.consume(used);
        if let Some(batch) = cutter.take_batch() {
            offset += batch.raw.len() as u64;
            // Waiting for room here, and not in `pass_on`, keeps the acknowledgements going.
            if ends.len() == QUEUE
                && let Some(oldest) = ends.pop_front()
            {
                wire.get_mut().wait_for_worker(oldest)?;
            }
            ends.push_back(offset);
            pass_on(batch)?;
            if std::mem::take(&mut cutter.wants_acknowledgement) {
                wire.get_mut().acknowledge_at(offset)?;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_end_between_transactions_however_the_bytes_come() {
        let stream =
            b"*1\r\n$4\r\nPING\r\nMULTI\r\nINCR a\r\nexec\r\nREPLCONF GETACK *\r\nDEL a\r\n";
        let (ends, directory) = ([14, 35, 54, 61], Directory::new(std::iter::empty()));
        for chunk_len in 1..=stream.len() {
            let (mut cutter, mut passed, mut requests) = (Cutter::default(), Vec::new(), 0);
            for mut chunk in stream.chunks(chunk_len) {
                while !chunk.is_empty() {
                    cutter.parse(&mut chunk, &directory).unwrap();
                    let Some(batch) = cutter.take_batch() else { continue };
                    passed.extend(batch.raw);
                    requests += batch.requests.len();
                    assert!(ends.contains(&passed.len()));
                    assert_eq!(
                        std::mem::take(&mut cutter.wants_acknowledgement),
                        passed.len() == 54
                    );
                }
            }
            assert_eq!((&passed[..], requests), (&stream[..], 5));
        }
    }
}
