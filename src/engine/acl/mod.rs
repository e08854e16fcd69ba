//! Access control: the users, what each may do, and the log of refusals.
//!
//! A [`User`] never changes once clients hold it. A change makes a new one, which is handed to the
//! old one's clients, so that a client can know by one flag that nothing needs checking.

mod changes;
mod command_rules;
mod enforce;
mod file;
mod log;
mod patterns;
mod rule;
mod selector;
mod user;

use std::collections::BTreeMap;
use std::path::{self, PathBuf};
use std::rc::Rc;

pub use log::{Context, Log, Reason};
pub use rule::{RuleError, Rules, is_word};
pub use selector::{Denial, Selector};
pub use user::User;

use super::Registry;
use crate::config::{Config, Roster};

/// The user that a new connection has.
pub const DEFAULT_USER: &[u8] = b"default";

/// By name. The default user is always among them.
pub type Users = BTreeMap<Box<[u8]>, Rc<User>>;

pub struct Acl {
    users: Users,
    /// `aclfile`, made absolute, since `dir` may change.
    pub file: Option<PathBuf>,
    pub log: Log,
}

impl Acl {
    /// Makes the users that the settings, or the file that they name, declare.
    pub fn new(config: &Config, registry: &Registry) -> Result<Self, String> {
        let file = config.aclfile.as_ref().map(path::absolute).transpose();
        let file = file.map_err(|error| format!("bad aclfile: {error}"))?;
        let users = match &file {
            None => file::from_directives(config, registry)?,
            Some(path) if config.users.is_empty() => file::load(path, config, registry)?,
            Some(_) => {
                return Err("declare users in an aclfile or in 'user' lines, not both".into());
            }
        };
        let acl = Self { users, file, log: Log::default() };
        let password = &config.requirepass;
        if !password.is_empty() && (acl.is_passwordless() || !acl.default_user().accepts(password))
        {
            tracing::warn!("requirepass is overridden by the rules for the user 'default'");
        }
        Ok(acl)
    }

    pub fn user(&self, name: &[u8]) -> Option<&Rc<User>> {
        self.users.get(name)
    }

    pub fn default_user(&self) -> &Rc<User> {
        &self.users[DEFAULT_USER]
    }

    /// In the order of their names.
    pub fn users(&self) -> impl ExactSizeIterator<Item = &User> {
        self.users.values().map(|user| &**user)
    }

    /// Whether the default user takes any password.
    pub fn is_passwordless(&self) -> bool {
        self.default_user().nopass
    }

    /// Whether a connection can do without AUTH.
    pub fn is_open(&self) -> bool {
        self.is_passwordless() && self.default_user().enabled
    }

    /// What CONFIG REWRITE must leave in the file. The default user needs no line while
    /// `requirepass` says all about it.
    pub fn roster<'a>(&'a self, config: &Config, registry: &'a Registry) -> Roster<'a> {
        let implied = User::initial(&config.requirepass, registry).words();
        let all = self.users().filter(|_| self.file.is_none()).map(User::words);
        let rules = Rules::new(config, registry);
        let is_current = move |words: &[Vec<u8>]| {
            let Some((name, given)) = words.split_first() else { return false };
            let declared = User::new(name, rules).with(given.iter().map(Vec::as_slice), rules);
            declared.ok().zip(self.user(name)).is_some_and(|(old, new)| old.words() == new.words())
        };
        Roster {
            users: all.filter(|words| *words != implied).collect(),
            is_current: Box::new(is_current),
        }
    }
}
