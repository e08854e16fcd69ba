//! A set of commands, keys and channels. A request must fit wholly within one selector.

use super::command_rules::CommandRules;
use super::patterns::{Patterns, Rights};
use super::{RuleError, Rules};
use crate::engine::{Registered, Topic, Word, flags};
use crate::resp::Argv;

/// What a user lacks, with the index of the argument that names it. The greater of two is the one
/// to report: its selector came nearer to allowing the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denial {
    Command,
    Key(usize),
    Channel(usize),
}

#[derive(Clone, Default)]
pub struct Selector {
    commands: CommandRules,
    keys: Patterns,
    channels: Patterns,
}

impl Selector {
    pub(super) fn new(rules: Rules<'_>) -> Self {
        Self { channels: Patterns::all_or_none(rules.all_channels), ..Self::default() }
    }

    pub(super) fn apply(&mut self, rule: &[u8], rules: Rules<'_>) -> Result<(), RuleError> {
        match (&*Word::new(rule), rule) {
            (b"allcommands" | b"+@all", _) => self.commands = CommandRules::all(rules.registry),
            (b"nocommands" | b"-@all", _) => self.commands = CommandRules::default(),
            (b"allkeys" | b"~*", _) => self.keys = Patterns::all_or_none(true),
            (b"resetkeys", _) => self.keys = Patterns::default(),
            (b"allchannels" | b"&*", _) => self.channels = Patterns::all_or_none(true),
            (b"resetchannels", _) => self.channels = Patterns::default(),
            (_, [sign @ (b'+' | b'-'), name @ ..]) => {
                self.commands.apply(*sign == b'+', name, rules.registry)?;
            }
            (_, [b'~' | b'%', ..]) if self.keys.everything => return Err(RuleError::AfterAllKeys),
            (_, [b'~', pattern @ ..]) => self.keys.add(pattern, Rights::all())?,
            (_, [b'%', rest @ ..]) => {
                let mut parts = rest.splitn(2, |&byte| byte == b'~');
                let rights = Rights::parse(parts.next().unwrap_or_default())?;
                self.keys.add(parts.next().unwrap_or_default(), rights)?;
            }
            (_, [b'&', ..]) if self.channels.everything => return Err(RuleError::AfterAllChannels),
            (_, [b'&', pattern @ ..]) => self.channels.add(pattern, Rights::all())?,
            _ => return Err(RuleError::Syntax),
        }
        Ok(())
    }

    pub(super) fn check(&self, command: &Registered, argv: Argv<'_>) -> Result<(), Denial> {
        let spec = &command.spec;
        if !self.commands.allow(command.id, argv) && !spec.has(flags::NO_AUTH) {
            return Err(Denial::Command);
        }
        // A request too malformed to show its keys will fail by itself.
        for (keys, access) in spec.key_groups().filter(|_| !self.keys.everything) {
            let needed = Rights::needed_for(spec.access_in(argv, access));
            let is_denied = |&index: &usize| !self.keys.allow(argv.get(index), needed);
            if let Some(index) = keys.positions(argv).and_then(|mut all| all.find(is_denied)) {
                return Err(Denial::Key(index));
            }
        }
        let Some((channels, topic)) = spec.channels else { return Ok(()) };
        let is_denied = |&index: &usize| !self.allows_channel(topic, argv.get(index));
        let denied = channels.positions(argv).and_then(|mut all| all.find(is_denied));
        denied.map_or(Ok(()), |index| Err(Denial::Channel(index)))
    }

    /// A pattern must be one of the selector's own, letter for letter.
    pub(super) fn allows_channel(&self, topic: Topic, name: &[u8]) -> bool {
        match topic {
            Topic::Pattern => self.channels.contain(name, Rights::empty()),
            Topic::Channel | Topic::Shard => self.channels.allow(name, Rights::empty()),
        }
    }

    pub(super) fn reads_all_keys(&self) -> bool {
        self.keys.contain(b"*", Rights::READ)
    }

    pub(super) fn allows_everything(&self) -> bool {
        self.keys.everything && self.channels.everything && self.commands.allow_all()
    }

    /// Its rules for commands, keys and channels, under those names.
    pub fn parts(&self) -> [(&'static str, Vec<Vec<u8>>); 3] {
        [
            ("commands", self.commands.words()),
            ("keys", self.keys.words(b'~')),
            ("channels", self.channels.words(b'&')),
        ]
    }

    /// The rules that make it, whatever `acl-pubsub-default` says.
    pub(super) fn words(&self) -> Vec<Vec<u8>> {
        let [(_, commands), (_, mut words), (_, channels)] = self.parts();
        words.extend((!self.channels.everything).then(|| b"resetchannels".to_vec()));
        [words, channels, commands].concat()
    }
}
