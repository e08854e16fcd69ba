//! COMMAND: the command table as clients see it. Everything here derives from the declarations.

mod docs;
mod spec;
mod usage;

use crate::commands::help::HELP;
use crate::commands::prelude::*;
use crate::commands::repeats::{self, ANY_SIZE};
use crate::engine::{Registered, Registry};
use crate::resp::{Aggregate, Writer};
use crate::text::Glob;

pub const COMMANDS: &[Command] = &[COMMAND];

const NO_SUCH_COMMAND: Error = Error::fixed("ERR Invalid command specified");
const NO_KEYS: Error = Error::fixed("ERR The command has no key arguments");
const BAD_ARITY: Error = Error::fixed("ERR Invalid number of arguments specified for command");
const BAD_ARGUMENTS: Error = Error::fixed("ERR Invalid arguments specified for command");

const COMMAND: Command = introspection(Command::new("command", -1, info))
    .subcommands(&[COUNT, INFO, DOCS, LIST, GETKEYS, GETKEYSANDFLAGS, introspection(HELP)])
    .summary("Describes every command.");

const fn introspection(command: Command) -> Command {
    command.flags(LOADING | STALE).categories(Categories::CONNECTION)
}

/// The commands that the arguments name, such as `get` or `config|get`, or else all commands.
fn named<'a>(registry: &'a Registry, args: Args<'_>) -> Vec<Option<&'a Registered>> {
    if args.len() <= 2 {
        return registry.top_level().iter().map(Some).collect();
    }
    args.tail(2).map(|name| registry.find(name)).collect()
}

const COUNT: Command =
    introspection(Command::new("count", 2, count)).summary("Returns the number of commands.");

fn count(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.count(cx.server.commands.top_level().len());
    Ok(())
}

const INFO: Command = introspection(Command::new("info", -2, info))
    .usage("[command-name [command-name ...]]")
    .summary("Returns commands' arity, flags and key positions.");

fn info(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let registry = cx.server.commands;
    let commands = named(registry, args);
    let known: Vec<_> = commands.iter().flatten().map(|command| command.id.index()).collect();
    repeats::check(cx, known.into_iter(), ANY_SIZE, |index| {
        let mut entry = Writer::default();
        spec::write(&mut entry, registry, &registry.all()[index]);
        entry.rope.len()
    })?;
    cx.reply.array(commands.len());
    for command in commands {
        match command {
            Some(command) => spec::write(cx.reply, registry, command),
            None => cx.reply.nil(),
        }
    }
    Ok(())
}

const DOCS: Command = introspection(Command::new("docs", -2, docs))
    .usage("[command-name [command-name ...]]")
    .summary("Returns commands' summaries and arguments.");

fn docs(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut commands: Vec<_> = named(cx.server.commands, args).into_iter().flatten().collect();
    // A map has each key once.
    let mut seen = std::collections::HashSet::new();
    commands.retain(|command| seen.insert(command.id.index()));
    docs::write(cx.reply, cx.server.commands, &commands);
    Ok(())
}

const LIST: Command = introspection(Command::new("list", -2, list))
    .usage("[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]")
    .summary("Returns the names of commands and subcommands.");

fn list(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let filter = match args.len() {
        2 => None,
        5 if &*args.word(2) == b"filterby" => Some((args.word(3), args.get(4))),
        _ => return Err(Error::SYNTAX),
    };
    let (start, mut listed) = (cx.reply.mark(), 0);
    for command in cx.server.commands.all() {
        let wanted = match filter.as_ref().map(|(kind, value)| (&**kind, *value)) {
            None => true,
            Some((b"module", _)) => false,
            Some((b"aclcat", category)) => {
                Categories::named(category).is_some_and(|one| command.categories().contains(one))
            }
            Some((b"pattern", pattern)) => {
                Glob::new(pattern).ignore_case().matches(command.full_name.as_bytes())
            }
            Some(_) => return Err(Error::SYNTAX),
        };
        if wanted {
            cx.reply.bulk(&command.full_name);
            listed += 1;
        }
    }
    cx.reply.enclose(start, Aggregate::Array, listed);
    Ok(())
}

const GETKEYS: Command = introspection(Command::new("getkeys", -3, getkeys))
    .usage("command [arg [arg ...]]")
    .summary("Returns the keys in a request.");

fn getkeys(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let keys = keys_in_request(cx.server.commands, args)?;
    cx.reply.bulks(keys.into_iter().map(|(key, _)| key));
    Ok(())
}

const GETKEYSANDFLAGS: Command =
    introspection(Command::new("getkeysandflags", -3, getkeysandflags))
        .usage("command [arg [arg ...]]")
        .summary("Returns the keys in a request, and what it may do to each.");

fn getkeysandflags(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let keys = keys_in_request(cx.server.commands, args)?;
    cx.reply.array(keys.len());
    for (key, access) in keys {
        cx.reply.array(2);
        cx.reply.bulk(key);
        spec::write_access(cx.reply, access);
    }
    Ok(())
}

/// The keys of the request that starts at argument 2.
fn keys_in_request<'a>(registry: &Registry, args: Args<'a>) -> Result<Vec<(&'a [u8], Access)>> {
    let request = args.skip(2);
    let id = registry.directory.find(request.get(0)).map(|route| route.command);
    let Registered { spec: command, .. } =
        registry.resolve(id, request).map_err(|_| NO_SUCH_COMMAND)?;
    if command.key_groups().next().is_none() {
        return Err(NO_KEYS);
    }
    if !command.accepts(request.len()) {
        return Err(BAD_ARITY);
    }
    let mut found = Vec::new();
    for (keys, access) in command.key_groups() {
        let none = command.has(NO_MANDATORY_KEYS).then(Vec::new);
        let indexes = keys.indexes(request).or(none).ok_or(BAD_ARGUMENTS)?;
        let access = command.access_in(request, access);
        found.extend(indexes.into_iter().map(|index| (request.get(index), access)));
    }
    Ok(found)
}
