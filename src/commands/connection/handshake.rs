//! Opening, probing, resetting and closing a connection.

use super::client::checked_name;
use crate::commands::prelude::*;
use crate::commands::server::REDIS_VERSION;
use crate::engine::ReplyMode;
use crate::engine::acl::DEFAULT_USER;
use crate::resp::Protocol;

pub const COMMANDS: &[Command] = &[PING, ECHO, HELLO, AUTH, QUIT, RESET];

const BEFORE_AUTH: Flags = NO_SCRIPT | LOADING | STALE | FAST | NO_AUTH | ALLOW_BUSY;

const BAD_VERSION: Error = Error::fixed("ERR Protocol version is not an integer or out of range");
const NO_SUCH_PROTOCOL: Error = Error::fixed("NOPROTO unsupported protocol version");
const NO_PASSWORD_SET: Error = Error::fixed(
    "ERR AUTH <password> called without any password configured for the default user. Are you \
     sure your configuration is correct?",
);
const HELLO_WITHOUT_AUTH: Error = Error::fixed(
    "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO \
     <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP \
     protocol version at the same time",
);

const PING: Command = Command::new("ping", -1, ping)
    .flags(FAST | WHILE_SUBSCRIBED)
    .usage("[message]")
    .summary("Replies with PONG, or with the message.");

fn ping(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.len() > 2 {
        return Err(cx.wrong_arity());
    }
    match args.try_get(1) {
        message if cx.is_subscriber_only() => {
            cx.reply.bulks([b"pong", message.unwrap_or_default()].into_iter());
        }
        Some(_) => cx.reply.blob(args.blob(1)),
        None => cx.reply.status("PONG"),
    }
    Ok(())
}

const ECHO: Command = Command::new("echo", 2, echo)
    .flags(LOADING | STALE | FAST)
    .usage("message")
    .summary("Replies with the message.");

fn echo(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.blob(args.blob(1));
    Ok(())
}

const HELLO: Command = Command::new("hello", -1, hello)
    .flags(BEFORE_AUTH)
    .secrets(|argv, index| {
        (index.saturating_sub(2)..index)
            .any(|option| argv.get(option).eq_ignore_ascii_case(b"auth"))
    })
    .usage("[protover [AUTH username password] [SETNAME clientname]]")
    .summary("Chooses the protocol and describes the server.");

fn hello(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let protocol = match (args.len() > 1).then(|| args.int_in(1, .., BAD_VERSION)).transpose()? {
        None => cx.reply.protocol,
        Some(2) => Protocol::Resp2,
        Some(3) => Protocol::Resp3,
        Some(_) => return Err(NO_SUCH_PROTOCOL),
    };
    let (mut credentials, mut name) = (None, None);
    let mut options = args.options(2);
    while let Some(option) = options.word() {
        match (&*option, options.remaining()) {
            (b"auth", 2..) => credentials = Some((options.value()?, options.value()?)),
            (b"setname", 1..) => name = Some(checked_name(options.value()?)?),
            _ => {
                let lead = "ERR Syntax error in HELLO option '";
                return Err(Error::quoting(lead, options.last(), "'"));
            }
        }
    }
    if let Some((user, password)) = credentials {
        cx.log_in(args, user, password)?;
    }
    if !cx.is_authenticated() {
        return Err(HELLO_WITHOUT_AUTH);
    }
    if let Some(name) = name {
        cx.client.name = name;
    }
    cx.set_protocol(protocol);
    describe_server(cx);
    Ok(())
}

fn describe_server(cx: &mut Call<'_>) {
    let role = if cx.server.replication.is_replica() { "replica" } else { "master" };
    let reply = &mut *cx.reply;
    reply.map(7);
    for text in ["server", "redis", "version", REDIS_VERSION, "proto"] {
        reply.bulk(text);
    }
    reply.integer(reply.protocol as i64);
    reply.bulk("id");
    reply.integer(cx.client.id as i64);
    for text in ["mode", "standalone", "role", role, "modules"] {
        reply.bulk(text);
    }
    reply.array(0);
}

const AUTH: Command = Command::new("auth", -2, auth)
    .flags(BEFORE_AUTH)
    .secrets(|_, index| index > 0)
    .usage("[username] password")
    .summary("Authenticates the connection.");

fn auth(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    match args.len() {
        2 if cx.server.acl.is_passwordless() => return Err(NO_PASSWORD_SET),
        2 => cx.log_in(args, DEFAULT_USER, args.get(1))?,
        3 => cx.log_in(args, args.get(1), args.get(2))?,
        _ => return Err(Error::SYNTAX),
    }
    cx.reply.ok();
    Ok(())
}

const QUIT: Command = Command::new("quit", -1, quit)
    .flags(BEFORE_AUTH | NOT_QUEUED | WHILE_SUBSCRIBED)
    .summary("Closes the connection.");

fn quit(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.client.quitting = true;
    cx.reply.ok();
    Ok(())
}

const RESET: Command = Command::new("reset", 1, reset)
    .flags(BEFORE_AUTH | NOT_QUEUED | WHILE_SUBSCRIBED)
    .summary("Returns the connection to the state of a new one.");

fn reset(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.end_transaction();
    cx.server.pubsub.unsubscribe_all(cx.client.conn, &mut cx.client.subscriptions);
    cx.update_output_limit();
    cx.set_protocol(Protocol::Resp2);
    cx.server.tracking.stop(cx.client);
    cx.server.set_monitoring(cx.client, false);
    cx.client.db = 0;
    cx.client.name = Box::default();
    cx.client.reply_mode = ReplyMode::On;
    (cx.client.no_evict, cx.client.no_touch) = (false, false);
    cx.log_out();
    cx.reply.status("RESET");
    Ok(())
}
