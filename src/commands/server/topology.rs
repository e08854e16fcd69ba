//! What a standalone server answers when asked about replication or a cluster.

use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[ROLE, CLUSTER, READONLY, READWRITE, ASKING];

/// `redis-cli` and client libraries recognise a standalone server by this text.
const NO_CLUSTER: Error = Error::fixed("ERR This instance has cluster support disabled");

const ROLE: Command = Command::new("role", 1, role)
    .flags(NO_SCRIPT | LOADING | STALE | FAST)
    .categories(Categories::ADMIN.union(Categories::DANGEROUS))
    .summary("Returns the server's part in replication.");

fn role(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.array(3);
    cx.reply.bulk("master");
    // The offset of the replication stream, and the replicas.
    cx.reply.integer(0);
    cx.reply.array(0);
    Ok(())
}

const CLUSTER: Command = cluster_only("cluster", -2).usage("subcommand [argument ...]");
const READONLY: Command =
    cluster_only("readonly", 1).flags(LOADING | STALE | FAST).categories(Categories::CONNECTION);
const READWRITE: Command = Command { name: "readwrite", ..READONLY };
const ASKING: Command = cluster_only("asking", 1).flags(FAST).categories(Categories::CONNECTION);

const fn cluster_only(name: &'static str, arity: i32) -> Command {
    Command::new(name, arity, |_, _| Err(NO_CLUSTER)).summary("Fails, as there is no cluster mode.")
}
