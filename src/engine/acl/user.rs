//! A user: its passwords, kept as SHA-256 hashes, and its selectors.

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::rule::words;
use super::{DEFAULT_USER, Denial, RuleError, Rules, Selector};
use crate::engine::{Registered, Registry, Topic, Word};
use crate::resp::Argv;

type Hash = [u8; 32];

/// The default value is a user who cannot log in or do anything.
#[derive(Clone, Default)]
pub struct User {
    pub name: Box<[u8]>,
    pub(super) enabled: bool,
    pub(super) nopass: bool,
    /// Only remembered: RESTORE checks every payload.
    skips_sanitizing: bool,
    passwords: Vec<Hash>,
    /// The rules outside parentheses.
    pub root: Selector,
    pub selectors: Vec<Selector>,
}

impl User {
    pub fn new(name: &[u8], rules: Rules<'_>) -> Self {
        Self { name: name.into(), root: Selector::new(rules), ..Self::default() }
    }

    /// The default user, where nothing but `requirepass` speaks of it.
    pub(super) fn initial(requirepass: &[u8], registry: &Registry) -> Self {
        let rules = Rules { registry, all_channels: true };
        let user = Self::new(DEFAULT_USER, rules).with(words(b"on ~* +@all"), rules);
        user.expect("these rules are valid").with_only_password(requirepass)
    }

    /// With an empty one, it needs none.
    pub(super) fn with_only_password(self, password: &[u8]) -> Self {
        let nopass = password.is_empty();
        Self { nopass, passwords: Vec::from_iter((!nopass).then(|| hash(password))), ..self }
    }

