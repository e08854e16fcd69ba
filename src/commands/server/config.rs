//! CONFIG. The settings themselves are in [`crate::config`].

use super::ADMINISTRATIVE;
use crate::commands::help::HELP;
use crate::commands::prelude::*;
use crate::config::Config;
use crate::resp::Argv;

pub const COMMANDS: &[Command] = &[CONFIG];

const CONFIG: Command = Command::container("config", &[GET, SET, REWRITE, RESETSTAT, HELP])
    .summary("Reads and changes settings.");

const GET: Command = Command::new("get", -3, get)
    .flags(ADMINISTRATIVE)
    .usage("parameter [parameter ...]")
    .summary("Returns the settings whose names match any of the patterns.");

fn get(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let settings = cx.server.config.get(&args.tail(2).collect::<Vec<_>>());
    cx.reply.map(settings.len());
    for (name, value) in settings {
        cx.reply.bulk(name);
        cx.reply.bulk(value);
    }
    Ok(())
}

const SET: Command = Command::new("set", -4, set)
    .secrets(is_secret)
    .flags(ADMINISTRATIVE)
    .usage("parameter value [parameter value ...]")
    .summary("Changes all of the settings, or none.");

/// In a request that lacks a word, any other may be a password.
fn is_secret(argv: Argv<'_>, index: usize) -> bool {
    let is_value = index % 2 == 1;
    index > 2 && (argv.len() % 2 == 1 || is_value && !Config::is_public(argv.get(index - 1)))
}

fn set(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if !args.len().is_multiple_of(2) {
        return Err(Error::SYNTAX);
    }
    let pairs: Vec<_> = args.tail(2).zip(args.tail(3)).step_by(2).collect();
    let config = &cx.server.config;
    let protected_allowed = config.enable_protected_configs.allows(cx.client.peer.is_local());
    let changed = config.with_changes(&pairs, protected_allowed);
    cx.configure(changed.map_err(|error| Error::new(format!("ERR {error}")))?)?;
    cx.reply.ok();
    Ok(())
}

const REWRITE: Command = Command::new("rewrite", 2, rewrite)
    .flags(ADMINISTRATIVE)
    .summary("Writes the settings that have changed to the configuration file.");

fn rewrite(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let roster = cx.server.acl.roster(&cx.server.config, cx.server.commands);
    if let Err(error) = cx.server.config.rewrite_file(&roster) {
        tracing::warn!("CONFIG REWRITE failed: {error}");
        return Err(Error::new(format!("ERR {error}")));
    }
    tracing::info!("Rewrote the configuration file");
    cx.reply.ok();
    Ok(())
}

const RESETSTAT: Command = Command::new("resetstat", 2, resetstat)
    .flags(ADMINISTRATIVE)
    .summary("Starts INFO's counters afresh.");

fn resetstat(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.server.reset_stats();
    cx.db.ledger.stats = Default::default();
    cx.db.ledger.reaper.reset_count();
    cx.reply.ok();
    Ok(())
}
