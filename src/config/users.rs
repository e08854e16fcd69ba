//! Settings about users. Their rules are only words here: reading them takes the command table.

use super::format::{integer, one_of, optional_path};
use super::setting::Setting;

pub(super) const USER: &str = "user";

/// A `user` directive.
#[derive(Clone, Debug, PartialEq)]
pub struct UserLine {
    /// Where it was given, for an error to say.
    pub place: String,
    /// The user's name, and then its rules.
    pub words: Vec<Vec<u8>>,
}

type Words = [Vec<u8>];

/// The running users, as CONFIG REWRITE needs to know them.
pub struct Roster<'a> {
    /// The values of a directive for each one that needs one.
    pub users: Vec<Vec<Vec<u8>>>,
    /// Whether a directive with these values gives one of them exactly.
    pub is_current: Box<dyn Fn(&Words) -> bool + 'a>,
}

impl Default for Roster<'_> {
    fn default() -> Self {
        Self { users: Vec::new(), is_current: Box::new(|_| false) }
    }
}

pub(super) fn settings() -> Vec<Setting> {
    let channels = one_of(&[("allchannels", true), ("resetchannels", false)]);
    vec![
        Setting::new("aclfile", |c| &mut c.aclfile, optional_path())
            .immutable()
            .help("File of users, read at start and by ACL LOAD. It excludes `user` lines."),
        Setting::new("acl-pubsub-default", |c| &mut c.acl_pubsub_default, channels)
            .help("The channels that a new user or selector starts with."),
        Setting::new("acllog-max-len", |c| &mut c.acllog_max_len, integer(0, i64::MAX))
            .help("Most entries in ACL LOG."),
    ]
}
