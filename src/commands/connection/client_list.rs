//! CLIENT INFO and LIST: describing connections.

use std::fmt::{Display, Write};

use super::client::ANY_TIME;
use super::tracking::redirect_id;
use crate::commands::prelude::*;
use crate::commands::repeats::{self, ANY_SIZE};
use crate::engine::{Client, Origin, Topic, TrackingMode};
use crate::resp::Writer;

const BAD_ID: Error = Error::fixed("ERR Invalid client ID");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Normal,
    Subscriber,
    Primary,
    Replica,
}

impl Class {
    pub fn parse(args: Args<'_>, index: usize) -> Result<Self> {
        match &*args.word(index) {
            b"normal" => Ok(Self::Normal),
            b"pubsub" => Ok(Self::Subscriber),
            b"master" | b"primary" => Ok(Self::Primary),
            b"replica" | b"slave" => Ok(Self::Replica),
            _ => Err(Error::quoting("ERR Unknown client type '", args.get(index), "'")),
        }
    }

    pub fn of(client: &Client) -> Self {
        match client.subscriptions.is_empty() {
            _ if client.origin == Origin::Replay => Self::Primary,
            _ if client.is_replica => Self::Replica,
            true => Self::Normal,
            false => Self::Subscriber,
        }
    }
}

/// A client and its reply buffer, which knows its protocol.
type Connection<'a> = (&'a Client, &'a Writer);

/// The running client is not in the table.
fn find<'a>(cx: &'a Call<'_>, id: u64) -> Option<Connection<'a>> {
    if id == cx.client.id {
        return Some((cx.client, cx.reply));
    }
    let session = cx.server.clients.get(cx.server.clients.conn_of(id)?)?;
    Some((&session.client, &session.reply))
}

/// Every connection, oldest first, and then the one to the primary.
pub fn all<'a>(cx: &'a Call<'_>) -> impl Iterator<Item = Connection<'a>> {
    let primary = cx.server.replication.upstream.as_ref().and_then(|link| link.replayer.as_ref());
    let clients = cx.server.clients.ids_from(0).filter_map(|(id, _)| find(cx, id));
    clients.chain(primary.map(|primary| (&primary.client, &primary.reply)))
}

fn flag_letters(cx: &Call<'_>, client: &Client) -> String {
    let watch_broken = cx.server.watches.of(client.conn).is_some_and(|watcher| watcher.broken);
    let tracker = cx.server.tracking.of(client);
    let flags = [
        ('S', Class::of(client) == Class::Replica),
        ('M', Class::of(client) == Class::Primary),
        ('O', client.monitors),
        ('P', Class::of(client) == Class::Subscriber),
        ('x', client.transaction.open),
        ('b', client.is_blocked() || cx.server.pause.holds(client.conn)),
        ('t', tracker.is_some()),
        ('R', tracker.is_some_and(|tracker| tracker.broken)),
        ('B', tracker.is_some_and(|tracker| tracker.options.mode == TrackingMode::Broadcast)),
        ('d', watch_broken),
        ('c', client.quitting),
        ('U', client.peer.addresses.is_none()),
        ('e', client.no_evict),
        ('T', client.no_touch),
    ];
    let letters: String = flags.iter().filter(|(_, set)| *set).map(|(letter, _)| letter).collect();
    if letters.is_empty() { "N".to_owned() } else { letters }
}

/// One line of CLIENT LIST. Redis's fields about its own buffers and event loop are left out.
fn describe(cx: &Call<'_>, (client, reply): Connection<'_>) -> String {
    let (remote, local) = cx.server.addresses_of(client);
    let (now, transaction) = (cx.db.now(), &client.transaction);
    let watched = cx.server.watches.of(client.conn).map_or(0, |watcher| watcher.keys.len());
    let commands = cx.server.commands.all();
    let command = client.last_command.map_or("NULL", |id| &commands[id.index()].full_name);
    let queued_bytes = if transaction.queue.is_empty() { 0 } else { transaction.queue.size() };
    let fields: &[(&str, &dyn Display)] = &[
        ("id", &client.id),
        ("addr", &remote),
        ("laddr", &local),
        ("fd", &client.peer.fd),
        ("name", &String::from_utf8_lossy(&client.name)),
        ("age", &now.since(client.created).as_secs()),
        ("idle", &now.since(client.last_active).as_secs()),
        ("flags", &flag_letters(cx, client)),
        ("db", &client.db),
        ("sub", &client.subscriptions.count(Topic::Channel)),
        ("psub", &client.subscriptions.count(Topic::Pattern)),
        ("ssub", &client.subscriptions.count(Topic::Shard)),
        ("multi", &if transaction.open { transaction.queue.len() as i64 } else { -1 }),
        ("watch", &watched),
        ("qbuf", &(client.peer.input.get() + client.input_size() - transaction.queue.size())),
        ("multi-mem", &queued_bytes),
        ("omem", &(client.peer.output.get() + reply.rope.len())),
        ("tot-mem", &cx.server.memory_of(client, reply)),
        ("cmd", &command),
        ("user", &String::from_utf8_lossy(&client.user.name)),
        ("redir", &redirect_id(cx.server.tracking.of(client))),
        ("resp", &(reply.protocol as u8)),
        ("lib-name", &String::from_utf8_lossy(&client.library_name)),
        ("lib-ver", &String::from_utf8_lossy(&client.library_version)),
        ("tot-cmds", &client.commands_run),
    ];
    let mut line = String::new();
    for (name, value) in fields {
        _ = write!(line, "{name}={value} ");
    }
    line.pop();
    line + "\n"
}

pub fn describe_client(cx: &Call<'_>) -> String {
    describe(cx, (cx.client, cx.reply))
}

pub const INFO: Command =
    Command::new("info", 2, info).flags(ANY_TIME).summary("Describes this connection.");

fn info(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let line = describe_client(cx);
    cx.reply.verbatim(line);
    Ok(())
}

pub const LIST: Command = Command::new("list", -2, list)
    .flags(ANY_TIME | ADMIN)
    .usage(
        "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] \
         [ID client-id [client-id ...]]",
    )
    .summary("Describes connections, one on each line.");

fn list(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let chosen: Vec<_> = match (args.options(2).word().as_deref(), args.len()) {
        (None, _) => all(cx).collect(),
        (Some(b"type"), 4) => {
            let class = Class::parse(args, 3)?;
            all(cx).filter(|(client, _)| Class::of(client) == class).collect()
        }
        (Some(b"user"), 4) => {
            all(cx).filter(|(client, _)| *client.user.name == *args.get(3)).collect()
        }
        (Some(b"id"), 4..) => named(cx, args)?,
        _ => return Err(Error::SYNTAX),
    };
    let lines: String = chosen.into_iter().map(|connection| describe(cx, connection)).collect();
    cx.reply.verbatim(lines);
    Ok(())
}

/// The connections whose IDs follow `CLIENT LIST ID`, each as often as it is named.
fn named<'a>(cx: &'a Call<'_>, args: Args<'_>) -> Result<Vec<Connection<'a>>> {
    let ids = (3..args.len()).map(|index| args.int_in(index, .., BAD_ID));
    let ids = ids.collect::<Result<Vec<_>>>()?;
    let with_id = |id: i64| find(cx, id.try_into().ok()?);
    repeats::check(cx, ids.iter().copied(), ANY_SIZE, |id| {
        with_id(id).map_or(0, |connection| describe(cx, connection).len())
    })?;
    Ok(ids.into_iter().filter_map(with_id).collect())
}
