//! The HELP subcommand, written from its siblings' declarations.

use super::prelude::*;

pub const HELP: Command =
    Command::new("help", 2, help).flags(LOADING | STALE).summary("Lists these subcommands.");

fn help(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let commands = cx.server.commands;
    let route = commands.directory.find(args.get(0)).ok_or(Error::SYNTAX)?;
    let parent = &commands.all()[route.command.index()].spec;
    cx.reply.array(1 + 2 * parent.subcommands.len());
    let name = parent.name.to_uppercase();
    cx.reply.status(format!("{name} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"));
    for subcommand in parent.subcommands {
        cx.reply
            .status(format!("{} {}", subcommand.name.to_uppercase(), subcommand.usage).trim_end());
        cx.reply.status(format!("    {}", subcommand.summary));
    }
    Ok(())
}
