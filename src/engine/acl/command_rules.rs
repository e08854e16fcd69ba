//! The commands that a selector allows, and the `+` and `-` rules that led to them.

use super::{RuleError, is_word};
use crate::engine::{Categories, Registered, Registry};
use crate::link::CommandId;
use crate::resp::Argv;

/// What Redis has and ringkv may lack. Rules written for Redis can name these, to no effect.
const FOREIGN_NAMES: &str = include_str!("foreign_names.txt");

#[derive(Clone, Default)]
pub struct CommandRules {
    /// Indexed by [`CommandId::index`]. Empty allows nothing.
    allowed: Vec<bool>,
    /// Commands that are allowed only with a certain first argument, as by `+select|0`.
    first_arguments: Vec<(CommandId, Box<[u8]>)>,
    starts_from_all: bool,
    /// In lower case and with their signs, less those that a later one has made needless.
    rules: Vec<Vec<u8>>,
}

impl CommandRules {
    pub fn all(registry: &Registry) -> Self {
        Self { allowed: vec![true; registry.all().len()], starts_from_all: true, ..Self::default() }
    }

    /// Allows or forbids `name`: `@category`, `command`, `command|subcommand` or `command|argument`.
    pub fn apply(
        &mut self,
        allow: bool,
        name: &[u8],
        registry: &Registry,
    ) -> Result<(), RuleError> {
        let name = name.to_ascii_lowercase();
        self.allowed.resize(registry.all().len(), false);
        if let Some(category) = name.strip_prefix(b"@").and_then(Categories::named) {
            let is_member = |command: &&Registered| command.categories().contains(category);
            for command in registry.all().iter().filter(is_member) {
                self.set(command, allow, registry);
            }
        } else if let Some(command) = registry.find(&name) {
            self.set(command, allow, registry);
        } else {
            let is_foreign = || FOREIGN_NAMES.split_whitespace().any(|one| one.as_bytes() == name);
            let outcome = if allow {
                self.allow_first_argument(&name, registry)
            } else {
                Err(RuleError::UnknownName)
            };
            outcome.or_else(|error| if is_foreign() { Ok(()) } else { Err(error) })?;
        }
        self.rules.retain(|rule| !matches!(rule[1..].strip_prefix(&*name), Some([] | [b'|', ..])));
        self.rules.push([if allow { b"+" } else { b"-" }, &*name].concat());
        Ok(())
    }

    fn set(&mut self, command: &Registered, allow: bool, registry: &Registry) {
        for covered in registry.subcommands(command).iter().chain([command]) {
            self.allowed[covered.id.index()] = allow;
        }
        self.first_arguments.retain(|(id, _)| *id != command.id);
    }

    fn allow_first_argument(&mut self, name: &[u8], registry: &Registry) -> Result<(), RuleError> {
        let bar = memchr::memrchr(b'|', name).ok_or(RuleError::UnknownName)?;
        let command = registry.find(&name[..bar]).ok_or(RuleError::UnknownName)?;
        match &name[bar + 1..] {
            _ if command.full_name.contains('|') => Err(RuleError::ArgumentOfSubcommand),
            argument if argument.is_empty() || !is_word(argument) => Err(RuleError::Syntax),
            _ if !command.spec.subcommands.is_empty() => Err(RuleError::UnknownName),
            argument => {
                let entry = (command.id, argument.into());
                self.first_arguments.retain(|other| *other != entry);
                self.first_arguments.push(entry);
                Ok(())
            }
        }
    }

    #[inline]
    pub fn allow(&self, command: CommandId, argv: Argv<'_>) -> bool {
        let is_given = |(id, wanted): &(CommandId, Box<[u8]>)| {
            *id == command
                && argv.try_get(1).is_some_and(|given| given.eq_ignore_ascii_case(wanted))
        };
        self.allowed.get(command.index()) == Some(&true)
            || self.first_arguments.iter().any(is_given)
    }

    pub fn allow_all(&self) -> bool {
        !self.allowed.is_empty() && !self.allowed.contains(&false)
    }

    pub fn words(&self) -> Vec<Vec<u8>> {
        let start = if self.starts_from_all { b"+@all" } else { b"-@all" };
        [&[start.to_vec()], &self.rules[..]].concat()
    }
}