    /// Applies rules in order, or returns the first bad one. A selector may span several.
    pub fn with<'a>(
        mut self,
        given: impl IntoIterator<Item = &'a [u8]>,
        rules: Rules<'_>,
    ) -> Result<Self, (Vec<u8>, RuleError)> {
        for rule in join_selectors(given.into_iter())? {
            self.apply(&rule, rules).map_err(|error| (rule, error))?;
        }
        Ok(self)
    }

    fn apply(&mut self, rule: &[u8], rules: Rules<'_>) -> Result<(), RuleError> {
        match (&*Word::new(rule), rule) {
            (_, []) => {}
            (b"on", _) => self.enabled = true,
            (b"off", _) => self.enabled = false,
            (b"nopass", _) => (self.nopass, self.passwords) = (true, Vec::new()),
            (b"resetpass", _) => (self.nopass, self.passwords) = (false, Vec::new()),
            (b"sanitize-payload", _) => self.skips_sanitizing = false,
            (b"skip-sanitize-payload", _) => self.skips_sanitizing = true,
            (b"clearselectors", _) => self.selectors.clear(),
            (b"reset", _) => *self = Self::new(&self.name, rules),
            (_, [b'>', password @ ..]) => self.add_password(hash(password)),
            (_, [b'#', digits @ ..]) => self.add_password(parse_hash(digits)?),
            (_, [b'<', password @ ..]) => self.remove_password(hash(password))?,
            (_, [b'!', digits @ ..]) => self.remove_password(parse_hash(digits)?)?,
            (_, [b'(', inner @ .., b')']) => {
                let mut selector = Selector::new(rules);
                for rule in words(inner) {
                    selector.apply(rule, rules)?;
                }
                // Once saved, such a rule would be read as the selector's end.
                if selector.words().iter().any(|word| word.ends_with(b")")) {
                    return Err(RuleError::Syntax);
                }
                self.selectors.push(selector);
            }
            _ => self.root.apply(rule, rules)?,
        }
        Ok(())
    }

    fn add_password(&mut self, hash: Hash) {
        self.nopass = false;
        if !self.passwords.contains(&hash) {
            self.passwords.push(hash);
        }
    }

    fn remove_password(&mut self, hash: Hash) -> Result<(), RuleError> {
        let place = self.passwords.iter().position(|known| *known == hash);
        self.passwords.remove(place.ok_or(RuleError::NoSuchPassword)?);
        Ok(())
    }

    /// Whether it can log in with `password`. Every hash is compared whole, whatever the guess.
    pub fn accepts(&self, password: &[u8]) -> bool {
        let guess = hash(password);
        let known = self.passwords.iter().fold(Choice::from(0), |any, one| any | one.ct_eq(&guess));
        self.enabled & (self.nopass | bool::from(known))
    }

    fn all_selectors(&self) -> impl Iterator<Item = &Selector> {
        std::iter::once(&self.root).chain(&self.selectors)
    }

    /// The request must have the number of arguments that `command` takes.
    pub fn check(&self, command: &Registered, argv: Argv<'_>) -> Result<(), Denial> {
        let mut nearest = Denial::Command;
        for selector in self.all_selectors() {
            let Err(denial) = selector.check(command, argv) else { return Ok(()) };
            nearest = nearest.max(denial);
        }
        Err(nearest)
    }

    /// Whether one selector allows both the request and the reading of every key.
    pub(super) fn reads_all_keys_in(&self, command: &Registered, argv: Argv<'_>) -> bool {
        self.all_selectors().any(|one| one.reads_all_keys() && one.check(command, argv).is_ok())
    }

    pub(super) fn allows_channel(&self, topic: Topic, name: &[u8]) -> bool {
        self.all_selectors().any(|selector| selector.allows_channel(topic, name))
    }

    pub fn is_unrestricted(&self) -> bool {
        self.all_selectors().any(Selector::allows_everything)
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.enabled { "on" } else { "off" }];
        flags.extend(self.nopass.then_some("nopass"));
        flags.push(if self.skips_sanitizing {
            "skip-sanitize-payload"
        } else {
            "sanitize-payload"
        });
        flags
    }

    pub fn password_hashes(&self) -> impl ExactSizeIterator<Item = String> {
        self.passwords.iter().map(|hash| hash.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// Its name, and then rules that make it. Only a selector has spaces in it.
    pub fn words(&self) -> Vec<Vec<u8>> {
        let enclosed = |selector: &Selector| [b"(", &*selector.words().join(&b' '), b")"].concat();
        let mut words = vec![self.name.to_vec()];
        words.extend(self.flags().into_iter().map(Vec::from));
        words.extend(self.password_hashes().map(|hash| format!("#{hash}").into_bytes()));
        words.extend(self.root.words());
        words.extend(self.selectors.iter().map(enclosed));
        words
    }

    /// Its line in ACL LIST and in an ACL file.
    pub fn line(&self) -> Vec<u8> {
        [b"user ", &*self.words().join(&b' ')].concat()
    }
}

fn hash(password: &[u8]) -> Hash {
    Sha256::digest(password).into()
}

fn parse_hash(digits: &[u8]) -> Result<Hash, RuleError> {
    let value = |digit: &u8| b"0123456789abcdef".iter().position(|known| known == digit);
    let byte = |pair: &[u8]| Some((value(pair.first()?)? * 16 + value(pair.get(1)?)?) as u8);
    let bytes: Option<Vec<u8>> = digits.chunks(2).map(byte).collect();
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or(RuleError::BadHash)
}

/// Makes one rule of the words from one that opens a parenthesis to the next that closes one.
fn join_selectors<'a>(
    mut given: impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<Vec<u8>>, (Vec<u8>, RuleError)> {
    let mut joined = Vec::new();
    while let Some(first) = given.next() {
        let mut rule = first.to_vec();
        while rule.starts_with(b"(") && !rule.ends_with(b")") {
            let next =
                given.next().ok_or_else(|| (first.into(), RuleError::UnmatchedParenthesis))?;
            rule.push(b' ');
            rule.extend(next);
        }
        joined.push(rule);
    }
    Ok(joined)
}
