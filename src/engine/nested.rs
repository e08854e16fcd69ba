//! Commands that a script calls: what may stand in their way, and running them.

use std::time::Duration;

use super::client::Origin;
use super::flags::Flags;
use super::memory_limit::OUT_OF_MEMORY;
use super::{Args, Call, Command, Error, Registered, Result, flags};
use crate::link::Request;
use crate::resp::{ArgBuffer, Writer};

const UNKNOWN: Error = Error::fixed("ERR Unknown Redis command called from script");
const WRONG_ARITY: Error =
    Error::fixed("ERR Wrong number of args calling Redis command from script");
const NOT_IN_SCRIPT: Error = Error::fixed("ERR This Redis command is not allowed from script");
const READ_ONLY_SCRIPT: Error =
    Error::fixed("ERR Write commands are not allowed from read-only scripts.");
const STALE_IN_SCRIPT: Error = Error::fixed("ERR Can not execute the command on a stale replica");
const STALE_SCRIPT: Error = Error::fixed(
    "MASTERDOWN Link with MASTER is down, replica-serve-stale-data is set to 'no' and \
     'allow-stale' flag is not set on the script.",
);
const DECLARES_WRITES: Error =
    Error::fixed("ERR Can not execute a script with write flag using *_ro command.");

bitflags::bitflags! {
    /// What a script's shebang, or a function's registration, declares.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct ScriptFlags: u8 {
        const NO_WRITES = 1;
        const ALLOW_OOM = 1 << 1;
        const ALLOW_STALE = 1 << 2;
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

impl ScriptFlags {
    /// As users write them, such as `no-writes`.
    pub fn names(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_ascii_lowercase().replace('_', "-"))
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::all().iter().find(|flag| flag.names().any(|known| known.as_bytes() == name))
    }
}

/// What commands need to know of the script that calls them.
#[derive(Default)]
pub struct InScript {
    /// What TIME has answered, and will answer again.
    pub time: Option<Duration>,
}

/// What a running script may do, and what it has done.
#[derive(Default)]
pub struct ScriptRights {
    pub read_only: bool,
    /// Memory was full when it started, and it has not said that it can cope.
    pub out_of_memory: bool,
    /// Once it has written, it is let through to its end, as half of it must not remain.
    pub has_written: bool,
    /// Its writes stay out of the stream of writes.
    pub unrecorded: bool,
}

