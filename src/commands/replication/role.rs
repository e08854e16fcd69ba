//! ROLE, REPLICAOF and FAILOVER.

use std::time::{Duration, Instant};

use crate::commands::prelude::*;
use crate::config::Address;
use crate::engine::replication::{FailoverRequest, LinkState, Stage};

pub const COMMANDS: &[Command] = &[ROLE, REPLICAOF, SLAVEOF, FAILOVER];

const FAILING_OVER: Error = Error::fixed("ERR REPLICAOF not allowed while failing over.");
const FROM_REPLICA: Error = Error::fixed("ERR Command is not valid when client is a replica.");
const NO_FAILOVER: Error = Error::fixed("ERR No failover in progress.");
const ALREADY_FAILING_OVER: Error = Error::fixed("ERR FAILOVER already in progress.");
const NOT_PRIMARY: Error = Error::fixed("ERR FAILOVER is not valid when server is a replica.");
const NO_REPLICAS: Error = Error::fixed("ERR FAILOVER requires connected replicas.");
const BAD_TIMEOUT: Error = Error::fixed("ERR FAILOVER timeout must be greater than 0");
const FORCE_ALONE: Error =
    Error::fixed("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
const NOT_A_REPLICA: Error = Error::fixed("ERR FAILOVER target HOST and PORT is not a replica.");
const NOT_ONLINE: Error = Error::fixed("ERR FAILOVER target replica is not online.");

const ROLE: Command = Command::new("role", 1, role)
    .flags(NO_SCRIPT | LOADING | STALE | FAST)
    .categories(Categories::ADMIN.union(Categories::DANGEROUS))
    .summary("Returns the server's part in replication.");

fn role(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let (replication, reply) = (&cx.server.replication, &mut *cx.reply);
    let offset = replication.history.offset as i64;
    let Some(upstream) = &replication.upstream else {
        reply.array(3);
        reply.bulk("master");
        reply.integer(offset);
        reply.array(replication.replicas.online().count());
        for replica in replication.replicas.online() {
            reply.array(3);
            reply.bulk(&replica.address.host);
            reply.digits(replica.address.port);
            reply.digits(replica.applied.unwrap_or(0));
        }
        return Ok(());
    };
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(&upstream.primary.host);
    reply.integer(upstream.primary.port.into());
    reply.bulk(match upstream.state {
        LinkState::Down | LinkState::Halted => "connect",
        LinkState::Connecting => "connecting",
        LinkState::Syncing => "sync",
        LinkState::Up => "connected",
    });
    reply.integer(if upstream.state == LinkState::Up { offset } else { -1 });
    Ok(())
}

const REPLICAOF: Command = Command::new("replicaof", 3, replicaof)
    .flags(ADMIN | NO_SCRIPT | STALE)
    .usage("<host port | NO ONE>")
    .summary("Makes the server a replica of another, or a primary.");

const SLAVEOF: Command = Command { name: "slaveof", ..REPLICAOF };

fn replicaof(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if cx.server.replication.failover.is_some() {
        return Err(FAILING_OVER);
    }
    if cx.client.is_replica {
        return Err(FROM_REPLICA);
    }
    let primary = Address::parse(args.get(1), args.get(2))
        .map_err(|reason| Error::new(format!("ERR {reason}")))?;
    let following =
        cx.server.replication.upstream.as_ref().filter(|it| it.state != LinkState::Halted);
    if following.is_some_and(|upstream| Some(&upstream.primary) == primary.as_ref()) {
        cx.reply.status("OK Already connected to specified master");
    } else {
        cx.server.follow(cx.db, primary);
        cx.reply.ok();
    }
    Ok(())
}

const FAILOVER: Command = Command::new("failover", -1, failover)
    .flags(ADMIN | NO_SCRIPT | STALE)
    .usage("[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]")
    .summary("Swaps roles with a replica, once that has every write.");

fn failover(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let replication = &cx.server.replication;
    if args.len() == 2 && &*args.word(1) == b"abort" {
        replication.failover.as_ref().ok_or(NO_FAILOVER)?;
        cx.server.end_failover(cx.db, false);
        cx.reply.ok();
        return Ok(());
    }
    let request = parse_failover(args)?;
    let stage_of = |target: &Address| {
        let mut replicas = replication.replicas.all().iter();
        replicas.find(|replica| replica.address == *target).map(|replica| replica.stage)
    };
    match request.target.as_ref().map(stage_of) {
        _ if replication.failover.is_some() => return Err(ALREADY_FAILING_OVER),
        _ if replication.is_replica() => return Err(NOT_PRIMARY),
        _ if replication.replicas.is_empty() => return Err(NO_REPLICAS),
        target if request.force && (target.is_none() || request.deadline.is_none()) => {
            return Err(FORCE_ALONE);
        }
        None | Some(Some(Stage::Online)) => cx.server.start_failover(cx.db, request),
        Some(None) => return Err(NOT_A_REPLICA),
        Some(Some(_)) => return Err(NOT_ONLINE),
    }
    cx.reply.ok();
    Ok(())
}

fn parse_failover(args: Args<'_>) -> Result<FailoverRequest> {
    let mut request = FailoverRequest { target: None, deadline: None, force: false };
    let mut options = args.options(1);
    while let Some(option) = options.word() {
        match &*option {
            b"timeout" if request.deadline.is_none() => match options.int()? {
                ..=0 => return Err(BAD_TIMEOUT),
                millis => {
                    request.deadline = Some(Instant::now() + Duration::from_millis(millis as u64))
                }
            },
            b"to" if request.target.is_none() && options.remaining() >= 2 => {
                let (host, port) =
                    (Address::host(options.value()?), options.int()?.try_into().ok());
                let (host, port) = host.zip(port).ok_or(NOT_A_REPLICA)?;
                request.target = Some(Address { host, port });
            }
            b"force" if !request.force => request.force = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(request)
}
