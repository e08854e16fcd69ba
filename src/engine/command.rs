//! A command's declaration. Dispatch, prefetching, statistics and COMMAND all derive from it.

use super::flags::{self, Flags};
use super::{Access, Args, Call, Keys, Result, ScriptFlags, Topic};
use crate::resp::Argv;

/// If it fails, whatever it has written to the reply is dropped. It must have changed nothing.
pub type Handler = fn(&mut Call<'_>, Args<'_>) -> Result<()>;

bitflags::bitflags! {
    /// ACL categories.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Categories: u32 {
        const KEYSPACE = 1;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const BITMAP = 1 << 8;
        const PUBSUB = 1 << 9;
        const ADMIN = 1 << 10;
        const FAST = 1 << 11;
        const SLOW = 1 << 12;
        const BLOCKING = 1 << 13;
        const DANGEROUS = 1 << 14;
        const CONNECTION = 1 << 15;
        const TRANSACTION = 1 << 16;
        const HYPERLOGLOG = 1 << 17;
        const GEO = 1 << 18;
        const STREAM = 1 << 19;
        const SCRIPTING = 1 << 20;
    }
}

impl Categories {
    /// Finds one by its name, in any letter case.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::from_name(&str::from_utf8(name).ok()?.to_ascii_uppercase())
    }
}

#[derive(Clone, Copy)]
pub struct Command {
    /// In lower case.
    pub name: &'static str,
    /// The number of arguments, the name included. Negative means at least that many.
    pub arity: i32,
    /// `None` for a command that is nothing but its subcommands.
    pub handler: Option<Handler>,
    pub flags: Flags,
    /// Categories beyond those that its flags and its family imply.
    pub categories: Categories,
    pub keys: [Option<(Keys, Access)>; 3],
    /// For a command whose options decide what it does with its key.
    pub access_by_options: Option<fn(Argv<'_>) -> Access>,
    /// The arguments that name what it publishes or subscribes to.
    pub channels: Option<(Keys, Topic)>,
    /// For a command that runs a script: what that script declares, if it is known and does.
    pub script_flags: Option<fn(&Call<'_>, Args<'_>) -> Option<ScriptFlags>>,
    /// Whether the argument at an index must stay out of MONITOR and the slow log.
    pub secrets: Option<fn(Argv<'_>, usize) -> bool>,
    pub member: u8,
    pub usage: &'static str,
    pub summary: &'static str,
    pub subcommands: &'static [Command],
}

impl Command {
    pub const fn new(name: &'static str, arity: i32, handler: Handler) -> Self {
        Self { arity, handler: Some(handler), ..Self::container(name, &[]) }
    }

    pub const fn container(name: &'static str, subcommands: &'static [Self]) -> Self {
        Self {
            name,
            arity: -2,
            handler: None,
            flags: 0,
            categories: Categories::empty(),
            keys: [None; 3],
            access_by_options: None,
            channels: None,
            script_flags: None,
            secrets: None,
            member: 0,
            usage: "",
            summary: "",
            subcommands,
        }
    }

    pub const fn subcommands(self, subcommands: &'static [Self]) -> Self {
        Self { subcommands, ..self }
    }

    pub const fn flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    pub const fn categories(mut self, categories: Categories) -> Self {
        self.categories = self.categories.union(categories);
        self
    }

    /// Adds keys that are read or, if the flags set so far say [`flags::WRITE`], modified.
    pub const fn keys(self, keys: Keys) -> Self {
        self.keys_for(if self.has(flags::WRITE) { Access::Modify } else { Access::Read }, keys)
    }

    pub const fn keys_for(mut self, access: Access, keys: Keys) -> Self {
        let mut vacant = 0;
        while self.keys[vacant].is_some() {
            vacant += 1;
        }
        self.keys[vacant] = Some((keys, access));
        self
    }

    pub const fn access_by_options(self, access: fn(Argv<'_>) -> Access) -> Self {
        Self { access_by_options: Some(access), ..self }
    }

    pub const fn script_flags(self, find: fn(&Call<'_>, Args<'_>) -> Option<ScriptFlags>) -> Self {
        Self { script_flags: Some(find), ..self }
    }

    pub const fn channels(self, topic: Topic, channels: Keys) -> Self {
        Self { channels: Some((channels, topic)), ..self }
    }

    pub const fn secrets(self, is_secret: fn(Argv<'_>, usize) -> bool) -> Self {
        Self { secrets: Some(is_secret), ..self }
    }

    /// Names the argument that is a member of the first key, for prefetching.
    pub const fn member(self, member: u8) -> Self {
        Self { member, ..self }
    }

    /// The arguments as a manual shows them, such as `key seconds [NX | XX]`.
    pub const fn usage(self, usage: &'static str) -> Self {
        Self { usage, ..self }
    }

    pub const fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// Where its keys are, and what it does with them.
    pub fn key_groups(&self) -> impl Iterator<Item = (Keys, Access)> {
        self.keys.into_iter().flatten().filter(|(_, access)| *access != Access::Channel)
    }

    /// What one request does with keys that are `declared` for the most that any may do.
    pub fn access_in(&self, argv: Argv<'_>, declared: Access) -> Access {
        self.access_by_options.map_or(declared, |access| access(argv))
    }

    /// A request's arguments as others may see them.
    pub fn redacted<'a>(&self, argv: Argv<'a>) -> impl Iterator<Item = &'a [u8]> {
        let is_secret = self.secrets.unwrap_or(|_, _| false);
        (0..argv.len())
            .map(move |at| if is_secret(argv, at) { b"(redacted)" } else { argv.get(at) })
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub const fn has(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub fn accepts(&self, arguments: usize) -> bool {
        let required = self.arity.unsigned_abs() as usize;
        arguments == required || self.arity < 0 && arguments > required
    }
}

/// The commands of one type or topic.
pub struct Family {
    /// The group that COMMAND DOCS gives, such as `sorted-set`.
    pub name: &'static str,
    pub categories: Categories,
    /// One list for each of the family's files.
    pub commands: &'static [&'static [Command]],
}
