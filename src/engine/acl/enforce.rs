//! Holds clients to their users' rules.

use std::rc::Rc;

use super::log::Refusal;
use super::{Context, Denial, Reason, User};
use crate::engine::client::Origin;
use crate::engine::{Args, Call, Client, Error, Registered, Result, Server, Topic, flags};
use crate::link::Request;
use crate::resp::ArgBuffer;

const NO_AUTH: Error = Error::fixed("NOAUTH Authentication required.");
const WRONG_PASSWORD: Error =
    Error::fixed("WRONGPASS invalid username-password pair or user is disabled.");
const RULES_CHANGED: &str = "NOPERM ACLs rules changed between the moment the transaction was \
    accumulated and the EXEC call. This command is no longer allowed for the following reason: ";

impl Client {
    pub fn set_user(&mut self, user: Rc<User>, authenticated: bool) {
        self.unrestricted = authenticated && user.is_unrestricted();
        (self.user, self.authenticated) = (user, authenticated);
    }

    #[inline]
    fn is_exempt(&self) -> bool {
        self.unrestricted || self.origin != Origin::Network
    }

    #[inline]
    fn denial(&self, command: &Registered, args: Args<'_>) -> Option<Denial> {
        if self.is_exempt() { None } else { self.user.check(command, *args).err() }
    }

    pub(super) fn may_keep_subscriptions(&self) -> bool {
        Topic::ALL.into_iter().all(|topic| {
            self.subscriptions.names(topic).iter().all(|name| self.user.allows_channel(topic, name))
        })
    }
}

impl Denial {
    /// What a client is told, with no code. It names no key, as a script may have chosen that.
    pub fn explain(self, user: &User, command: &Registered) -> Vec<u8> {
        match self {
            Self::Command => {
                let lack =
                    format!(" has no permissions to run the '{}' command", command.full_name);
                [b"User ", &*user.name, lack.as_bytes()].concat()
            }
            Self::Key(_) => b"No permissions to access a key".into(),
            Self::Channel(_) => b"No permissions to access a channel".into(),
        }
    }
}

impl Server {
    pub fn is_authenticated(&self, client: &Client) -> bool {
        client.authenticated || client.is_exempt() || self.acl.is_open()
    }
}

impl Call<'_> {
    pub fn is_authenticated(&self) -> bool {
        self.server.is_authenticated(self.client)
    }

    /// A failure leaves the client with the user that it had.
    pub fn log_in(&mut self, args: Args<'_>, name: &[u8], password: &[u8]) -> Result<()> {
        // The password is hashed for an unknown name too, so that timing does not reveal names.
        let user = self.server.acl.user(name).cloned().unwrap_or_default();
        if !user.accepts(password) {
            self.log_refusal(Refusal::new(Reason::Auth, self.context(), args.get(0), name));
            return Err(WRONG_PASSWORD);
        }
        self.client.set_user(user, true);
        Ok(())
    }

    /// Gives the client the user of a new connection.
    pub fn log_out(&mut self) {
        self.client.set_user(self.server.acl.default_user().clone(), self.server.acl.is_open());
    }

    /// Admission's checks for a client that is not unrestricted.
    #[inline(never)]
    pub(in crate::engine) fn check_access(
        &mut self,
        command: &Registered,
        args: Args<'_>,
    ) -> Result<()> {
        if !self.is_authenticated() && !command.spec.has(flags::NO_AUTH) {
            return Err(NO_AUTH);
        }
        match self.logged_denial(command, args, self.context()) {
            Some(denial) => {
                Err(Error::quoting("NOPERM ", &denial.explain(&self.client.user, command), ""))
            }
            None => Ok(()),
        }
    }

    /// The same for a command that a script calls.
    #[inline]
    pub(in crate::engine) fn check_script_access(
        &mut self,
        command: &Registered,
        args: Args<'_>,
    ) -> Result<()> {
        let Some(denial) = self.logged_denial(command, args, Context::Lua) else { return Ok(()) };
        let reason = denial.explain(&self.client.user, command);
        Err(Error::quoting("ERR ACL failure in script: ", &reason, ""))
    }

    /// Whether the client's user may run a command. An error gives the reason, with no code.
    /// Nothing is logged.
    pub fn permits(&self, command: &Registered, args: Args<'_>) -> Result<()> {
        let denial = self.client.denial(command, args);
        denial.map_or(Ok(()), |denial| Err(Error::new(denial.explain(&self.client.user, command))))
    }

    /// Runs a request of a transaction, unless the rules have changed against it since it was queued.
    #[inline]
    pub fn run_queued(&mut self, buffer: &ArgBuffer, request: &Request) {
        let argv = request.argv(buffer);
        let args = Args::new(&argv, request);
        if !self.client.unrestricted
            && let Ok(command) = self.server.commands.resolve(request.command, *args)
            && let Some(denial) = self.logged_denial(command, args, Context::Multi)
        {
            let reason = match denial {
                Denial::Command => "no permission to execute the command or subcommand",
                Denial::Key(_) => "no permission to touch the specified keys",
                Denial::Channel(_) => {
                    "no permission to access one of the channels used as arguments"
                }
            };
            let error = Error::new([RULES_CHANGED, reason].concat());
            return self.server.reply_error(self.reply, &error);
        }
        self.run_nested(buffer, request);
    }

    /// Whether the running command may read keys that its request does not name.
    pub fn may_read_any_key(&self, args: Args<'_>) -> bool {
        let running = self.client.last_command.map(|id| &self.server.commands.all()[id.index()]);
        self.client.is_exempt()
            || running.is_some_and(|command| self.client.user.reads_all_keys_in(command, *args))
    }

    fn context(&self) -> Context {
        if self.client.transaction.open { Context::Multi } else { Context::Toplevel }
    }

    #[inline]
    fn logged_denial(
        &mut self,
        command: &Registered,
        args: Args<'_>,
        context: Context,
    ) -> Option<Denial> {
        let denial = self.client.denial(command, args)?;
        let (reason, object) = match denial {
            Denial::Command => (Reason::Command, command.full_name.as_bytes()),
            Denial::Key(index) => (Reason::Key, args.get(index)),
            Denial::Channel(index) => (Reason::Channel, args.get(index)),
        };
        self.log_refusal(Refusal::new(reason, context, object, &self.client.user.name));
        Some(denial)
    }

    #[cold]
    fn log_refusal(&mut self, refusal: Refusal) {
        self.server.stats.access_denied[refusal.reason as usize] += 1;
        let client = (self.server.facts.describe_client)(self);
        self.server.acl.log.add(refusal, client, self.db.now(), self.server.config.acllog_max_len);
    }
}
