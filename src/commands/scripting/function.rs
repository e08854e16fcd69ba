//! FUNCTION: the libraries of functions.

use bytes::Bytes;

use super::{is_flush_mode, kill};
use crate::commands::help::{HELP, bad_subcommand};
use crate::commands::prelude::*;
use crate::engine::{LongRun, ScriptFlags};
use crate::persist::rdb::{RestoreError, dump_libraries, restore_libraries};
use crate::resp::{Aggregate, Writer};
use crate::script::{Catalog, Library, Policy, Scripting};
use crate::text::Glob;

pub const COMMANDS: &[Command] = &[FUNCTION];

const ENGINE: &str = "LUA";

const FLUSH_MODE: Error = Error::fixed("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
const NO_PATTERN: Error = Error::fixed("ERR library name argument was not given");
const BAD_POLICY: Error = Error::fixed(
    "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
);
const BAD_FOOTER: Error = Error::fixed("ERR DUMP payload version or checksum are wrong");
const BAD_PAYLOAD: Error = Error::fixed("ERR given type is not a function");

const FUNCTION: Command =
    Command::container("function", &[LOAD, DELETE, FLUSH, LIST, DUMP, RESTORE, STATS, KILL, HELP])
        .summary("Manages libraries of Lua functions.");

const LOAD: Command = Command::new("load", -3, load)
    .flags(WRITE | DENY_OOM | NO_SCRIPT)
    .usage("[REPLACE] function-code")
    .summary("Adds a library, and returns its name.");

fn load(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (last, mut policy) = (args.len() - 1, Policy::Append);
    for index in 2..last {
        match &*args.word(index) {
            b"replace" => policy = Policy::Replace,
            _ => return Err(Error::quoting("ERR Unknown option given: ", args.get(index), "")),
        }
    }
    let (name, scripting) = (Catalog::name_in(args.get(last))?, Scripting::of(cx.server));
    let mut catalog = scripting.catalog(cx);
    if policy == Policy::Append && catalog.has_library(&name) {
        return Err(Error::new(format!("ERR Library '{name}' already exists")));
    }
    catalog.install(cx, &[Bytes::copy_from_slice(args.get(last))], policy)?;
    cx.reply.bulk(name);
    Ok(())
}

const DELETE: Command = Command::new("delete", 3, delete)
    .flags(WRITE | NO_SCRIPT)
    .usage("library-name")
    .summary("Deletes a library and its functions.");

fn delete(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    Scripting::of(cx.server).catalog(cx).delete(cx.db, args.get(2))?;
    cx.reply.ok();
    Ok(())
}

const FLUSH: Command = Command::new("flush", -2, flush)
    .flags(WRITE | NO_SCRIPT)
    .usage("[ASYNC | SYNC]")
    .summary("Deletes all libraries.");

fn flush(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.len() > 3 {
        return Err(bad_subcommand("FUNCTION", args));
    }
    if !is_flush_mode(args) {
        return Err(FLUSH_MODE);
    }
    cx.db.edit_libraries(Vec::clear);
    // Looking at the catalog frees what was compiled.
    Scripting::of(cx.server).catalog(cx);
    cx.reply.ok();
    Ok(())
}

const LIST: Command = Command::new("list", -2, list)
    .flags(NO_SCRIPT)
    .usage("[LIBRARYNAME library-name-pattern] [WITHCODE]")
    .summary("Describes the libraries and their functions.");

fn list(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (mut pattern, mut with_code, mut options) = (None, false, args.options(2));
    while let Some(option) = options.word() {
        match &*option {
            b"withcode" if !with_code => with_code = true,
            b"libraryname" if pattern.is_none() => {
                pattern = Some(Glob::new(options.value().map_err(|_| NO_PATTERN)?).ignore_case());
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", options.last(), "")),
        }
    }
    let (scripting, start, mut count) = (Scripting::of(cx.server), cx.reply.mark(), 0);
    for library in scripting.catalog(cx).libraries() {
        if pattern.as_ref().is_none_or(|pattern| pattern.matches(library.name.as_bytes())) {
            describe(cx.reply, library, with_code);
            count += 1;
        }
    }
    cx.reply.enclose(start, Aggregate::Array, count);
    Ok(())
}

fn describe(reply: &mut Writer, library: &Library, with_code: bool) {
    reply.map(3 + usize::from(with_code));
    for text in ["library_name", &library.name, "engine", ENGINE, "functions"] {
        reply.bulk(text);
    }
    reply.array(library.functions.len());
    for function in library.functions.values() {
        reply.map(3);
        for text in ["name", &function.program.name, "description"] {
            reply.bulk(text);
        }
        reply.bulk_or_nil(function.description.as_deref());
        reply.bulk("flags");
        let flags = function.program.flags.unwrap_or(ScriptFlags::empty());
        reply.set(flags.iter().count());
        flags.names().for_each(|name| reply.status(name));
    }
    if with_code {
        reply.bulk("library_code");
        reply.bulk(&library.source);
    }
}

const DUMP: Command = Command::new("dump", 2, dump)
    .flags(NO_SCRIPT)
    .summary("Returns all libraries in the form that FUNCTION RESTORE takes.");

fn dump(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.bulk(dump_libraries(cx.db.libraries().sources(), cx.server.config.rdbcompression));
    Ok(())
}

const RESTORE: Command = Command::new("restore", -3, restore)
    .flags(WRITE | DENY_OOM | NO_SCRIPT)
    .usage("serialized-value [FLUSH | APPEND | REPLACE]")
    .summary("Adds the libraries that FUNCTION DUMP returned.");

fn restore(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.len() > 4 {
        return Err(bad_subcommand("FUNCTION", args));
    }
    let policy = match args.options(3).word().as_deref() {
        None | Some(b"append") => Policy::Append,
        Some(b"replace") => Policy::Replace,
        Some(b"flush") => Policy::Flush,
        Some(_) => return Err(BAD_POLICY),
    };
    let sources = restore_libraries(args.get(2)).map_err(|error| match error {
        RestoreError::Footer => BAD_FOOTER,
        _ => BAD_PAYLOAD,
    })?;
    Scripting::of(cx.server).catalog(cx).install(cx, &sources, policy)?;
    cx.reply.ok();
    Ok(())
}

const STATS: Command = Command::new("stats", 2, stats)
    .flags(NO_SCRIPT | ALLOW_BUSY)
    .summary("Describes the function that is running long, and counts the libraries.");

fn stats(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    if let Some(run) = cx.server.long_run.as_ref().filter(|run| !run.is_function) {
        return Err(run.refusal.clone());
    }
    let scripting = Scripting::of(cx.server);
    let (catalog, reply) = (scripting.catalog(cx), &mut *cx.reply);
    reply.map(2);
    reply.bulk("running_script");
    match &cx.server.long_run {
        Some(LongRun { command, elapsed, .. }) => {
            let command = command.argv(0..command.len());
            reply.map(3);
            reply.bulk("name");
            let function = catalog.find(command.get(1));
            reply.bulk(function.as_ref().map_or(command.get(1), |found| found.name.as_bytes()));
            reply.bulk("command");
            reply.bulks(command.tail(0));
            reply.bulk("duration_ms");
            reply.integer(elapsed.as_millis() as i64);
        }
        None => reply.nil(),
    }
    reply.bulk("engines");
    reply.map(1);
    reply.bulk(ENGINE);
    reply.map(2);
    reply.bulk("libraries_count");
    reply.count(catalog.libraries().len());
    reply.bulk("functions_count");
    reply.count(catalog.function_count());
    Ok(())
}

const KILL: Command = Command::new("kill", 2, |cx, _| kill(cx, true))
    .flags(NO_SCRIPT | ALLOW_BUSY)
    .summary("Stops a function that runs long, unless it has written.");
