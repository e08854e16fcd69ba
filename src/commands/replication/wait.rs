//! WAIT and WAITAOF.

use crate::commands::prelude::*;
use crate::engine::Timeout;
use crate::engine::replication::{Copies, NO_LOG};

pub const FAMILY: Family =
    Family { name: "generic", categories: Categories::CONNECTION, commands: &[&[WAIT, WAITAOF]] };

const WAIT_ON_REPLICA: Error = Error::fixed(
    "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a \
     replica is configured to be writable (which is not the default) writes to replicas are just \
     local and are not propagated.",
);
const WAITAOF_ON_REPLICA: Error = Error::fixed(
    "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas \
     are just local and are not propagated.",
);
pub const NOT_A_FLAG: Error = Error::fixed("ERR value is out of range, value must between 0 and 1");

const WAIT: Command = Command::new("wait", 3, wait)
    .flags(BLOCKING)
    .usage("numreplicas timeout")
    .summary("Waits until replicas have run this connection's writes.");

fn wait(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if cx.server.replication.is_replica() {
        return Err(WAIT_ON_REPLICA);
    }
    let copies = Copies::Applied { replicas: args.int(1)? };
    cx.wait_for_copies(copies, args, Timeout::from_millis(args.get(2), cx.db.now())?);
    Ok(())
}

const WAITAOF: Command = Command::new("waitaof", 4, waitaof)
    .flags(BLOCKING)
    .usage("numlocal numreplicas timeout")
    .summary("Waits until this connection's writes are on this server's disk, or on replicas'.");

fn waitaof(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    args.int(1)?;
    let local = args.int_in(1, 0..=1, NOT_A_FLAG)? == 1;
    let replicas = args.int_in(2, 0.., Error::NOT_POSITIVE)?;
    let timeout = Timeout::from_millis(args.get(3), cx.db.now())?;
    if cx.server.replication.is_replica() {
        return Err(WAITAOF_ON_REPLICA);
    }
    if local && !cx.server.config.appendonly {
        return Err(NO_LOG);
    }
    cx.wait_for_copies(Copies::OnDisk { local, replicas }, args, timeout);
    Ok(())
}
