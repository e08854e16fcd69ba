//! CLIENT PAUSE and UNPAUSE.

use super::client::ANY_TIME;
use crate::commands::help::bad_subcommand;
use crate::commands::prelude::*;
use crate::engine::{PauseScope, Timeout};

const BAD_MODE: Error = Error::fixed("ERR CLIENT PAUSE mode must be WRITE or ALL");

pub const PAUSE: Command = Command::new("pause", -3, pause)
    .flags(ANY_TIME | ADMIN)
    .usage("timeout [WRITE | ALL]")
    .summary("Holds all commands, or those that may write, for some milliseconds.");

fn pause(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let scope = match (args.options(3).word().as_deref(), args.len()) {
        (_, 5..) => return Err(bad_subcommand("CLIENT", args)),
        (None | Some(b"all"), _) => PauseScope::All,
        (Some(b"write"), _) => PauseScope::Writes,
        _ => return Err(BAD_MODE),
    };
    let duration = Timeout::from_millis(args.get(2), cx.db.wall_clock())?.as_given();
    cx.server.pause.request(scope, duration);
    cx.reply.ok();
    Ok(())
}

pub const UNPAUSE: Command = Command::new("unpause", 2, unpause)
    .flags(ANY_TIME | ADMIN)
    .summary("Ends a pause of writes before its time.");

fn unpause(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.server.unpause(cx.db);
    cx.reply.ok();
    Ok(())
}
