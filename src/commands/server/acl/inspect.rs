//! Finding out what is allowed, and what has been refused.

use super::{ADMINISTRATIVE, FOR_ANYONE};
use crate::commands::help::bad_subcommand;
use crate::commands::prelude::*;
use crate::engine::acl::Denial;
use crate::engine::{QUOTED, clip};

pub const WHOAMI: Command = Command::new("whoami", 2, whoami)
    .flags(FOR_ANYONE)
    .summary("Returns the name of the connection's user.");

fn whoami(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.bulk(&cx.client.user.name);
    Ok(())
}

pub const CAT: Command = Command::new("cat", -2, cat)
    .flags(FOR_ANYONE)
    .usage("[category]")
    .summary("Returns the categories, or the commands in one.");

fn cat(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let names: Vec<_> = match args.len() {
        2 => Categories::all().iter_names().map(|(name, _)| name.to_lowercase()).collect(),
        3 => {
            let unknown =
                || Error::quoting("ERR Unknown category '", clip(args.get(2), QUOTED), "'");
            let category = Categories::named(args.get(2)).ok_or_else(unknown)?;
            let all = cx.server.commands.all().iter();
            let members = all.filter(|command| command.categories().contains(category));
            members.map(|command| command.full_name.clone()).collect()
        }
        _ => return Err(bad_subcommand("ACL", args)),
    };
    cx.reply.bulks(names.iter());
    Ok(())
}

pub const DRYRUN: Command = Command::new("dryrun", -4, dryrun)
    .flags(ADMINISTRATIVE)
    .usage("username command [arg [arg ...]]")
    .summary("Tells whether a user may send a request, without running it.");

fn dryrun(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (name, request, registry) = (args.get(2), args.skip(3), cx.server.commands);
    let user = cx.server.acl.user(name);
    let user = user.ok_or_else(|| Error::quoting("ERR User '", name, "' not found"))?;
    let id = registry.directory.find(request.get(0)).map(|route| route.command);
    let unknown = |_| Error::quoting("ERR Command '", request.get(0), "' not found");
    let command = registry.resolve(id, request).map_err(unknown)?;
    if !command.spec.accepts(request.len()) {
        return Err(Error::wrong_arity(&command.full_name));
    }
    let lacks = |index, kind: &[u8]| {
        [b"User ", name, b" has no permissions to access the '", request.get(index), kind].concat()
    };
    match user.check(command, request) {
        Ok(()) => cx.reply.ok(),
        Err(Denial::Key(index)) => cx.reply.bulk(lacks(index, b"' key")),
        Err(Denial::Channel(index)) => cx.reply.bulk(lacks(index, b"' channel")),
        Err(denial) => cx.reply.bulk(denial.explain(user, command)),
    }
    Ok(())
}

pub const LOG: Command = Command::new("log", -2, log)
    .flags(ADMINISTRATIVE)
    .usage("[count | RESET]")
    .summary("Returns the latest refusals, ten by default, or forgets all.");

fn log(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (entries, reply) = (&mut cx.server.acl.log.entries, &mut *cx.reply);
    let wanted = match args.len() {
        2 => 10,
        3 if &*args.word(2) == b"reset" => {
            entries.clear();
            reply.ok();
            return Ok(());
        }
        3 => args.int(2)?.try_into().unwrap_or(0),
        _ => return Err(bad_subcommand("ACL", args)),
    };
    reply.array(entries.len().min(wanted));
    for entry in entries.iter().take(wanted) {
        let refusal = &entry.refusal;
        reply.map(10);
        reply.bulk("count");
        reply.integer(entry.count as i64);
        for (name, text) in [
            ("reason", <&str>::from(refusal.reason).as_bytes()),
            ("context", <&str>::from(refusal.context).as_bytes()),
            ("object", &refusal.object),
            ("username", &refusal.username),
        ] {
            reply.bulk(name);
            reply.bulk(text);
        }
        reply.bulk("age-seconds");
        reply.double(cx.db.now().since(entry.updated).as_millis() as f64 / 1000.0);
        reply.bulk("client-info");
        reply.bulk(entry.client.trim_end());
        for (name, number) in [
            ("entry-id", entry.id as i64),
            ("timestamp-created", entry.created.0),
            ("timestamp-last-updated", entry.updated.0),
        ] {
            reply.bulk(name);
            reply.integer(number);
        }
    }
    Ok(())
}
