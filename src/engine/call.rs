//! The one path by which a command runs, whoever asks for it.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::blocking::Timeout;
use super::registry::Registered;
use super::server::net_settings;
use super::{Args, Client, Error, ReplyMode, Result, Server, Session, flags};
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::link::{Outbound, Request};
use crate::resp::{ArgBuffer, Protocol, Writer};
use crate::types::{Key, Value};

const NO_AUTH: Error = Error::fixed("NOAUTH Authentication required.");
const NOT_IN_MULTI: Error = Error::fixed("ERR Command not allowed inside a transaction");
const PROTECTED: Error = Error::fixed(
    "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you \
     can run it from a local connection, otherwise you need to set this option in the \
     configuration file, and then restart the server.",
);

const HTTP_WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// Whether a request's name shows it to be a line that comes before an HTTP body.
fn is_http(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"post") || name.eq_ignore_ascii_case(b"host:")
}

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
        let (args, start) = (Args::new(buffer, request), self.reply.mark());
        let command = self.server.commands.resolve(request.command, *args);
        self.client.last_command = command.as_ref().ok().map(|command| command.id);
        match command.and_then(|command| self.admit(command, args).map(|()| command)) {
            Err(_) if is_http(args.get(0)) => self.hang_up_on_http(),
            Err(error) => self.reject(error),
            Ok(command) if self.client.transaction.open && !command.spec.has(flags::NOT_QUEUED) => {
                self.client.transaction.queue.push(buffer, request);
                self.reply.status("QUEUED");
            }
            Ok(command) => self.run(command, args),
        }
        if !self.waiting {
            self.client.finish_reply(self.reply, start);
        }
    }

    /// The checks before a command runs, in the order in which Redis makes them.
    #[inline(always)]
    fn admit(&self, command: &Registered, args: Args<'_>) -> Result<()> {
        let (spec, client, config) = (&command.spec, &self.client, &self.server.config);
        if !spec.accepts(args.len()) {
            return Err(Error::wrong_arity(&command.full_name));
        }
        if spec.has(flags::PROTECTED) && !config.enable_debug_command.allows(client.peer.is_local())
        {
            return Err(PROTECTED);
        }
        if !self.is_authenticated() && !spec.has(flags::NO_AUTH) {
            return Err(NO_AUTH);
        }
        if client.transaction.open && spec.has(flags::NO_MULTI) {
            return Err(NOT_IN_MULTI);
        }
        if self.is_subscriber_only() && !spec.has(flags::WHILE_SUBSCRIBED) {
            return Err(Error::new(format!(
                "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / \
                 RESET are allowed in this context",
                command.full_name
            )));
        }
        Ok(())
    }

    /// A web page can make a browser post to this port, with commands as the body.
    #[cold]
    fn hang_up_on_http(&mut self) {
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
    fn reject(&mut self, mut error: Error) {
        self.client.transaction.spoiled |= self.client.transaction.open;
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

    #[inline(always)]
    fn run(&mut self, command: &Registered, args: Args<'_>) {
        let (started, start) = (self.server.stopwatch.nanos(), self.reply.mark());
        let repeated = self.client.is_blocked();
        self.db.select(self.client.db);
        self.server.listen_to(self.db);

        let handler = command.spec.handler.expect("a container's arity demands a subcommand");
        let outcome = handler(self, args);
        if let Err(error) = &outcome {
            self.reply.rope.truncate(start);
            self.server.reply_error(self.reply, error);
        }
        self.server.settle(self.db);

        let stats = &mut self.server.stats.commands[command.id.index()];
        stats.nanos += self.server.stopwatch.lap() - started;
        stats.failed += u64::from(outcome.is_err());
        if !repeated {
            stats.calls += 1;
            self.server.stats.commands_run += 1;
            self.client.commands_run += 1;
        }
    }

    /// Runs a request that was admitted earlier, from inside another command. It cannot block.
    pub fn run_nested(&mut self, buffer: &ArgBuffer, request: &Request) {
        let args = Args::new(buffer, request);
        let outer = (std::mem::replace(&mut self.nested, true), self.client.last_command);
        match self.server.commands.resolve(request.command, *args) {
            Ok(command) => {
                self.client.last_command = Some(command.id);
                self.run(command, args);
            }
            Err(error) => self.server.reply_error(self.reply, &error),
        }
        (self.nested, self.client.last_command) = outer;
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

    #[inline]
    pub fn is_authenticated(&self) -> bool {
        self.client.authenticated || self.server.config.requirepass.is_empty()
    }

    /// RESP2 cannot tell a push from a reply, so there a subscriber may do little else.
    #[inline]
    pub fn is_subscriber_only(&self) -> bool {
        !self.client.subscriptions.is_empty() && !self.reply.is_resp3()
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
        if self.nested {
            return instead(self.reply);
        }
        self.waiting = true;
        // A command that is run again and must still wait keeps its place and its deadline.
        if !self.client.is_blocked() {
            let keys = keys.map(|index| args.get(index).into()).collect();
            let wait =
                self.server.blocking.add(self.client.conn, self.client.db, keys, T::KIND, timeout);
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
        let limit = self.client.output_limit(&self.server.config.client_output_buffer_limit);
        self.server.clients.send(self.client.conn, Outbound::Limit(limit));
    }

    /// Empties a database.
    pub fn flush(&mut self, db: usize) {
        let keys = &self.db.databases()[db];
        self.server.watches.touch_where(db, |key| keys.get(Key::new(key)).is_some());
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
    }

    /// Puts changed settings into effect, or fails and changes nothing.
    pub fn configure(&mut self, config: Config) -> Result<()> {
        if config.maxclients > self.server.config.maxclients {
            let allowed = crate::sys::limits::make_room_for_clients(config.maxclients);
            if allowed < config.maxclients {
                return Err(Error::new(format!(
                    "ERR CONFIG SET failed (possibly related to argument 'maxclients') - The \
                     operating system is not able to handle the specified number of clients, try \
                     with {allowed}"
                )));
            }
        }
        if config.dir != self.server.config.dir {
            std::env::set_current_dir(&config.dir).map_err(|error| {
                Error::new(format!(
                    "ERR CONFIG SET failed (possibly related to argument 'dir') - {error}"
                ))
            })?;
        }
        let old = std::mem::replace(&mut self.server.config, config);
        let Server { config, clients, .. } = self.server;
        super::log::set_level(config.loglevel);
        clients.configure(net_settings(config));
        if config.client_output_buffer_limit != old.client_output_buffer_limit {
            let limits = &config.client_output_buffer_limit;
            let others = clients
                .others()
                .map(|Session { client, .. }| (client.conn, client.output_limit(limits)));
            for (conn, limit) in others.collect::<Vec<_>>() {
                clients.send(conn, Outbound::Limit(limit));
            }
            self.update_output_limit();
        }
        Ok(())
    }
}
