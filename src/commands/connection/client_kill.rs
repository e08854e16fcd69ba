//! CLIENT KILL: closing the connections that match a filter.

use super::client::ANY_TIME;
use super::client_list::{Class, all};
use crate::commands::prelude::*;
use crate::engine::Client;

const BAD_ID: Error = Error::fixed("ERR client-id should be greater than 0");
const AGE_NOT_INTEGER: Error = Error::fixed("ERR maxage is not an integer or out of range");
const AGE_NOT_POSITIVE: Error = Error::fixed("ERR maxage should be greater than 0");
const NO_SUCH_CLIENT: Error = Error::fixed("ERR No such client");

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
                (b"id", _) => filter.id = Some(args.int_in(index, 1.., BAD_ID)? as u64),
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
        let addresses = || cx.server.addresses_of(client);
        self.id.is_none_or(|id| id == client.id)
            && self.class.is_none_or(|class| class == Class::of(client))
            && self.user.is_none_or(|user| user == &*client.user.name)
            && self.remote.is_none_or(|remote| remote == addresses().0.as_bytes())
            && self.local.is_none_or(|local| local == addresses().1.as_bytes())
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
