//! The HELP subcommand, written from its siblings' declarations.

use super::prelude::*;
use crate::engine::{QUOTED, clip};
use crate::resp::Writer;

pub const HELP: Command =
    Command::new("help", 2, help).flags(LOADING | STALE).summary("Lists these subcommands.");

fn help(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let parent = cx.command_name().split('|').next().unwrap_or_default();
    let parent = &cx.server.commands.find(parent.as_bytes()).ok_or(Error::SYNTAX)?.spec;
    let entries = parent.subcommands.iter().map(|sub| [sub.name, sub.usage, sub.summary]);
    write_help(cx.reply, parent.name, entries);
    Ok(())
}

/// Each entry is a subcommand's name, usage and summary.
pub fn write_help(
    reply: &mut Writer,
    command: &str,
    entries: impl ExactSizeIterator<Item = [&'static str; 3]>,
) {
    reply.array(1 + 2 * entries.len());
    let command = command.to_uppercase();
    reply.status(format!("{command} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"));
    for [name, usage, summary] in entries {
        reply.status(format!("{} {usage}", name.to_uppercase()).trim_end());
        reply.status(format!("    {summary}"));
    }
}

/// For a subcommand that the command table let through, but that its handler cannot take.
pub fn bad_subcommand(command: &str, args: Args<'_>) -> Error {
    let lead = "ERR unknown subcommand or wrong number of arguments for '";
    Error::quoting(lead, clip(args.get(1), QUOTED), &format!("'. Try {command} HELP."))
}