impl Call<'_> {
    /// The checks before a script starts. One that has `declared` flags is refused now or never;
    /// one without a shebang is judged command by command.
    #[inline]
    pub fn admit_script(
        &self,
        declared: Option<ScriptFlags>,
        read_only: bool,
    ) -> Result<ScriptRights> {
        if self.server.replication.is_stale
            && !declared.is_some_and(|it| it.contains(ScriptFlags::ALLOW_STALE))
        {
            return Err(if declared.is_some() { STALE_SCRIPT } else { super::replication::STALE });
        }
        let mut rights = ScriptRights { read_only, ..ScriptRights::default() };
        match declared {
            None => rights.out_of_memory = self.is_out_of_memory(),
            Some(flags) if flags.contains(ScriptFlags::NO_WRITES) => rights.read_only = true,
            Some(flags) => {
                self.may_write()?;
                if read_only {
                    return Err(DECLARES_WRITES);
                }
                if !flags.contains(ScriptFlags::ALLOW_OOM) && self.is_out_of_memory() {
                    return Err(OUT_OF_MEMORY);
                }
            }
        }
        Ok(rights)
    }

    /// The `usual` flags of a request, or if it runs a script that declares flags, what those imply.
    /// It is for requests that must be judged before they can start: held ones, and queued ones.
    #[inline]
    pub(super) fn flags_with_script(&self, spec: &Command, args: Args<'_>, usual: Flags) -> Flags {
        let Some(declared) = spec.script_flags.and_then(|find| find(self, args)) else {
            return usual;
        };
        let writes = !declared.contains(ScriptFlags::NO_WRITES);
        let implied = [
            (flags::WRITE, writes),
            (flags::DENY_OOM, writes && !declared.contains(ScriptFlags::ALLOW_OOM)),
            (flags::STALE, declared.contains(ScriptFlags::ALLOW_STALE)),
            (flags::MAY_REPLICATE | flags::MAY_WRITE, false),
        ];
        implied.into_iter().fold(usual, |all, (flag, on)| if on { all | flag } else { all & !flag })
    }

    /// The command that a script's request names, if it has the right number of arguments.
    #[inline]
    fn resolve_for_script(&self, args: Args<'_>, request: &Request) -> Result<&'static Registered> {
        let command = self.server.commands.resolve(request.command, *args).map_err(|_| UNKNOWN)?;
        if command.spec.accepts(args.len()) { Ok(command) } else { Err(WRONG_ARITY) }
    }

    /// The checks before a command that a script calls, in the order in which Redis makes them.
    #[inline]
    fn admit_from_script(
        &mut self,
        command: &Registered,
        args: Args<'_>,
        rights: &ScriptRights,
    ) -> Result<()> {
        let spec = &command.spec;
        if spec.has(flags::NO_SCRIPT) {
            return Err(NOT_IN_SCRIPT);
        }
        if self.server.replication.is_stale && !spec.has(flags::STALE) {
            return Err(STALE_IN_SCRIPT);
        }
        self.check_script_access(command, args)?;
        if rights.read_only && spec.has(flags::WRITE | flags::MAY_REPLICATE) {
            return Err(READ_ONLY_SCRIPT);
        }
        if spec.has(flags::WRITE) && !rights.has_written {
            self.may_write()?;
            if rights.out_of_memory && spec.has(flags::DENY_OOM) {
                return Err(OUT_OF_MEMORY);
            }
        }
        Ok(())
    }

    /// Fails if the server takes no writes at present.
    #[inline]
    pub fn may_write(&self) -> Result<()> {
        let refusal =
            self.server.write_refusal().or_else(|| self.server.replication.refusal.clone());
        refusal.filter(|_| !self.is_replay()).map_or(Ok(()), Err)
    }

    /// Runs a command for a script, or refuses it. Either way there is one reply.
    #[inline]
    pub fn run_from_script(
        &mut self,
        buffer: &ArgBuffer,
        request: &Request,
        rights: &mut ScriptRights,
    ) {
        let argv = request.argv(buffer);
        let args = Args::new(&argv, request);
        let admitted = self
            .resolve_for_script(args, request)
            .and_then(|command| self.admit_from_script(command, args, rights).map(|()| command));
        match admitted {
            Ok(command) => rights.has_written |= command.spec.has(flags::WRITE),
            Err(error) => return self.refuse_script(args, request, &error),
        }
        // The time spent in Lua is not the command's.
        self.server.stopwatch.lap();
        let recording = self.server.feed.active;
        self.server.feed.active &= !rights.unrecorded;
        self.run_nested(buffer, request);
        self.server.feed.active = recording;
    }

    #[cold]
    fn refuse_script(&mut self, args: Args<'_>, request: &Request, error: &Error) {
        if let Ok(command) = self.server.commands.resolve(request.command, *args) {
            self.server.stats.commands[command.id.index()].rejected += 1;
        }
        self.server.reply_error(self.reply, error);
    }

    /// Writes an error of a script's. One that a command gave it has been `counted` already.
    #[cold]
    pub fn script_error(&mut self, text: &[u8], counted: bool) {
        if counted {
            self.reply.error(text);
        } else {
            self.server.reply_error(self.reply, &Error::new(text));
        }
        if let Some(command) = self.client.last_command {
            self.server.stats.commands[command.index()].failed += 1;
        }
    }

    /// Whether the command was accepted once already, by this server or by its master.
    pub fn is_replay(&self) -> bool {
        self.client.origin != Origin::Network
    }

    /// The same call, with its replies going to `reply`.
    #[inline]
    pub fn replying_to<'b>(&'b mut self, reply: &'b mut Writer) -> Call<'b> {
        Call { db: self.db, reply, client: self.client, server: self.server, ..*self }
    }

    /// Whether memory is over the limit with nothing left to evict.
    #[inline]
    pub fn is_out_of_memory(&self) -> bool {
        let config = &self.server.config;
        config.maxmemory > 0
            && self.server.may_evict()
            && self.server.counted_memory(self.db) > config.maxmemory
            && !self.db.can_evict(config.maxmemory_policy)
    }
}
