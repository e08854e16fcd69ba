//! The one path by which a command runs, whoever asks for it.

use std::ops::Range;

use super::admission::{Verdict, is_http};
use super::blocking::{Timeout, Wake};
use super::client::Origin;
use super::registry::Registered;
use super::{Args, Client, Error, ReplyMode, Server, flags};
use crate::keyspace::Keyspace;
use crate::link::{Outbound, Request};
use crate::resp::{ArgBuffer, Protocol, Writer};
use crate::types::{Key, Value};

/// All that a command can reach. The fields are apart so that they can be borrowed apart.
pub struct Call<'a> {
    pub db: &'a mut Keyspace,
    pub reply: &'a mut Writer,
    pub client: &'a mut Client,
    pub server: &'a mut Server,
    /// Inside a transaction nothing may wait.
    pub(super) nested: bool,
    /// The command has asked to wait, and has written no reply.
    pub(super) waiting: bool,
}

impl Call<'_> {
    /// Handles a request from a client: refuses it, queues it, or runs it.
    #[inline(always)]
    pub(super) fn handle(&mut self, buffer: &ArgBuffer, request: &Request) {
        let argv = request.argv(buffer);
        let (args, start) = (Args::new(&argv, request), self.reply.mark());
        match self.resolve(request, args) {
            Ok(command) => self.handle_known(command, args, buffer, request),
            Err(_) if is_http(args.get(0)) => self.hang_up_on_http(),
            Err(error) => {
                self.client.last_command = None;
                self.reject(error);
            }
        }
        if self.server.feed.active && self.server.feed.end_unit() {
            self.client.awaited_offset = self.server.feed.log.offset();
            self.client.replicated_offset = self.server.feed.replicas.offset();
        }
        if !self.waiting {
            self.client.finish_reply(self.reply, start);
        }
    }

    #[inline(always)]
    fn handle_known(
        &mut self,
        command: &Registered,
        args: Args<'_>,
        buffer: &ArgBuffer,
        request: &Request,
    ) {
        self.client.last_command = Some(command.id);
        match self.admit(command, args) {
            Ok(Verdict::Now)
                if !self.client.transaction.open || command.spec.has(flags::NOT_QUEUED) =>
            {
                self.run(command, args)
            }
            Ok(Verdict::Now) => {
                let flags = self.flags_with_script(&command.spec, args, command.spec.flags);
                let transaction = &mut self.client.transaction;
                transaction.queue.push(buffer, request);
                transaction.any_has |= flags;
                transaction.any_lacks |= !flags;
                self.reply.queued();
            }
            Ok(Verdict::Paused) => (self.waiting, self.client.postponed) = (true, true),
            Ok(Verdict::Later) => {
                (self.waiting, self.client.postponed) = (true, true);
                self.server.postponed.push(self.client.conn);
            }
            Err(error) => self.reject(error),
        }
    }

    /// A stream of writes has the usual names of commands, whatever clients must call them.
    #[inline(always)]
    fn resolve(&self, request: &Request, args: Args<'_>) -> Result<&'static Registered, Error> {
        let commands = self.server.commands;
        let recorded = || {
            let is_stream = self.client.origin != Origin::Network;
            commands.by_usual_name(args.get(0)).filter(|_| is_stream)
        };
        commands.resolve(request.command.or_else(recorded), *args)
    }

    #[inline(always)]
    fn run(&mut self, command: &Registered, args: Args<'_>) {
        let (started, start) = (self.server.stopwatch.nanos(), self.reply.mark());
        let repeated = self.client.is_blocked();
        self.db.select(self.client.db);
        // Under a child, marking a key as used would have the kernel copy its page.
        self.db.touches = !(self.client.no_touch | self.server.persistence.has_child());
        self.server.listen_to(self.db);

        let handler = command.spec.handler.expect("a container's arity demands a subcommand");
        let outcome = handler(self, args);
        if let Err(error) = &outcome {
            self.reply.rope.truncate(start);
            self.server.reply_error(self.reply, error);
        }
        self.server.settle(self.db);
        let written = std::mem::take(&mut self.db.ledger.written);
        if self.server.feed.active {
            self.server.feed.record_command(
                self.client.db,
                command.renamed.then_some(command.spec.name),
                *args,
                written && command.spec.has(flags::WRITE),
            );
        }

        let nanos = self.server.stopwatch.lap() - started;
        self.observe(command, args, nanos, repeated);
        let stats = &mut self.server.stats.commands[command.id.index()];
        stats.nanos += nanos;
        stats.failed += u64::from(outcome.is_err());
        if !repeated {
            stats.calls += 1;
            if !stats.durations.record_brief(nanos) {
                self.server.note_long_command(command, nanos);
            }
            self.server.stats.commands_run += 1;
            self.client.commands_run += 1;
        }
    }

    /// Runs a request that was admitted earlier, from inside another command. It cannot block.
    pub fn run_nested(&mut self, buffer: &ArgBuffer, request: &Request) {
        let argv = request.argv(buffer);
        let args = Args::new(&argv, request);
        let outer = (std::mem::replace(&mut self.nested, true), self.client.last_command);
        match self.resolve(request, args) {
            Ok(command) => {
                self.client.last_command = Some(command.id);
                self.run(command, args);
            }
            Err(error) => self.server.reply_error(self.reply, &error),
        }
        (self.nested, self.client.last_command) = outer;
    }

    /// The `owned_len` at which a reply that starts here should stop growing. It is for commands
    /// that can be made to repeat big data.
    #[inline]
    pub fn reply_ceiling(&self) -> usize {
        let room = self.server.config.proto_max_bulk_len.max(512 << 20);
        self.reply.rope.owned_len().saturating_add(room)
    }

    /// Whether the command runs inside another, such as EXEC.
    pub fn is_nested(&self) -> bool {
        self.nested
    }

    /// The running command's name, such as `get` or `config|get`.
    pub fn command_name(&self) -> &'static str {
        let all = self.server.commands.all();
        self.client.last_command.map_or("", |command| &all[command.index()].full_name)
    }

    /// For a command whose arity is more than a number can say.
    pub fn wrong_arity(&self) -> Error {
        Error::wrong_arity(self.command_name())
    }

    /// RESP2 cannot tell a push from a reply, so there a subscriber may do little else.
    #[inline]
    pub fn is_subscriber_only(&self) -> bool {
        !self.client.subscriptions.is_empty()
            && !self.reply.is_resp3()
            && self.client.script.is_none()
    }

    /// Waits until one of the arguments in `keys` holds a `T`, and then runs the command again.
    /// The caller must write no reply; when the time is up, the client gets a nil array. Where
    /// waiting is not allowed, `instead` writes the reply at once.
    pub fn block<T: Value>(
        &mut self,
        args: Args<'_>,
        keys: Range<usize>,
        timeout: Timeout,
        instead: fn(&mut Writer),
    ) {
        self.block_until(Wake::Holding(T::KIND), args, keys, timeout, instead);
    }

    /// Like [`Call::block`], for any kind of wait.
    pub fn block_until(
        &mut self,
        wake: Wake,
        args: Args<'_>,
        keys: Range<usize>,
        timeout: Timeout,
        instead: fn(&mut Writer),
    ) {
        if self.nested {
            return instead(self.reply);
        }
        self.waiting = true;
        // A command that is run again and must still wait keeps its place and its deadline.
        if !self.client.is_blocked() {
            let keys = keys.map(|index| args.get(index).into()).collect();
            let wait =
                self.server.blocking.add(self.client.conn, self.client.db, keys, wake, timeout);
            self.client.wait = Some(Box::new(wait));
        }
    }

    /// Where to write a push that answers the command. CLIENT REPLY does not silence it.
    pub fn own_pushes(&mut self) -> &mut Writer {
        match self.client.reply_mode {
            ReplyMode::On => self.reply,
            _ => &mut self.server.clients.deferred,
        }
    }

    /// Changes the protocol of the client's replies and pushes from here on.
    pub fn set_protocol(&mut self, protocol: Protocol) {
        self.reply.protocol = protocol;
        self.server.clients.deferred.protocol = protocol;
    }

    /// Leaves MULTI, if it is open, and forgets all watches.
    pub fn end_transaction(&mut self) {
        self.client.transaction.close();
        self.server.watches.clear(self.client.conn);
    }

    /// Call after the client gains its first subscription or loses its last.
    pub fn update_output_limit(&mut self) {
        let limit = self.client.output_limit(&self.server.config);
        self.server.clients.send(self.client.conn, Outbound::Limit(limit));
    }

    /// Empties a database.
    pub fn flush(&mut self, db: usize) {
        let keys = &self.db.databases()[db];
        self.server.watches.touch_where(db, |key| keys.get(Key::new(key)).is_some());
        self.server.blocking.signal_all(db);
        self.db.flush(db);
    }

    /// Exchanges two databases.
    pub fn swap(&mut self, first: usize, second: usize) {
        if first == second {
            return;
        }
        let (databases, now) = (self.db.databases(), self.db.now());
        for (db, other) in [(first, second), (second, first)] {
            self.server.watches.touch_where(db, |key| {
                let key = Key::new(key);
                let arrives = databases[other].get(key).is_some_and(|entry| !entry.is_due(now));
                arrives || databases[db].get(key).is_some()
            });
            self.server.blocking.signal_all(db);
        }
        self.db.swap(first, second);
        self.server.invalidate_all(self.db);
    }
}
