//! What a replica sends to its primary.

use super::wait::NOT_A_FLAG;
use crate::commands::prelude::*;
use crate::config::Address;
use crate::engine::replication::Introduction;
use crate::replication::Id;
use crate::text::parse_int;

pub const COMMANDS: &[Command] = &[PSYNC, SYNC, REPLCONF];

/// The first version of Valkey that reads fields' deadlines.
const VALKEY_WITH_DEADLINES: i64 = 9;

const NOT_REPLICA: Error = Error::fixed("ERR PSYNC FAILOVER can't be sent to a master.");
const OTHER_ID: Error = Error::fixed("ERR PSYNC FAILOVER replid must match my replid.");
const BAD_HOST: Error = Error::fixed("ERR REPLCONF ip-address is not a host name or an address");

const PSYNC: Command = Command::new("psync", -3, psync)
    .flags(ADMIN | NO_SCRIPT | NO_MULTI)
    .usage("replicationid offset")
    .summary("Starts the replication stream, where the replica left it if that is possible.");

fn psync(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (id, first_lacking) = (Id::parse(args.get(1)), args.int(2)?);
    if args.len() > 3 && &*args.word(3) == b"failover" && !cx.client.is_replica {
        if !cx.server.replication.is_replica() {
            return Err(NOT_REPLICA);
        }
        if id != Some(cx.server.replication.history.id) {
            return Err(OTHER_ID);
        }
        cx.server.follow(cx.db, None);
    }
    let offset = u64::try_from(first_lacking).ok().and_then(|first| first.checked_sub(1));
    cx.become_replica(false, id.zip(offset))
}

const SYNC: Command = Command::new("sync", 1, |cx, _| cx.become_replica(true, None))
    .flags(ADMIN | NO_SCRIPT | NO_MULTI)
    .summary("Starts the replication stream with a snapshot.");

const REPLCONF: Command = Command::new("replconf", -1, replconf)
    .flags(ADMIN | NO_SCRIPT | LOADING | STALE | ALLOW_BUSY)
    .usage("[option value [option value ...]]")
    .summary("Tells a primary about its replica.");

fn replconf(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.len().is_multiple_of(2) {
        return Err(Error::SYNTAX);
    }
    match args.options(1).word().as_deref() {
        // These two are never answered.
        Some(b"ack") => {
            let offset = |index| parse_int(args.try_get(index)?)?.try_into().ok();
            if let Some(applied) = offset(2) {
                cx.acknowledge(applied, offset(4).unwrap_or(0));
            }
        }
        Some(b"getack") => {}
        _ => {
            let mut introduction = cx.client.introduction.clone().unwrap_or_default();
            for index in (1..args.len()).step_by(2) {
                introduce(&mut introduction, args, index)?;
            }
            cx.client.introduction = Some(introduction);
            cx.reply.ok();
        }
    }
    Ok(())
}

/// Takes in the option at `index`.
fn introduce(replica: &mut Introduction, args: Args<'_>, index: usize) -> Result<()> {
    let value = args.get(index + 1);
    match (&*args.word(index), &*args.word(index + 1)) {
        (b"listening-port", _) => {
            replica.port = args.int_in(index + 1, 0..=65_535, Error::NOT_INTEGER)? as u16
        }
        (b"ip-address", _) => replica.host = Some(Address::host(value).ok_or(BAD_HOST)?),
        (b"capa", b"eof") => replica.format.marked = true,
        (b"capa", b"psync2") => replica.follows_ids = true,
        (b"capa", _) => {}
        (b"version", _) => {
            let major = value.split(|&byte| byte == b'.').next().and_then(parse_int);
            replica.format.valkey = major >= Some(VALKEY_WITH_DEADLINES);
        }
        (b"rdb-only", _) => replica.snapshot_only = args.int_in(index + 1, 0..=1, NOT_A_FLAG)? == 1,
        (b"rdb-filter-only", parts @ (b"functions" | b"")) if parts.len() == value.len() => {
            replica.format.without_keys = true;
            replica.format.without_functions = parts.is_empty();
            replica.snapshot_only = true;
        }
        (b"rdb-filter-only", _) => {
            return Err(Error::quoting("ERR Unsupported rdb-filter-only option: ", value, ""));
        }
        _ => return Err(Error::quoting("ERR Unrecognized REPLCONF option: ", args.get(index), "")),
    }
    Ok(())
}
