//! What may stand between a request and its command.

use std::time::{Duration, Instant};

use super::client::Origin;
use super::memory_limit::{OUT_OF_MEMORY, Room};
use super::monitors::NOT_FOR_MONITORS;
use super::replication::STALE;
use super::{Args, Call, Error, Registered, Result, flags};

const NOT_IN_MULTI: Error = Error::fixed("ERR Command not allowed inside a transaction");
const PROTECTED: Error = Error::fixed(
    "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you \
     can run it from a local connection, otherwise you need to set this option in the \
     configuration file, and then restart the server.",
);

const HTTP_WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// Whether a request's name shows it to be a line that comes before an HTTP body.
pub(super) fn is_http(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"post") || name.eq_ignore_ascii_case(b"host:")
}

const NOT_A_WRITE: Error = Error::fixed("ERR this command has no place in a stream of writes");

#[derive(PartialEq, Eq)]
pub(super) enum Verdict {
    Now,
    /// The client and its further requests wait, and others go on.
    Later,
    /// As `Later`, until the pause changes.
    Paused,
}

impl Call<'_> {
    /// The checks before a command runs, in the order in which Redis makes them.
    #[inline(always)]
    pub(super) fn admit(&mut self, command: &Registered, args: Args<'_>) -> Result<Verdict> {
        let (spec, client, config) = (&command.spec, &self.client, &self.server.config);
        if !spec.accepts(args.len()) {
            return Err(Error::wrong_arity(&command.full_name));
        }
        if client.origin == Origin::Replay {
            let belongs = spec.has(flags::WRITE | flags::MAY_REPLICATE)
                || matches!(spec.name, "select" | "multi" | "exec" | "ping");
            return if belongs { Ok(Verdict::Now) } else { Err(NOT_A_WRITE) };
        }
        if spec.has(flags::PROTECTED) && !config.enable_debug_command.allows(client.peer.is_local())
        {
            return Err(PROTECTED);
        }
        if client.transaction.open && spec.has(flags::NO_MULTI) {
            return Err(NOT_IN_MULTI);
        }
        if !client.unrestricted {
            self.check_access(command, args)?;
        }
        let (client, config) = (&self.client, &self.server.config);
        // EXEC is judged by the commands that it would run.
        let (has, lacks) = match &client.transaction {
            queued if queued.open && spec.name == "exec" => (queued.any_has, queued.any_lacks),
            _ => (spec.flags, !spec.flags),
        };
        // Queueing takes memory too, whatever the command.
        let grows =
            has & flags::DENY_OOM != 0 || client.transaction.open && !spec.has(flags::NOT_QUEUED);
        let limited = (grows || has & flags::MAY_WRITE != 0)
            && config.maxmemory > 0
            && self.server.may_evict()
            && self.server.long_run.is_none();
        let room = if limited { self.server.make_room(self.db) } else { Room::Enough };
        if room == Room::None && grows {
            return Err(OUT_OF_MEMORY);
        }
        if (has & flags::WRITE != 0 || spec.name == "ping")
            && let Some(refusal) = self.server.write_refusal()
        {
            return Err(refusal);
        }
        if let Some(refusal) =
            self.server.replication.refusal.as_ref().filter(|_| has & flags::WRITE != 0)
        {
            return Err(refusal.clone());
        }
        if self.is_subscriber_only() && !spec.has(flags::WHILE_SUBSCRIBED) {
            return Err(Error::new(format!(
                "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / \
                 RESET are allowed in this context",
                command.full_name
            )));
        }
        if self.server.replication.is_stale && lacks & flags::STALE != 0 {
            return Err(STALE);
        }
        if lacks & flags::LOADING != 0 && self.server.loading.is_some() {
            return Err(Error::LOADING);
        }
        if let Some(run) = self.server.long_run.as_ref().filter(|_| !spec.has(flags::ALLOW_BUSY)) {
            return Err(run.refusal.clone());
        }
        if self.client.monitors
            && has & (flags::WRITE | flags::READ_ONLY | flags::MAY_REPLICATE) != 0
        {
            return Err(NOT_FOR_MONITORS);
        }
        if self.server.pause.is_on()
            && !self.client.is_blocked()
            && self.hold_if_paused(self.flags_with_script(spec, args, has))
        {
            return Ok(Verdict::Paused);
        }
        // A blocked command that is being served has had its turn.
        let too_fast = room == Room::NotYet
            || has & (flags::WRITE | flags::MAY_WRITE) != 0 && self.server.is_log_behind();
        Ok(if too_fast && !self.client.is_blocked() { Verdict::Later } else { Verdict::Now })
    }

    /// A web page can make a browser post to this port, with commands as the body.
    #[cold]
    pub(super) fn hang_up_on_http(&mut self) {
        self.client.quitting = true;
        if self.server.http_warned.is_none_or(|time| time.elapsed() >= HTTP_WARNING_INTERVAL) {
            self.server.http_warned = Some(Instant::now());
            tracing::warn!(
                "Possible SECURITY ATTACK: client {} sent POST or Host:, so a web page may be \
                 trying to run commands through a browser. The connection was closed.",
                self.client.id
            );
        }
    }

    #[cold]
    pub(super) fn reject(&mut self, mut error: Error) {
        self.client.transaction.spoiled |= self.client.transaction.open;
        if !self.client.transaction.open {
            self.server.tracking.set_excepted(self.client, false);
        }
        if let Some(command) = self.client.last_command {
            self.server.stats.commands[command.index()].rejected += 1;
            if self.command_name() == "exec" {
                self.end_transaction();
                let reason = error.text().strip_prefix(b"ERR ").unwrap_or(error.text());
                error = Error::quoting("EXECABORT Transaction discarded because of: ", reason, "");
            }
        }
        self.server.reply_error(self.reply, &error);
    }
}
