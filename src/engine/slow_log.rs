//! The latest commands that ran for longer than `slowlog-log-slower-than`.

use std::collections::VecDeque;

use super::{Call, Command};
use crate::resp::Argv;
use crate::sys::clock;

/// What an entry keeps of a request.
const MOST_ARGUMENTS: usize = 32;
const MOST_BYTES: usize = 128;

pub struct SlowCommand {
    pub id: u64,
    pub unix_seconds: u64,
    pub micros: u64,
    pub arguments: Vec<Vec<u8>>,
    pub address: String,
    pub client_name: Box<[u8]>,
}

#[derive(Default)]
pub struct SlowLog {
    /// The newest first.
    pub entries: VecDeque<SlowCommand>,
    next_id: u64,
}

impl Call<'_> {
    pub(super) fn log_slow(&mut self, command: &Command, argv: Argv<'_>, nanos: u64) {
        let (address, _) = self.server.addresses_of(self.client);
        let log = &mut self.server.slow_log;
        log.entries.push_front(SlowCommand {
            id: log.next_id,
            unix_seconds: clock::since_epoch().as_secs(),
            micros: nanos / 1000,
            arguments: abridge(command, argv),
            address,
            client_name: self.client.name.clone(),
        });
        log.next_id += 1;
        log.entries.truncate(self.server.config.slowlog_max_len);
    }
}

fn abridge(command: &Command, argv: Argv<'_>) -> Vec<Vec<u8>> {
    let kept = if argv.len() > MOST_ARGUMENTS { MOST_ARGUMENTS - 1 } else { argv.len() };
    let shorten = |argument: &[u8]| match argument.split_at_checked(MOST_BYTES) {
        Some((start, rest)) if !rest.is_empty() => {
            [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => argument.to_vec(),
    };
    let mut arguments: Vec<_> = command.redacted(argv).take(kept).map(shorten).collect();
    if kept < argv.len() {
        arguments.push(format!("... ({} more arguments)", argv.len() - kept).into_bytes());
    }
    arguments
}
