//! The key patterns, or the channel patterns, of a selector.

use ahash::AHashMap;

use super::{RuleError, is_word};
use crate::engine::Access;
use crate::text::Glob;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Rights: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
    }
}

impl Rights {
    /// What a command needs. One that sees only metadata needs a pattern, with either right.
    pub fn needed_for(access: Access) -> Self {
        use Access::*;
        match access {
            Inspect | Channel => Self::empty(),
            Refresh | Read => Self::READ,
            Insert | Update | Delete | Overwrite | Create | Remove => Self::WRITE,
            Modify | Take | Merge => Self::all(),
        }
    }

    /// Reads `R`, `W` or both.
    pub fn parse(letters: &[u8]) -> Result<Self, RuleError> {
        match &letters.to_ascii_uppercase()[..] {
            b"R" => Ok(Self::READ),
            b"W" => Ok(Self::WRITE),
            b"RW" | b"WR" => Ok(Self::all()),
            _ => Err(RuleError::Syntax),
        }
    }
}

#[derive(Clone, Default)]
pub struct Patterns {
    /// In the order in which they were added.
    list: Vec<(Box<[u8]>, Rights)>,
    places: AHashMap<Box<[u8]>, usize>,
    /// Set by `allkeys` or `allchannels`, after which no pattern may be added.
    pub everything: bool,
}

impl Patterns {
    pub fn all_or_none(everything: bool) -> Self {
        Self { everything, ..Self::default() }
    }

    pub fn add(&mut self, pattern: &[u8], rights: Rights) -> Result<(), RuleError> {
        if !is_word(pattern) {
            return Err(RuleError::Syntax);
        }
        let place = *self.places.entry(pattern.into()).or_insert(self.list.len());
        match self.list.get_mut(place) {
            Some((_, held)) => *held |= rights,
            None => self.list.push((pattern.into(), rights)),
        }
        Ok(())
    }

    /// Whether one pattern both matches `name` and has all of `needed`.
    #[inline]
    pub fn allow(&self, name: &[u8], needed: Rights) -> bool {
        let allows = |(pattern, rights): &(Box<[u8]>, Rights)| {
            rights.contains(needed) && Glob::new(pattern).matches(name)
        };
        self.everything || self.list.iter().any(allows)
    }

    /// Whether `pattern` itself is among them, with all of `needed`.
    pub fn contain(&self, pattern: &[u8], needed: Rights) -> bool {
        let suffices = |&place: &usize| self.list[place].1.contains(needed);
        self.everything || self.places.get(pattern).is_some_and(suffices)
    }

    /// The rules that make them, where `sign` is what marks such a rule.
    pub fn words(&self, sign: u8) -> Vec<Vec<u8>> {
        // A written `~*` shuts out any pattern after it, and makes those before it needless.
        if self.contain(b"*", Rights::all()) {
            return vec![vec![sign, b'*']];
        }
        let word = |(pattern, rights): &(Box<[u8]>, Rights)| {
            let prefix: &[u8] = match *rights {
                Rights::READ => b"%R",
                Rights::WRITE => b"%W",
                _ => b"",
            };
            [prefix, &[sign], pattern].concat()
        };
        self.list.iter().map(word).collect()
    }
}
