//! What a replica and its primary say before the stream: who it is, where it stands, and, if that
//! is nowhere that the primary can go on from, a snapshot.

use std::io::{self, BufRead, BufReader, Read};

use super::wire::Wire;
use super::{Id, Plan, Position};
use crate::config::Config;
use crate::persist::rdb::{self, Loaded, ReadOptions};

const LONGEST_LINE: u64 = 1024;
/// Tables are sized ahead for a snapshot of unknown length as if it had this one.
const ASSUMED_SIZE: u64 = 256 << 20;
/// Valkey sends fields' deadlines only to a replica that claims a version that can read them.
const VALKEY_VERSION: &[u8] = b"9.0.0";

type Connection<'a> = BufReader<Wire<'a>>;

pub enum Resync {
    Partial(Position),
    Full(Id, u64),
}

pub fn greet(wire: &mut Connection<'_>, plan: &Plan) -> io::Result<Resync> {
    let (config, settings) = (&plan.config, &plan.config.replication);
    if !settings.primary_password.is_empty() {
        let user = (!settings.primary_user.is_empty()).then_some(&settings.primary_user[..]);
        let words = [Some(&b"AUTH"[..]), user, Some(&settings.primary_password)];
        let answer = ask(wire, &words.into_iter().flatten().collect::<Vec<_>>())?;
        if answer.starts_with('-') {
            // The rest of an error may repeat the password.
            return Err(unexpected("AUTH", answer.split(' ').next().unwrap_or_default()));
        }
    }

    let own_port =
        if config.tls.replication && config.tls.port != 0 { config.tls.port } else { config.port };
    let port = if settings.announce_port == 0 { own_port } else { settings.announce_port };
    // A primary may not know one of these, and that is no fault.
    ask(wire, &[b"REPLCONF", b"listening-port", port.to_string().as_bytes()])?;
    if !settings.announce_ip.is_empty() {
        ask(wire, &[b"REPLCONF", b"ip-address", &settings.announce_ip])?;
    }
    ask(wire, &[b"REPLCONF", b"capa", b"eof", b"capa", b"psync2"])?;
    ask(wire, &[b"REPLCONF", b"version", VALKEY_VERSION])?;

    let request = match plan.position {
        // The protocol names the first byte that is lacking.
        Some(at) => format!(
            "PSYNC {} {}{}",
            at.id,
            at.offset + 1,
            if plan.failover { " FAILOVER" } else { "" }
        ),
        None => "PSYNC ? -1".to_owned(),
    };
    let answer = ask(wire, &request.split(' ').map(str::as_bytes).collect::<Vec<_>>())?;
    resync(&answer, plan.position).ok_or_else(|| unexpected("PSYNC", &answer))
}

fn resync(answer: &str, position: Option<Position>) -> Option<Resync> {
    Some(match answer.split(' ').collect::<Vec<_>>()[..] {
        ["+CONTINUE"] => Resync::Partial(position?),
        ["+CONTINUE", id] => {
            Resync::Partial(Position { id: Id::parse(id.as_bytes())?, ..position? })
        }
        ["+FULLRESYNC", id, offset] => {
            Resync::Full(Id::parse(id.as_bytes())?, offset.parse::<i64>().ok()?.try_into().ok()?)
        }
        _ => return None,
    })
}

/// Keeps what is past its deadline: the primary will say when that goes.
pub fn receive_snapshot(wire: &mut Connection<'_>, config: &Config) -> io::Result<Loaded> {
    let read = |mut input: &mut dyn BufRead, size| {
        let options = ReadOptions { config, expired_before: None, size: Some(size) };
        rdb::read(&mut input, &options)
            .map_err(|error| io::Error::other(format!("in the snapshot: {error}")))
    };
    let header = next_line(wire)?;
    let (loaded, is_whole) = if let Some(mark) = header.strip_prefix("$EOF:") {
        let (loaded, mut end) = (read(wire, ASSUMED_SIZE)?, vec![0; mark.len()]);
        wire.read_exact(&mut end)?;
        (loaded, end == mark.as_bytes())
    } else {
        let length = header.strip_prefix('$').and_then(|digits| digits.parse().ok());
        let length = length.ok_or_else(|| unexpected("PSYNC", &header))?;
        let mut snapshot = wire.take(length);
        (read(&mut snapshot, length.min(ASSUMED_SIZE))?, snapshot.limit() == 0)
    };
    is_whole.then_some(loaded).ok_or(io::Error::other("the snapshot does not end where it should"))
}

fn ask(wire: &mut Connection<'_>, words: &[&[u8]]) -> io::Result<String> {
    wire.get_mut().send(words)?;
    next_line(wire)
}

/// A primary sends empty lines to show that it is alive.
fn next_line(wire: &mut Connection<'_>) -> io::Result<String> {
    loop {
        let mut line = Vec::new();
        wire.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        if line != b"\n" {
            return Ok(line.trim_ascii_end().escape_ascii().to_string());
        }
    }
}

fn unexpected(command: &str, answer: &str) -> io::Error {
    io::Error::other(format!("the primary answered {command} with {answer}"))
}
