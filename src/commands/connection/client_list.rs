//! CLIENT INFO, LIST and KILL: describing connections, and picking them by their properties.

use std::fmt::{Display, Write};

use super::client::ANY_TIME;
use super::tracking::redirect_id;
use crate::commands::prelude::*;
use crate::engine::{Client, Origin, Topic, TrackingMode};
use crate::resp::Writer;

const BAD_LIST_ID: Error = Error::fixed("ERR Invalid client ID");
const BAD_KILL_ID: Error = Error::fixed("ERR client-id should be greater than 0");
const AGE_NOT_INTEGER: Error = Error::fixed("ERR maxage is not an integer or out of range");
const AGE_NOT_POSITIVE: Error = Error::fixed("ERR maxage should be greater than 0");
const NO_SUCH_CLIENT: Error = Error::fixed("ERR No such client");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Normal,
    Subscriber,
    Primary,
    Replica,
}

impl Class {
    fn parse(args: Args<'_>, index: usize) -> Result<Self> {
        match &*args.word(index) {
            b"normal" => Ok(Self::Normal),
            b"pubsub" => Ok(Self::Subscriber),
            b"master" | b"primary" => Ok(Self::Primary),
            b"replica" | b"slave" => Ok(Self::Replica),
            _ => Err(Error::quoting("ERR Unknown client type '", args.get(index), "'")),
        }
    }

    fn of(client: &Client) -> Self {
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
fn all<'a>(cx: &'a Call<'_>) -> impl Iterator<Item = Connection<'a>> {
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
    .usage("[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] [ID client-id [client-id ...]]")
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
        (Some(b"id"), 4..) => {
            let ids = (3..args.len()).map(|index| args.int_in(index, .., BAD_LIST_ID));
            let ids = ids.collect::<Result<Vec<_>>>()?;
            ids.into_iter().filter_map(|id| find(cx, id.try_into().ok()?)).collect()
        }
        _ => return Err(Error::SYNTAX),
    };
    let lines: String = chosen.into_iter().map(|connection| describe(cx, connection)).collect();
    cx.reply.verbatim(lines);
    Ok(())
}

/// What a connection must be for CLIENT KILL to close it.
#[derive(Default)]
struct Filter<'a> {
    id: Option<u64>,
    remote: Option<&'a [u8]>,
    local: Option<&'a [u8]>,
    class: Option<Class>,
    user: Option<&'a [u8]>,
    least_age_seconds: u64,
    spare_caller: bool,
}

impl<'a> Filter<'a> {
    fn parse(cx: &Call<'_>, args: Args<'a>) -> Result<Self> {
        let mut filter = Self { spare_caller: true, ..Self::default() };
        let mut options = args.options(2);
        while let Some(option) = options.word() {
            let index = options.index()?;
            let value = args.get(index);
            match (&*option, &*args.word(index)) {
                (b"id", _) => filter.id = Some(args.int_in(index, 1.., BAD_KILL_ID)? as u64),
                (b"addr", _) => filter.remote = Some(value),
                (b"laddr", _) => filter.local = Some(value),
                (b"type", _) => filter.class = Some(Class::parse(args, index)?),
                (b"user", _) if cx.server.acl.user(value).is_some() => filter.user = Some(value),
                (b"user", _) => return Err(Error::quoting("ERR No such user '", value, "'")),
                (b"skipme", b"yes") => filter.spare_caller = true,
                (b"skipme", b"no") => filter.spare_caller = false,
                (b"maxage", _) => match args.int_in(index, .., AGE_NOT_INTEGER)? {
                    seconds @ 1.. => filter.least_age_seconds = seconds as u64,
                    _ => return Err(AGE_NOT_POSITIVE),
                },
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(filter)
    }

    fn matches(&self, cx: &Call<'_>, client: &Client) -> bool {
        self.id.is_none_or(|id| id == client.id)
            && self.class.is_none_or(|class| class == Class::of(client))
            && self.user.is_none_or(|user| user == &*client.user.name)
            && self
                .remote
                .is_none_or(|remote| remote == cx.server.addresses_of(client).0.as_bytes())
            && self.local.is_none_or(|local| local == cx.server.addresses_of(client).1.as_bytes())
            && cx.db.now().since(client.created).as_secs() >= self.least_age_seconds
            && !(self.spare_caller && client.id == cx.client.id)
    }
}

pub const KILL: Command = Command::new("kill", -3, kill)
    .flags(ANY_TIME | ADMIN)
    .usage(
        "<ip:port | [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] \
         [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]>",
    )
    .summary("Closes the connections that match every filter.");

fn kill(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.len() > 3 {
        let closed = close_matching(cx, &Filter::parse(cx, args)?);
        cx.reply.count(closed);
    } else if close_matching(cx, &Filter { remote: Some(args.get(2)), ..Filter::default() }) > 0 {
        cx.reply.ok();
    } else {
        return Err(NO_SUCH_CLIENT);
    }
    Ok(())
}

fn close_matching(cx: &mut Call<'_>, filter: &Filter<'_>) -> usize {
    let matching = all(cx).filter(|(client, _)| filter.matches(cx, client));
    let doomed: Vec<_> = matching.map(|(client, _)| client.conn).collect();
    for &conn in &doomed {
        if conn == cx.client.conn {
            cx.client.quitting = true;
        } else {
            cx.server.kill(conn);
        }
    }
    doomed.len()
}
