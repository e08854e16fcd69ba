//! What a standalone server answers when asked about a cluster.

use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[CLUSTER, READONLY, READWRITE, ASKING];

/// `redis-cli` and client libraries recognise a standalone server by this text.
const NO_CLUSTER: Error = Error::fixed("ERR This instance has cluster support disabled");

const CLUSTER: Command = cluster_only("cluster", -2).usage("subcommand [argument ...]");
const READONLY: Command =
    cluster_only("readonly", 1).flags(LOADING | STALE | FAST).categories(Categories::CONNECTION);
const READWRITE: Command = Command { name: "readwrite", ..READONLY };
const ASKING: Command = cluster_only("asking", 1).flags(FAST).categories(Categories::CONNECTION);

const fn cluster_only(name: &'static str, arity: i32) -> Command {
    Command::new(name, arity, |_, _| Err(NO_CLUSTER)).summary("Fails, as there is no cluster mode.")
}
