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

#[derive(Clone)]
struct Pattern {
    text: Box<[u8]>,
    rights: Rights,
    /// It is plain text and then `*`, as nearly all are.
    is_prefix: bool,
}

impl Pattern {
    fn new(text: &[u8], rights: Rights) -> Self {
        let first_special = text.iter().position(|byte| b"*?[\\".contains(byte));
        let is_prefix =
            text.len() > 1 && text.ends_with(b"*") && first_special == Some(text.len() - 1);
        Self { text: text.into(), rights, is_prefix }
    }

    /// As in Redis, `*` does not match the empty name here.
    #[inline]
    fn matches(&self, name: &[u8]) -> bool {
        match self.text.split_last() {
            Some((_, prefix)) if self.is_prefix => name.starts_with(prefix),
            _ => Glob::new(&self.text).matches_channel(name),
        }
    }
}

#[derive(Clone, Default)]
pub struct Patterns {
    /// In the order in which they were added.
    list: Vec<Pattern>,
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
            Some(known) => known.rights |= rights,
            None => self.list.push(Pattern::new(pattern, rights)),
        }
        Ok(())
    }

    /// Whether one pattern both matches `name` and has all of `needed`.
    #[inline]
    pub fn allow(&self, name: &[u8], needed: Rights) -> bool {
        self.everything
            || self.list.iter().any(|one| one.rights.contains(needed) && one.matches(name))
            // Such a `*` is saved as `~*`, and must allow all that that does.
            || name.is_empty() && self.contain(b"*", Rights::all())
    }

    /// Whether `pattern` itself is among them, with all of `needed`.
    pub fn contain(&self, pattern: &[u8], needed: Rights) -> bool {
        let suffices = |&place: &usize| self.list[place].rights.contains(needed);
        self.everything || self.places.get(pattern).is_some_and(suffices)
    }

    /// The rules that make them, where `sign` is what marks such a rule.
    pub fn words(&self, sign: u8) -> Vec<Vec<u8>> {
        // A written `~*` shuts out any pattern after it, and makes those before it needless.
        if self.contain(b"*", Rights::all()) {
            return vec![vec![sign, b'*']];
        }
        let word = |Pattern { text, rights, .. }: &Pattern| {
            let prefix: &[u8] = match *rights {
                Rights::READ => b"%R",
                Rights::WRITE => b"%W",
                _ => b"",
            };
            [prefix, &[sign], text].concat()
        };
        self.list.iter().map(word).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_matches_what_the_glob_would() {
        let texts =
            ["", "*", "a", "a*", "ab*", "a**", "a?*", "a\\*", "[a]*", "a]*", "*a*", "a*b", "ab"];
        for (pattern, name) in texts.iter().flat_map(|one| texts.map(|other| (one, other))) {
            let expected = Glob::new(pattern.as_bytes()).matches_channel(name.as_bytes());
            let found = Pattern::new(pattern.as_bytes(), Rights::all()).matches(name.as_bytes());
            assert_eq!(found, expected, "{pattern} {name}");
        }
    }
}
