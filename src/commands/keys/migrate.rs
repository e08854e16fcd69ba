//! MIGRATE: moving keys to another server.
//!
//! As in Redis the worker waits for the other server, so that no client sees a key in both places
//! or in neither.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::{Duration, Instant};

use crate::commands::prelude::*;
use crate::engine::{MigrationLink, Word};
use crate::net::{Dialled, dial};
use crate::persist::rdb;
use crate::resp::{Argv, Cursor, Writer};
use crate::sys::lua::without_ticks;

pub const COMMANDS: &[Command] = &[MIGRATE];

const FIRST_OPTION: usize = 6;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
/// The longest line that is taken for a reply.
const LONGEST_REPLY: u64 = 64 << 10;

const KEY_AND_KEYS: Error = Error::fixed(
    "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string",
);
const CANNOT_CONNECT: Error = Error::fixed("IOERR error or timeout connecting to the client");
const CANNOT_WRITE: Error = Error::fixed("IOERR error or timeout writing to target instance");
const CANNOT_READ: Error = Error::fixed("IOERR error or timeout reading to target instance");

const MIGRATE: Command =
    Command::new("migrate", -6, |cx, args| without_ticks(|| migrate(cx, args)))
        .flags(WRITE)
        .categories(Categories::DANGEROUS)
        .keys_for(Access::Take, Keys::Found(|argv| Layout::of(argv).unwrap_or_default().keys))
        .secrets(is_credential)
        .usage(
            "host port key destination-db timeout [COPY] [REPLACE] \
             [AUTH password | AUTH2 username password] [KEYS key [key ...]]",
        )
        .summary("Moves keys to another server. All clients wait until it has answered.");

fn is_credential(argv: Argv<'_>, index: usize) -> bool {
    let follows = |word: &[u8], distance: usize| {
        index >= FIRST_OPTION + distance && argv.get(index - distance).eq_ignore_ascii_case(word)
    };
    follows(b"auth", 1) || follows(b"auth2", 1) || follows(b"auth2", 2)
}

/// The options, and where in the request the credentials and the keys are.
#[derive(Default)]
struct Layout {
    copy: bool,
    replace: bool,
    credentials: Vec<usize>,
    keys: Vec<usize>,
}

impl Layout {
    fn of(argv: Argv<'_>) -> Result<Self> {
        let (mut layout, mut next) = (Self { keys: vec![3], ..Self::default() }, FIRST_OPTION);
        while let Some(option) = argv.try_get(next) {
            next += 1;
            match (&*Word::new(option), argv.len() - next) {
                (b"copy", _) => layout.copy = true,
                (b"replace", _) => layout.replace = true,
                (b"auth", 1..) => (layout.credentials, next) = (vec![next], next + 1),
                (b"auth2", 2..) => (layout.credentials, next) = (vec![next, next + 1], next + 2),
                (b"keys", _) if !argv.get(3).is_empty() => return Err(KEY_AND_KEYS),
                (b"keys", _) => (layout.keys, next) = ((next..argv.len()).collect(), argv.len()),
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(layout)
    }
}

fn migrate(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut layout = Layout::of(*args)?;
    let millis = u64::try_from(args.int(5)?).ok().filter(|&millis| millis > 0);
    let timeout = millis.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    args.int(4)?;
    layout.keys.retain(|&index| cx.db.read_entry(args.key(index)).is_some());
    if layout.keys.is_empty() {
        cx.reply.status("NOKEY");
        return Ok(());
    }

    let mut link = open(cx, args, &layout, timeout)?;
    for &index in &layout.keys {
        send_key(cx, &mut link.connection, args, index, layout.replace)?;
    }
    // Keys that have arrived go from here even if others fail, so an error can follow a change.
    let mut outcome = Ok(());
    for &index in &layout.keys {
        let answer = receive(&mut link.connection).map_err(|_| CANNOT_READ)?;
        if answer.is_ok() && !layout.copy && cx.db.slot(args.key(index)).delete(Event::Del) {
            cx.server.feed.instead(&[b"DEL", args.get(index)]);
        }
        outcome = outcome.and(answer);
    }
    cx.server.migration_link = Some(MigrationLink { last_used: Instant::now(), ..link });
    outcome.map(|()| cx.reply.ok())
}

/// A connection that is logged in and has selected the database. No key is sent before that is
/// certain, as it would land in the wrong one.
fn open(
    cx: &mut Call<'_>,
    args: Args<'_>,
    layout: &Layout,
    timeout: Duration,
) -> Result<MigrationLink> {
    let credentials: Vec<_> = layout.credentials.iter().map(|&index| args.get(index)).collect();
    let select = [b"SELECT", args.get(4)];
    let target = [&[args.get(1), args.get(2), args.get(5)], &credentials[..]].concat();
    // The other server may have closed the last connection since.
    if let Some(mut link) = cx.server.migration_link.take().filter(|link| link.target == target)
        && ask(&mut link.connection, &select).is_ok()
    {
        return Ok(link);
    }

    let host = str::from_utf8(args.get(1)).map_err(|_| CANNOT_CONNECT)?;
    let port = args.int_in(2, 0..=u16::MAX.into(), CANNOT_CONNECT)? as u16;
    let dialled = dial(host, port, timeout, cx.server.tls.client.as_ref());
    let mut connection = BufReader::new(dialled.map_err(|_| CANNOT_CONNECT)?);
    if !credentials.is_empty() {
        ask(&mut connection, &[&[&b"AUTH"[..]], &credentials[..]].concat())?;
    }
    ask(&mut connection, &select)?;
    let target = target.into_iter().map(Vec::from).collect();
    Ok(MigrationLink { connection, target, last_used: Instant::now() })
}

fn send_key(
    cx: &Call<'_>,
    connection: &mut BufReader<Dialled>,
    args: Args<'_>,
    index: usize,
    replace: bool,
) -> Result<()> {
    let entry = cx.db.current().get(args.key(index)).ok_or(Error::NO_SUCH_KEY)?;
    let ttl = entry.deadline().map_or(0, |deadline| (deadline.0 - cx.db.now().0).max(1));
    let (ttl, payload) = (ttl.to_string(), rdb::dump(entry, cx.server.config.rdbcompression));
    let words = [b"RESTORE", args.get(index), ttl.as_bytes(), &payload, b"REPLACE"];
    send(connection, &words[..words.len() - usize::from(!replace)])
}

fn ask(connection: &mut BufReader<Dialled>, words: &[&[u8]]) -> Result<()> {
    send(connection, words)?;
    receive(connection).map_err(|_| CANNOT_READ)?
}

fn send(connection: &mut BufReader<Dialled>, words: &[&[u8]]) -> Result<()> {
    let (mut request, output) = (Writer::default(), connection.get_mut());
    request.bulks(words.iter());
    let sent = request.rope.slices(Cursor::default()).try_for_each(|part| output.write_all(part));
    sent.and_then(|()| output.flush()).map_err(|_| CANNOT_WRITE)
}

/// The inner error is the other server's refusal. Only a status counts as its consent.
fn receive(connection: &mut BufReader<Dialled>) -> io::Result<Result<()>> {
    let mut line = Vec::new();
    connection.take(LONGEST_REPLY).read_until(b'\n', &mut line)?;
    match line.strip_suffix(b"\r\n") {
        Some([b'+', ..]) => Ok(Ok(())),
        Some([b'-', reason @ ..]) => {
            Ok(Err(Error::quoting("ERR Target instance replied with error: ", reason, "")))
        }
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}
