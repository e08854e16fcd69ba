//! The command table: every command and subcommand under one numbering.

use std::ops::Range;
use std::sync::Arc;

use super::renames::{self, RenameError};
use super::{Categories, Command, Error, Family, flags};
use crate::config::Rename;
use crate::link::{CommandId, Directory, Route};
use crate::resp::Argv;

/// The most bytes of a request that an error repeats.
pub const QUOTED: usize = 128;

pub struct Registered {
    pub id: CommandId,
    pub spec: Command,
    /// `config|get` for a subcommand.
    pub full_name: String,
    pub family: &'static Family,
    /// Whether clients call it by another name.
    pub renamed: bool,
    subcommands: Range<usize>,
}

impl Registered {
    fn route(&self) -> Route {
        let collections = Categories::HASH
            | Categories::LIST
            | Categories::SET
            | Categories::SORTEDSET
            | Categories::GEO;
        let first_key = |spec: &Command| spec.key_groups().next()?.0.first();
        let mut specs = std::iter::once(&self.spec).chain(self.spec.subcommands);
        Route {
            name: self.spec.name,
            command: self.id,
            key: specs.find_map(first_key).unwrap_or(0),
            member: self.spec.member,
            collection: self.family.categories.intersects(collections),
        }
    }

    /// All its ACL categories.
    pub fn categories(&self) -> Categories {
        let implied = [
            (flags::WRITE, Categories::WRITE),
            (flags::READ_ONLY, Categories::READ),
            (flags::ADMIN, Categories::ADMIN | Categories::DANGEROUS),
            (flags::PUBSUB, Categories::PUBSUB),
            (flags::BLOCKING, Categories::BLOCKING),
            (flags::FAST, Categories::FAST),
        ];
        let implied = implied.into_iter().filter(|(flag, _)| self.spec.has(*flag));
        let mut all: Categories = implied.map(|(_, categories)| categories).collect();
        all.set(Categories::SLOW, !self.spec.has(flags::FAST));
        // A container does nothing itself, so only its subcommands belong to the family.
        if self.spec.handler.is_some() {
            all |= self.family.categories;
        }
        // `+@read` must not let a user run scripts.
        if all.contains(Categories::SCRIPTING) {
            all -= Categories::READ;
        }
        all | self.spec.categories
    }
}

pub struct Registry {
    /// Commands first, then subcommands.
    all: Vec<Registered>,
    top_level: usize,
    /// The names that clients and scripts use.
    pub directory: Arc<Directory>,
    /// The names before any `rename-command`.
    usual: Directory,
}

impl Registry {
    pub fn new(families: &'static [Family]) -> Self {
        let mut all = Vec::new();
        let add = |all: &mut Vec<Registered>, spec: Command, full_name, family| {
            let id = CommandId::new(all.len());
            all.push(Registered { id, spec, full_name, family, renamed: false, subcommands: 0..0 });
        };
        for family in families {
            for spec in family.commands.iter().copied().flatten() {
                add(&mut all, *spec, spec.name.to_owned(), family);
            }
        }
        let top_level = all.len();
        for parent in 0..top_level {
            let (Registered { spec, family, .. }, start) = (&all[parent], all.len());
            let (spec, family) = (*spec, *family);
            for sub in spec.subcommands {
                add(&mut all, *sub, format!("{}|{}", spec.name, sub.name), family);
            }
            all[parent].subcommands = start..all.len();
        }
        let directory = || Directory::new(all[..top_level].iter().map(Registered::route));
        Self { directory: Arc::new(directory()), usual: directory(), all, top_level }
    }

    pub fn renamed(mut self, renames: &[Rename]) -> Result<Self, RenameError> {
        let usual: Vec<_> = self.top_level().iter().map(Registered::route).collect();
        let routes = renames::apply(&usual, renames)?;
        for route in &routes {
            let command = &mut self.all[route.command.index()];
            command.renamed = route.name != command.spec.name;
        }
        Ok(Self { directory: Arc::new(Directory::new(routes.into_iter())), ..self })
    }

    /// The command that has this name when none is renamed.
    #[cold]
    pub fn by_usual_name(&self, name: &[u8]) -> Option<CommandId> {
        self.usual.find(name).map(|route| route.command)
    }

    /// Commands and subcommands, indexed by [`CommandId::index`].
    pub fn all(&self) -> &[Registered] {
        &self.all
    }

    pub fn top_level(&self) -> &[Registered] {
        &self.all[..self.top_level]
    }

    pub fn subcommands(&self, parent: &Registered) -> &[Registered] {
        &self.all[parent.subcommands.clone()]
    }

    /// Finds a command by its usual full name, in any letter case.
    pub fn find(&self, full_name: &[u8]) -> Option<&Registered> {
        let name = full_name.split(|&byte| byte == b'|').next()?;
        let command = &self.all[self.by_usual_name(name)?.index()];
        let mut candidates = std::iter::once(command).chain(self.subcommands(command));
        candidates.find(|candidate| full_name.eq_ignore_ascii_case(candidate.full_name.as_bytes()))
    }

    /// Finds what a request runs, given the command that its first argument names.
    #[inline(always)]
    pub fn resolve(
        &self,
        command: Option<CommandId>,
        argv: Argv<'_>,
    ) -> Result<&Registered, Error> {
        let command = &self.all[command.ok_or_else(|| unknown_command(argv))?.index()];
        if command.subcommands.is_empty() || argv.len() == 1 {
            return Ok(command);
        }
        self.resolve_subcommand(command, argv)
    }

    fn resolve_subcommand(
        &self,
        command: &Registered,
        argv: Argv<'_>,
    ) -> Result<&Registered, Error> {
        let named = |sub: &&Registered| sub.spec.name.as_bytes().eq_ignore_ascii_case(argv.get(1));
        self.subcommands(command).iter().find(named).ok_or_else(|| {
            let hint = format!("'. Try {} HELP.", command.spec.name.to_uppercase());
            Error::quoting("ERR unknown subcommand '", clip(argv.get(1), QUOTED), &hint)
        })
    }
}

/// Redis quotes an argument only up to a zero byte.
pub fn clip(argument: &[u8], most: usize) -> &[u8] {
    let start = &argument[..argument.len().min(most)];
    &start[..memchr::memchr(0, start).unwrap_or(start.len())]
}

#[cold]
fn unknown_command(argv: Argv<'_>) -> Error {
    let mut quoted = Vec::new();
    for argument in argv.tail(1) {
        let Some(room @ 1..) = QUOTED.checked_sub(quoted.len()) else { break };
        quoted.extend([b"'", clip(argument, room), b"' "].concat());
    }
    let lead: &[u8] = if quoted.is_empty() { b"'" } else { b"', with args beginning with: " };
    Error::new([b"ERR unknown command '", clip(argv.get(0), QUOTED), lead, &quoted].concat())
}
